"""The journal: corruption, purging, and journals from other clones."""

import shutil

import pytest

from keybook import KnowledgeBase
from keybook.store.history import journal
from tests.support import clone_repository, run_git, write_file

PURGED_TEXT = "zanzibarquux"


def list_all_values(kb, key):
    return [version.value for version in kb.history(key, all=True).versions]


def find_files_with_text(repo):
    files = (
        file for directory in (".git/kb", "kb/.local") for file in (repo / directory).rglob("*")
    )
    return [file for file in files if file.is_file() and PURGED_TEXT.encode() in file.read_bytes()]


def append_to_journal(repo, data):
    with open(repo / ".git/kb/journal.jsonl", "ab") as file:
        file.write(data)


@pytest.mark.parametrize(
    "malformed_data", [b'{"op":"1","text":"to', b'"text"\n5\n[]\n', b"\0\xff\0"]
)
def test_malformed_line_does_not_affect_other_lines(kb, repo, malformed_data):
    run_git(repo, "config", "kb.commit", "manual")
    kb.set("db", "one")
    append_to_journal(repo, malformed_data)
    assert list_all_values(kb, "db") == ["one"]
    kb.set("db", "two")
    kb.set("db", "three")
    assert list_all_values(kb, "db") == ["three", "two", "one"]


def test_journal_replaced_in_place_is_reindexed(kb, repo):
    run_git(repo, "config", "kb.commit", "manual")
    kb.set("db", "one")
    assert list_all_values(kb, "db") == ["one"]
    path = repo / ".git/kb/journal.jsonl"
    path.write_bytes(b"")
    entry = journal.JournalEntry("op", "kb", "db.md", "long " * 900 + "text\n", 1.0, True)
    journal.append_lines(str(path), [entry])
    assert list_all_values(kb, "db") == ["one", entry.text.strip()]


def test_staged_text_is_kept(side, kb, repo):
    kb.set("db", "one")
    write_file(repo / "kb/db.md", "staged\n")
    run_git(repo, "add", "kb/db.md")
    write_file(repo / "kb/db.md", "typed\n")
    kb.set("db", "two")
    assert list_all_values(kb, "db") == ["two", "typed", "staged", "one"]


def test_invalid_utf8_is_restored(kb, repo):
    write_file(repo / "kb/db.md", b"caf\xe9\r\n")
    kb.set("db", "two")
    kb.restore("db")
    assert (repo / "kb/db.md").read_bytes() == b"caf\xe9\r\n"


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_purge_leaves_no_copy(side, kb, repo, mode):
    run_git(repo, "config", "kb.commit", mode)
    kb.set_many({"other": "first"})
    kb.set("other", "second")
    run_git(repo, "checkout", "-qb", "topic")
    kb.set("old", f"{PURGED_TEXT} on a branch")
    run_git(repo, "checkout", "-q", "main")
    kb.set("old", PURGED_TEXT, why=f"because {PURGED_TEXT}")
    kb.move("old", "new", why=f"about {PURGED_TEXT}")
    write_file(repo / "kb/new.md", f"{PURGED_TEXT} by hand\n")
    append_to_journal(repo, b'{"op":"1","path":"new.md","text":"' + PURGED_TEXT.encode())
    kb.search(PURGED_TEXT)
    kb.history("new")
    assert find_files_with_text(repo)
    result = kb.delete("new", purge=True)
    assert find_files_with_text(repo) == []
    assert ("git filter-repo" in result.notices[-1]) == (mode == "auto")
    assert list_all_values(kb, "other") == ["second", "first"]


def test_purge_keeps_a_new_memory_at_the_old_key(kb, repo):
    run_git(repo, "config", "kb.commit", "manual")
    kb.set("old", PURGED_TEXT)
    kb.move("old", "new")
    kb.set("old", "one")
    kb.set("old", "two")
    kb.delete("new", purge=True)
    assert find_files_with_text(repo) == []
    assert list_all_values(kb, "old")[:2] == ["two", "one"]


def test_purge_applies_to_a_deleted_key(kb, repo):
    kb.set("db", PURGED_TEXT)
    kb.delete("db")
    assert kb.delete("db", purge=True).keys == ("db",)
    assert find_files_with_text(repo) == []


def test_a_journal_or_index_from_a_clone_is_never_shown(side, kb, repo, tmp_path):
    kb.set("db", "one")
    run_git(repo, "config", "kb.commit", "manual")
    kb.set("db", PURGED_TEXT)
    kb.history("db")
    kb.close()
    run_git(repo, "checkout", "kb/db.md")
    shutil.copy(repo / ".git/kb/journal.jsonl", journal.get_local_path(str(repo / "kb/.local")))
    run_git(repo, "add", "-f", "kb/.local")
    run_git(repo, "commit", "-qm", "Add everything")
    with KnowledgeBase.open(clone_repository(repo, tmp_path / "teammate")) as other_kb:
        assert list_all_values(other_kb, "db") == ["one"]
        assert not other_kb.search(PURGED_TEXT).results
        other_kb.set("db", "two")
        assert list_all_values(other_kb, "db") == ["two", "one"]
