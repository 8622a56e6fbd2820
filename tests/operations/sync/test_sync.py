"""`sync`, between clones of a bare repository on disk."""

import itertools
import os
import random
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack

import pytest

from keybook import BusyError, GitError, KnowledgeBase, SecretError
from keybook.git import remote
from tests.git.tools import (
    get_git_status,
    list_version_values,
    posix_only,
    start_forked,
    wait_for_exit_code,
    write_script,
)
from tests.support import (
    CliRunner,
    clone_repository,
    configure_git_identity,
    get_value,
    make_repository,
    run_git,
    write_file,
)

TOKEN = "ghp_" + "x7Kq9" * 7 + "Z"

# Sync mostly runs the git command. The marked tests cover the steps that use a back end.
on_both_backends = pytest.mark.usefixtures("side")


def make_bare_repository(directory, *options):
    directory.mkdir()
    run_git(directory, "init", "-q", "--bare", "-b", "main", *options)
    return directory


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    directory = tmp_path_factory.mktemp("template")
    with KnowledgeBase.init(
        repo := make_repository(directory / "shop", "--template="), commit="auto"
    ) as kb:
        kb.set("db.engine", "PostgreSQL")
    make_bare_repository(directory / "origin.git", "--template=")
    run_git(repo, "remote", "add", "origin", "../origin.git")
    run_git(repo, "push", "-qu", "origin", "main")
    return directory


@pytest.fixture
def origin(template, tmp_path):
    """A bare repository with app.py and a store that has `db.engine`, and its clone `shop`."""
    shutil.copytree(template, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".local"))
    return tmp_path / "origin.git"


@pytest.fixture
def peer(origin, tmp_path):
    with KnowledgeBase.open(tmp_path / "shop") as kb:
        yield kb


@pytest.fixture
def local(origin, tmp_path):
    with KnowledgeBase.open(clone_repository(origin, tmp_path / "local")) as kb:
        yield kb


@pytest.fixture
def local_cli(local, capsys, monkeypatch):
    monkeypatch.chdir(get_root(local))
    return CliRunner(capsys)


def get_root(kb):
    return kb.root.parent


def get_tip(directory):
    return run_git(directory, "rev-parse", "main")


def commit_files(kb, files, *, push=False):
    """Write `files` and commit them with git. A value of None deletes the file."""
    for path, text in files.items():
        (get_root(kb) / path).unlink() if text is None else write_file(get_root(kb) / path, text)
    run_git(get_root(kb), "add", "-A")
    run_git(get_root(kb), "commit", "-qm", "Work")
    if push:
        run_git(get_root(kb), "push", "-q")


def capture_state(kb):
    directory = get_root(kb)
    files = {
        path: path.read_bytes()
        for path in directory.rglob("*")
        if path.is_file() and not {".git", ".local"} & set(path.relative_to(directory).parts)
    }
    return (
        files,
        run_git(directory, "for-each-ref"),
        run_git(directory, "ls-files", "-s"),
        get_git_status(directory),
    )


def assert_sync_rejected(kb, origin, match, error=GitError):
    before = capture_state(kb), run_git(origin, "for-each-ref")
    with pytest.raises(error, match=match) as caught:
        kb.sync()
    assert (capture_state(kb), run_git(origin, "for-each-ref")) == before
    assert caught.value.exit_code == 2
    return caught.value


def set_and_sync(kb, key, text):
    kb.set(key, text)
    return kb.sync()


def test_ahead_behind_and_up_to_date(origin, peer, local):
    sent = set_and_sync(peer, "auth.method", "Sessions")
    assert (sent.sent, sent.received, sent.pushed) == (("auth.method",), (), 1)
    received = local.sync()
    assert (received.received, received.sent, received.pushed, received.commit) == (
        ("auth.method",),
        (),
        0,
        get_tip(origin),
    )
    assert get_value(local, "auth.method") == "Sessions"
    assert run_git(get_root(local), "status", "-sb") == "## main...origin/main"
    assert (local.sync().received, get_tip(get_root(local))) == ((), sent.commit)


