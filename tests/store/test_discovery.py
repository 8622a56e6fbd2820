"""Finding the store directory."""

import pytest

from keybook import KnowledgeBase
from keybook.model.errors import InvalidInputError, KeybookError, NoStoreError
from keybook.store.discovery import find_store
from tests.git.tools import posix_only
from tests.support import make_repository, write_file


@pytest.mark.parametrize("start", ["", "src/deep", "kb", "kb/project", "kb/project/kb"])
def test_the_store_is_found_from_anywhere_in_its_repository(kb, repo, start):
    kb.in_project("kb").set("a", "one")
    (repo / start).mkdir(parents=True, exist_ok=True)
    assert find_store(str(repo / start)) == str(kb.root)


def test_search_stops_at_the_repository_root(kb, repo):
    with pytest.raises(NoStoreError) as raised:
        find_store(str(make_repository(repo / "vendor")))
    assert "kb init" in raised.value.hint


def test_store_requires_a_supported_format(repo):
    write_file(repo / "kb/kb.yaml", "title: another tool's\n")
    with pytest.raises(NoStoreError):
        KnowledgeBase.open(repo)
    write_file(repo / "kb/kb.yaml", "format: 99\n")
    with pytest.raises(KeybookError, match="format"):
        KnowledgeBase.open(repo)


@pytest.mark.parametrize("name", ["../other", "/", ".git/kb", "."])
def test_pointer_outside_the_repository_is_rejected(repo, name):
    write_file(repo / ".kb", name)
    with pytest.raises(InvalidInputError):
        find_store(str(repo))


@posix_only
def test_symlink_named_kb_is_rejected_only_if_it_points_to_a_store(kb, repo, tmp_path):
    (repo / "bin").mkdir()
    (repo / "bin/kb").symlink_to(repo / "app.py")
    assert find_store(str(repo / "bin")) == str(kb.root)
    other = make_repository(tmp_path / "other")
    (other / "kb").symlink_to(kb.root)
    with pytest.raises(InvalidInputError):
        find_store(str(other))


def test_root_option_overrides_the_environment_variable(shell, repo, tmp_path, monkeypatch):
    with KnowledgeBase.init(tmp_path / "other") as other:
        other.set("there", "one")
    monkeypatch.setenv("KB_ROOT", str(other.root))
    assert shell("list", "--json").json["keys"] == ["there"]
    assert shell("list", "--json", "--root", repo).json["keys"] == []
