import pytest

from keybook import InvalidInputError, NotFoundError
from tests.support import get_value, run_git


def list_keys(kb):
    return list(kb.list().keys)


def test_move_rewrites_links_in_one_commit(kb, repo):
    kb.set_many({"db": "See [[db.pool]]", "db.pool": "20", "dbx": "other"})
    kb.set("note", "[[db.pool|the pool]], [[db#top]], [[dbx]] and `[[db]]`", tags=["a"])
    result = kb.move("db", "data.store")
    assert result.keys == ("data.store", "data.store.pool")
    assert get_value(kb, "data.store") == "See [[data.store.pool]]"
    expected = "[[data.store.pool|the pool]], [[data.store#top]], [[dbx]] and `[[db]]`"
    assert get_value(kb, "note") == expected
    assert run_git(repo, "status", "--porcelain") == ""
    assert not result.findings


def test_move_overwrites_nothing(kb):
    kb.set_many({"a.x": "one", "a.y": "two", "b.y": "three"})
    for new in ("b", "a"):
        with pytest.raises(InvalidInputError, match="exists"):
            kb.move("a", new)
    with pytest.raises(NotFoundError):
        kb.move("c", "d")
    assert list_keys(kb) == ["a.x", "a.y", "b.y"]


def test_key_moves_under_itself(kb):
    kb.set("db", "Postgres")
    kb.move("db", "db.engine")
    assert list_keys(kb) == ["db.engine"]
    assert [v.key for v in kb.history("db.engine").versions] == ["db.engine", "db"]