@on_both_backends
def test_diverged_clones_merge_and_rewrite_nothing(origin, peer, local):
    first = set_and_sync(peer, "a", "from peer").commit
    own = local.set("b", "from local").commit
    result = local.sync()
    assert (result.received, result.sent, result.conflicts) == (("a",), ("b",), ())
    assert run_git(origin, "log", "-1", "--format=%P").split() == [first, own]
    assert peer.sync().received == ("b",)
    assert get_git_status(get_root(local)) == run_git(get_root(local), "diff-files") == ""


def test_no_remote_and_an_unknown_one(kb, repo, shell):
    assert (reply := shell("sync")).code == 2
    assert "remote add origin" in reply.err
    run_git(repo, "remote", "add", "one", "../one")
    run_git(repo, "remote", "add", "two", "../two")
    for arguments in ((), ("https://user:hunter2@127.0.0.1/x",)):
        reply = shell("sync", *arguments)
        assert (reply.code, "one, two" in reply.err, "hunter2" in reply.err) == (2, True, False)


@pytest.mark.parametrize(
    "url",
    [
        "/no/such/origin.git",
        "http://user:hunter2@127.0.0.1:{port}/origin.git",
        "http://hunter2@127.0.0.1:{port}/origin.git",
        "http://127.0.0.1:{port}/origin.git?t=hunter2",
    ],
)
def test_an_unreachable_remote(origin, local, url, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    monkeypatch.setenv("no_proxy", "*")
    run_git(get_root(local), "remote", "set-url", "origin", url.format(port=port))
    local.set("b", "unsent")
    assert "hunter2" not in str(assert_sync_rejected(local, origin, "origin cannot be reached"))


@posix_only
def test_remote_timeout(origin, local, tmp_path, monkeypatch):
    monkeypatch.setattr(remote, "REMOTE_TIMEOUT_SECONDS", 0.3)
    hanging_script = write_script(tmp_path / "stalls", "sleep 60")
    run_git(get_root(local), "config", "remote.origin.uploadpack", str(hanging_script))
    assert_sync_rejected(local, origin, "timed out")


def test_first_push_rejects_code_commits(kb, repo, tmp_path):
    run_git(
        repo,
        "remote",
        "add",
        "origin",
        str(origin := make_bare_repository(tmp_path / "origin.git")),
    )
    assert "git push origin main" in assert_sync_rejected(kb, origin, "app.py, outside kb/").hint


def test_a_new_branch_gets_an_upstream(origin, peer, local):
    commit_files(peer, {"app.py": "newer\n"}, push=True)
    run_git(get_root(local), "switch", "-qc", "notes")
    assert set_and_sync(local, "b", "on a branch").pushed == 1
    assert run_git(get_root(local), "rev-parse", "@{upstream}") == run_git(
        origin, "rev-parse", "notes"
    )


@on_both_backends
def test_differently_named_upstream_follows_push_default(origin, local):
    run_git(get_root(local), "switch", "-qc", "feature", "origin/main")
    local.set("b", "for review")
    assert_sync_rejected(local, origin, "different name")
    run_git(get_root(local), "config", "push.default", "upstream")
    assert local.sync().commit == get_tip(origin)


@posix_only
def test_personal_stores_with_unrelated_histories(tmp_path, capsys, monkeypatch):
    origin, shell = make_bare_repository(tmp_path / "origin.git"), CliRunner(capsys)

    def run_on_machine(machine, *arguments):
        monkeypatch.setenv("HOME", str(tmp_path / machine))
        monkeypatch.setenv("GIT_AUTHOR_NAME", machine)
        return shell(*arguments, "--global")

    for machine, editor in (("desk", "Vim"), ("laptop", "Emacs")):
        root = run_on_machine(machine, "init", "--json").json["root"]
        run_git(root, "remote", "add", "origin", str(origin))
        run_on_machine(machine, "set", "editor", editor)
        run_on_machine(machine, "set", machine, f"a fact about the {machine}")
        if machine == "laptop":
            run_git(root, "branch", "-m", "master")
            assert "branch -m main" in run_on_machine(machine, "sync").err
            run_git(root, "branch", "-m", "main")
        assert run_on_machine(machine, "sync").code == 0
    (conflict,) = run_on_machine("desk", "sync", "--json").json["conflicts"]
    assert (conflict["value"], conflict["other_value"]) == ("Vim", "Emacs")
    assert conflict["keep"].endswith(" --global")
    assert run_on_machine("desk", "list").out == run_on_machine("laptop", "list").out


@on_both_backends
def test_unborn_branch_fast_forwards(origin, tmp_path):
    with KnowledgeBase.init(tmp_path / "new", commit="manual", project="shop") as kb:
        run_git(get_root(kb), "remote", "add", "origin", str(origin))
        assert_sync_rejected(kb, origin, "kb/kb.yaml")
        shutil.copy(tmp_path / "shop/kb/kb.yaml", kb.root)
        assert kb.sync().received == ("db.engine",)
        assert get_git_status(get_root(kb)) == ""


@posix_only
@pytest.mark.parametrize("diverged", [False, True])
def test_incoming_code_preserves_uncommitted_changes(origin, peer, local, diverged):
    commit_files(
        peer, {"mine.py": "1\n", "old/x.py": "x\n", "tool": "file\n", "lib/a": "a\n"}, push=True
    )
    local.sync()
    (get_root(peer) / "tool").unlink()
    shutil.rmtree(get_root(peer) / "lib")
    write_script(get_root(peer) / "tool/run.sh", "true")
    (get_root(peer) / "link").symlink_to("app.py")
    commit_files(
        peer, {"app.py": "new\n", "old/x.py": None, "lib": "file\n", "é *.txt": "x"}, push=True
    )
    write_file(get_root(local) / "mine.py", "staged\n")
    run_git(get_root(local), "add", "mine.py")
    write_file(get_root(local) / "mine.py", "unstaged\n")
    write_file(get_root(local) / "notes.txt", "untracked\n")
    if diverged:
        local.set("b", "from local")
    assert "app.py" in local.sync().other_files
    assert get_git_status(get_root(local)) == "MM mine.py\n?? notes.txt"
    assert run_git(get_root(local), "diff-files", "--name-only") == "mine.py"
    assert run_git(get_root(local), "show", ":mine.py") == "staged"
    assert (get_root(local) / "mine.py").read_text() == "unstaged\n"
    assert not (get_root(local) / "old").exists()
    assert get_tip(get_root(local)) == get_tip(origin)


@pytest.mark.parametrize(
    "work", ["edited", "staged", "deleted", "hidden", "untracked", "ignored", "file for directory"]
)
def test_uncommitted_work_is_never_overwritten(origin, peer, local, work):
    commit_files(peer, {"app.py": "new\n", "src/new.py": "new\n"}, push=True)
    local.set("b", "unsent")
    path = {"untracked": "src/new.py", "ignored": "src/new.py", "file for directory": "src"}.get(
        work
    )
    write_file(get_root(local) / (path or "app.py"), "mine\n")
    if work == "staged":
        run_git(get_root(local), "add", "app.py")
        write_file(get_root(local) / "app.py", "print('hello')\n")
    elif work == "deleted":
        (get_root(local) / "app.py").unlink()
    elif work == "hidden":
        run_git(get_root(local), "update-index", "--assume-unchanged", "app.py")
    elif work == "ignored":
        write_file(get_root(local) / ".git/info/exclude", "src/\n")
    assert_sync_rejected(local, origin, f"uncommitted work in {path or 'app.py'}")


@pytest.mark.parametrize("is_reverted", [False, True])
def test_outgoing_code_commits_are_rejected(origin, peer, local, is_reverted):
    set_and_sync(peer, "a", "from peer")
    commit_files(local, {"draft.py": "unfinished\n"})
    if is_reverted:
        commit_files(local, {"draft.py": None})
    local.set("b", "from local")
    assert_sync_rejected(local, origin, "draft.py, outside kb/")


def test_user_merge_is_pushed_unless_it_reverts_code(origin, peer, local):
    commit_files(peer, {"app.py": "new\n"}, push=True)
    local.set("b", "from local")
    run_git(get_root(local), "pull", "-q", "--no-rebase", "-s", "ours")
    assert_sync_rejected(local, origin, "app.py, outside kb/")
    run_git(get_root(local), "reset", "-q", "--hard", "HEAD~")
    run_git(get_root(local), "pull", "-q", "--no-rebase")
    assert local.sync().sent == ("b",)


def test_commits_removed_from_remote_are_not_pushed_again(origin, peer, local):
    set_and_sync(peer, "a", "regretted")
    local.sync()
    run_git(origin, "update-ref", "refs/heads/main", "main~")
    local.set("b", "from local")
    assert_sync_rejected(local, origin, "was rewritten")
    run_git(get_root(local), "pull", "-q", "--rebase", "origin")
    assert (local.sync().sent, local.list().keys) == (("b",), ("b", "db.engine"))


def test_manual_mode_commits_nothing(origin, peer, local):
    run_git(get_root(local), "config", "kb.commit", "manual")
    set_and_sync(peer, "a", "from peer")
    result = set_and_sync(local, "db.engine", "MySQL")
    assert (result.received, result.pushed) == (("a",), 0)
    assert "not sent: db.engine" in result.notices[0]
    set_and_sync(peer, "db.engine", "SQLite")
    assert "kb commit" in assert_sync_rejected(local, origin, "kb/db/engine.md").hint
    local.commit()
    assert local.sync().conflicts[0].other_value == "MySQL"


@on_both_backends
def test_uncommitted_write_is_committed_and_pushed(origin, local):
    write_file(marker := get_root(local) / ".git/MERGE_HEAD", get_tip(origin))
    assert local.set("b", "during a merge").uncommitted
    assert_sync_rejected(local, origin, "a merge is in progress")
    marker.unlink()
    write_file(local.root / "draft.md", "by hand\n")
    assert local.sync().sent == ("b",)
    assert get_git_status(get_root(local)) == "?? kb/draft.md"


@on_both_backends
def test_a_detached_head(origin, local):
    run_git(get_root(local), "switch", "-q", "--detach")
    assert_sync_rejected(local, origin, "HEAD is detached")


@posix_only
@pytest.mark.parametrize("hook", ["origin.git/hooks/pre-receive", "local/.git/hooks/pre-push"])
def test_push_rejected_by_hook(origin, peer, local, tmp_path, hook):
    before = set_and_sync(peer, "a", "from peer").commit
    write_script(tmp_path / hook, f"echo >> {tmp_path}/calls; echo main is protected >&2; exit 1")
    with pytest.raises(GitError, match=r"rejected: main is protected.*Incoming changes"):
        set_and_sync(local, "b", "from local")
    assert (get_tip(origin), (tmp_path / "calls").read_text()) == (before, "\n")
    assert (local.list().keys, get_git_status(get_root(local))) == (("a", "b", "db.engine"), "")


@posix_only
def test_push_is_retried_after_concurrent_push(origin, peer, local):
    peer.set("a", "from peer")
    concurrent_push = f'rm "$0"; cd {get_root(peer)}; git push -q'
    write_script(get_root(local) / ".git/hooks/pre-push", concurrent_push)
    result = set_and_sync(local, "b", "from local")
    assert (result.received, result.sent, result.commit) == (("a",), ("b",), get_tip(origin))


@on_both_backends
def test_locked_branch_rolls_back_checkout(origin, peer, local, monkeypatch):
    monkeypatch.setattr("keybook.git.checkout.LOCK_TIMEOUT_SECONDS", 0.1)
    peer.set("a", "from peer")
    set_and_sync(peer, "db.engine", "SQLite")
    write_file(lock := get_root(local) / ".git/refs/heads/main.lock", "")
    before = capture_state(local)
    with pytest.raises(BusyError):
        local.sync()
    assert (capture_state(local), lock.exists()) == (before, True)


@pytest.mark.parametrize("where", ["memory", "message", "attachment", "comment"])
def test_credential_in_any_outgoing_commit_is_rejected(origin, local, where):
    if where == "attachment":
        commit_files(local, {"kb/notes.txt": TOKEN})
    elif where == "comment":
        commit_files(local, {"kb/deploy.md": f"---\n# {TOKEN}\n---\nIn the vault\n"})
    else:
        text, why = (TOKEN, None) if where == "memory" else ("in the vault", f"was {TOKEN}")
        local.set("deploy", text, why=why, allow_secret=True)
        local.delete("deploy")
    assert TOKEN not in str(assert_sync_rejected(local, origin, "Nothing was synced", SecretError))


@pytest.mark.parametrize(("choice", "expected"), [("keep", "SQLite"), ("take_other", "MySQL")])
def test_one_key_changed_in_two_clones(origin, peer, local, local_cli, choice, expected):
    set_and_sync(peer, "db.engine", "SQLite")
    local.set("db.engine", "MySQL")
    reply = local_cli("sync")
    (conflict,) = peer.sync().conflicts
    assert reply.code == 0
    assert all(text in reply.out for text in ("SQLite", "MySQL", conflict.take_other))
    assert get_tip(get_root(peer)) == get_tip(get_root(local)) == get_tip(origin)
    assert run_git(origin, "grep", "-h", "SQL", "main", "--", "kb/db").split() == [
        "SQLite",
        "MySQL",
    ]
    for kb in (peer, local):
        assert {"SQLite", "MySQL"} <= set(list_version_values(kb, "db.engine"))
        assert (get_value(kb, "db.engine"), get_git_status(get_root(kb))) == ("SQLite", "")
    for command in getattr(conflict, choice).split(" && "):
        assert local_cli(*shlex.split(command)[1:]).code == 0
    for kb in (local, peer):
        assert kb.sync().conflicts == ()
        assert (kb.list().keys, get_value(kb, "db.engine")) == (("db.engine",), expected)
        assert kb.check(all=True).findings == ()


def test_resolving_finding_closes_conflict(origin, peer, local):
    set_and_sync(peer, "db.engine", "The database is SQLite")
    set_and_sync(local, "db.engine", "The database is MySQL")
    local.resolve(local.check(all=True).findings[0].id, keep="db.engine")
    assert local.sync().conflicts == ()


def test_conflict_copy_is_restored_after_concurrent_change(origin, peer, local):
    set_and_sync(peer, "db.engine", "SQLite")
    (conflict,) = set_and_sync(local, "db.engine", "MySQL").conflicts
    peer.sync()
    set_and_sync(peer, "db.engine", "DuckDB")
    local.set("db.engine", "MySQL")
    local.delete(conflict.other_key)
    assert [(c.value, c.other_value) for c in local.sync().conflicts] == [("DuckDB", "MySQL")]


def test_the_same_value_for_other_reasons_is_no_conflict(origin, peer, local):
    peer.set("db.engine", "SQLite", why="small")
    peer.sync()
    local.set("db.engine", "SQLite", why="simple")
    assert (local.sync().conflicts, local.list().keys) == ((), ("db.engine",))


def test_a_key_at_the_limit_keeps_the_other_text_in_a_file(origin, peer, local):
    key = ".".join("k" * 16)
    set_and_sync(peer, key, "from peer")
    assert "git rm" in set_and_sync(local, key, "from local").notices[0]
    assert "from local" in run_git(origin, "grep", "from", "main")


@pytest.mark.parametrize("deleted_first", [False, True])
def test_modification_wins_over_deletion(origin, peer, local, deleted_first):
    deleter, changer = (peer, local) if deleted_first else (local, peer)
    deleter.delete("db.engine")
    changer.set("db.engine", "MySQL")
    peer.sync()
    assert "kb delete db.engine" in local.sync().notices[0]
    peer.sync()
    assert get_value(peer, "db.engine") == get_value(local, "db.engine") == "MySQL"


@pytest.mark.parametrize("moved_first", [False, True])
def test_modify_rename_notice_names_new_key(origin, peer, local, moved_first):
    mover, changer = (peer, local) if moved_first else (local, peer)
    mover.move("db.engine", "storage.engine")
    changer.set("db.engine", "MySQL")
    peer.sync()
    (notice,) = local.sync().notices
    assert notice.endswith("kb delete storage.engine && kb move db.engine storage.engine")
    local.delete("storage.engine")
    local.move("db.engine", "storage.engine")
    assert get_value(local, "storage.engine") == "MySQL"


@on_both_backends
def test_settings_changed_in_two_clones(origin, peer, local):
    start = "format: 1\nproject: shop\n"
    commit_files(peer, {"kb/kb.yaml": f"{start}base: main\nranking:\n  recency: 0.1\n"}, push=True)
    ours = f"{start}# Ours.\nbase: dev\nlanguage: german\nranking:\n  importance: 0.2\n"
    commit_files(local, {"kb/kb.yaml": "\ufeff" + ours.replace("\n", "\r\n")})
    (notice,) = local.sync().notices
    assert "Two clones set base" in notice
    assert (local.root / "kb.yaml").read_text() == (
        f'{start}base: main\nranking: {{recency: "0.1", importance: "0.2"}}\nlanguage: german\n'
        "# Ours.\n# Another clone had instead: base: dev\n"
    )
    assert get_git_status(get_root(local)) == ""


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"kb/kb.yaml": "format: 2\n"}, "Upgrade"),
        ({"kb/kb.yaml": None}, "no longer has"),
        ({"kb/.local/lock": "x"}, "must not be committed"),
    ],
)
def test_invalid_incoming_changes_are_rejected(origin, peer, local, files, cause):
    commit_files(peer, {**files, "note": "x"})
    run_git(get_root(peer), "add", "-f", *files, check=False)
    run_git(get_root(peer), "commit", "-qm", "More", "--allow-empty")
    run_git(get_root(peer), "push", "-q")
    assert_sync_rejected(local, origin, cause)


