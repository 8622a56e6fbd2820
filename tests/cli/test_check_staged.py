"""`kb check --staged`, as the pre-commit hook of real commits."""

import shlex
import subprocess
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from keybook import KnowledgeBase
from keybook.git.discovery import find_repository
from keybook.git.staged_tree import check_out_index
from keybook.model.errors import GitError, InvalidInputError
from keybook.repository import check_repository
from tests.support import KB_COMMAND, make_repository, run_git, run_kb_process, write_file

PORT_8080, PORT_9090 = "The API listens on port 8080.\n", "The API listens on port 9090.\n"


def install_hook(repo, name="pre-commit"):
    (hook,) = YAML(typ="safe").load(Path(__file__).parents[2] / ".pre-commit-hooks.yaml")
    path = repo / ".git/hooks" / name
    write_file(path, f"#!/bin/sh\nexec {shlex.join([*KB_COMMAND, *hook['entry'].split()[1:]])}\n")
    path.chmod(0o755)


def assert_git_result(directory, *arguments, finding=None):
    """Assert that git succeeds, or that its hook fails and prints `finding`."""
    process = subprocess.run(["git", *arguments], cwd=directory, capture_output=True, text=True)
    output = process.stdout + process.stderr
    assert process.returncode == bool(finding), output
    assert (finding or "No findings.") in output


def stage_unrelated_file(repo):
    write_file(repo / "notes.txt", "Unrelated\n")
    run_git(repo, "add", "notes.txt")


@pytest.fixture
def documented_repo(repo):
    write_file(repo / "Makefile", "lint:\n\truff check\n")
    write_file(repo / "AGENTS.md", "Run `make lint` before a push.\n")
    run_git(repo, "add", ".")
    run_git(repo, "commit", "-qm", "Add instructions")
    return repo


@pytest.fixture
def store_repo(staging_kb, repo):
    staging_kb.set("api.port", PORT_8080)
    run_git(repo, "commit", "-qm", "Add the port")
    return repo


def rename_target(repo):
    write_file(repo / "Makefile", "style:\n\truff check\n")


@pytest.mark.parametrize("path", ["kb/server/port.md", "AGENTS.md"])
@pytest.mark.parametrize("is_intent_to_add", [False, True])
def test_draft_does_not_block_a_commit(store_repo, path, is_intent_to_add):
    write_file(store_repo / path, PORT_9090)
    if is_intent_to_add:
        run_git(store_repo, "add", "-N", path)
    stage_unrelated_file(store_repo)
    install_hook(store_repo)
    assert not check_repository(store_repo).passed
    assert_git_result(store_repo, "commit", "-m", "Unrelated")


def test_journaled_write_outside_the_commit_does_not_block_it(store_repo, staging_kb):
    staging_kb.set("server.port", PORT_8080)
    run_git(store_repo, "commit", "-qm", "Repeat the port")
    assert staging_kb.set("api.port", PORT_9090).findings
    stage_unrelated_file(store_repo)
    install_hook(store_repo)
    assert_git_result(store_repo, "commit", "-m", "Unrelated", "notes.txt")
    assert_git_result(store_repo, "commit", "-m", "Change the port", finding="9090")


def test_staged_memory_blocks_a_commit_despite_an_unstaged_repair(store_repo, staging_kb, side):
    staging_kb.set("server.port", PORT_9090)
    write_file(store_repo / "kb/server/port.md", PORT_8080)
    install_hook(store_repo)
    assert_git_result(store_repo, "commit", "-m", "Conflict", finding="likely conflict")
    assert not staging_kb.check(staged=True).passed
    assert_git_result(store_repo, "commit", "-am", "Repaired")


def test_unstaged_settings_are_not_read(store_repo):
    write_file(store_repo / "kb/kb.yaml", "format: [")
    assert run_kb_process(store_repo, "check", "--staged").code == 0


def test_untracked_store_is_not_checked(repo):
    with KnowledgeBase.init(repo, commit="manual") as kb:
        run_git(repo, "reset", "-q")
        assert not kb.check(staged=True).has_store


