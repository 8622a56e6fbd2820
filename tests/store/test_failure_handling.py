"""A full disk, a corrupt index or a deleted store gives an error or a rebuild, and no loss."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress

import pytest

from keybook import KeybookError, KnowledgeBase
from tests.git.tools import get_git_status, list_version_values, posix_only
from tests.mcp.clients import connect_stdio
from tests.support import clone_repository, get_value, make_repository, run_git, write_file

pytestmark = posix_only


@pytest.fixture
def anyio_backend():
    return "asyncio"


@contextmanager
def limit_file_size(size):
    """Limit every file to `size` bytes, which simulates a full disk without privileges."""
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def get_index_path(kb):
    (index,) = (kb.root / ".local").glob("index-*.db")
    return index


def test_write_on_a_full_disk_reports_whether_it_was_saved(side, kb, repo):
    kb.set("a", "text 0")
    current_value, outcomes = "text 0", set()
    for size in (0, 100, 200, 600, 3000, 10_000, 40_000, 300_000, 10**8):
        text = f"text {size} {os.urandom(2000).hex()}"
        try:
            with limit_file_size(size):
                result = kb.set("a", text)
            assert result.action == "updated"
            outcome = "saved"
        except KeybookError as error:
            outcome = "saved" if "is saved" in error.message else "refused"
            assert "disk has free space" in error.hint
        outcomes.add(outcome)
        current_value = text if outcome == "saved" else current_value
        assert get_value(kb, "a") == current_value
        assert kb.set("b", text).commit
        assert get_git_status(repo) == ""
    assert outcomes == {"saved", "refused"}
    run_git(repo, "fsck", "--strict")


def test_an_index_that_fails_after_the_write_does_not_repeat_it(kb):
    kb.set("a", "one")
    kb.set("a", "two")
    with closing(sqlite3.connect(get_index_path(kb))) as db:
        db.execute(
            "CREATE TRIGGER failing BEFORE INSERT ON files BEGIN SELECT RAISE(FAIL, 'failed'); END"
        )
    with pytest.raises(KeybookError, match="The write is saved"):
        kb.restore("a")
    assert list_version_values(kb, "a") == ["one", "two", "one"]


@pytest.fixture
def small_disk(tmp_path):
    (directory := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", directory]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield directory
    subprocess.run(["umount", "--lazy", directory], check=True)


def test_a_full_disk_is_still_read(small_disk):
    repo = make_repository(small_disk / "shop")
    with KnowledgeBase.init(repo, commit="auto") as kb:
        kb.set("db.engine", "Postgres")
        kb.feedback("db.engine")
    with suppress(OSError):
        write_file(small_disk / "filler", bytes(8 * 2**20))
    with KnowledgeBase.open(repo) as kb:
        assert kb.search("postgres").results[0].key == "db.engine"
        assert "Postgres" in kb.context("postgres").text
        with pytest.raises(KeybookError, match="No space left"):
            kb.set("db.engine", "MySQL")
        assert list_version_values(kb, "db.engine") == ["Postgres"]
        (small_disk / "filler").unlink()
        assert kb.set("db.engine", "MySQL").commit
        assert "on disk" in [check.detail for check in kb.doctor().checks]


def corrupt_index(kb, method, other):
    index = get_index_path(kb)
    files = list(index.parent.glob("index-*"))
    if method == "deleted":
        for file in files:
            file.unlink()
    elif method == "emptied":
        os.truncate(index, 0)
    elif method == "overwritten":
        for file in files:
            with open(file, "r+b") as opened:
                opened.write(b"garbage!" * (file.stat().st_size // 8))
    elif method == "another version's":
        for file in files:
            file.rename(file.with_name(file.name.replace("index-", "index-0")))
    else:
        shutil.rmtree(index.parent)
        shutil.copytree(other / "kb/.local", index.parent)


@pytest.mark.parametrize("is_running", [False, True])
@pytest.mark.parametrize(
    "method", ["deleted", "emptied", "overwritten", "another version's", "another clone's"]
)
def test_corrupt_or_foreign_index_is_rebuilt(kb, repo, tmp_path, method, is_running):
    kb.set("db.engine", "MySQL")
    with KnowledgeBase.open(other := clone_repository(repo, tmp_path / "other")) as other_kb:
        other_kb.set("db.engine", "Oracle")
    run_git(repo, "config", "kb.commit", "manual")
    kb.set("db.engine", "SQLite")
    kb.set("db.engine", "Postgres")
    kb.set("plan", "Migrate", session="s")
    if not is_running:
        kb.close()
    corrupt_index(kb, method, other)
    assert kb.set("db.pool", "20").action == "created"
    assert (kb.search("postgres").results[0].value, kb.search("oracle").results) == ("Postgres", ())
    assert list_version_values(kb, "db.engine") == ["Postgres", "SQLite", "MySQL"]
    assert get_value(kb, "plan", session="s") == "Migrate"
    assert get_index_path(kb).exists()


@pytest.mark.anyio
async def test_a_store_removed_under_a_running_server(repo, tmp_path):
    KnowledgeBase.init(repo, commit="auto").close()
    async with connect_stdio(repo) as call:

        async def assert_no_store_errors():
            assert "kb init" in await call("get", keypath="db.engine", fails=True)
            assert "kb init" in await call("set", keypath="a", value="b", fails=True)
            assert not (repo / "kb").exists()

        for text in ("MySQL", "SQLite", "Postgres"):
            await call("set", keypath="db.engine", value=text)
        shutil.rmtree(repo / "kb/.local")
        assert "Postgres" in await call("search", query="db engine")
        shutil.rmtree(repo / "kb")
        await assert_no_store_errors()
        run_git(repo, "checkout", "-q", "--", "kb")
        assert "MySQL" in await call("history", keypath="db.engine")
        await call("set", keypath="db.pool", value="20")
        assert get_git_status(repo) == ""

        shutil.rmtree(repo)
        await assert_no_store_errors()
        KnowledgeBase.init(make_repository(repo), commit="auto").close()
        await call("set", keypath="db.engine", value="DuckDB")
        assert "MySQL" not in await call("history", keypath="db.engine")
        assert (get_git_status(repo), run_git(repo, "show", "HEAD:kb/db/engine.md")[-6:]) == (
            "",
            "DuckDB",
        )
        run_git(repo, "fsck", "--strict")


def test_other_sqlite_errors_do_not_rebuild_the_index(kb):
    kb.set("a", "one")
    index_path = get_index_path(kb)
    with closing(sqlite3.connect(index_path)) as db:
        db.execute("DROP TABLE links")
    with pytest.raises(KeybookError, match="no such table: links") as raised:
        kb.get("a")
    assert "kb index" in raised.value.hint and get_index_path(kb) == index_path
    kb.index()
    assert get_value(kb, "a") == "one"
