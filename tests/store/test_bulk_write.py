"""A bulk write batches its queries and inserts, and has the results of single writes."""

import gc
import stat

import pytest

from keybook import ChangedError
from keybook.store import filesystem
from keybook.store.index import files
from tests.support import run_git, write_file


def test_set_many_continues_the_version_numbers_of_every_source(kb, repo):
    write_file(repo / "kb/only_committed.md", "old\n")
    run_git(repo, "add", "kb")
    run_git(repo, "commit", "-qm", "Add")
    run_git(repo, "rm", "-q", "kb/only_committed.md")
    run_git(repo, "commit", "-qm", "Remove")
    run_git(repo, "config", "kb.commit", "manual")
    kb.set("only_journaled", "old")
    kb.delete("only_journaled")
    write_file(repo / "kb/only_file.md", "old\n")
    expected = {"only_committed": 3, "only_journaled": 3, "only_file": 2, "new": 1}
    result = kb.set_many(dict.fromkeys(expected, "text"))
    assert {write.key: write.version for write in result.writes} == expected


def test_batches_index_every_file_with_its_links(kb, monkeypatch):
    monkeypatch.setattr(files, "_MAX_BATCH_FILES", 3)
    for word in ("alpha", "beta"):
        kb.set_many({f"note.n{number}": f"{word} [[hub]]" for number in range(8)} | {"hub": "Hub"})
    assert len(kb.search("beta", mode="lexical", limit=20).results) == 8
    assert not kb.search("alpha", mode="lexical").results
    index = kb._store.index
    assert len(index.list_backlinks(index.get_record("hub"))) == 8


def test_replaced_file_keeps_its_permissions(kb):
    kb.set("a.private", "one")
    (kb.root / "a/private.md").chmod(0o600)
    kb.set_many({"a.private": "two", "b.new": "three"})
    assert stat.S_IMODE((kb.root / "a/private.md").stat().st_mode) == 0o600


def test_garbage_collection_threshold_is_restored_after_an_error(kb):
    thresholds = gc.get_threshold()
    with pytest.raises(ChangedError):
        kb.set_many([{"key": "a", "value": "one", "expect": "0" * 8}])
    assert gc.get_threshold() == thresholds


@pytest.mark.parametrize(
    ("limit", "expected"), [(-1, b"abc"), (2, b"ab"), (3, b"abc"), (9, b"abc")]
)
def test_read_file_applies_the_limit(tmp_path, limit, expected):
    (tmp_path / "file").write_bytes(b"abc")
    assert filesystem.read_file(str(tmp_path), "file", limit)[0] == expected