@pytest.mark.parametrize("arguments", [["-a"], ["Makefile"]])
def test_code_edit_blocks_only_the_commit_that_contains_it(documented_repo, arguments):
    rename_target(documented_repo)
    stage_unrelated_file(documented_repo)
    install_hook(documented_repo)
    assert_git_result(documented_repo, "commit", "-m", "Rename", *arguments, finding="AGENTS.md:1")
    assert_git_result(documented_repo, "commit", "-m", "Unrelated")


def test_linked_worktree_uses_its_own_index(documented_repo, tmp_path):
    worktree = tmp_path / "linked"
    run_git(documented_repo, "worktree", "add", "-qb", "feature", str(worktree))
    install_hook(documented_repo)
    rename_target(worktree)
    assert_git_result(worktree, "commit", "-am", "Rename", finding="AGENTS.md:1")


@pytest.mark.parametrize("index_option", ["--no-split-index", "--split-index"])
def test_staged_code_fails_without_a_store_and_nothing_is_written(documented_repo, index_option):
    def read_files():
        return {p: p.is_file() and p.read_bytes() for p in documented_repo.rglob("*")}

    rename_target(documented_repo)
    run_git(documented_repo, "add", "Makefile")
    run_git(documented_repo, "update-index", index_option)
    write_file(documented_repo / "AGENTS.md", "Run `make style` before a push.\n")
    before = read_files()
    assert check_repository(documented_repo).passed
    assert check_repository(documented_repo, staged=True).exit_code == 1
    assert read_files() == before


def test_pre_push_checks_the_commits_of_the_branch(documented_repo, tmp_path):
    run_git(tmp_path, "init", "-q", "--bare", "remote.git")
    run_git(documented_repo, "switch", "-qc", "feature")
    install_hook(documented_repo, "pre-push")
    push = ("push", str(tmp_path / "remote.git"), "feature")
    assert_git_result(documented_repo, *push)
    rename_target(documented_repo)
    run_git(documented_repo, "commit", "-qam", "Rename")
    assert_git_result(documented_repo, *push, finding="AGENTS.md:1")


def test_first_commit(tmp_path):
    run_git(tmp_path, "init", "-q")
    assert check_repository(tmp_path, staged=True).passed
    write_file(tmp_path / "AGENTS.md", PORT_8080)
    run_git(tmp_path, "add", ".")
    assert check_repository(tmp_path, staged=True).documents == ("AGENTS.md",)


def test_index_variable_of_another_repository_is_ignored(documented_repo, tmp_path, monkeypatch):
    other = make_repository(tmp_path / "other")
    monkeypatch.chdir(other)
    monkeypatch.setenv("GIT_INDEX_FILE", str(other / ".git/index"))
    assert check_repository(documented_repo, staged=True).documents == ("AGENTS.md",)


def test_invalid_requests(repo, tmp_path):
    with pytest.raises(InvalidInputError, match="staged with fix"):
        check_repository(repo, staged=True, fix=True)
    with pytest.raises(GitError, match="not a directory of a git repository"):
        check_repository(tmp_path, staged=True)
    for branch in ("first", "second"):
        run_git(repo, "switch", "-qc", branch, "main")
        write_file(repo / "app.py", branch)
        run_git(repo, "commit", "-qam", branch)
    run_git(repo, "merge", "first", check=False)
    with pytest.raises(GitError, match=r"app\.py is unmerged"):
        check_repository(repo, staged=True)


@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
def test_setup_upgrades_and_removes_a_hook_without_staged(shell, repo, line_ending):
    path = repo / ".pre-commit-config.yaml"
    shell("setup", "pre-commit")
    current = path.read_text().replace("\n", line_ending)
    previous = current.replace(" --staged", "")
    assert previous != current
    write_file(path, previous)
    assert shell("setup", "pre-commit").code == 0
    assert path.read_bytes().decode() == current
    write_file(path, previous)
    assert shell("setup", "pre-commit", "--remove").code == 0
    assert not path.exists() or "kb-check" not in path.read_text()


def test_directory_without_untracked_files_needs_no_checkout(documented_repo):
    write_file(documented_repo / ".git/info/exclude", "*.pyc\n")
    write_file(documented_repo / "old/module.pyc", "")
    (documented_repo / "empty").mkdir()
    layout = find_repository(str(documented_repo))
    with check_out_index(layout) as root:
        assert root == layout.root