@posix_only
def test_symlinks_cause_no_write_outside_repository(origin, peer, local, tmp_path):
    write_file((outside := tmp_path / "outside") / "engine.md", "not kb's\n")
    shutil.rmtree(peer.root / "db")
    (peer.root / "db").symlink_to(outside)
    commit_files(peer, {}, push=True)
    local.set("db.pool", "20")
    assert_sync_rejected(local, origin, "cannot merge")
    local.delete("db.pool")
    assert local.sync().received == ("db.engine",)
    (peer.root / "db").unlink()
    run_git(get_root(peer), "fetch", "-q")
    run_git(get_root(peer), "reset", "-q", "--soft", "origin/main")
    commit_files(peer, {"kb/db/engine.md": "back\n", "new/file": "x"}, push=True)
    (get_root(local) / "new").symlink_to(outside)
    assert_sync_rejected(local, origin, "new/file")
    (get_root(local) / "new").unlink()
    local.sync()
    assert get_value(local, "db.engine") == "back"
    assert [(p.name, p.read_text()) for p in outside.iterdir()] == [("engine.md", "not kb's\n")]


@pytest.mark.parametrize("name", ["..", ".git"])
def test_invalid_incoming_path_is_rejected(origin, local, tmp_path, name):
    def write_tree(rows):
        process = subprocess.run(
            ["git", "mktree"], cwd=origin, input=rows.encode(), capture_output=True
        )
        return process.stdout.decode().strip()

    inner = write_tree(f"100644 blob {run_git(origin, 'rev-parse', 'main:app.py')}\tstray\n")
    invalid_tree = write_tree(
        f"{run_git(origin, 'ls-tree', 'main')}\n040000 tree {inner}\t{name}\n"
    )
    configure_git_identity(origin)
    run_git(
        origin,
        "update-ref",
        "refs/heads/main",
        run_git(origin, "commit-tree", invalid_tree, "-p", "main", "-m", "x"),
    )
    assert_sync_rejected(local, origin, "invalid path")
    assert not list(tmp_path.rglob("stray"))


