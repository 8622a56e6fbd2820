"""kb commits its own files and leaves the rest of the repository unchanged."""

import os
import shutil
import subprocess

import pytest

from keybook import KnowledgeBase
from keybook.git.commit import CommitRequest, commit_files
from keybook.git.discovery import find_repository
from keybook.git.repository import DEFAULT_IDENTITY, Repository
from tests.git.tools import (
    get_git_status,
    list_commit_files,
    list_version_values,
    posix_only,
    write_script,
)
from tests.support import make_repository, run_git, run_kb_process, write_file

pytestmark = pytest.mark.usefixtures("side")


def test_user_changes_are_preserved(kb, repo):
    write_file(repo / "app.py", "staged\n")
    write_file(repo / "planned.py", "planned\n")
    run_git(repo, "add", "app.py")
    run_git(repo, "add", "-N", "planned.py")
    write_file(repo / "app.py", "staged, then edited\n")
    write_file(repo / "kb/hand.md", "By hand\n")
    before = get_git_status(repo)
    result = kb.set("db.engine", "Postgres", why="It has JSONB")
    assert run_git(repo, "log", "-1", "--format=%H %an").split() == [result.commit, "Tester"]
    assert "It has JSONB" in run_git(repo, "log", "-1", "--format=%b")
    assert list_commit_files(repo) == ["kb/db/engine.md"]
    assert run_git(repo, "diff-files", "--name-only", "kb") == ""
    assert get_git_status(repo) == before
    run_git(repo, "commit", "-qm", "Mine")
    assert list_commit_files(repo) == ["app.py"]
    assert run_git(repo, "show", "HEAD:app.py") == "staged"


def test_only_subprocess_backend_starts_git(side, repo, monkeypatch, tmp_path):
    log = tmp_path / "started"
    spy = write_script(tmp_path / "bin/git", f'echo "$*" >> {log}; exec {shutil.which("git")} "$@"')
    with KnowledgeBase.init(repo, commit="auto") as kb:  # runs git to list instruction files
        monkeypatch.setenv("PATH", f"{spy.parent}{os.pathsep}{os.environ['PATH']}")
        kb.set_many({"a.b": "one", "c": "two"})
        kb.snapshot("before")
        kb.set("a.b", "three")
        kb.move("c", "d.e")
        kb.delete("d.e")
        write_file(repo / "kb/hand.md", "By hand\n")
        kb.commit()
        assert list_version_values(kb, "a.b") == ["three", "one"]
        assert len(kb.diff("before").changes) == 3
        assert kb.doctor().ok
        git_calls = log.read_text() if log.exists() else ""
        assert bool(git_calls) == (side == "command"), git_calls
        # These read the code, which always needs the git command.
        assert not kb.check(base="HEAD~1").findings
        assert not kb.check().findings
        assert not kb.status().changes


@posix_only
def test_hooks_do_not_run(kb, repo):
    names = "pre-commit commit-msg post-commit reference-transaction post-index-change"
    for name in names.split():
        write_script(repo / ".git/hooks" / name, f"touch {repo}/ran; exit 1")
    assert kb.set("a", "one").commit
    assert not (repo / "ran").exists()


def test_hook_environment_does_not_redirect_commit(kb, repo, tmp_path):
    other = make_repository(tmp_path / "other")
    hook_variables = {"DIR": ".git", "WORK_TREE": "", "INDEX_FILE": ".git/index"}
    hook_variables["OBJECT_DIRECTORY"] = ".git/objects"
    environment = os.environ | {
        f"GIT_{name}": str(other / path) for name, path in hook_variables.items()
    }
    assert run_kb_process(repo, "set", "a", "one", env=environment).code == 0
    assert (list_commit_files(repo), get_git_status(repo)) == (["kb/a.md"], "")
    assert (list_commit_files(other), get_git_status(other)) == (["app.py"], "")


def test_default_identity_is_used_when_none_is_configured(kb, repo, monkeypatch):
    monkeypatch.delenv("EMAIL", raising=False)
    run_git(repo, "config", "--remove-section", "user")
    assert "keybook@localhost" in kb.set("a", "one").notices[0]
    assert run_git(repo, "log", "-1", "--format=%an %ce") == "keybook keybook@localhost"
    monkeypatch.setenv("EMAIL", "me@example.com")
    kb.set("a", "two")
    assert run_git(repo, "log", "-1", "--format=%ae") == "me@example.com"


