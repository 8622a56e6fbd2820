"""`history` of a key, a branch and the store."""

import pytest

from keybook import InvalidInputError, NotFoundError
from tests.support import run_git


def test_version_has_author_date_and_reason(kb):
    kb.set("db", "one")
    written = kb.set("db", "two", why="faster", source="cursor")
    new, old = kb.history("db").versions
    assert (new.id, new.commit, new.author) == (written.id, written.commit, "Tester")
    assert (new.previous, new.why, new.source) == ("one", "faster", "cursor")
    assert (new.current, old.current) == (True, False)
    assert new.date >= old.date


def test_subtree_history_is_newest_first_and_limited(kb):
    for key in ("a.x", "b", "a.y"):
        kb.set(key, f"text of {key}")
    kb.delete("a.x")
    assert [v.key for v in kb.history("a").versions] == ["a.x", "a.y", "a.x"]
    result = kb.history(limit=3)
    assert ([v.key for v in result.versions], result.omitted) == (["a.x", "a.y", "b"], 1)
    with pytest.raises(InvalidInputError):
        kb.history(limit=0)


def test_key_of_another_git_branch_suggests_all(kb, repo):
    assert kb.history().versions == ()
    run_git(repo, "checkout", "-qb", "topic")
    kb.set("db", "one")
    run_git(repo, "checkout", "-q", "main")
    with pytest.raises(NotFoundError, match="--all"):
        kb.history("db")
    assert [(v.version, v.value) for v in kb.history("db", all=True).versions] == [(None, "one")]


def test_subtree_history_counts_omitted_versions(kb):
    kb.set_many({f"a.k{number}": f"Value {number}" for number in range(8)})
    kb.set("a.k7", "Changed")
    kb.set("a.new", "New")
    (kb.root / "a/k6.md").write_text("By hand\n")
    unlimited, limited = kb.history("a"), kb.history("a", limit=5)
    assert [each.key for each in limited.versions] == ["a.k6", "a.new", "a.k7", "a.k0", "a.k1"]
    assert (limited.versions, limited.omitted) == (unlimited.versions[:5], 6)


def test_versions_before_an_uncommitted_move_count_on_a_new_branch(staging_kb, repo):
    staging_kb.set("deploy.day", "Tuesday")
    staging_kb.move("deploy.day", "release.day")
    assert staging_kb.set("release.day", "Wednesday").version == 3
    run_git(repo, "commit", "-qm", "Add the release day")
    run_git(repo, "checkout", "-qb", "topic")
    assert staging_kb.set("release.day", "Monday").version == 4
    assert staging_kb.history("release.day").versions[-1].key == "deploy.day"