def test_received_changes_are_checked(origin, peer, local, local_cli):
    set_and_sync(peer, "cache.ttl", "The cache TTL is 15 minutes")
    local.set("redis.ttl", "The cache TTL is 60 minutes")
    reply = local_cli("sync", "--json")
    assert (reply.code, reply.json["received"]) == (0, ["cache.ttl"])
    assert [(f["rule"], set(f["keys"])) for f in reply.json["findings"]] == [
        ("conflict", {"cache.ttl", "redis.ttl"})
    ]
    set_and_sync(peer, "docs", "See [[no.such.key]]")
    assert "broken-link" in local_cli("sync").out


@pytest.mark.parametrize("kind", ["shallow", "sparse", "crlf", "split", "worktree"])
def test_other_kinds_of_clone(origin, peer, tmp_path, kind):
    options = {
        "shallow": ["--depth=1"],
        "crlf": ["-c", "core.autocrlf=true"],
        "split": ["-c", "core.splitIndex=true"],
    }
    directory = clone_repository(origin, tmp_path / "other", *options.get(kind, ()))
    if kind == "sparse":
        run_git(directory, "sparse-checkout", "set", "kb")
    elif kind == "worktree":
        run_git(directory, "switch", "-q", "--detach")
        run_git(directory, "worktree", "add", "-q", str(directory := tmp_path / "linked"), "main")
    commit_files(peer, {"src/new.py": "new\n", "app.py": "new\n"}, push=True)
    set_and_sync(peer, "db.engine", "SQLite")
    with KnowledgeBase.open(directory) as kb:
        assert len(set_and_sync(kb, "db.engine", "MySQL").conflicts) == 1
    assert (get_git_status(directory), get_tip(directory)) == ("", get_tip(origin))
    assert (directory / "src").exists() == (kind != "sparse")
    assert (directory / "app.py").read_bytes() == (b"new\r\n" if kind == "crlf" else b"new\n")


