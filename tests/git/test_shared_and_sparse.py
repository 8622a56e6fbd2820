"""Sparse checkouts, `core.sharedRepository` and index extensions."""

import os
import shlex
import stat

import pytest

from keybook import GitError, KnowledgeBase
from keybook.git.permissions import compute_shared_mode
from tests.git.tools import posix_only, write_script
from tests.support import CliRunner, clone_repository, get_value, run_git


@pytest.fixture
def remote(repo, tmp_path):
    """A bare repository with two memories, which `repo` tracks."""
    with KnowledgeBase.init(repo, commit="auto") as kb:
        kb.set_many({"db.engine": "PostgreSQL", "auth.method": "Sessions"})
    run_git(tmp_path, "clone", "-q", "--bare", str(repo), "remote.git")
    run_git(repo, "remote", "add", "origin", str(tmp_path / "remote.git"))
    run_git(repo, "push", "-qu", "origin", "main")
    return tmp_path / "remote.git"


@pytest.fixture
def run_kb(remote, repo, capsys, monkeypatch):
    monkeypatch.chdir(repo)
    return CliRunner(capsys)


@pytest.mark.parametrize(
    "patterns",
    [
        ("src",),
        ("--sparse-index", "src"),
        ("--no-cone", "/app.py"),
        ("--no-cone", "/kb/kb.yaml", "/kb/db/"),
    ],
)
def test_store_outside_the_cone_is_rejected_with_a_working_hint(repo, run_kb, patterns):
    head = run_git(repo, "rev-parse", "HEAD")
    run_git(repo, "sparse-checkout", "set", *patterns)
    for command in ("get", "init", "commit", "sync", "check", "set a b"):
        reply = run_kb(*command.split())
        assert (reply.code, "`git sparse-checkout add kb`" in reply.err) == (2, True), command
    context = run_kb("context")
    assert (context.code, "git sparse-checkout add kb" in context.out) == (0, True)
    assert (run_git(repo, "rev-parse", "HEAD"), run_git(repo, "status", "--porcelain")) == (
        head,
        "",
    )
    run_git(repo, *shlex.split(reply.err.split("`")[1])[1:])
    assert run_kb("get", "auth.method", "--raw").out == "Sessions\n"


def test_store_with_a_pointer_outside_the_cone(repo):
    KnowledgeBase.init(repo, commit="auto", dir="team notes").close()
    run_git(repo, "sparse-checkout", "set", "src")
    for open_store in (KnowledgeBase.open, KnowledgeBase.init):
        with pytest.raises(GitError, match="sparse-checkout add 'team notes'"):
            open_store(repo)


@pytest.mark.parametrize("option", ["--sparse-index", "--no-sparse-index"])
def test_partial_store_keeps_omitted_memories(remote, repo, run_kb, tmp_path, side, option):
    with KnowledgeBase.open(clone_repository(remote, tmp_path / "other")) as other:
        other.set("auth.ttl", "1 hour")
        other.sync()
    run_git(repo, "sparse-checkout", "set", option, "kb/db")
    assert run_kb("diff", "--json").json["changes"] == []
    for command in ("set db.port 5432", "init", "commit", "snapshot one", "sync", "commit", "sync"):
        assert run_kb(*command.split()).code == 0, command
    for command in ("get auth", "set auth.method JWT", "move db.port auth.method"):
        reply = run_kb(*command.split())
        assert (reply.code, "git sparse-checkout add kb" in reply.err) == (2, True), command
    assert "lacks 2 files" in run_kb("export").err
    assert run_git(remote, "show", "main:kb/auth/method.md") == "Sessions"
    assert run_git(remote, "show", "main:kb/auth/ttl.md") == "1 hour"
    assert run_git(repo, "show", "kb/one:kb/auth/method.md") == "Sessions"


@posix_only
@pytest.mark.parametrize("mode", ["auto", "stage"])
def test_shared_repository_permissions(repo, mode):
    run_git(repo, "config", "core.sharedRepository", "group")
    existing_paths = set(repo.rglob("*"))
    previous_umask = os.umask(0o077)
    try:
        with KnowledgeBase.init(repo, commit=mode) as kb:
            kb.set("db.engine", "PostgreSQL")
            kb.set("note", "Temporary", session="one")
            paths = {*(repo / ".git").rglob("*"), *(repo / "kb/.local").rglob("*")}
            modes = {path: path.stat().st_mode for path in paths - existing_paths}
    finally:
        os.umask(previous_umask)
    assert repo / ".git/kb/journal.jsonl" in modes
    assert [path for path, bits in modes.items() if bits >> 3 & 6 != bits >> 6 & 6] == []


@posix_only
@pytest.mark.parametrize("setting", ["group", "true", "all", "2", "0640", "umask", "false"])
def test_shared_mode_equals_gits(tmp_path, setting):
    (tmp_path / "plain").write_text("")
    run_git(tmp_path, "init", "-q", f"--shared={setting}")
    for plain, shared in ((".", ".git/refs"), ("plain", ".git/HEAD")):
        default_mode = (tmp_path / "plain").stat().st_mode
        if plain == ".":
            default_mode = stat.S_IFDIR | default_mode & 0o777 | (default_mode & 0o444) >> 2
        assert compute_shared_mode(default_mode, setting) == (tmp_path / shared).stat().st_mode


@posix_only
@pytest.mark.parametrize("mode", ["auto", "stage"])
@pytest.mark.parametrize("signature", [b"UNTR", b"FSMN"])
def test_index_extensions_survive_writes_and_sync(remote, repo, tmp_path, mode, signature):
    with KnowledgeBase.open(clone_repository(remote, tmp_path / "other")) as other:
        other.set("auth.ttl", "1 hour")
        other.sync()
    run_git(repo, "config", "kb.commit", mode)
    if signature == b"UNTR":
        run_git(repo, "update-index", "--untracked-cache")
    else:
        write_script(hook := tmp_path / "fsmonitor", r"printf 'token\0/\0'")
        run_git(repo, "config", "core.fsmonitor", str(hook))
        run_git(repo, "update-index", "--fsmonitor")
    run_git(repo, "status")
    with KnowledgeBase.open(repo) as kb:
        for operation in (kb.sync, lambda: kb.set("a", "b"), lambda: kb.delete("db.engine")):
            operation()
            assert signature in (repo / ".git/index").read_bytes()
        assert get_value(kb, "auth.ttl") == "1 hour"
    assert "kb/a.md" in run_git(repo, "ls-files")
    assert (
        run_git(repo, "diff", "--name-only")
        == run_git(repo, "ls-files", "-o", "--exclude-standard")
        == ""
    )
