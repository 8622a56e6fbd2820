import random
import unicodedata

import pytest

from keybook.model.errors import InvalidInputError
from keybook.model.keys import key_to_path, normalize_key, parse_key, parse_project_id, path_to_key
from tests.support import get_value, run_git, write_file

FRAGMENTS = [*"aZ9_-./\\: ~*\0İẞΣς数नाé\u0301\u200b😀ǅK²", "aux", "CON", "com1", ".md", "\udc80"]


def test_key_or_suggested_key_round_trips_through_a_safe_path():
    rng = random.Random(1)
    for _ in range(5000):
        text = "".join(rng.choices(FRAGMENTS, k=rng.randint(1, 6)))
        try:
            key = parse_key(text)
        except InvalidInputError as error:
            if not normalize_key(text):
                continue
            key = error.hint.removeprefix("Try ")
        assert parse_key(key) == key
        path = key_to_path(key)
        assert path_to_key(path) == path_to_key(unicodedata.normalize("NFD", path)) == key
        assert not set(path) & set('\\:*?"<>| \0')
        assert not set(path[:-3].split("/")) & {"", "..", "aux", "con", "com1"}


@pytest.mark.parametrize("key", ["数据库.引擎", "база.порт", "नाम.सेवा", "café.menu"])
def test_non_ascii_keys_have_readable_file_names(kb, repo, key):
    kb.set(key, "soup")
    assert get_value(kb, unicodedata.normalize("NFD", key)) == "soup"
    assert (repo / "kb" / f"{key.replace('.', '/')}.md").read_text() == "soup\n"


@pytest.mark.parametrize("key", ["time.12:30", "a..b", "../x", "a\\b", ".git.config", "", "/a"])
def test_invalid_key_is_rejected_before_any_write(kb, repo, key):
    head = run_git(repo, "rev-parse", "HEAD")
    with pytest.raises(InvalidInputError):
        kb.set(key, "x")
    assert (run_git(repo, "rev-parse", "HEAD"), run_git(repo, "status", "-s")) == (head, "")
    assert not list(repo.parent.rglob("*.md"))


def test_a_windows_device_name_is_mapped(kb, repo):
    kb.set("audio.aux", "3.5 mm")
    assert list(kb.list().keys) == ["audio.aux"]
    assert [path.name for path in (repo / "kb/audio").iterdir()] == ["aux~.md"]


def test_paths_never_differ_only_by_case(kb, repo):
    kb.set("auth.mode", "one")
    assert kb.set("Auth.Mode", "two").action == "updated"
    write_file(repo / "kb/Cache/Size.md", "1 GB\n")
    kb.set("cache.ttl", "60 s")
    paths = [str(path) for path in (repo / "kb").rglob("*")]
    assert len({path.lower() for path in paths}) == len(paths)


def test_case_and_separators_are_normalized():
    assert parse_key("Auth/Method") == "auth.method"
    assert parse_key("ΟΔΟΣ.Α") == parse_key("ΟΔΟΣ") + ".α"
    assert parse_project_id("My-App") == parse_project_id("my_app") == "my_app"


@pytest.mark.parametrize(
    ("longest", "suffix"), [("a" * 200, "a"), ("é" * 100, "a"), ("a" + ".a" * 15, ".a")]
)
def test_key_length_limits_are_enforced(longest, suffix):
    assert parse_key(longest) == longest
    with pytest.raises(InvalidInputError, match="limit"):
        parse_key(longest + suffix)