@posix_only
@on_both_backends
def test_filters_and_submodules(origin, peer, local):
    for kb, part in itertools.product((peer, local), ("clean", "smudge")):
        run_git(get_root(kb), "config", f"filter.rot.{part}", "tr a-z n-za-m")
    run_git(
        get_root(peer), "update-index", "--add", "--cacheinfo", f"160000,{get_tip(origin)},vendor"
    )
    (get_root(peer) / "vendor").mkdir()
    commit_files(peer, {".gitattributes": "kb/private.md filter=rot\n"}, push=True)
    set_and_sync(peer, "private", "abc")
    set_and_sync(local, "b", "from local")
    assert (get_value(local, "private"), run_git(origin, "show", "main:kb/private.md")) == (
        "abc",
        "nop",
    )
    assert ((get_root(local) / "vendor").is_dir(), get_git_status(get_root(local))) == (True, "")


def test_sha256(tmp_path):
    origin = make_bare_repository(tmp_path / "origin.git", "--object-format=sha256")
    with KnowledgeBase.init(
        make_repository(tmp_path / "a", "--object-format=sha256"), commit="auto"
    ) as peer:
        run_git(get_root(peer), "remote", "add", "origin", str(origin))
        run_git(get_root(peer), "push", "-q", "origin", "main")
        with KnowledgeBase.open(clone_repository(origin, tmp_path / "b")) as local:
            set_and_sync(peer, "a", "from peer")
            assert set_and_sync(local, "a", "from local").conflicts[0].other_value == "from local"


