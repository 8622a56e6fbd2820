"""The file index: each file of the store, parsed once for each change and cached in SQLite."""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple, Self

from keybook.model import document, limits
from keybook.model.fields import (
    NARRATIVE_CATEGORY,
    Fields,
    parse_expiry_time,
    parse_known_fields,
    summarize_memory,
)
from keybook.model.keys import (
    get_project_of_key,
    get_project_prefix,
    is_memory_path,
    key_to_path,
    path_to_key,
)
from keybook.model.links import get_names
from keybook.store import filesystem
from keybook.store.garbage_collection import defer_garbage_collection
from keybook.store.index.database import begin_transaction, open_connection
from keybook.store.index.links import LinkSource, LinkTable

ProgressCallback = Callable[[int, int], None]
"""Called with the number of items done and the total."""

LIVE_CONDITION = "active AND NOT is_duplicate AND (expires IS NULL OR expires > :now)"
"""The SQL condition for a memory that search and the checker include."""

_MAX_BATCH_FILES, _MAX_BATCH_BYTES = 4096, 2**20
_COLUMNS = "id, path, hash, key, project, problem, line, fields, value, active, expires"


class Record(NamedTuple):
    """An indexed file. `key` is empty if it is not a memory.

    `problem` says why the file is malformed. `line` is the line on which `value` starts.
    """

    id: int
    path: str
    hash: str
    key: str
    project: str
    problem: str | None
    line: int
    fields_json: str
    """The front matter's fields, as JSON."""
    value: str
    active: bool
    expires: float | None

    @property
    def raw_fields(self) -> dict[str, Any]:
        return json.loads(self.fields_json) if self.fields_json else {}

    @property
    def fields(self) -> Fields:
        return parse_known_fields(self.raw_fields)

    @property
    def is_live(self) -> bool:
        """Whether search and the checker include it: it is active and has not expired."""
        return self.active and (self.expires is None or self.expires > time.time())

    @property
    def relative_key(self) -> str:
        """The key without its project's prefix."""
        return self.key.removeprefix(get_project_prefix(self.project))

    @property
    def link_source(self) -> LinkSource:
        return LinkSource(self.path, self.project)

    def get_line_number(self, offset: int) -> int:
        """Return the file's line number for the character at `offset` in `value`."""
        return self.line + self.value.count("\n", 0, offset)


def build_subtree_condition(under: str) -> str:
    """Return an index-friendly SQL condition for the keys at or below the parameter `:under`."""
    if not under:
        return "key != ''"
    return "key >= :under AND key < :under || '/' AND (key = :under OR key > :under || '.')"


def _get_parent_directory(path: str) -> str:
    return path[: path.rfind("/") + 1]


def _is_behind_symlink(root: str, directory: str) -> bool:
    """Return whether `directory` or one of its ancestors below `root` is a symbolic link."""
    parts = directory.split("/")[:-1]
    return any(
        os.path.islink(os.path.join(root, *parts[: depth + 1])) for depth in range(len(parts))
    )


def is_narrative(record: Record) -> bool:
    return NARRATIVE_CATEGORY in record.fields_json and record.fields.category == NARRATIVE_CATEGORY


def _create_record(
    file_id: int, path: str, file: document.Document, text_hash: str, projects: frozenset[str]
) -> Record:
    key = path_to_key(path)
    value, raw_fields, _, line, problem = file
    if not key and is_memory_path(path):
        problem = "the file's name gives no key within the limits"
    fields = parse_known_fields(raw_fields)
    return Record(
        id=file_id,
        path=path,
        hash=text_hash,
        key=key,
        project=get_project_of_key(key, projects),
        problem=problem,
        line=line,
        fields_json=json.dumps(raw_fields, ensure_ascii=False) if raw_fields else "",
        value=value,
        active=bool(key) and not problem and fields.status == "active",
        expires=parse_expiry_time(fields.expires) if fields.expires else None,
    )


