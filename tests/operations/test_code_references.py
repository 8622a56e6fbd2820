import subprocess
import sys
import time

import pytest

from keybook import KnowledgeBase
from keybook.check import reference_cache
from keybook.check.code.checker import CodeChecker
from keybook.model.errors import GitError
from keybook.operations import code_references
from keybook.store import unchanged_code
from tests.support import run_git, write_file

AUTH_TEXT = "Login is handled in `src/auth/login.py`."
LOGIN_SOURCE = "def verify_password(user):\n    return user.is_valid\n"
FILE_TIMESTAMP_TICK_SECONDS = 0.05


def commit_all(repo):
    run_git(repo, "add", ".")
    run_git(repo, "commit", "-qm", "Change the code")


def rename_login(repo):
    run_git(repo, "mv", "src/auth/login.py", "src/auth/signin.py")


def get_marks(kb, key="auth.login"):
    """Read after the files' timestamps have become old enough for the result to be cached."""
    time.sleep(FILE_TIMESTAMP_TICK_SECONDS)
    return kb.get(key).memories[0].findings


def imports_checker(repo, statement):
    script = (
        f"import sys, keybook; kb = keybook.KnowledgeBase.open('.'); {statement}; "
        "print('keybook.check.code.checker' in sys.modules)"
    )
    return subprocess.check_output([sys.executable, "-c", script], cwd=repo).strip() == b"True"


@pytest.fixture(autouse=True, params=[0, unchanged_code.MAX_ENTRIES], ids=["few", "many"])
def other_file_count(kb, repo, request):
    """Write the login memory, in a repository with few or with many other files."""
    for number in range(request.param):
        write_file(repo / f"assets/icon{number}.svg", "<svg/>")
    write_file(repo / "src/auth/login.py", LOGIN_SOURCE)
    write_file(repo / "src/auth/tokens.py", "TOKEN_LENGTH = 32\n")
    commit_all(repo)
    kb.set("auth.login", AUTH_TEXT)
    return request.param


@pytest.mark.parametrize("is_committed", [False, True])
def test_every_read_marks_a_renamed_path_with_its_replacement(kb, repo, is_committed):
    assert get_marks(kb) == ()
    rename_login(repo)
    if is_committed:
        commit_all(repo)
    (mark,) = get_marks(kb)
    assert mark.startswith("drift ") and "signin.py" in mark
    assert kb.search("login").results[0].findings == (mark,)
    assert kb.get("auth", full=True).memories[0].findings == (mark,)
    assert any("[open finding]" in (row.text or "") for row in kb.get().outline)
    for briefing in (kb.context("login"), kb.context()):
        assert " in auth.login: " in briefing.text and "signin.py" in briefing.text


def test_repair_of_the_code_or_the_memory_clears_the_mark(kb, repo):
    rename_login(repo)
    assert get_marks(kb)
    (repo / "src/auth/signin.py").rename(repo / "src/auth/login.py")
    assert get_marks(kb) == ()
    (repo / "src/auth/login.py").rename(repo / "src/auth/signin.py")
    assert get_marks(kb)
    kb.set("auth.login", AUTH_TEXT.replace("login.py", "signin.py"))
    assert get_marks(kb) == ()


def test_edit_inside_a_file_and_its_revert_show_in_the_next_read(kb, repo):
    kb.set("auth.login", "Call `verify_password` for each login.")
    assert get_marks(kb) == ()
    write_file(repo / "src/auth/login.py", LOGIN_SOURCE.replace("verify_password", "check_secret"))
    assert get_marks(kb)
    write_file(repo / "src/auth/login.py", LOGIN_SOURCE)
    assert get_marks(kb) == ()


def test_repair_in_an_unrelated_file_shows_after_the_ttl(kb, repo, monkeypatch):
    kb.set("auth.login", "Call `verify_password` for each login.")
    write_file(repo / "src/auth/login.py", "")
    assert get_marks(kb)
    write_file(repo / "app.py", LOGIN_SOURCE)
    monkeypatch.setattr(reference_cache, "BROKEN_RESULT_TTL_SECONDS", 0)
    assert get_marks(kb) == ()


def test_reference_that_broke_before_the_write_is_marked_after_a_full_check(kb, repo):
    rename_login(repo)
    commit_all(repo)
    kb.set("auth.login", f"{AUTH_TEXT} Be careful.")
    assert get_marks(kb) == ()
    (finding,) = (found for found in kb.check(all=True).findings if found.rule == "drift")
    kb.status()
    (mark,) = get_marks(kb)
    assert mark.startswith(f"drift {finding.id}: ")
    write_file(repo / "src/auth/login.py", LOGIN_SOURCE)
    assert get_marks(kb) == ()


