"""Writers concurrent with a user's commits. `KB_TEST_WRITES` sets each writer's write count."""

import os
import subprocess
import time
from collections import Counter
from functools import partial

import pytest

from keybook import KnowledgeBase
from tests.git.tools import (
    get_git_status,
    list_commit_files,
    posix_only,
    start_forked,
    wait_for_exit_code,
)
from tests.support import run_git, run_kb_process, write_file

pytestmark = [pytest.mark.usefixtures("side"), posix_only]

WRITE_COUNT = int(os.environ.get("KB_TEST_WRITES", "3"))


def list_writes(writer):
    """Every third write replaces the one before it."""
    return [(f"w{writer}.k{n - (n % 3 == 2)}", f"text {writer} {n}") for n in range(WRITE_COUNT)]


def write_from_python(repo, writer):
    with KnowledgeBase.open(repo) as kb:
        for key, text in list_writes(writer):
            assert not kb.set(key, text).uncommitted


def write_from_cli(repo, writer):
    for key, text in list_writes(writer):
        result = run_kb_process(repo, "set", key, text, "--json")
        assert result.code == 0 and not result.json["uncommitted"], result


class User:
    def __init__(self, repo):
        self.repo, self.commit_count, self.counts = repo, 0, Counter()

    def retry_git(self, *arguments):
        """Run git until it succeeds, because git does not wait for a lock."""
        while True:
            process = subprocess.run(["git", *arguments], cwd=self.repo, capture_output=True)
            self.counts[arguments[0]] += 1
            if not process.returncode:
                return
            assert b"lock" in process.stderr, process
            self.counts[f"{arguments[0]} refused"] += 1
            assert self.counts[f"{arguments[0]} refused"] < 1000 * WRITE_COUNT

    def commit_file(self):
        write_file(self.repo / f"user/{self.commit_count}.py", f"print({self.commit_count})\n")
        self.retry_git("add", "user")
        self.retry_git("commit", "-qm", f"User {self.commit_count}")
        self.commit_count += 1


@pytest.mark.parametrize("writer", [write_from_python, write_from_cli])
@pytest.mark.parametrize("mode", ["stage", "auto"])
def test_four_writers_concurrent_with_user_commits(repo, writer, mode):
    KnowledgeBase.init(repo, commit=mode).close()
    user = User(repo)
    children = [start_forked(partial(writer, repo, number)) for number in range(4)]
    for child in children:
        while not os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            user.commit_file()
            time.sleep(0.02)
    assert [wait_for_exit_code(child) for child in children] == [0] * 4
    written = dict(pair for number in range(4) for pair in list_writes(number))
    with KnowledgeBase.open(repo) as kb:
        assert not kb.set("last", "write").uncommitted
        if mode == "stage":
            run_git(repo, "commit", "-qm", "Remaining memories")
            assert run_git(repo, "log", "--format=%s", "--grep=^kb:") == ""
        assert {key: kb.get(key).memories[0].value for key in written} == written
    assert get_git_status(repo) == ""
    user_log = run_git(
        repo, "log", "--reverse", "--format=%s", "--name-status", "--", ":!kb"
    ).split("\n")
    expected = [[f"User {n}", "", f"A\tuser/{n}.py"] for n in range(user.commit_count)]
    assert user_log[3:] == [line for lines in expected for line in lines]
    assert not list((repo / ".git").rglob("*.lock"))
    run_git(repo, "fsck", "--strict")
    reverting = "--diff-filter=D" if mode == "stage" else "--diff-filter=DM"
    assert run_git(repo, "log", "--format=%h", "--grep=^User", reverting, "--", "kb") == ""


def commit_a_stale_index(repo, stale_index):
    """As after a `git commit` in another container that read the index before kb's write."""
    write_file(repo / ".git/index.new", stale_index)
    (repo / ".git/index.new").replace(repo / ".git/index")
    write_file(repo / "app.py", f"{os.urandom(4).hex()}\n")
    run_git(repo, "add", "app.py")
    run_git(repo, "commit", "-qm", "Mine")


@pytest.mark.parametrize("next_step", ["write", "same write", "rebuild"])
def test_accidentally_reverted_writes_are_committed_again(kb, repo, next_step):
    kb.set_many({"changed": "one", "gone": "soon", "edited": "one"})
    stale_index = (repo / ".git/index").read_bytes()
    kb.set_many({"changed": "two", "edited": "two"})
    kb.set("changed", "three", why="It grew")
    kb.delete("gone")
    kb.in_project("other").set("new", "text")
    commit_a_stale_index(repo, stale_index)
    write_file(kb.root / "edited.md", "by hand\n")
    for _ in range(20):
        run_git(repo, "commit", "-qm", "Later", "--allow-empty")
    if next_step == "rebuild":
        kb.index()
    result = kb.set("changed", "three") if next_step == "same write" else kb.set("next", "write")
    assert "committed again" in result.notices[0]
    assert get_git_status(repo) == " M kb/edited.md"
    assert "It grew" in run_git(repo, "log", "-1", "--format=%b")
    assert run_git(repo, "show", "HEAD:kb/edited.md") == "one"
    assert kb.history("changed").versions[0].value == "three"
    assert not kb.set("last", "write").notices
    assert list_commit_files(repo) == ["kb/last.md"]


def test_project_marker_is_restored_to_a_stale_index(kb, repo):
    stale_index = (repo / ".git/index").read_bytes()
    kb.in_project("other").set("new", "text")
    write_file(repo / ".git/index", stale_index)
    kb.set("next", "write")
    assert get_git_status(repo) == ""


@pytest.mark.parametrize("method", ["revert", "reset", "amend", "untrack an older one", "own text"])
def test_deliberately_reverted_writes_are_not_committed_again(kb, repo, method):
    kb.set("older", "one")
    kb.set("a", "one")
    if method == "revert":
        run_git(repo, "revert", "--no-edit", "HEAD")
    elif method == "reset":
        run_git(repo, "reset", "-q", "HEAD~")
    elif method == "own text":
        write_file(kb.root / "a.md", "mine\n")
        run_git(repo, "commit", "-qam", "Mine")
        write_file(kb.root / "a.md", "one\n")
    else:
        run_git(repo, "rm", "-q", "--cached", "kb/a.md" if method == "amend" else "kb/older.md")
        run_git(repo, "commit", "-qm", "Mine", *["--amend", "--allow-empty"] * (method == "amend"))
    kb.set("next", "write")
    assert list_commit_files(repo) == ["kb/next.md"]
