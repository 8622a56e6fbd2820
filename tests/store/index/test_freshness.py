"""Every read reflects the files on disk, also in a long-lived process with a watcher."""

import os
import shutil

import pytest

from keybook import KnowledgeBase, NoStoreError
from keybook.store.index import watcher
from tests.support import get_value, run_git, run_kb_process, write_file


@pytest.fixture(params=["native", "marker", "none"])
def watched_kb(request, kb, monkeypatch):
    """A store that has refreshed often enough to start its watcher."""
    if request.param != "native":
        start = watcher.MarkerWatcher if request.param == "marker" else lambda root: None
        monkeypatch.setattr(watcher, "start_watcher", start)
    kb.set_many({"net.port": "7001", "net.host": "alpha"})
    for _ in range(3):
        kb.list()
    return kb


def test_a_checkout_that_keeps_size_and_mtime(watched_kb, repo):
    port = watched_kb.root / "net/port.md"
    before = port.stat()
    run_git(repo, "checkout", "-qb", "other")
    write_file(port, "7002\n")
    run_git(repo, "rm", "-q", "kb/net/host.md")
    run_git(repo, "commit", "-qam", "Change")
    run_git(repo, "checkout", "-q", "main")
    assert get_value(watched_kb, "net.port") == "7001"
    run_git(repo, "checkout", "-q", "other")
    os.utime(port, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [hit.value for hit in watched_kb.search("net").results] == ["7002"]


def test_edits_within_one_clock_tick(watched_kb):
    for number in range(10, 40):
        write_file(watched_kb.root / "net/port.md", f"70{number}\n")
        assert get_value(watched_kb, "net.port") == f"70{number}"


def test_created_moved_and_deleted_directories(watched_kb):
    write_file(watched_kb.root / "a/b/c.md", "new")
    assert "a.b.c" in watched_kb.list().keys
    write_file(watched_kb.root / "a/b/d.md", "newer")
    (watched_kb.root / "a").rename(watched_kb.root / "z")
    assert watched_kb.list().keys == ("net.host", "net.port", "z.b.c", "z.b.d")
    write_file(watched_kb.root / "z/b/c.md", "changed")
    assert get_value(watched_kb, "z.b.c") == "changed"
    shutil.rmtree(watched_kb.root / "z")
    assert watched_kb.list().keys == ("net.host", "net.port")


def test_another_process_and_a_deleted_index(watched_kb, repo):
    shutil.rmtree(watched_kb.root / ".local")
    assert run_kb_process(repo, "set", "net.port", "9").code == 0
    assert watched_kb.get("net.port").memories[0].version == 2


def test_a_store_that_is_removed(watched_kb):
    shutil.rmtree(watched_kb.root)
    with pytest.raises(NoStoreError, match="kb init"):
        watched_kb.set("a", "b")
    assert not watched_kb.root.exists()


@pytest.mark.parametrize("offset", [0, 4096])
def test_a_corrupt_index_is_rebuilt(kb, repo, offset):
    kb.set("db.engine", "Postgres")
    kb.close()
    (index,) = (kb.root / ".local").glob("index-*.db")
    write_file(index, index.read_bytes()[:offset] + b"garbage!" * 9000)
    assert KnowledgeBase.open(repo).search("postgres").results[0].key == "db.engine"


def test_a_directory_replaced_by_a_symlink_is_not_followed(watched_kb, tmp_path):
    watched_kb.set("db.engine", "Postgres")
    (watched_kb.root / "net").rename(tmp_path / "outside")
    (watched_kb.root / "net").symlink_to(tmp_path / "outside")
    assert watched_kb.list().keys == ("db.engine",)
