"""Version numbers, and history across merges, rewrites and moves."""

import subprocess
import sys

import pytest

from keybook import KnowledgeBase
from tests.support import clone_repository, get_value, run_git, write_file


def list_numbered_values(kb, key, **options):
    return [(v.version, v.value) for v in kb.history(key, **options).versions]


def commit_all(repo):
    run_git(repo, "add", "-A")
    run_git(repo, "commit", "-qm", "Work")
    return run_git(repo, "rev-parse", "HEAD")


def open_clone(repo):
    return KnowledgeBase.open(clone_repository(repo, repo.parent / "teammate"))


def test_uncommitted_texts_are_ordered_between_commits(side, kb, repo):
    first = kb.set("db", "one").commit
    run_git(repo, "config", "kb.commit", "manual")
    kb.set("db", "two", why="second")
    write_file(repo / "kb/db.md", "three\n")
    kb.set("db", "four")
    last = commit_all(repo)
    kb.set("db", "five")
    assert [(v.version, v.value, v.commit, v.why) for v in kb.history("db").versions] == [
        (5, "five", None, None),
        (4, "four", last, None),
        (3, "three", None, None),
        (2, "two", None, "second"),
        (1, "one", first, None),
    ]


@pytest.mark.parametrize("rewrite", ["squash", "reset", "rebase"])
def test_all_includes_unreachable_versions(side, kb, repo, rewrite):
    kb.set("db", "one")
    kb.set("db", "two", why="tried")
    kb.set("db", "three")
    if rewrite == "squash":
        run_git(repo, "reset", "--soft", "HEAD~2")
        commit_all(repo)
    elif rewrite == "reset":
        run_git(repo, "reset", "--hard", "HEAD~2")
    else:
        run_git(repo, "rebase", "-Xtheirs", "--onto", "HEAD~2", "HEAD~1")
    newest = (None, "three") if rewrite == "reset" else (2, "three")
    assert list_numbered_values(kb, "db", all=True) == [newest, (None, "two"), (1, "one")]
    assert list_numbered_values(kb, "db") == [row for row in (newest, (1, "one")) if row[0]]
    unreachable = kb.history("db", all=True).versions[1]
    assert unreachable.why == "tried"
    kb.restore(f"db@{unreachable.id}")
    assert get_value(kb, "db") == "two"


def test_uncommitted_versions_carry_over_to_a_new_branch(kb, repo):
    run_git(repo, "config", "kb.commit", "manual")
    kb.set("db", "one")
    run_git(repo, "checkout", "-qb", "topic")
    assert kb.set("db", "two").version == 2
    assert list_numbered_values(kb, "db", all=True) == [(2, "two"), (1, "one")]


def test_rebase_duplicates_no_version(kb, repo):
    run_git(repo, "checkout", "-qb", "topic")
    for text in ("one", "two", "one"):
        kb.set("db", text)
    run_git(repo, "checkout", "-q", "main")
    kb.set("other", "thing")
    run_git(repo, "rebase", "main", "topic")
    assert list_numbered_values(kb, "db", all=True) == [(3, "one"), (2, "two"), (1, "one")]


@pytest.mark.parametrize("merged", ["ours", "theirs", "both"])
def test_merge_is_a_version_only_if_its_text_is_new(side, kb, repo, merged):
    kb.set("db", "base")
    run_git(repo, "checkout", "-qb", "topic")
    kb.set("db", "theirs")
    run_git(repo, "checkout", "-q", "main")
    kb.set("db", "ours")
    run_git(repo, "merge", "topic", check=False)
    write_file(repo / "kb/db.md", f"{merged}\n")
    commit_all(repo)
    expected = [(4, "both")] * (merged == "both") + [(3, "theirs"), (2, "ours"), (1, "base")]
    assert list_numbered_values(kb, "db") == expected
    assert (kb.get("db").memories[0].version, merged) in expected
    cached_history = kb.history("db")
    kb.index()
    assert kb.history("db") == cached_history
    with open_clone(repo) as other_kb:
        assert list_numbered_values(other_kb, "db") == expected
    assert kb.set("db", "next").version == len(expected) + 1