class FileIndex:
    """The tables of files and their links, with the queries on them.

    If several files have one key, all but the primary file are marked `is_duplicate`.
    """

    SCHEMA = f"""
        CREATE TABLE IF NOT EXISTS files (
            id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT UNIQUE, stat_signature INTEGER,
            hash TEXT, key TEXT, project TEXT, leaf TEXT, is_duplicate INTEGER, active INTEGER,
            expires REAL, problem TEXT, line INTEGER, summary TEXT, fields TEXT, directory TEXT,
            value TEXT);
        CREATE INDEX IF NOT EXISTS files_directory ON files (directory);
        CREATE TABLE IF NOT EXISTS directories (
            path TEXT PRIMARY KEY, digest, subdirectories) WITHOUT ROWID;
        CREATE INDEX IF NOT EXISTS files_key ON files (key, project, is_duplicate, active, expires);
        CREATE INDEX IF NOT EXISTS files_malformed ON files (key)
            WHERE problem NOT NULL OR is_duplicate;
        CREATE INDEX IF NOT EXISTS files_leaf ON files (leaf);
        CREATE INDEX IF NOT EXISTS files_inactive ON files (key)
            WHERE NOT active OR expires NOT NULL;
        CREATE TABLE IF NOT EXISTS deleted_keys (key TEXT PRIMARY KEY) WITHOUT ROWID;
        {LinkTable.SCHEMA}
    """

    def __init__(self, db: sqlite3.Connection, language: str) -> None:
        self._db, self.language = db, language
        self.is_overlay = False
        self.links = LinkTable(db)

    def begin_transaction(self) -> AbstractContextManager[None]:
        """Return a context manager that makes the index updates inside it atomic."""
        return begin_transaction(self._db)

    def reindex_paths(
        self, root: str, paths: Collection[str], progress: ProgressCallback | None = None
    ) -> None:
        """Reindex `paths` in `root`: remove missing files, skip unreadable or non-UTF-8 paths.

        The files are read inside the transaction, so an older text cannot overwrite a newer one.
        """
        if not paths:
            return
        with begin_transaction(self._db), defer_garbage_collection():
            batch: dict[str, bytes | None] = {}
            signatures, batch_bytes = {}, 0
            linked_directories = set(
                filter(partial(_is_behind_symlink, root), set(map(_get_parent_directory, paths)))
            )
            for done_count, path in enumerate(paths, 1):
                if not filesystem.is_utf8_name(path):
                    continue
                try:
                    is_readable = _get_parent_directory(path) not in linked_directories
                    file = (
                        filesystem.read_file(root, path, limits.MAX_FILE_BYTES + 1)
                        if is_readable
                        else None
                    )
                except PermissionError:
                    continue
                batch[path] = file[0] if file else None
                signatures[path] = filesystem.get_stable_signature(file[1]) if file else 0
                batch_bytes += len(file[0]) if file else 0
                if len(batch) == _MAX_BATCH_FILES or batch_bytes >= _MAX_BATCH_BYTES:
                    self.update_files(batch, signatures)
                    batch, batch_bytes = {}, 0
                    if progress:
                        progress(done_count, len(paths))
            self.update_files(batch, signatures)

    @classmethod
    def from_files(cls, files: Mapping[str, bytes | None], language: str) -> Self:
        """Return an in-memory index of `files`, a mapping from path to content."""
        index = cls(open_connection(None), language)
        index._db.executescript(cls.SCHEMA)
        with begin_transaction(index._db):
            index.update_files(files, {})
        return index

    def create_overlay(self, files: Mapping[str, bytes | None]) -> Self:
        """Return an in-memory copy with `files` applied, or `self` if `files` is empty."""
        if not files:
            return self
        overlay = type(self)(open_connection(None), self.language)
        overlay.is_overlay = True
        self._db.backup(overlay._db)
        with begin_transaction(overlay._db):
            overlay.update_files(files, {})
        return overlay

    def update_files(
        self, files: Mapping[str, bytes | None], signatures: Mapping[str, int]
    ) -> tuple[list[int], list[Record]]:
        """Index `files` (None deletes a path) with their stat `signatures`.

        Returns the ids of the removed rows and the added records. A changed file is in both.
        """
        query = (
            "SELECT path, id, hash, key FROM files WHERE path IN (SELECT value FROM json_each(?))"
        )
        old_rows = {row[0]: row[1:] for row in self._db.execute(query, (json.dumps(list(files)),))}
        projects = self.get_project_ids()
        removed, added, new_signatures, keys, markers_changed = [], [], [], set(), False
        for path, data in files.items():
            text_hash = None if data is None else document.hash_text(data)
            old_row = old_rows.get(path)
            if (old_row and old_row[1]) == text_hash:
                if old_row:
                    new_signatures.append((signatures.get(path), old_row[0]))
                continue
            markers_changed |= bool(filesystem.get_marker_project(path))
            if old_row:
                removed.append((old_row[0],))
                keys.add(old_row[2])
            if data is not None and text_hash:
                added.append((path, data, text_hash))
        # Clear the digests, so that the next scan compares these directories file by file.
        invalidate_query = "INSERT OR REPLACE INTO directories VALUES (?, NULL, '')"
        self._db.executemany(invalidate_query, {(_get_parent_directory(path),) for path in files})
        self._db.executemany("UPDATE files SET stat_signature = ? WHERE id = ?", new_signatures)
        self._db.executemany("DELETE FROM files WHERE id = ?", removed)
        self.links.delete_files(removed)
        records = self._insert_files(added, signatures, projects)
        deleted_keys = keys - {record.key for record in records} - {""}
        self._db.executemany(
            "INSERT OR IGNORE INTO deleted_keys VALUES (?)", [(key,) for key in deleted_keys]
        )
        self._select_primary_files((keys | {record.key for record in records}) - {""})
        if markers_changed:
            self._assign_projects()
        return [file_id for (file_id,) in removed], records

    def _insert_files(
        self,
        files: Iterable[tuple[str, bytes, str]],
        signatures: Mapping[str, int],
        projects: frozenset[str],
    ) -> list[Record]:
        """Insert each (path, content, hash) of `files` and its links, and return the records."""
        query = "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = 'files'"
        (first_id,) = self._db.execute(query).fetchone()
        records, rows = [], []
        for file_id, (path, data, text_hash) in enumerate(files, first_id):
            file = document.parse_document(data)
            records.append(record := _create_record(file_id, path, file, text_hash, projects))
            key, problem = record.key, record.problem
            if key and not problem:
                self.links.insert_file(file_id, key, path, file)
            summary = (
                f"(malformed: {problem})"
                if problem
                else summarize_memory(file.value, file.fields, key)
            )
            leaf, directory = key.rpartition(".")[2], _get_parent_directory(path)
            rows.append((*record, signatures.get(path), leaf, directory, summary))
        columns = f"{_COLUMNS}, stat_signature, leaf, directory, summary, is_duplicate"
        self._db.executemany(f"INSERT INTO files ({columns}) VALUES ({'?, ' * 15}0)", rows)
        return records

    def _select_primary_files(self, keys: Collection[str]) -> None:
        """Choose one file for each of `keys`: the canonical path, or else the first by name."""
        duplicate_keys = self._db.execute(
            "SELECT key FROM files WHERE key IN (SELECT value FROM json_each(?))"
            " GROUP BY key HAVING count(*) > 1 OR max(is_duplicate)",
            (json.dumps(list(keys)),),
        )
        for (key,) in duplicate_keys.fetchall():
            paths = [record.path for record in self.list_files_for_key(key)]
            primary_path = key_to_path(key) if key_to_path(key) in paths else min(paths)
            self._db.execute(
                "UPDATE files SET is_duplicate = path != ? WHERE key = ?", (primary_path, key)
            )

    def _assign_projects(self) -> None:
        """Recompute the project of each key, after a project's marker file has changed."""
        projects = self.get_project_ids()
        rows = self._db.execute(
            "SELECT id, key FROM files WHERE key > 'project.' AND key < 'project/'"
        )
        assigned = [(get_project_of_key(key, projects), file_id) for file_id, key in rows]
        self._db.executemany("UPDATE files SET project = ? WHERE id = ?", assigned)

    def get_directory_states(self) -> dict[str, tuple[int | None, str]]:
        """Return, by path, each directory's digest and subdirectories as of the last scan."""
        rows = self._db.execute("SELECT path, digest, subdirectories FROM directories")
        return {row[0]: row[1:] for row in rows}

    def save_directory_state(self, path: str, directory_digest: int, subdirectories: str) -> None:
        self._db.execute(
            "REPLACE INTO directories VALUES (?, ?, ?)", (path, directory_digest, subdirectories)
        )

    def delete_directory_state(self, path: str) -> None:
        self._db.execute("DELETE FROM directories WHERE path = ?", (path,))

    def get_file_signatures(self, directory: str) -> dict[str, int]:
        """Return, by path, the indexed stat signature of each file directly in `directory`."""
        query = "SELECT path, stat_signature FROM files WHERE directory = ?"
        return dict(self._db.execute(query, (directory,)))

    def get_project_ids(self) -> frozenset[str]:
        """Return the ids of the sub-projects."""
        rows = self._db.execute("SELECT path FROM files WHERE key = '' AND +path GLOB 'project/*'")
        return frozenset(filter(None, (filesystem.get_marker_project(path) for (path,) in rows)))

    def _select_records(self, condition: str, **parameters: Any) -> list[Record]:
        """Return the records that meet the SQL `condition`, by key. `:now` is always bound."""
        query = f"SELECT {_COLUMNS} FROM files WHERE {condition} ORDER BY key, path"
        return list(map(Record._make, self._db.execute(query, {"now": time.time(), **parameters})))

    def get_record(self, key: str) -> Record | None:
        """Return the record of the primary file of `key`, even if inactive or malformed."""
        records = self._select_records("key = :key AND NOT is_duplicate", key=key) if key else []
        return records[0] if records else None

    def get_records(self, keys: Iterable[str]) -> list[Record]:
        """Return the records of the existing `keys`, sorted by key."""
        condition = "key IN (SELECT value FROM json_each(:keys)) AND NOT is_duplicate"
        return self._select_records(condition, keys=json.dumps(list(keys)))

    def get_records_by_id(self, ids: Iterable[int]) -> dict[int, Record]:
        records = self._select_records(
            "id IN (SELECT value FROM json_each(:ids))", ids=json.dumps(list(ids))
        )
        return {record.id: record for record in records}

    def list_files_for_key(self, key: str) -> list[Record]:
        """Return every file that has `key`, including duplicates."""
        return self._select_records("key = :key", key=key)

    def _build_scope_condition(self, under: str, project: str | None) -> str:
        in_project = "" if project is None else " AND project = :project"
        return f"{build_subtree_condition(under)} AND NOT is_duplicate{in_project}"

    def list_memories(self, under: str = "", project: str | None = None) -> list[Record]:
        """Return the memories at or below the key `under`, in `project` (None: in all)."""
        return self._select_records(
            self._build_scope_condition(under, project), under=under, project=project
        )

    def get_summaries(self, under: str = "", project: str | None = None) -> dict[str, str]:
        """Return the one-line summary, by key, of each memory that `list_memories` returns."""
        condition = self._build_scope_condition(under, project)
        query = f"SELECT key, summary FROM files WHERE {condition} ORDER BY key"
        return dict(self._db.execute(query, {"under": under, "project": project}))

    def list_inactive_memories(self) -> list[Record]:
        """Return the memories that are paused, archived or expired."""
        candidates = (
            "SELECT id FROM files INDEXED BY files_inactive WHERE NOT active OR expires NOT NULL"
        )
        return self._select_records(
            f"id IN ({candidates}) AND problem IS NULL AND (NOT active OR expires <= :now)"
        )

    def complete_key_prefix(self, prefix: str, project: str | None, limit: int) -> list[str]:
        """Return the keys of `project` (None: of all) that start with the text `prefix`.

        If there are more than `limit`, each subtree is collapsed into its key and a trailing dot.
        """
        query = (
            "SELECT DISTINCT key FROM files WHERE key >= :first AND key < :prefix || char(1114111)"
            f" AND {self._build_scope_condition('', project)} ORDER BY key LIMIT :limit"
        )

        def list_keys_from(first: str, limit: int) -> list[str]:
            values = {"first": first, "prefix": prefix, "project": project, "limit": limit}
            return [key for (key,) in self._db.execute(query, values)]

        keys = list_keys_from(prefix, limit + 1)
        if len(keys) <= limit:
            return keys
        completions = []
        while keys:
            nested_keys = (key for key in keys if "." in key[len(prefix) :])
            if nested_key := next(nested_keys, None):
                completions += keys[: keys.index(nested_key)]
                completions.append(nested_key[: nested_key.index(".", len(prefix)) + 1])
            else:
                completions += keys
            # "/" sorts directly after ".", so this skips the whole subtree.
            keys = list_keys_from(
                completions[-1][:-1] + "/" if nested_key else completions[-1] + " ", limit
            )
        return completions

    def list_malformed_files(self) -> list[Record]:
        """Return the files that cannot be parsed or whose key another file has."""
        return self._select_records("problem NOT NULL OR is_duplicate")

    def list_duplicate_key_files(self) -> list[Record]:
        """Return the files that are ignored because another file has the same key."""
        return self._select_records("is_duplicate")

    def list_expired_keys(self) -> list[str]:
        records = self._select_records("key != '' AND NOT is_duplicate AND expires <= :now")
        return [record.key for record in records]

    def get_by_path(self, path: str) -> Record:
        """Return the record of the file at `path`, which must be indexed."""
        (record,) = self._select_records("path = :path", path=path)
        return record

    def list_with_field_text(self, text: str) -> list[Record]:
        """Return the files whose front matter, as JSON, contains `text`."""
        return self._select_records("instr(fields, :text)", text=text)

    def list_by_leaf_prefix(self, prefix: str) -> list[Record]:
        """Return the memories whose last key segment starts with `prefix`."""
        return self._select_records("leaf GLOB :leaf AND NOT is_duplicate", leaf=f"{prefix}*")

    def list_resolution_files(self) -> list[Record]:
        """Return the records of the indexed files under `.resolved/`."""
        return self._select_records("path GLOB :path", path=f"{filesystem.RESOLVED_DIRECTORY}/*")

    def list_resolutions(self) -> list[Record]:
        """Return the resolution files that have a text and a `rule`."""
        return self._select_records(
            "path GLOB :pattern AND problem IS NULL AND value != ''"
            " AND json_type(nullif(fields, ''), '$.rule') = 'text'",
            pattern=f"{filesystem.RESOLVED_DIRECTORY}/*.md",
        )

    def list_acceptances(self) -> list[Record]:
        """Return the resolution files that have no `kept` field."""
        return [each for each in self.list_resolutions() if each.raw_fields.get("kept") is None]

    def count_descendants(self, key: str) -> int:
        """Return the number of memories below `key`, not counting `key` itself."""
        condition = self._build_scope_condition(key, None)
        query = f"SELECT count(*) FROM files WHERE {condition} AND key != :under"
        return int(self._db.execute(query, {"under": key}).fetchone()[0])

    def get_change_token(self) -> tuple[int | None, int, int]:
        """Return a value that differs after any file has changed or any memory has expired."""
        # A file gets a new, higher id with each change.
        max_id, file_count, expired_count = self._db.execute(
            "SELECT (SELECT max(id) FROM files), (SELECT count(*) FROM files),"
            " (SELECT count(*) FROM files WHERE (NOT active OR expires NOT NULL) AND expires <= ?)",
            (time.time(),),
        ).fetchone()
        return max_id, file_count, expired_count

    def passes_integrity_check(self) -> bool:
        return bool(self._db.execute("PRAGMA quick_check").fetchone()[0] == "ok")

    def has_subtree(self, key: str) -> bool:
        """Return whether there is a memory at or below `key`."""
        query = f"SELECT 1 FROM files WHERE {build_subtree_condition(key)} LIMIT 1"
        return self._db.execute(query, {"under": key}).fetchone() is not None

    def list_backlink_candidates(self, names: Iterable[str]) -> list[Record]:
        """Return the memories with a link that may match one of `names`, which include keys."""
        condition = "id IN (SELECT value FROM json_each(:ids)) AND NOT is_duplicate"
        return self._select_records(condition, ids=json.dumps(self.links.list_linking_files(names)))

    def list_links(self, record: Record) -> list[str]:
        """Return the distinct existing keys that `record` links to, except its own key."""
        resolver, links = self.links.create_resolver(), self.links.get_links(record.id)
        keys = (resolver.resolve_link(link, record.link_source).key for link in links)
        return [key for key in dict.fromkeys(keys) if key and key != record.key]

    def list_backlinks(self, record: Record, limit: int | None = None) -> list[str]:
        """Return the keys in its project that link to `record`, of the first `limit` candidates."""
        names = get_names(record.raw_fields)
        return self.links.list_backlinks(record.key, record.project, names, limit)

    def get_linked_keys(self, records: Collection[Record], limit: int) -> dict[int, list[str]]:
        """Return up to `limit` links and `limit` backlinks by id; one query if none exist."""
        names = {record.id: (record.key, *get_names(record.raw_fields)) for record in records}
        linked_ids = self.links.select_linked_files(names)
        return {
            record.id: self.list_links(record)[:limit] + self.list_backlinks(record, limit)
            for record in records
            if record.id in linked_ids
        }
