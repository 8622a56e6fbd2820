"""When a write is committed, and how an uncommitted write is handled later."""

import os

import pytest

from keybook import KnowledgeBase
from tests.git.tools import (
    drop_root_privileges,
    get_git_status,
    list_commit_files,
    list_version_values,
    make_read_only,
    posix_only,
)
from tests.support import get_value, run_git, run_kb_process, write_file

pytestmark = pytest.mark.usefixtures("side")

GIT_OPERATIONS = {
    "merge": ("merge other", "merge --abort"),
    "rebase": ("rebase other", "rebase --skip"),
    "cherry-pick": ("cherry-pick other", "cherry-pick --abort"),
    "revert": ("revert other", "revert --abort"),
    "bisect": ("bisect start", "bisect reset"),
    "detached": ("checkout --detach", "checkout main"),
}


@pytest.mark.parametrize("state", GIT_OPERATIONS)
def test_commit_is_deferred_during_a_git_operation(kb, repo, state):
    run_git(repo, "branch", "other")
    for branch in ("other", "main"):
        run_git(repo, "checkout", "-q", branch)
        write_file(repo / "app.py", f"{branch}\n")
        run_git(repo, "commit", "-qam", branch)
    start_command, end_command = GIT_OPERATIONS[state]
    run_git(repo, *start_command.split(), check=False)
    head = run_git(repo, "rev-parse", "HEAD")
    for key, text in [("a", "one"), ("a", "two"), ("edited", "by kb")]:
        result = kb.set(key, text, why="A reason")
        assert result.commit is None and state in result.uncommitted
    assert run_git(repo, "rev-parse", "HEAD") == head
    run_git(repo, *end_command.split())
    write_file(repo / "kb/edited.md", "by hand\n")
    assert kb.set("b", "three").commit
    assert (list_commit_files(repo), get_git_status(repo)) == (
        ["kb/a.md", "kb/b.md"],
        "?? kb/edited.md",
    )
    history = [(v.value, bool(v.commit)) for v in kb.history("a").versions]
    assert history == [("two", True), ("one", False)]


def test_a_write_is_not_committed_on_another_branch(kb, repo):
    run_git(repo, "config", "kb.commit", "manual")
    assert "manual" in kb.set("a", "one").uncommitted
    run_git(repo, "config", "--unset", "kb.commit")
    run_git(repo, "checkout", "-qb", "other")
    kb.set("b", "two")
    assert (list_commit_files(repo), get_git_status(repo)) == (["kb/b.md"], "?? kb/a.md")


def test_manual_mode_and_its_override(repo):
    with KnowledgeBase.init(repo, commit="manual") as kb:
        assert kb.set("a", "one").commit is None
        assert (list_commit_files(repo), get_git_status(repo)) == (["app.py"], "?? kb/")
        run_git(repo, "config", "kb.commit", "auto")
        assert kb.set("b", "two").commit
    assert get_git_status(repo) == ""


def test_an_ignored_store_is_not_committed(repo):
    write_file(repo / ".git/info/exclude", "kb/\n")
    with KnowledgeBase.init(repo, commit="auto") as kb:
        assert "ignores" in kb.set("a", "one").uncommitted
        kb.set("a", "two")
        assert list_version_values(kb, "a") == ["two", "one"]
    assert (list_commit_files(repo), get_git_status(repo)) == (["app.py"], "")


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_project_ignore_rules_exclude_no_memory(repo, mode):
    write_file(repo / ".gitignore", "build/\n")
    with KnowledgeBase.init(repo, commit=mode) as kb:
        kb.set("build.tool", "make")
    run_git(repo, "add", ".")
    assert run_git(repo, "ls-files", "kb").split() == [
        "kb/.gitignore",
        "kb/build/tool.md",
        "kb/kb.yaml",
    ]


def test_invalid_git_config_mode_is_rejected_before_the_write(shell, repo):
    run_git(repo, "config", "kb.commit", "sometimes")
    result = shell("set", "a", "one")
    assert result.code == 2 and "kb.commit" in result.err
    assert get_git_status(repo) == ""


@posix_only
def test_git_and_home_are_read_only(kb, repo, tmp_path):
    kb.set("a", "zero")
    (home := tmp_path / "home").mkdir()
    options = {"env": os.environ | {"HOME": str(home)}, "preexec_fn": drop_root_privileges}
    with make_read_only(repo / ".git", home):
        written = run_kb_process(repo, "set", "a", "Postgres", **options)
        assert written.code == 0 and (written.out + written.err).count("read-only") == 1
        assert run_kb_process(repo, "get", "a", "--raw", **options).out.strip() == "Postgres"
        assert run_kb_process(repo, "search", "postgres", "--json", **options).json["results"]
    kb.set("b", "two")
    assert (list_commit_files(repo), get_git_status(repo)) == (["kb/a.md", "kb/b.md"], "")
    assert list_version_values(kb, "a") == ["Postgres", "zero"]


@posix_only
def test_a_read_only_store_is_read_and_checked(kb, repo):
    kb.set("a", "See [[nowhere]]")
    options = {"preexec_fn": drop_root_privileges}
    with make_read_only(repo):
        checked = run_kb_process(repo, "check", "--base", "HEAD~1", "--json", **options)
        rejected = run_kb_process(repo, "set", "a", "two", **options)
    assert [finding["rule"] for finding in checked.json["findings"]] == ["broken-link"]
    assert rejected.code == 2 and "Traceback" not in rejected.err
    assert get_value(kb, "a") == "See [[nowhere]]"


def test_write_to_a_large_store_is_checked_and_committed(kb, repo):
    kb.set_many({f"bulk.k{number}": "x" for number in range(2100)})
    kb.set("db.engine", "Postgres")
    kb.set("db.engine", "MySQL", why="licence")
    result = kb.set("db.engine", "Postgres")
    assert [finding.rule for finding in result.findings] == ["reversal"]
    assert result.commit == run_git(repo, "rev-parse", "HEAD")
    assert run_git(repo, "status", "--porcelain") == run_git(repo, "diff-index", "HEAD") == ""