def test_commits_are_those_of_git_log(side, kb, repo):
    kb.set("db", "one")
    kb.set("other", "thing")
    write_file(repo / "kb/db.md", "two\n")
    commit_all(repo)
    kb.delete("db", why="gone")
    kb.set("db", "three")
    versions = kb.history("db").versions
    assert [v.commit for v in versions] == run_git(repo, "log", "--format=%H", "kb/db.md").split()
    assert [v.action for v in versions] == ["created", "deleted", "updated", "created"]


def test_a_teammate_sees_the_same_reasons(kb, repo):
    kb.set("db", "one", why="first", source="cursor")
    kb.set("db", "two")
    kb.restore("db@1", why="two was slow")
    kb.move("db", "engine", why="clearer")
    kb.delete("engine", why="unused")
    reasons = ["unused", "clearer", "two was slow", None, "first"]
    with open_clone(repo) as other_kb:
        for store in (kb, other_kb):
            assert [v.why for v in store.history("engine").versions] == reasons


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_history_follows_a_move_and_its_reverse(side, kb, repo, mode):
    run_git(repo, "config", "kb.commit", mode)
    steps = [(kb.set, "a", "one"), (kb.set, "a", "two"), (kb.move, "a", "b")]
    for step, *arguments in [*steps, (kb.set, "b", "three"), (kb.move, "b", "a")]:
        step(*arguments)
        if mode == "manual":
            commit_all(repo)
    with open_clone(repo) as other_kb:
        for store in (kb, other_kb):
            assert [(v.key, v.action, v.value) for v in store.history("a").versions] == [
                ("a", "moved", "three"),
                ("b", "updated", "three"),
                ("b", "moved", "two"),
                ("a", "updated", "two"),
                ("a", "created", "one"),
            ]


def test_history_follows_moves_that_share_one_commit(kb, repo):
    run_git(repo, "config", "kb.commit", "manual")
    kb.set("a", "one")
    commit_all(repo)
    kb.set("a", "two")
    kb.move("a", "b")
    kb.move("b", "c")
    expected = [(4, "two"), (3, "two"), (2, "two"), (1, "one")]
    assert list_numbered_values(kb, "c") == expected
    commit_all(repo)
    assert list_numbered_values(kb, "c") == expected


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_move_is_distinguished_from_deletion_for_any_reason(kb, repo, mode):
    kb.set_many({"a": "one", "b": "two"})
    run_git(repo, "config", "kb.commit", mode)
    kb.move("a", "c", why="tidy")
    kb.delete("b", why="moved to the cloud")

    def get_move_targets(store):
        store.list()
        history = store._store.load_history()
        return [history.get_move_target(history.get_timeline(key).versions[-1]) for key in "abc"]

    assert get_move_targets(kb) == ["c", None, None]
    kb.commit()
    with open_clone(repo) as other_kb:
        assert get_move_targets(other_kb) == ["c", None, None]


@pytest.mark.parametrize("committed", ["not", "by git", "by kb"])
def test_a_hand_edit_inherits_no_reason(kb, repo, committed):
    kb.set("db", "one", why="cheap", source="cursor")
    file = repo / "kb/db.md"
    write_file(file, file.read_text().replace("one", "two"))
    if committed != "not":
        kb.commit() if committed == "by kb" else commit_all(repo)
    for key in ("db", "engine"):
        memory = kb.get(key).memories[0]
        assert (memory.value, memory.why, memory.source) == ("two", None, None)
        reasons = [(v.why, v.source) for v in kb.history(key).versions]
        assert reasons[-2:] == [(None, None), ("cheap", "cursor")]
        kb.move(key, "engine" if key == "db" else "db")


def test_a_hand_edit_may_give_its_own_reason(kb, repo):
    kb.set("db", "one", why="cheap")
    write_file(repo / "kb/db.md", "---\nwhy: fast\n---\ntwo\n")
    assert [v.why for v in kb.history("db").versions] == ["fast", "cheap"]


def test_warm_reads_do_not_open_git(kb, repo):
    kb.set("db", "one", why="cheap")
    write_file(repo / "kb/db.md", "two\n")
    commit_all(repo)
    kb.history("db")
    code = (
        "import sys, keybook; kb = keybook.KnowledgeBase.open(); kb.get('db'); kb.history('db');"
        " sys.exit('pygit2' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=repo).returncode == 0