@posix_only
def test_five_clones_at_once_converge_and_lose_nothing(origin, tmp_path):
    directories = [clone_repository(origin, tmp_path / f"clone{number}") for number in range(5)]
    rounds = range(2)

    def write_and_sync(directory):
        with KnowledgeBase.open(directory) as kb:
            for round_number in rounds:
                kb.set(f"{directory.name}.note{round_number}", "its own")
                set_and_sync(kb, "shared", f"{directory.name} turn {round_number}")

    children = [
        start_forked(lambda directory=directory: write_and_sync(directory))
        for directory in directories
    ]
    assert [wait_for_exit_code(child) for child in children] == [0] * 5
    texts = {
        f"{directory.name} turn {round_number}"
        for directory in directories
        for round_number in rounds
    }
    with ExitStack() as stack:
        for directory in directories:
            kb = stack.enter_context(KnowledgeBase.open(directory))
            assert kb.sync().pushed == 0
            assert (get_tip(directory), get_git_status(directory)) == (get_tip(origin), "")
            assert set(list_version_values(kb, "shared")) == texts
            assert sum(".note" in key for key in kb.list().keys) == 10
    run_git(origin, "fsck", "--strict")


def sync_until_killed(directory, should_kill):
    """Sync in a child that kills itself at the first audit event that `should_kill` accepts."""

    def kill_at_event(event, arguments):
        if event in ("os.rename", "os.link", "os.remove", "subprocess.Popen") and should_kill(
            event, arguments
        ):
            os.kill(os.getpid(), signal.SIGKILL)

    def run_sync():
        kb = KnowledgeBase.open(directory)
        sys.addaudithook(kill_at_event)
        kb.sync()

    return wait_for_exit_code(start_forked(run_sync))


