import pytest

from keybook.testing import (
    assert_no_conflicts,
    assert_not_recalls,
    assert_recalls,
    assert_recalls_first,
)


def test_passing_assertions(scratch_kb):
    scratch_kb.set_many({"db.engine": "Postgres", "mail": "SES"})
    scratch_kb.in_project("other").set("db.engine", "MySQL")
    assert_recalls(scratch_kb, "which database?", ["DB.Engine"])
    assert_recalls_first(scratch_kb.in_project("other"), "which database?", "db.engine")
    assert_not_recalls(scratch_kb, "postgres", "mail")
    assert_no_conflicts(scratch_kb.root)


@pytest.mark.parametrize(
    ("assertion", "key"),
    [(assert_recalls, "mail"), (assert_recalls_first, "mail"), (assert_not_recalls, "db")],
)
def test_a_failure_prints_the_ranking_with_its_parts(scratch_kb, assertion, key):
    scratch_kb.set_many({"db": "Postgres", "mail": "SES"})
    with pytest.raises(AssertionError, match=r"db: Postgres\n +1\.\d+ = 0\.\d+ words"):
        assertion(scratch_kb, "postgres", key)


def test_a_conflict_fails(scratch_kb):
    scratch_kb.set_many({"db.engine": "Postgres", "database.engine": "MySQL"})
    with pytest.raises(AssertionError, match="MySQL"):
        assert_no_conflicts(scratch_kb)


def test_local_feedback_is_ignored(scratch_kb):
    scratch_kb.set_many({"a": "Backups", "b": "Backups"})
    scratch_kb.feedback("b")
    assert scratch_kb.search("backups").results[0].key == "b"
    assert_recalls_first(scratch_kb, "backups", "a")


def test_missing_embedder_fails_the_assertion(scratch_kb):
    with pytest.raises(AssertionError, match="lexical"):
        assert_not_recalls(scratch_kb, "anything", "a", mode="hybrid")
