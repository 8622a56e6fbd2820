"""The journal index: the metadata of each journal entry, cached by key."""

import json
import os
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from keybook.git.repository import Repository
from keybook.model.document import hash_text
from keybook.model.keys import path_to_key
from keybook.store import filesystem
from keybook.store.history import journal
from keybook.store.index.database import IndexDatabase, begin_transaction


class JournalRecord(NamedTuple):
    """A journal entry without its text, which is at `offset` in the journal with id `file`."""

    file: int
    offset: int
    op: str
    key: str
    path: str
    hash: str | None
    time: float
    written: bool
    branch: str
    base: str | None
    author: str | None
    why: str | None
    moved_from: str | None
    commit: str | None

    def matches_working_file(self, root: str) -> bool:
        """Return whether the file in the store `root` has this entry's text."""
        data = filesystem.read_bytes(root, self.path)
        return self.hash == (None if data is None else hash_text(data))


_COLUMNS = (
    "file, offset, op, key, path, hash, time, written, branch, base, author, why, moved_from, sha"
)
_PATH_NOT_IN_LIST = "path NOT IN (SELECT value FROM json_each(?))"

_UNSTAGED, _STAGED = 1, 2
"""Values of the `pending` column, which is 0 once a write is superseded or committed by kb."""


class JournalIndex:
    """The indexed journal entries of the store at `directory` in `repository`."""

    SCHEMA = f"""
        CREATE TABLE IF NOT EXISTS journals (id INTEGER PRIMARY KEY, path BLOB UNIQUE, inode, size);
        CREATE TABLE IF NOT EXISTS journal_records ({_COLUMNS}, pending);
        CREATE INDEX IF NOT EXISTS journal_key ON journal_records (key);
        CREATE INDEX IF NOT EXISTS journal_op ON journal_records (op, key);
        CREATE INDEX IF NOT EXISTS journal_moved ON journal_records (moved_from, op)
            WHERE moved_from NOT NULL;
        CREATE INDEX IF NOT EXISTS journal_pending ON journal_records (path) WHERE pending;
        CREATE INDEX IF NOT EXISTS journal_unstaged ON journal_records (time)
            WHERE pending = {_UNSTAGED};
    """

    def __init__(
        self, database: IndexDatabase, repository: Repository | None, directory: str
    ) -> None:
        self._db, self._local_directory = database._db, database.directory
        self._repository, self._directory = repository, directory

    def _read_file_states(self) -> dict[str, tuple[str, int]]:
        """Return the identity and size of each readable journal, by path."""
        paths = journal.list_local_paths(self._local_directory)
        if self._repository:
            paths.append(journal.get_shared_path(self._repository.layout.common_dir))
        return {path: state for path in paths if (state := journal.read_identity(path))}

    def _get_indexed_states(self) -> dict[str, tuple[str, int]]:
        """Return the identity and indexed size of each journal, by path."""
        rows = self._db.execute("SELECT path, inode, size FROM journals")
        return {os.fsdecode(path): (identity, size) for path, identity, size in rows}

    def refresh_entries(self) -> object:
        """Index newly appended lines, or everything again if a journal was replaced.

        Returns a token that changes with the journals.
        """
        if (states := self._read_file_states()) == self._get_indexed_states():
            return states
        with begin_transaction(self._db):
            states, indexed_states = self._read_file_states(), self._get_indexed_states()
            if any(
                path not in states or states[path][0] != identity or states[path][1] < size
                for path, (identity, size) in indexed_states.items()
            ):
                self._db.execute("DELETE FROM journals")
                self._db.execute("DELETE FROM journal_records")
                indexed_states = {}
            for path, (identity, size) in states.items():
                if indexed_states.get(path) != (identity, size):
                    self._index_journal(
                        path,
                        identity,
                        indexed_states[path][1] if path in indexed_states else 0,
                        size,
                    )
        return states

    def _is_tracked_by_git(self, path: str) -> bool:
        """Return whether the journal `path` is tracked, and so may come from another clone."""
        if not self._repository or not path.startswith(self._local_directory):
            return False
        layout = self._repository.layout
        name = os.path.relpath(path, layout.root).replace(os.sep, "/")
        git_index_path = os.path.join(layout.git_dir, "index")
        return bool(
            self._repository.run_with_fallback(
                lambda git: git.get_staged_blobs(git_index_path, [name])
            )
        )

    def _index_journal(self, path: str, identity: str, offset: int, size: int) -> None:
        """Index this store's lines in journal `path` from `offset`; skip a tracked journal."""
        execute = self._db.execute
        name = os.fsencode(path)
        execute("INSERT OR IGNORE INTO journals (path, inode) VALUES (?, ?)", (name, identity))
        (journal_id,) = execute("SELECT id FROM journals WHERE path = ?", (name,)).fetchone()
        if self._is_tracked_by_git(path):
            offset = size
        entries: dict[int, journal.JournalEntry] = {}
        op = None
        for start, offset, line in journal.read_lines(path, offset):  # noqa: B007, B020
            if line is None or line.store != self._directory:
                continue
            if entries and (line.op != op or isinstance(line, journal.CommitRecord)):
                self._insert_entries(journal_id, entries)
                entries = {}
            if isinstance(line, journal.JournalEntry):
                entries[start], op = line, line.op
            else:
                self._mark_committed(line)
        self._insert_entries(journal_id, entries)
        execute("UPDATE journals SET size = ? WHERE id = ?", (offset, journal_id))

    def _insert_entries(self, journal_id: int, entries: Mapping[int, journal.JournalEntry]) -> None:
        """Insert the `entries` of one write, by offset. They supersede earlier pending writes."""
        self._db.executemany(
            "UPDATE journal_records SET pending = 0"
            " WHERE pending AND path = ? AND branch = ? AND time < ?",
            [(entry.path, entry.branch, entry.time) for entry in entries.values() if entry.written],
        )
        rows = []
        for offset, entry in entries.items():
            text_hash = None if (data := entry.data) is None else hash_text(data)
            location = (journal_id, offset, entry.op, path_to_key(entry.path), entry.path)
            rows.append((*location, text_hash, *entry[4:], entry.written))
        self._db.executemany(f"INSERT INTO journal_records VALUES ({', '.join('?' * 15)})", rows)

    def _mark_committed(self, record: journal.CommitRecord) -> None:
        query = "UPDATE journal_records SET sha = ?, pending = 0 WHERE op = ? AND written"
        self._db.execute(query, (record.commit, record.op))
        for op, path in record.earlier:
            self._db.execute(
                f"{query} AND key = ? AND path = ?", (record.commit, op, path_to_key(path), path)
            )

    def _select_records(self, condition: str, *parameters: object) -> list[JournalRecord]:
        query = f"SELECT {_COLUMNS} FROM journal_records WHERE {condition} ORDER BY time, offset"
        return list(map(JournalRecord._make, self._db.execute(query, parameters)))

    def list_records(self, key: str) -> list[JournalRecord]:
        """Return the entries of `key`, oldest first."""
        return self._select_records("key = ?", key)

    def find_known_keys(self, keys: Collection[str]) -> set[str]:
        """Return those of `keys` that have an entry."""
        query = "SELECT key FROM journal_records WHERE key IN (SELECT value FROM json_each(?))"
        return {key for (key,) in self._db.execute(query, (json.dumps(list(keys)),))}

    def get_move_target(self, record: JournalRecord) -> str | None:
        """Return the key to which the write of `record` moved its memory, or None."""
        moves = self._select_records("op = ? AND moved_from = ?", record.op, record.key)
        return moves[0].key if moves else None

    def has_written(self, op: str, path: str) -> bool:
        """Return whether the write with id `op` wrote `path`."""
        return bool(self._select_records("op = ? AND path = ? AND written", op, path))

    def list_pending(self, branch: str, skipped_paths: Collection[str] = ()) -> list[JournalRecord]:
        """Return kb's writes on `branch`, or on a detached HEAD, not known to be committed."""
        condition = f"pending AND branch IN (?, '') AND {_PATH_NOT_IN_LIST}"
        return self._select_records(condition, branch, json.dumps(list(skipped_paths)))

    def list_unstaged(self, skipped_paths: Collection[str]) -> list[JournalRecord]:
        """Return kb's writes, on any branch, that it has neither committed nor staged."""
        condition = f"pending = {_UNSTAGED} AND {_PATH_NOT_IN_LIST}"
        return self._select_records(condition, json.dumps(list(skipped_paths)))

    def mark_staged(self) -> None:
        """Mark every unstaged write as staged."""
        self._db.execute(
            f"UPDATE journal_records SET pending = {_STAGED} WHERE pending = {_UNSTAGED}"
        )

    def find_created_paths(self, paths: Collection[str]) -> set[str]:
        """Return the `paths` whose file kb created or found in a commit."""
        rows = self._db.execute(
            "SELECT path, hash, written, sha FROM journal_records"
            " WHERE key IN (SELECT value FROM json_each(?)) ORDER BY time, offset",
            (json.dumps([path_to_key(path) for path in paths]),),
        )
        is_created: dict[str, bool] = {}
        for path, text_hash, written, commit in rows:
            if text_hash is None:
                is_created.pop(path, None)
            else:
                is_created[path] = bool(commit) or is_created.get(path, bool(written))
        return {path for path in paths if is_created.get(path)}

    def iter_committed(self, branch: str) -> Iterator[JournalRecord]:
        """Yield the writes that kb committed on `branch` or a detached HEAD, newest first."""
        query = (
            f"SELECT {_COLUMNS}, rowid FROM journal_records WHERE rowid < ? AND written"
            " AND sha NOT NULL"
            " AND branch IN (?, '') ORDER BY rowid DESC LIMIT ?"
        )
        # Paginated, because an open cursor would block later writes to the index.
        last_rowid, page_size = float("inf"), 1
        while rows := self._db.execute(query, (last_rowid, branch, page_size)).fetchall():
            yield from (JournalRecord._make(row[:-1]) for row in rows)
            last_rowid, page_size = rows[-1][-1], page_size * 8

    def list_recent_non_memory_paths(self) -> list[str]:
        """Return the paths of kb's recently committed non-memory files, such as project markers."""
        query = (
            "SELECT path FROM journal_records WHERE key = '' AND written AND hash NOT NULL"
            " AND sha IN (SELECT sha FROM commit_order ORDER BY position DESC LIMIT 16)"
        )
        return [path for (path,) in self._db.execute(query)]

    def clear_pending(self, paths: Collection[str], branch: str) -> None:
        """Mark the writes to `paths` on `branch` as not pending, because HEAD has their texts."""
        self._db.execute(
            "UPDATE journal_records SET pending = 0 WHERE pending AND branch IN (?, '')"
            " AND path IN (SELECT value FROM json_each(?))",
            (branch, json.dumps(list(paths))),
        )

    def _get_journal_path(self, journal_id: int) -> str:
        (path,) = self._db.execute(
            "SELECT path FROM journals WHERE id = ?", (journal_id,)
        ).fetchone()
        return os.fsdecode(path)

    def read_data(self, record: JournalRecord) -> bytes | None:
        """Return the file content of `record` from its journal, or None for a deletion."""
        return journal.read_entry(self._get_journal_path(record.file), record.offset).data

    def purge_records(self, records: Collection[JournalRecord]) -> None:
        """Remove `records` and all malformed lines from the journal files."""
        for journal_id, name in self._db.execute("SELECT id, path FROM journals").fetchall():
            path, offsets = (
                os.fsdecode(name),
                {record.offset for record in records if record.file == journal_id},
            )
            if offsets or (os.access(path, os.W_OK) and not self._is_tracked_by_git(path)):
                journal.remove_lines(path, offsets)
