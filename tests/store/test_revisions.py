"""Reading the store at a revision, snapshot or date."""

import pytest

from keybook import InvalidInputError, NotFoundError
from tests.support import get_value, run_git, write_file


def test_revisions_and_snapshots(side, kb, repo):
    first = kb.set("db", "one").commit
    run_git(repo, "branch", "before")
    write_file(repo / "kb/db.md", "by hand\n")
    kb.snapshot("launch")
    kb.set_many({"db": "two", "cache": "Redis"})
    for revision in (first, first[:8], "HEAD~1", "before"):
        assert get_value(kb, "db", at=revision) == "one"
    run_git(repo, "branch", "launch")
    assert get_value(kb, "db", at="launch") == "by hand"
    assert get_value(kb, "db", at="refs/heads/launch") == "two"
    assert list(kb.list(at="before").keys) == ["db"]
    with pytest.raises(NotFoundError):
        kb.get("cache", at="before")
    assert get_value(kb, "db") == "two"


def test_dates_resolve_to_commits(side, kb, repo, monkeypatch):
    for day, text in (("2001-02-03", "one"), ("2001-02-05", "two")):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{day}T12:00:00")
        write_file(repo / "kb/db.md", f"{text}\n")
        run_git(repo, "add", "-A")
        run_git(repo, "commit", "-qm", text)
    assert get_value(kb, "db", at="2001-02-03") == "one"
    assert get_value(kb, "db", at="2001-02-05T11:00") == "one"
    for date in ("3 Feb 2001", "February 3rd, 2001", "5 feb 2001, 11:59"):
        assert get_value(kb, "db", at=date) == "one"
    for date in ("2001-02-05", "5 Feb 2001, 12:00", "today", "yesterday", "2 weeks ago"):
        assert get_value(kb, "db", at=date) == "two"
    assert not kb.list(at="2000-01-01").keys


@pytest.mark.parametrize(
    "revision", ["mian", "--all", "3 eons ago", "2031-13-01", "30 Feb 2031", "a\0b", "@{"]
)
def test_invalid_revision_is_rejected(side, kb, revision):
    with pytest.raises(InvalidInputError, match="not a revision"):
        kb.list(at=revision)
