"""A writer that is killed or interrupted."""

import itertools
import os
import random
import signal
import sys

import pytest

from keybook import KnowledgeBase
from keybook.git.discovery import find_repository
from keybook.git.locks import IndexLock
from tests.git.tools import (
    get_git_status,
    list_commit_files,
    posix_only,
    start_forked,
    wait_for_exit_code,
)
from tests.support import get_value, run_git, write_file

pytestmark = posix_only

MUTATING_EVENTS = {"os.rename", "os.link", "os.remove", "os.utime", "subprocess.Popen"}


def write_until_signal(repo, text, should_signal, signal_number=signal.SIGKILL):
    """Set `a` in a child that signals itself at the audit event chosen by `should_signal`."""

    def audit_hook(event, _):
        if (event in MUTATING_EVENTS or event == "open") and should_signal(event):
            os.kill(os.getpid(), signal_number)

    def run_child():
        signal.signal(signal.SIGINT, signal.default_int_handler)
        kb = KnowledgeBase.open(repo)
        sys.addaudithook(audit_hook)
        kb.set("a", text)

    return wait_for_exit_code(start_forked(run_child))


def test_recovery_after_a_kill_at_any_step(side, repo):
    with KnowledgeBase.init(repo, commit="auto") as kb:
        kb.set("a", "start")
    write_file(repo / "app.py", "staged\n")
    run_git(repo, "add", "app.py")
    generator, step, current_value, stale_lock_count = random.Random(1), 0, "start", 0
    while True:
        step += generator.randint(1, 2 if side == "pygit2" else 6)
        steps = itertools.count(1)
        text = f"text {step}"
        code = write_until_signal(
            repo, text, lambda e, s=steps, n=step: e in MUTATING_EVENTS and next(s) == n
        )
        if code == 0:
            break
        assert code == -signal.SIGKILL
        stale_lock_count += (repo / ".git/index.lock").exists()
        with KnowledgeBase.open(repo) as kb:
            assert get_value(kb, "a") in (current_value, text)
            current_value = get_value(kb, "a")
            assert kb.set("b", text).commit
        assert get_git_status(repo) == "M  app.py"
    assert stale_lock_count
    run_git(repo, "fsck")


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, -15)])
def test_a_signal_waits_for_the_commit(side, repo, number, code):
    KnowledgeBase.init(repo, commit="auto").close()
    lock = repo / ".git/index.lock"
    assert write_until_signal(repo, "one", lambda _: lock.exists(), number) == code
    assert not lock.exists()
    assert (list_commit_files(repo), get_git_status(repo)) == (["kb/a.md"], "")


def leave_stale_lock(repo, commit):
    IndexLock(find_repository(str(repo))).__enter__().record_ref_update("refs/heads/main", commit)
    return (repo / ".git/index.lock").stat().st_mtime


@pytest.mark.parametrize(
    ("content", "delay", "removed"),
    [
        ("", 0.1, True),
        ("a" * 40, 0.1, True),
        ("b" * 40, 0.1, False),
        ("", -5, False),
        ("", 5, False),
    ],
)
def test_only_kbs_own_ref_lock_is_removed(repo, content, delay, removed):
    mtime = leave_stale_lock(repo, "a" * 40) + delay
    write_file(lock := repo / ".git/refs/heads/main.lock", content)
    os.utime(lock, (mtime, mtime))
    IndexLock(find_repository(str(repo))).remove_stale_locks()
    assert lock.exists() != removed
    assert not (repo / ".git/index.lock").exists()


def test_ref_lock_created_after_the_ref_update_is_kept(repo):
    leave_stale_lock(repo, run_git(repo, "rev-parse", "HEAD"))
    write_file(lock := repo / ".git/refs/heads/main.lock", "")
    IndexLock(find_repository(str(repo))).remove_stale_locks()
    assert lock.exists()


def test_index_lock_of_another_process_is_kept(repo):
    lock = repo / ".git/index.lock"
    with IndexLock(find_repository(str(repo))) as index_lock:
        lock.unlink()
        write_file(lock, "DIRC")
        index_lock.record_ref_update("refs/heads/main", "a" * 40)
    assert lock.read_text() == "DIRC"


def test_recovery_where_refs_are_in_a_reftable(repo):
    (repo / ".git/refs/heads").rename(repo / "heads")
    write_file(repo / ".git/refs/heads", "this repository uses the reftable format\n")
    leave_stale_lock(repo, "a" * 40)
    write_file(repo / ".git/reftable/tables.list.lock", "")
    IndexLock(find_repository(str(repo))).remove_stale_locks()
    assert not list((repo / ".git").rglob("*.lock"))
