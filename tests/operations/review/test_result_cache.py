"""`status` and `check --all` reuse their result only while nothing that they read has changed."""

import time

import pytest

from keybook.check import engine
from tests.support import run_git, write_file


@pytest.fixture
def checked_kb(kb, repo):
    write_file(repo / "src/auth/session.py", "TIMEOUT = 30\n")
    write_file(repo / "src/auth/token.py", "LENGTH = 16\n")
    write_file(repo / "AGENTS.md", "Sessions are in `src/auth/session.py`.\n")
    run_git(repo, "add", "-A")
    run_git(repo, "commit", "-qm", "Add code")
    run_git(repo, "rm", "-q", "src/auth/token.py")
    run_git(repo, "commit", "-qm", "Remove tokens")
    kb.set_many({"auth.code": "See `src/auth/session.py`", "docs.index": "See [[missing]]"})
    write_file(kb.root / "draft.md", "---\ntags: [a]\n---\nA draft\n")
    return kb


def get_results(kb):
    time.sleep(0.03)  # A file that changed within a clock tick prevents caching.
    return kb.check(all=True), kb.status()


def test_an_unchanged_repository_is_not_checked_again(checked_kb, monkeypatch):
    check_result, status = get_results(checked_kb)
    assert check_result.findings and status.changes
    monkeypatch.setattr(engine, "_collect_findings", None)
    assert get_results(checked_kb) == (check_result, status)


def rename_code(kb, repo):
    run_git(repo, "mv", "src/auth", "src/identity")


def commit_everything(kb, repo):
    run_git(repo, "add", "-A")
    run_git(repo, "commit", "-qm", "Commit the draft")


def edit_hidden_document(kb, repo):
    run_git(repo, "update-index", "--assume-unchanged", "AGENTS.md")
    write_file(repo / "AGENTS.md", "Tokens are in `src/auth/token.py`.\n")


CHANGES = {
    "code": rename_code,
    "commit": commit_everything,
    "hidden document": edit_hidden_document,
    "memory": lambda kb, repo: write_file(kb.root / "draft.md", "See [[nothing]]\n"),
    "new document": lambda kb, repo: write_file(repo / "web/AGENTS.md", "Use tabs.\n"),
    "resolution": lambda kb, repo: kb.resolve(kb.status().findings[0].id, accept=True),
    "settings": lambda kb, repo: write_file(
        kb.root / "kb.yaml", "format: 1\ncheck: {rules: {broken-link: off}}\n"
    ),
    "commit mode": lambda kb, repo: run_git(repo, "config", "kb.commit", "manual"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_gives_the_result_of_a_rebuilt_index(checked_kb, repo, change):
    before = get_results(checked_kb)
    CHANGES[change](checked_kb, repo)
    after = get_results(checked_kb)
    checked_kb.index()
    assert before != after == get_results(checked_kb)


def test_an_expiry_ends_the_cached_result(checked_kb, monkeypatch):
    checked_kb.set("freeze", "Deploys are frozen", ttl="1h")
    memory_count = get_results(checked_kb)[0].memory_count
    later = time.time() + 7200
    monkeypatch.setattr(time, "time", lambda: later)
    assert checked_kb.check(all=True).memory_count == memory_count - 1