def test_identity_from_conditional_include(kb, repo):
    write_file(repo / ".git/work", "[user]\nemail = work@example.com\n")
    run_git(repo, "remote", "add", "origin", "../work.git")
    run_git(repo, "config", "includeIf.hasconfig:remote.*.url:../work.git.path", "work")
    with KnowledgeBase.open(repo) as opened:
        opened.set("a", "one")
    assert run_git(repo, "log", "-1", "--format=%ae") == "work@example.com"


def test_commit_message_encoding_is_utf8(kb, repo):
    run_git(repo, "config", "i18n.commitEncoding", "ISO-8859-1")
    kb.set("a", "one", why="café")
    assert "café" in run_git(repo, "log", "-1", "--encoding=UTF-8", "--format=%b")


def test_staged_text_is_kept_in_history(kb, repo):
    kb.set("a", "committed")
    write_file(repo / "kb/a.md", "staged\n")
    run_git(repo, "add", "kb")
    write_file(repo / "kb/a.md", "edited\n")
    kb.set("a", "written")
    assert list_version_values(kb, "a") == ["written", "edited", "staged", "committed"]
    assert get_git_status(repo) == ""


def test_commit_with_unmerged_index_entry(kb, repo):
    kb.set("a", "base")
    write_file(repo / "kb/a.md", "stashed\n")
    run_git(repo, "stash")
    kb.set("a", "newer")
    run_git(repo, "stash", "pop", check=False)
    assert kb.set("b", "other").commit
    assert get_git_status(repo) == "UU kb/a.md"
    write_file(repo / "kb/a.md", "settled\n")
    assert kb.commit().commit
    assert get_git_status(repo) == ""


def test_a_stale_index_is_repaired(kb, repo):
    kb.set_many({"a": "one", "gone": "soon"})
    stale = (repo / ".git/index").read_bytes()
    kb.set_many({"a": "two", "b": "new"})
    kb.delete("gone")
    write_file(repo / ".git/index", stale)
    kb.set("c", "three")
    assert (list_commit_files(repo), get_git_status(repo)) == (["kb/c.md"], "")


def test_edit_with_racy_timestamp_stays_visible(kb, repo):
    run_git(repo, "config", "core.trustctime", "false")
    timestamps = (1_700_000_000, 1_700_000_000)
    write_file(repo / "app.py", "one\n")
    os.utime(repo / "app.py", timestamps)
    run_git(repo, "add", "app.py")
    write_file(repo / "app.py", "two\n")
    for path in ("app.py", ".git/index"):
        os.utime(repo / path, timestamps)
    kb.set("a", "one")
    assert get_git_status(repo) == "MM app.py"


def test_commit_is_retried_after_concurrent_ref_update(kb, repo):
    theirs = run_git(repo, "commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Theirs")
    write_file(repo / "kb/a.md", "one\n")
    staged = []

    def build_message(_):
        if staged:  # the first commit is prepared before the lock is acquired
            run_git(repo, "update-ref", "HEAD", theirs)
        else:
            run_git(repo, "commit", "-qm", "Empty", "--allow-empty")
        staged.append(run_git(repo, "ls-files", "kb/a.md"))
        return "Ours\n"

    request = CommitRequest(
        ["kb/a.md"], (DEFAULT_IDENTITY, DEFAULT_IDENTITY), build_message, print, dict
    )
    result = commit_files(Repository(find_repository(str(repo))), request)
    assert run_git(repo, "rev-parse", "HEAD", "HEAD~").split() == [result.commit, theirs]
    assert get_git_status(repo) == ""
    # Between retries a `git commit` must not find an index that lacks the memory.
    assert staged == ["", "", "kb/a.md"]


@pytest.mark.parametrize("lock", ["index.lock", "refs/heads/main.lock"])
def test_foreign_lock_is_respected(kb, repo, lock, monkeypatch):
    monkeypatch.setattr("keybook.git.locks.LOCK_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr("keybook.git.commit.LOCK_TIMEOUT_SECONDS", 0.05)
    write_file(repo / ".git" / lock, "")
    result = kb.set("a", "one")
    assert result.commit is None and "lock" in result.uncommitted
    assert get_git_status(repo) == "?? kb/a.md"
    (repo / ".git" / lock).unlink()
    kb.set("b", "two")
    assert (list_commit_files(repo), get_git_status(repo)) == (["kb/a.md", "kb/b.md"], "")


def test_a_failed_signature_leaves_the_write_uncommitted(kb, repo):
    run_git(repo, "config", "commit.gpgsign", "true")
    run_git(repo, "config", "gpg.program", "false")
    assert "sign" in kb.set("a", "one").uncommitted
    assert get_git_status(repo) == "?? kb/a.md"
    assert subprocess.run(["git", "add", "."], cwd=repo).returncode == 0