def test_id_of_a_mark_can_be_resolved(kb, repo):
    rename_login(repo)
    (mark,) = get_marks(kb)
    kb.resolve(mark.split()[1].removesuffix(":"), accept=True)
    assert get_marks(kb) == ()


def test_ignore_comment_suppresses_the_mark(kb, repo):
    kb.set("auth.login", f"{AUTH_TEXT} <!-- kb:ignore -->")
    rename_login(repo)
    assert get_marks(kb) == ()


@pytest.mark.parametrize("level", ["off", "advisory"])
def test_rule_level_suppresses_the_mark(kb, repo, level):
    rename_login(repo)
    assert get_marks(kb)
    write_file(
        repo / "kb/kb.yaml", f"format: 1\nproject: shop\ncheck:\n  rules:\n    drift: {level}\n"
    )
    assert get_marks(kb) == ()


@pytest.mark.parametrize("is_broken", [False, True])
def test_repeated_read_does_not_import_the_checker(kb, repo, is_broken, other_file_count):
    if is_broken:
        rename_login(repo)
    time.sleep(FILE_TIMESTAMP_TICK_SECONDS)
    assert imports_checker(repo, "kb.get('auth.login')") == bool(is_broken or other_file_count)
    assert not imports_checker(repo, "kb.get('auth.login'); kb.search('login'); kb.context()")


def test_repository_with_only_a_store_is_never_checked(tmp_path):
    run_git(tmp_path, "init", "-q", "notes")
    KnowledgeBase.init(tmp_path / "notes").close()
    assert not imports_checker(tmp_path / "notes", f"kb.set('a', {AUTH_TEXT!r}); kb.get('a')")


def test_later_reads_check_the_memories_beyond_the_limit(kb, repo, monkeypatch):
    monkeypatch.setattr(code_references, "MAX_CHECKED_MEMORIES", 1)
    kb.set("auth.other", AUTH_TEXT)
    rename_login(repo)
    time.sleep(FILE_TIMESTAMP_TICK_SECONDS)
    for expected_count in (1, 2):
        memories = kb.get("auth", full=True).memories
        assert sum(bool(memory.findings) for memory in memories) == expected_count


def test_git_failure_fails_neither_a_read_nor_a_write(kb, repo, monkeypatch):
    def raise_git_error(*arguments):
        raise GitError("git failed.", "Retry.")

    rename_login(repo)
    with monkeypatch.context() as patch:
        patch.setattr(CodeChecker, "check_since", raise_git_error)
        patch.setattr(CodeChecker, "find_missing_paths", raise_git_error)
        assert kb.set("auth.other", AUTH_TEXT).notices == ()
        assert get_marks(kb) == ()
    assert get_marks(kb)


def test_write_reports_a_missing_path_once(kb):
    text = "Tokens are made in `src/auth/token.py`."
    assert kb.set("auth.tokens", text).notices == (
        "auth.tokens names `src/auth/token.py`, which does not exist."
        " Did you mean `src/auth/tokens.py`?",
    )
    assert kb.set("auth.tokens", f"{text} See `src/auth/login.py`.").notices == ()
    assert kb.move("auth.tokens", "auth.keys").notices == ()


def test_missing_path_notices_are_bounded(kb):
    values = {f"modules.m{number}": f"See `src/auth/module{number}.py`." for number in range(10)}
    notices = kb.set_many(values).notices
    assert notices[code_references.MAX_PATH_NOTICES :] == (
        "7 more paths in this write do not exist.",
    )


def test_remember_reports_a_missing_path(kb):
    notices = kb.remember("## billing.invoices\n\nThey are built in `src/billing/pdf.py`.").notices
    assert any("`src/billing/pdf.py`, which does not exist" in notice for notice in notices)


def test_write_without_a_path_does_not_import_the_checker(repo):
    assert not imports_checker(repo, "kb.set('db.engine', 'Postgres 16.2, https://example.com/a')")


def test_only_a_commit_outside_the_store_invalidates_cached_results(kb, repo):
    assert get_marks(kb) == ()
    kb.set("cache", "Redis")
    assert not imports_checker(repo, "kb.get('auth.login')")
    write_file(repo / "src/auth/tokens.py", "TOKEN_LENGTH = 64\n")
    commit_all(repo)
    kb.set("cache", "Valkey")
    assert imports_checker(repo, "kb.get('auth.login')")
