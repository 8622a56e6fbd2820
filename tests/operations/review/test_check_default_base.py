"""The default base when no origin/HEAD, main or master has settings."""

import pytest

from keybook import KnowledgeBase
from tests.drift_support import add_code, commit_all, commit_rename_on_branch, get_likely_lines
from tests.support import run_git, write_file

EXPECTED_LINES = [("AGENTS.md", 3)]


def commit_base_setting(repo, base):
    path = repo / "kb/kb.yaml"
    write_file(path, f"{path.read_text()}base: '{base}'\n")
    commit_all(repo)


def push_feature_branch(repo, tmp_path):
    run_git(tmp_path, "init", "-q", "--bare", "remote.git")
    run_git(repo, "remote", "add", "origin", str(tmp_path / "remote.git"))
    run_git(repo, "push", "-qu", "origin", "feature")


@pytest.fixture
def feature_repo(kb, repo):
    add_code(repo)
    commit_rename_on_branch(repo)
    run_git(repo, "branch", "-m", "main", "trunk")
    return repo


@pytest.mark.parametrize("state", ["local", "pushed", "detached"])
@pytest.mark.parametrize("base", ["HEAD", "@", "HEAD~1", "feature", "refs/heads/feature", "latest"])
def test_base_that_selects_head_is_ignored(kb, feature_repo, tmp_path, base, state):
    commit_base_setting(feature_repo, base)
    run_git(feature_repo, "tag", "latest")
    if state != "local":
        push_feature_branch(feature_repo, tmp_path)
    if state == "detached":
        run_git(feature_repo, "switch", "-q", "--detach")
    result = kb.check()
    assert (result.base, get_likely_lines(result)) == (None, EXPECTED_LINES)


def test_base_relative_to_the_current_branch_is_ignored(kb, feature_repo):
    commit_base_setting(feature_repo, "feature~1")
    assert get_likely_lines(kb.check()) == EXPECTED_LINES


def test_another_branch_is_a_valid_base(kb, feature_repo):
    commit_base_setting(feature_repo, "trunk")
    result = kb.check()
    assert (result.base, get_likely_lines(result)) == ("trunk", EXPECTED_LINES)


def test_unpushed_commits_on_the_base_branch_use_the_upstream(kb, feature_repo, tmp_path):
    push_feature_branch(feature_repo, tmp_path)
    commit_base_setting(feature_repo, "feature")
    assert kb.check().base == "feature@{upstream}"


def test_branch_that_creates_the_store_falls_back_to_main(repo):
    add_code(repo)
    commit_rename_on_branch(repo)
    with KnowledgeBase.init(repo, commit="auto") as kb:
        commit_base_setting(repo, "feature")
        result = kb.check()
    assert (result.base, get_likely_lines(result)) == ("main", EXPECTED_LINES)
