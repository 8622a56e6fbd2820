import pytest

from keybook import ChangedError, InvalidInputError
from tests.support import get_value

TOKEN = "ghp_" + "Zq8Lm3Xv7Rt2Kp9Wn4Bc6Hd1Fy5Gs0Ja2UeT"


def test_edit_saves_only_valid_changes(kb):
    kb.set("db", "one", why="cheap", tags=["a"])
    assert kb.edit("db", lambda text: text).action == "unchanged"
    assert kb.edit("db", lambda text: text.replace(b"one", b"two")).version == 2
    assert b"cheap" not in (kb.root / "db.md").read_bytes()
    assert kb.edit("new", lambda _: b"made\n", why="needed").action == "created"
    for invalid in (b"", b"---\ntags: [\n---\nthree", f"---\nx: {TOKEN}\n---\nthree".encode()):
        with pytest.raises(InvalidInputError):
            kb.edit("db", lambda _, invalid=invalid: invalid)
    assert get_value(kb, "db") == "two"


def test_edit_does_not_overwrite_a_concurrent_change(kb):
    kb.set("db", "one")
    with pytest.raises(ChangedError):
        kb.edit("db", lambda _: kb.set("db", "theirs") and b"mine\n")
    assert get_value(kb, "db") == "theirs"
