import pytest

from keybook import InvalidInputError, NotFoundError
from tests.support import get_value, run_git, write_file


def list_keys(kb):
    return list(kb.list().keys)


def test_restore_by_version_number_id_or_key(side, kb):
    first = kb.set("db", "one", tags=["a"])
    kb.set("db", "two")
    kb.set("db", "three")
    for target, text in (("db@2", "two"), (f"db@{first.id}", "one"), ("db", "two")):
        assert kb.restore(target).commit
        assert get_value(kb, "db") == text
    assert kb.restore("db@2").action == "unchanged"
    kb.delete("db")
    with pytest.raises(InvalidInputError, match="deletion"):
        kb.restore("db@7")
    for target in ("db@0", "db@8", "db@", "db@ffffffff", "never"):
        with pytest.raises(NotFoundError):
            kb.restore(target)
    kb.restore("db")
    assert get_value(kb, "db") == "two"


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_recursive_restore_undoes_the_last_deletion(kb, repo, mode):
    kb.set_many({"a": "top", "a.old": "one", "a.x": "two", "a.y": "three", "a.z": "four"})
    run_git(repo, "config", "kb.commit", mode)
    kb.delete("a.old")
    kb.move("a.z", "a.moved")
    kb.delete("a", recursive=True)
    kb.restore("a", recursive=True)
    assert list_keys(kb) == ["a", "a.moved", "a.x", "a.y"]
    assert kb.restore("a", recursive=True).keys == ("a.old",)


def test_restore_skips_versions_with_conflict_markers(kb):
    kb.set("db.engine", "SQLite")
    write_file(kb.root / "db/engine.md", "<<<<<<< HEAD\nSQLite\n=======\nMySQL\n>>>>>>> topic\n")
    kb.set("db.engine", "MySQL")
    kb.restore("db.engine")
    assert get_value(kb, "db.engine") == "SQLite"
