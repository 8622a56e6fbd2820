"""Every kind of repository that git can make."""

import os
import subprocess

import pytest

from keybook import KnowledgeBase
from keybook.git.backends.pygit2_backend import Pygit2Backend
from keybook.git.backends.subprocess_backend import SubprocessBackend
from keybook.git.discovery import find_repository
from keybook.git.repository import Repository
from tests.git.tools import get_git_status, list_commit_files, list_version_values, posix_only
from tests.support import (
    clone_repository,
    configure_git_identity,
    get_value,
    make_repository,
    run_git,
    write_file,
)

pytestmark = pytest.mark.usefixtures("side")


def assert_store_works(repo):
    before = get_git_status(repo)
    with KnowledgeBase.init(repo, commit="auto") as kb:
        assert kb.set("db.engine", "Postgres").commit
        result = kb.set("db.engine", "MySQL")
        assert result.commit == run_git(repo, "rev-parse", "HEAD")
        assert list_commit_files(repo) == ["kb/db/engine.md"]
        kb.index()
        assert list_version_values(kb, "db.engine")[:2] == ["MySQL", "Postgres"]
        assert [(c.old, c.new) for c in kb.check(base="HEAD~1").changes] == [("Postgres", "MySQL")]
        assert not kb.status().changes
    assert get_git_status(repo) == before
    run_git(repo, "fsck")


@pytest.fixture
def new_git(monkeypatch, tmp_path):
    if directory := os.environ.get("KB_TEST_NEW_GIT"):
        monkeypatch.setenv("PATH", f"{directory}{os.pathsep}{os.environ['PATH']}")
    if not run_git(tmp_path, "init", "--ref-format=reftable", "probe", check=False):
        fail_or_skip = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        fail_or_skip("needs git 2.45 or later; put its directory in KB_TEST_NEW_GIT")


def test_sha256(tmp_path):
    assert_store_works(make_repository(tmp_path / "shop", "--object-format=sha256"))


def test_reftable(new_git, tmp_path):
    assert_store_works(make_repository(tmp_path / "shop", "--ref-format=reftable"))


def test_an_index_without_a_checksum(new_git, repo):
    run_git(repo, "config", "feature.manyFiles", "true")
    run_git(repo, "update-index", "--index-version=4", "--force-write-index")
    assert_store_works(repo)


def test_a_split_index(repo):
    run_git(repo, "update-index", "--split-index")
    assert_store_works(repo)
    assert run_git(repo, "rev-parse", "--shared-index-path")


@pytest.mark.parametrize("option", ["--sparse-index", "--no-sparse-index"])
def test_a_sparse_checkout(repo, option):
    write_file(repo / "far/away.py", "pass\n")
    run_git(repo, "add", ".")
    run_git(repo, "commit", "-qm", "Far")
    run_git(repo, "sparse-checkout", "set", "--cone", option, "kb")
    before = run_git(repo, "ls-files", "--sparse", "-t", "far")
    assert_store_works(repo)
    assert run_git(repo, "ls-files", "--sparse", "-t", "far") == before
    assert run_git(repo, "show", "HEAD:far/away.py") == "pass"


@pytest.mark.parametrize(
    ("option", "expected_values"), [("--filter=blob:none", ["two", "one"]), ("--depth=1", ["two"])]
)
def test_an_incomplete_clone(kb, repo, tmp_path, option, expected_values):
    kb.set("a", "one")
    kb.set("a", "two")
    run_git(repo, "config", "uploadpack.allowFilter", "true")
    copy = clone_repository(repo, tmp_path / "copy", option)
    with KnowledgeBase.open(copy) as cloned:
        assert list_version_values(cloned, "a") == expected_values
    assert_store_works(copy)


def test_commits_are_signed(repo, tmp_path):
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key], check=True)
    write_file(tmp_path / "signers", f"tester@example.com {key.with_suffix('.pub').read_text()}")
    run_git(repo, "config", "gpg.format", "ssh")
    run_git(repo, "config", "gpg.ssh.allowedSignersFile", tmp_path / "signers")
    run_git(repo, "config", "user.signingkey", key)
    run_git(repo, "config", "commit.gpgsign", "true")
    assert_store_works(repo)
    assert run_git(repo, "log", "-3", "--format=%G?").split() == ["G"] * 3


