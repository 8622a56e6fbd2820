import pytest

from keybook import InvalidInputError, NotFoundError
from tests.support import run_git, write_file


def list_keys(kb):
    return list(kb.list().keys)


def test_mistyped_key_deletes_nothing(kb, repo):
    head = kb.set("cache.ttl", "60").commit
    for options in ({}, {"recursive": True}, {"purge": True}):
        with pytest.raises(NotFoundError, match=r"Did you mean cache\.ttl"):
            kb.delete("cache.tls", **options)
    with pytest.raises(InvalidInputError, match="--recursive"):
        kb.delete("cache")
    assert (list_keys(kb), run_git(repo, "rev-parse", "HEAD")) == (["cache.ttl"], head)


def test_delete_removes_only_the_requested_memories(kb):
    kb.set_many({"a": "one", "a.b": "two", "a.b.c": "three", "a-b": "four"})
    write_file(kb.root / "a/picture.png", b"\x89PNG")
    assert kb.delete("a").keys == ("a",)
    assert kb.delete("a", recursive=True).keys == ("a.b", "a.b.c")
    assert list_keys(kb) == ["a-b"]
    assert (kb.root / "a/picture.png").exists()
