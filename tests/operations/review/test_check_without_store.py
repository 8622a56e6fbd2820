import shlex
import subprocess
import sys

import pytest

from keybook import GitError, InvalidInputError, NoStoreError, check_repository
from tests.drift_support import (
    LINE,
    add_code,
    commit_all,
    commit_rename_on_branch,
    get_likely_lines,
    rename_module,
)
from tests.support import clone_repository, run_git, run_kb_process, write_file


def get_file_states(directory):
    return {path: path.stat().st_mtime_ns for path in directory.rglob("*")}


@pytest.mark.parametrize("options", [[], ["--base", "HEAD~1"], ["--all"]])
def test_finding_and_the_printed_fix(repo, options):
    add_code(repo)
    commit_rename_on_branch(repo)
    write_file(repo / "untracked.txt", "Text\n")
    before = get_file_states(repo)
    reply = run_kb_process(repo / "src", "check", *options, "--json")
    assert get_file_states(repo) == before
    (finding,) = reply.json["findings"]
    place = finding["places"][0]
    assert (reply.code, place["key"], place["path"], place["line"]) == (1, "", "AGENTS.md", 3)
    assert finding["fix"] == " ".join(["kb check", *options, "--fix"])
    assert run_kb_process(repo, *shlex.split(finding["fix"])[1:]).code == 0


def test_slow_modules_are_not_imported(repo):
    add_code(repo)
    commit_rename_on_branch(repo)
    script = (
        "import sys; from keybook.cli.main import run_cli;"
        "run_cli(['check', '--base', 'main', '--json']); print(*sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=repo, text=True)
    modules = set(output.splitlines()[-1].split())
    assert "keybook.check.code.checker" in modules
    slow = "pygit2 ruamel.yaml rich rapidfuzz markdown_it pathspec sqlite3 keybook.check.context"
    assert modules & set(slow.split()) == set()


@pytest.mark.parametrize("has_upstream", [False, True])
def test_uncommitted_work_on_the_base_branch(repo, tmp_path, has_upstream):
    add_code(repo)
    repo = clone_repository(repo, tmp_path / "copy") if has_upstream else repo
    rename_module(repo)
    assert get_likely_lines(check_repository(repo)) == [("AGENTS.md", 3)]


def test_summary_says_what_was_checked(repo):
    assert "Nothing to check" in run_kb_process(repo, "check").out
    add_code(repo)
    commit_rename_on_branch(repo)
    output = run_kb_process(repo, "check").out
    assert output.startswith("Checked 1 instruction file against main (")
    assert "0 changes" not in output


def test_document_globs(repo):
    write_file(repo / "docs/guide.md", f"{LINE}\n")
    add_code(repo)
    commit_rename_on_branch(repo)
    result = check_repository(repo, "main", documents=["docs/*.md", "!AGENTS.md", "typo.md"])
    assert get_likely_lines(result) == [("docs/guide.md", 1)]
    assert result.notices == ("--document typo.md matches no file.",)


def test_shallow_clone_never_passes(repo, tmp_path):
    add_code(repo)
    commit_rename_on_branch(repo)
    options = ("--depth=1", "--no-single-branch", "--branch=feature")
    run_git(repo, "switch", "-q", "main")
    write_file(repo / "other.txt", "Text\n")
    commit_all(repo)
    shallow = clone_repository(repo, tmp_path / "ci", *options)
    with pytest.raises(GitError, match="fetch-depth: 0"):
        check_repository(shallow, "origin/main")
    with pytest.raises(InvalidInputError, match="fetch-depth: 0"):
        check_repository(shallow, "HEAD~1")
    reply = run_kb_process(shallow, "check", "--all")
    assert (reply.code, "This clone is shallow" in reply.out) == (2, True)


def test_repository_without_commits(tmp_path):
    run_git(tmp_path, "init", "-q")
    write_file(tmp_path / "AGENTS.md", LINE)
    assert check_repository(tmp_path).passed
    with pytest.raises(GitError, match="no commit"):
        check_repository(tmp_path, "HEAD")


def test_invalid_locations_are_errors(repo, tmp_path):
    with pytest.raises(NoStoreError, match="not in a git repository"):
        check_repository(tmp_path)
    assert run_kb_process(repo, "check", "--root", "missing").code == 2
    assert run_kb_process(repo, "check", "--project", "other").code == 2
    write_file(repo / ".kb", "missing\n")
    with pytest.raises(NoStoreError):
        check_repository(repo)


@pytest.mark.parametrize("settings", ["format: [1\n", "project: shop\n"])
def test_malformed_settings_are_an_error(repo, settings):
    write_file(repo / "kb/kb.yaml", settings)
    with pytest.raises(InvalidInputError, match=r"kb\.yaml"):
        check_repository(repo)