@posix_only
def test_recovery_after_kill_at_any_step(side, origin, peer, tmp_path):
    start = clone_repository(origin, tmp_path / "start")
    with KnowledgeBase.open(start) as kb:
        kb.set("db.engine", "MySQL")
    write_file(start / "mine.py", "staged\n")
    run_git(start, "add", "mine.py")
    commit_files(peer, {"app.py": None, "src/new.py": "new\n"}, push=True)
    published = set_and_sync(peer, "db.engine", "SQLite").commit
    generator, step, interrupted_checkout_count = random.Random(1), 0, 0
    while True:
        step += generator.randint(1, 4 if side == "pygit2" else 24)
        run_git(origin, "update-ref", "refs/heads/main", published)
        directory = shutil.copytree(start, tmp_path / f"killed{step}")
        steps = itertools.count(1)
        code = sync_until_killed(directory, lambda *_, s=steps, n=step: next(s) == n)
        if code == 0:
            break
        assert code == -signal.SIGKILL
        interrupted_checkout_count += (directory / ".git/kb/advance").exists()
        run_git(directory, "fsck")
        with KnowledgeBase.open(directory) as kb:
            assert kb.set("after", "the kill").commit
            assert get_git_status(directory) == "A  mine.py"
            (conflict,) = kb.sync().conflicts
        assert (conflict.value, conflict.other_value) == ("SQLite", "MySQL")
        assert (get_git_status(directory), get_tip(directory)) == ("A  mine.py", get_tip(origin))
    assert interrupted_checkout_count or side == "command"  # its many steps are only sampled


@posix_only
def test_an_edit_made_after_a_kill_is_kept(origin, peer, local):
    commit_files(peer, {"app.py": "new\n", "b.py": "new\n"}, push=True)
    code = sync_until_killed(
        get_root(local), lambda e, a: e == "os.rename" and a[1].endswith("b.py")
    )
    assert code == -signal.SIGKILL
    write_file(get_root(local) / "app.py", "edited since\n")
    local.sync()
    assert (get_tip(get_root(local)), get_git_status(get_root(local))) == (
        get_tip(origin),
        " M app.py",
    )
    assert (get_root(local) / "app.py").read_text() == "edited since\n"