@posix_only
def test_a_filter_is_applied(repo):
    write_file(repo / ".gitattributes", "kb/**/*.md filter=hide\n")
    run_git(repo, "config", "filter.hide.clean", "base64")
    run_git(repo, "config", "filter.hide.smudge", "base64 -d")
    assert_store_works(repo)
    assert run_git(repo, "show", "HEAD:kb/db/engine.md") == "TXlTUUwK"


def test_autocrlf(repo):
    run_git(repo, "config", "core.autocrlf", "true")
    assert_store_works(repo)
    (repo / "kb/db/engine.md").unlink()
    run_git(repo, "checkout", "kb")
    assert (repo / "kb/db/engine.md").read_bytes() == b"MySQL\r\n"
    with KnowledgeBase.open(repo) as kb:
        assert kb.set("db.engine", "MySQL").action == "unchanged"
        assert not kb.status().changes
        kb.set("db.engine", "SQLite")
        assert list_version_values(kb, "db.engine") == ["SQLite", "MySQL", "Postgres"]
    assert get_git_status(repo) == ""


def test_an_unborn_branch(tmp_path):
    run_git(tmp_path, "init", "-q", "-b", "trunk")
    configure_git_identity(tmp_path)
    write_file(tmp_path / "app.py", "pass\n")
    run_git(tmp_path, "add", ".")
    assert_store_works(tmp_path)
    assert list_commit_files(tmp_path, "trunk~2") == ["kb/.gitignore", "kb/kb.yaml"]


def test_a_linked_worktree(kb, repo, tmp_path):
    linked = tmp_path / "linked"
    run_git(repo, "worktree", "add", "-qb", "topic", linked)
    (linked / "src").mkdir()
    with KnowledgeBase.open(linked / "src") as linked_kb:
        assert linked_kb.set("a", "one").commit == run_git(repo, "rev-parse", "topic")
        assert get_value(linked_kb, "a") == "one"
    assert (get_git_status(linked), get_git_status(repo), list(kb.list().keys)) == ("", "", [])
    run_git(repo, "merge", "-q", "topic")
    assert list_version_values(kb, "a") == ["one"]


def add_submodule(repo, source, name):
    run_git(repo, "-c", "protocol.file.allow=always", "submodule", "add", "-q", source, name)
    run_git(repo, "commit", "-qm", "Add a submodule")
    configure_git_identity(repo / name)


def test_a_store_in_a_submodule(repo, tmp_path):
    add_submodule(repo, make_repository(tmp_path / "library"), "library")
    head = run_git(repo, "rev-parse", "HEAD")
    assert_store_works(repo / "library")
    assert run_git(repo, "rev-parse", "HEAD") == head
    assert_store_works(repo)


@pytest.mark.parametrize("checked_out", [True, False])
def test_a_submodule_is_never_replaced_by_the_stores_files(repo, tmp_path, checked_out):
    add_submodule(repo, make_repository(tmp_path / "notes"), "kb")
    if not checked_out:
        run_git(repo, "submodule", "deinit", "-f", "kb")
    head = run_git(repo, "rev-parse", "HEAD")
    with KnowledgeBase.init(repo, adopt=True, commit="auto") as kb:
        assert "separate git repository" in kb.set("a", "one").uncommitted
        assert get_value(kb, "a") == "one"
    assert run_git(repo, "rev-parse", "HEAD") == head


@pytest.mark.parametrize("error_type", [KeyError, ValueError, OSError])
def test_error_in_operation_does_not_trigger_fallback(repo, error_type):
    backends = []

    def raise_error(backend):
        backends.append(backend)
        raise error_type

    with pytest.raises(error_type):
        Repository(find_repository(str(repo))).run_with_fallback(raise_error)
    assert len(backends) == 1


def test_libgit2_failure_triggers_fallback(repo, monkeypatch):
    monkeypatch.delenv("KB_GIT", raising=False)
    run_git(repo, "update-index", "--split-index")
    backend_types = []

    def list_paths(backend):
        backend_types.append(type(backend))
        return backend.list_tracked_paths()

    assert Repository(find_repository(str(repo))).run_with_fallback(list_paths) == ["app.py"]
    assert backend_types == [Pygit2Backend, SubprocessBackend]
