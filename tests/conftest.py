"""Shared fixtures. Tests use real git, isolated from the developer's configuration."""

import os
import sys

import pytest

from keybook import KnowledgeBase
from keybook.operations.admin import init
from tests.support import CliRunner, make_repository, run_git


@pytest.fixture(scope="session", autouse=True)
def _isolate_environment(tmp_path_factory):
    home = str(tmp_path_factory.mktemp("home"))
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
            patch.delenv(name)
        for name in ("KB_ROOT", "KB_GIT", "VISUAL", "EDITOR"):
            patch.delenv(name, raising=False)
        for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME"):
            patch.delenv(name, raising=False)
        # Keep the real model cache, for the embedding tests.
        patch.setenv(
            "HF_HOME", os.environ.get("HF_HOME") or os.path.expanduser("~/.cache/huggingface")
        )
        patch.setenv("KB_EMBEDDER", "none")
        patch.setattr(init, "has_semantic_extra", lambda: False)
        patch.setenv("HOME", home)
        patch.setenv("USERPROFILE", home)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        # libgit2 reads HOME on import, which test collection may have done already.
        if pygit2 := sys.modules.get("pygit2"):
            pygit2.settings.search_path[pygit2.enums.ConfigLevel.GLOBAL] = home
            pygit2.settings.search_path[pygit2.enums.ConfigLevel.XDG] = f"{home}/.config/git"
        yield


@pytest.fixture(params=["pygit2", "command"])
def side(request, monkeypatch):
    """Run the test once per git back end."""
    if request.param == "command":
        monkeypatch.setenv("KB_GIT", "command")
    return request.param


@pytest.fixture
def repo(tmp_path):
    """A repository named `shop`, on `main`, with one commit that holds app.py."""
    return make_repository(tmp_path / "shop")


@pytest.fixture
def kb(repo):
    """A store in `auto` mode, where each write is a commit."""
    with KnowledgeBase.init(repo, commit="auto") as knowledge_base:
        yield knowledge_base


@pytest.fixture
def staging_kb(repo):
    """A store in `stage` mode, the default beside code, with its settings committed."""
    with KnowledgeBase.init(repo) as knowledge_base:
        run_git(repo, "commit", "-qm", "Add the store")
        yield knowledge_base


@pytest.fixture
def shell(kb, repo, capsys, monkeypatch):
    """Runs `kb ...` in this process, in a repository that has a store."""
    monkeypatch.chdir(repo)
    return CliRunner(capsys)
