"""`commit: stage`: a write stages its own files, and the user's next commit includes them."""

import os
import subprocess
import time
from contextlib import contextmanager

import pytest

from keybook import KnowledgeBase
from tests.git.tools import (
    get_git_status,
    list_commit_files,
    list_version_values,
    posix_only,
    write_script,
)
from tests.support import (
    KB_COMMAND,
    clone_repository,
    get_value,
    make_repository,
    run_git,
    run_kb_process,
    write_file,
)

pytestmark = pytest.mark.usefixtures("side")


@pytest.fixture
def kb(staging_kb):
    return staging_kb


@pytest.fixture
def short_lock_timeout(monkeypatch):
    monkeypatch.setattr("keybook.git.locks.LOCK_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr("keybook.git.commit.LOCK_TIMEOUT_SECONDS", 0.05)


def get_versions(kb, key):
    return [(v.version, v.value, v.why, v.author) for v in kb.history(key, all=True).versions]


def test_a_write_stages_exactly_its_own_files(kb, repo):
    kb.set_many({"moved": "one", "deleted": "two", "unstaged": "three"})
    run_git(repo, "restore", "--staged", "kb/unstaged.md")
    run_git(repo, "commit", "-qm", "Add memories")
    head = run_git(repo, "rev-parse", "HEAD")
    write_file(repo / "kb/hand.md", "By hand\n")
    write_file(repo / "app.py", "edited\n")
    for result in (kb.set("a", "text"), kb.move("moved", "b"), kb.delete("deleted")):
        assert (result.staged, result.commit, result.uncommitted) == (True, None, None)
    assert not kb.set("a", "text").staged
    assert run_git(repo, "rev-parse", "HEAD") == head
    assert get_git_status(repo).splitlines() == [
        *(" M app.py", "A  kb/a.md", "R  kb/moved.md -> kb/b.md", "D  kb/deleted.md"),
        *("?? kb/hand.md", "?? kb/unstaged.md"),
    ]


def test_amend_changes_the_users_commit(kb, repo):
    kb.set("a", "one")
    write_file(repo / "app.py", "edited\n")
    run_git(repo, "commit", "-qa", "--amend", "--no-edit")
    assert run_git(repo, "log", "--format=%s").splitlines() == ["Add the store", "Start"]
    assert {"app.py", "kb/a.md"} <= set(list_commit_files(repo))


def test_kb_commit_commits_only_the_store(kb, repo):
    write_file(repo / "app.py", "edited\n")
    run_git(repo, "add", "app.py")
    kb.set("a", "one")
    assert kb.commit().commit
    assert (list_commit_files(repo), get_git_status(repo)) == (["kb/a.md"], "M  app.py")


def test_staging_before_the_first_commit(tmp_path):
    run_git(tmp_path, "init", "-q")
    write_file(tmp_path / "app.py", "code\n")
    run_git(tmp_path, "add", "app.py")
    with KnowledgeBase.init(tmp_path) as kb:
        assert kb.set("a", "one").staged and kb.set("a", "two").version == 2
    assert run_git(tmp_path, "diff", "--cached", "--name-only").split() == [
        *("app.py", "kb/.gitignore", "kb/a.md", "kb/kb.yaml")
    ]


@pytest.mark.parametrize("operation", ["merge", "rebase"])
def test_staging_during_a_conflict(kb, repo, operation):
    for branch in ("one", "two"):
        run_git(repo, "switch", "-qc", branch, "main")
        write_file(repo / "app.py", f"{branch}\n")
        run_git(repo, "commit", "-qam", branch)
    run_git(repo, operation, "one", check=False)
    assert kb.set("a", "one").staged
    assert get_git_status(repo) == "UU app.py\nA  kb/a.md"
    write_file(repo / "app.py", "both\n")
    run_git(repo, "add", "app.py")
    run_git(repo, "-c", "core.editor=true", operation, "--continue")
    (version,) = kb.history("a", all=True).versions
    assert version.commit == run_git(repo, "rev-parse", "HEAD")


def test_next_write_stages_a_write_blocked_by_the_index_lock(kb, repo, short_lock_timeout):
    write_file(repo / ".git/index.lock", "")
    result = kb.set("a", "one")
    assert not result.staged and "index.lock" in result.uncommitted
    (repo / ".git/index.lock").unlink()
    assert kb.set("b", "two").staged
    assert get_git_status(repo) == "A  kb/a.md\nA  kb/b.md"


def test_history_is_stable_across_commit_amend_stash_and_rebase(kb, repo, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_DATE", "2020-01-01T00:00:00Z")
    run_git(repo, "switch", "-qc", "feature")
    expected = []
    commit = ("commit", "-qm", "Work", "--author", "Other <other@example.com>")
    steps = [None, commit, ("commit", "-q", "--amend", "--no-edit"), commit, None, commit, None]
    for number, (text, command) in enumerate(zip("ABCACDA", steps, strict=True), 1):
        assert kb.set("a", text, why=f"Reason {text}").version == number
        expected.insert(0, (number, text, f"Reason {text}", "Tester"))
        if command:
            run_git(repo, *command)
        assert get_versions(kb, "a") == expected
    run_git(repo, "stash", "-q")
    run_git(repo, "switch", "-q", "main")
    run_git(repo, "commit", "-qm", "Upstream", "--allow-empty")
    run_git(repo, "rebase", "-q", "main", "feature")
    run_git(repo, "stash", "pop", "-q")
    assert get_versions(kb, "a") == expected
    kb.index()
    assert get_versions(kb, "a") == expected
    kb.restore("a@2")
    assert get_value(kb, "a") == "B"


def test_previous_values_are_available_to_check_and_context(kb, repo):
    kb.set("queue.broker", "RabbitMQ")
    kb.set("runbooks.late_orders", "Check the depth of the orders queue in RabbitMQ.")
    assert [finding.rule for finding in kb.set("queue.broker", "Amazon SQS").findings] == ["stale"]
    assert [finding.rule for finding in kb.check().findings] == ["stale"]
    assert (kb.activity().uncommitted, len(kb.diff().changes)) == (2, 2)
    run_git(repo, "commit", "-qm", "Work")
    assert [finding.rule for finding in kb.status().findings] == ["stale"]
    assert (kb.activity().uncommitted, kb.status().changes) == (0, ())
    assert "past value: RabbitMQ" in run_kb_process(repo, "context").out


def test_sync_commits_and_sends_staged_writes(kb, repo, tmp_path):
    run_git(tmp_path, "clone", "-q", "--bare", str(repo), "hub.git")
    with KnowledgeBase.open(
        work_tree := clone_repository(tmp_path / "hub.git", tmp_path / "other")
    ) as other:
        write_file(work_tree / "app.py", "edited\n")
        run_git(work_tree, "add", "app.py")
        other.set("a", "one")
        assert other.sync().sent == ("a",)
    assert get_git_status(work_tree) == "M  app.py"


@contextmanager
def pause_commit(repo, step, *options):
    """Keep a `git commit` inside its editor or its pre-commit hook until the block ends."""
    started, released = repo / ".git/started", repo / ".git/released"
    body = f"touch {started}; until [ -e {released} ]; do sleep 0.01; done"
    program = write_script(repo / ".git/hooks" / step, body)
    environment = os.environ | {"GIT_EDITOR": str(program) if step == "editor" else "true"}
    command = ["git", "-c", "color.ui=never", "commit", "-qem", "Work", *options]
    with subprocess.Popen(command, cwd=repo, env=environment) as process:
        try:
            while not started.exists() and process.poll() is None:
                time.sleep(0.005)
            yield
        finally:
            released.touch()
    assert process.returncode == 0


@posix_only
@pytest.mark.parametrize("mode", ["stage", "auto"])
@pytest.mark.parametrize("arguments", [["editor"], ["editor", "-a"], ["pre-commit"]], ids=" ".join)
def test_a_write_during_the_users_commit(kb, repo, mode, arguments, short_lock_timeout):
    run_git(repo, "config", "kb.commit", mode)
    write_file(repo / "app.py", "edited\n")
    run_git(repo, "add", "app.py")
    with pause_commit(repo, *arguments):
        assert kb.set("a", "one").commit is None
    assert "app.py" in list_commit_files(repo)
    kb.set("b", "two")
    assert run_git(repo, "show", ":kb/a.md") == "one"
    assert mode == "stage" or get_git_status(repo) == ""


@posix_only
def test_a_post_commit_hook_can_commit_a_write(kb, repo):
    run_git(repo, "config", "kb.commit", "auto")
    write_script(repo / ".git/hooks/post-commit", f"{' '.join(KB_COMMAND)} set a one; true")
    run_git(repo, "commit", "-qm", "Work", "--allow-empty")
    assert list_commit_files(repo) == ["kb/a.md"]


@pytest.mark.parametrize("mode", ["stage", "auto"])
def test_history_order_when_git_fails_for_one_write(kb, repo, mode):
    run_git(repo, "config", "kb.commit", mode)
    kb.set("a", "one")
    config = (repo / ".git/config").read_text()
    write_file(repo / ".git/config", config.replace("formatversion = 0", "formatversion = 99"))
    assert run_kb_process(repo, "set", "a", "two", "--json").json["uncommitted"]
    write_file(repo / ".git/config", config)
    kb.set("a", "three")
    assert list_version_values(kb, "a") == ["three", "two", "one"]


@pytest.mark.parametrize("mode", ["stage", "auto", "manual"])
def test_ignored_files_that_the_user_created_stay_out_of_git(tmp_path, mode):
    repo = make_repository(tmp_path / "shop")
    write_file(repo / ".gitignore", "private/\n*.local.md\nbuild/\n!shared.local.md\n")
    write_file(repo / ".git/info/exclude", "draft.md\n")
    ignored = ["kb/draft.md", "kb/me.local.md", "kb/private/pay.md"]
    with KnowledgeBase.init(repo, commit=mode) as kb:
        kb.set_many({"build.tool": "make", "target": "text"})
        for path in (*ignored, "kb/shared.local.md"):
            write_file(repo / path, "See [[target]].\n")
        kb.move("target", "renamed")  # rewrites the links in the ignored files
        for result in (kb.snapshot("before"), kb.commit()):
            assert all(path in result.notices[0] for path in ignored)
            commit = result.commit or "HEAD"
            assert run_git(repo, "ls-tree", "-r", "--name-only", commit, "kb").split() == [
                *("kb/.gitignore", "kb/build/tool.md", "kb/kb.yaml"),
                *("kb/renamed.md", "kb/shared.local.md"),
            ]
        if mode != "manual":
            run_git(repo, "add", "-A")
            assert run_git(repo, "ls-files", *ignored) == ""
        assert "kb/private/pay.md" in run_kb_process(repo, "commit").out
        run_git(repo, "add", "-f", "kb/draft.md")
        assert kb.commit().keys == ("draft",)


def test_kb_commit_keeps_files_outside_a_sparse_checkout(kb, repo):
    kb.set_many({"team.rule": "one", "mine.note": "two"})
    kb.delete("team.rule")
    write_file(repo / "kb/team/rule.md", "Written again\n")
    run_git(repo, "add", "kb")
    run_git(repo, "commit", "-qm", "Add memories")
    run_git(repo, "sparse-checkout", "set", "kb/mine")
    assert kb.set("other.note", "three").staged
    kb.commit()
    assert list_commit_files(repo) == ["kb/other/note.md"]
