"""The store's index: the file index, plus the terms and labels by which memories are found."""

import json
import math
import re
import sqlite3
import time
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from keybook.model.keys import get_project_prefix
from keybook.store.index.files import LIVE_CONDITION, FileIndex, Record, build_subtree_condition
from keybook.store.index.findings import FindingTable
from keybook.store.index.postings import FieldTerms, PostingTable
from keybook.store.index.reference_results import ReferenceResultTable

_TERMS_VERSION = 3
"""Increase this when the terms or labels of a text change. A changed schema rebuilds the index."""
_REQUESTED_FILES = (
    "(SELECT value AS requested_id FROM json_each(:ids)) CROSS JOIN files ON id = requested_id"
)


class IndexEntry(NamedTuple):
    """What ranking needs to know of every candidate."""

    key: str
    parent_key: str
    """Empty if the key's siblings are unrelated to it."""
    text_length: int
    """In characters of terms."""


class IndexTotals(NamedTuple):
    memory_count: int = 0
    """The number of well-formed memories, including inactive ones."""
    text_length: int = 0
    """The total length of their values, in characters of terms."""
    revision: int = 0
    """A random number that is replaced whenever an indexed file changes."""


class SearchFilter(NamedTuple):
    """Restricts a query to the live memories of `project`, at or below the key `under`."""

    project: str | None = ""
    """None for every project."""
    under: str = ""
    labels: tuple[str, ...] = ()
    """Results of `make_label`; a memory must have all of them."""


def make_label(kind: str, name: str) -> str:
    """Return the label for a field, with a `kind` such as "tag" or "category"."""
    return f"{kind}:{name.casefold()}"


IMPORTANT_LABEL = "important"
HAS_ABOUT_LABEL = "about"
PINNED_LABEL = "pinned"
ABOUT_PREFIX_KIND = "about-prefix"


class Index(FileIndex):
    """All tables derived from the store's files. Postings and the caches are attributes."""

    SCHEMA = f"""{FileIndex.SCHEMA}{PostingTable.SCHEMA}
        {FindingTable.SCHEMA}{ReferenceResultTable.SCHEMA}
        CREATE TABLE IF NOT EXISTS totals (
            id INTEGER PRIMARY KEY, memory_count, text_length, revision);
        CREATE TABLE IF NOT EXISTS field_terms (
            file INTEGER PRIMARY KEY, key_terms, text_terms, metadata_terms, reason_terms);
        CREATE TABLE IF NOT EXISTS names (
            file INTEGER PRIMARY KEY, signature TEXT, parent, sort_key, text_length);
        CREATE INDEX IF NOT EXISTS names_order ON names (parent, sort_key);
        CREATE INDEX IF NOT EXISTS names_signature ON names (signature);
        CREATE TABLE IF NOT EXISTS labels (
            file INTEGER, label TEXT, PRIMARY KEY (file, label)) WITHOUT ROWID;
        CREATE INDEX IF NOT EXISTS labels_label ON labels (label);
        /* {_TERMS_VERSION} */
    """

    def __init__(self, db: sqlite3.Connection, language: str) -> None:
        super().__init__(db, language)
        self.postings = PostingTable(db)
        self.search_cache: object = None
        """Managed by `search/cache.py`."""
        self.findings = FindingTable(db)
        self.reference_results = ReferenceResultTable(db)

    def update_files(
        self, files: Mapping[str, bytes | None], signatures: Mapping[str, int]
    ) -> tuple[list[int], list[Record]]:
        """Also update the search terms, and delete the cached findings of changed files."""
        removed_ids, added = super().update_files(files, signatures)
        if removed_ids:
            self._remove_memories(removed_ids)
        if added:
            self._add_memories([record for record in added if record.key and not record.problem])
        return removed_ids, added

    def _add_memories(self, records: list[Record]) -> None:
        """Insert the terms, labels and normalized keys of `records`, and mark them unchecked."""
        from keybook.store.index import memory_terms
        from keybook.text.key_normalization import compute_key_signature

        fields_by_id = {
            record.id: memory_terms.extract_field_terms(record, self.language) for record in records
        }
        self._db.executemany(
            "INSERT INTO field_terms VALUES (?, ?, ?, ?, ?)",
            ((file_id, *fields) for file_id, fields in fields_by_id.items()),
        )
        self.postings.add_memories(fields_by_id)
        self._update_totals(fields_by_id.values(), 1)
        self.findings.mark_unchecked(fields_by_id)
        names = (
            (
                record.id,
                compute_key_signature(record.key),
                *memory_terms.get_sibling_position(record),
                len(fields_by_id[record.id].text),
            )
            for record in records
        )
        self._db.executemany("INSERT INTO names VALUES (?, ?, ?, ?, ?)", names)
        labels = (
            (record.id, label)
            for record in records
            for label in memory_terms.extract_labels(record)
        )
        self._db.executemany("INSERT INTO labels VALUES (?, ?)", labels)

    def _remove_memories(self, file_ids: list[int]) -> None:
        """Delete the terms, labels, normalized keys and cached findings of `file_ids`."""
        fields_by_id = self.get_field_terms(file_ids)
        self.postings.remove_memories(fields_by_id)
        self._update_totals(fields_by_id.values(), -1)
        self.findings.remove_files(file_ids)
        self.reference_results.remove_files(file_ids)
        for table in ("field_terms", "names", "labels"):
            self._db.executemany(f"DELETE FROM {table} WHERE file = ?", zip(file_ids))

    def _update_totals(self, memories: Collection[FieldTerms], sign: int) -> None:
        """Add (`sign` 1) or subtract (-1) `memories`, and replace the revision."""
        totals = self.get_totals()
        self._db.execute(
            "REPLACE INTO totals VALUES (1, ?, ?, random())",
            (
                totals.memory_count + sign * len(memories),
                totals.text_length + sign * sum(len(fields.text) for fields in memories),
            ),
        )

    def get_totals(self) -> IndexTotals:
        row = self._db.execute("SELECT memory_count, text_length, revision FROM totals").fetchone()
        return IndexTotals(*row or ())

    def get_next_expiry_time(self) -> float:
        """Return the Unix time at which the next memory expires, or infinity."""
        (expires,) = self._db.execute(
            "SELECT min(expires) FROM files INDEXED BY files_inactive"
            " WHERE (NOT active OR expires NOT NULL) AND expires > ?",
            (time.time(),),
        ).fetchone()
        return math.inf if expires is None else float(expires)

    def _build_filter_condition(self, search_filter: SearchFilter) -> tuple[str, dict[str, object]]:
        """Return the SQL condition for `search_filter`, and its parameters."""
        labels = {f"label{number}": name for number, name in enumerate(search_filter.labels)}
        conditions = [LIVE_CONDITION, build_subtree_condition(search_filter.under)]
        conditions += [f"id IN (SELECT file FROM labels WHERE label = :{name})" for name in labels]
        if search_filter.project is not None:
            conditions.append("project = :project")
        parameters = {
            "now": time.time(),
            "under": search_filter.under,
            "project": search_filter.project,
        }
        return " AND ".join(conditions), {**parameters, **labels}

    def list_live_memories(self, search_filter: SearchFilter) -> list[Record]:
        condition, parameters = self._build_filter_condition(search_filter)
        return self._select_records(condition, **parameters)

    def list_memory_ids(self, project: str | None) -> list[int]:
        """Return the ids of the memories of `project` (None: of all), of any status, by key."""
        query = (
            f"SELECT id FROM files WHERE {self._build_scope_condition('', project)} ORDER BY key"
        )
        return [file_id for (file_id,) in self._db.execute(query, {"project": project})]

    def list_headers_after(self, last_id: int) -> list[Record]:
        """Return the records with an id above `last_id`, by id, without path, hash and value."""
        query = (
            "SELECT id, '', '', key, project, problem, line, fields, '', active, expires"
            " FROM files WHERE id > ? ORDER BY id"
        )
        return list(map(Record._make, self._db.execute(query, (last_id,))))

    def list_ids_with_labels(self, labels: Sequence[str]) -> set[int]:
        """Return the ids of the memories, of any status, that have all of `labels`."""
        query = " INTERSECT ".join(["SELECT file FROM labels WHERE label = ?"] * len(labels))
        return {file_id for (file_id,) in self._db.execute(query, labels)}

    def get_labels(self, kind: str, last_id: int = 0) -> dict[int, list[str]]:
        """Return, for each memory id above `last_id`, the names in its labels of `kind`."""
        names: dict[int, list[str]] = {}
        # ";" is the character after ":".
        query = "SELECT file, label FROM labels WHERE file > ? AND +label > ? AND +label < ?"
        for file_id, label in self._db.execute(query, (last_id, f"{kind}:", f"{kind};")):
            names.setdefault(file_id, []).append(label.partition(":")[2])
        return names

    def list_about_candidates(self, project: str, path: str) -> list[Record]:
        """Return the live memories of `project` with an `about` entry that may cover `path`."""
        segments = path.split("/")
        prefixes = ("/".join(segments[:depth]) for depth in range(len(segments) + 1))
        labels = [make_label(ABOUT_PREFIX_KIND, prefix) for prefix in prefixes]
        # "0" is the character after "/", so it bounds the prefixes below `path`.
        files = (
            "SELECT file FROM labels WHERE label IN (SELECT value FROM json_each(:labels))"
            " OR label > :path || '/' AND label < :path || '0'"
        )
        return self._select_records(
            f"id IN ({files}) AND +project = :project AND {LIVE_CONDITION}",
            labels=json.dumps(labels),
            path=labels[-1],
            project=project,
        )

    def list_live_matching(self, project: str, regex: re.Pattern[str]) -> list[Record]:
        """Return the live memories of `project` whose value contains a match of `regex`."""
        rows = self._db.execute("SELECT id, value FROM files")
        file_ids = [file_id for file_id, value in rows if regex.search(value)]
        return self._select_records(
            "id IN (SELECT value FROM json_each(:ids))"
            f" AND +project = :project AND {LIVE_CONDITION}",
            ids=json.dumps(file_ids),
            project=project,
        )

    def list_pinned_memories(self, project: str) -> list[Record]:
        """Return the live, pinned memories of `project`, by importance and then by key."""
        records = self.list_live_memories(SearchFilter(project, labels=(PINNED_LABEL,)))
        return sorted(records, key=lambda record: -(record.fields.importance or 0.5))

    def count_live_by_first_segment(self, project: str) -> Counter[str]:
        """Return the number of live memories of `project` under each first key segment."""
        rows = self._db.execute(
            "SELECT substr(rest, 1, instr(rest, '.') - 1), count(*) FROM"
            " (SELECT substr(key, length(:prefix) + 1) || '.' AS rest FROM files"
            f"  WHERE key > :prefix AND project = :project AND {LIVE_CONDITION}) GROUP BY 1",
            {"prefix": get_project_prefix(project), "project": project, "now": time.time()},
        )
        return Counter(dict(rows))

    def list_values_after(self, last_id: int) -> list[tuple[int, str, str, str]]:
        """Return the id, key, project and value of each well-formed memory after `last_id`."""
        query = "SELECT id, key, project, value FROM files WHERE id > ? AND +key != ''"
        return self._db.execute(f"{query} AND problem IS NULL ORDER BY id", (last_id,)).fetchall()

    def list_equivalent_keys(self, key: str, project: str) -> list[str]:
        """Return the keys of `project` that equal `key` after key normalization."""
        from keybook.text.key_normalization import compute_key_signature

        rows = self._db.execute(
            "SELECT key FROM names JOIN files ON id = file WHERE signature = ? AND project = ?"
            " ORDER BY key",
            (compute_key_signature(key), project),
        )
        return [name for (name,) in rows]

    def list_keys_with_equivalents(self) -> set[str]:
        """Return the keys that equal another file's key after key normalization."""
        rows = self._db.execute(
            "SELECT key FROM (SELECT signature FROM names GROUP BY 1 HAVING count(*) > 1)"
            " CROSS JOIN names USING (signature) CROSS JOIN files ON id = file"
        )
        return {key for (key,) in rows}

    def list_subtree_names(self, prefix: str) -> list[str]:
        """Return the key segments that directly follow `prefix` and have keys below them."""
        rows = self._db.execute(
            "SELECT DISTINCT substr(rest, 1, instr(rest, '.') - 1) FROM"
            " (SELECT substr(key, length(:prefix) + 1) AS rest FROM files"
            "  WHERE key > :prefix AND key < :prefix || char(1114111)) ORDER BY 1",
            {"prefix": prefix},
        )
        return [name for (name,) in rows if name]

    def get_memory_count(self) -> int:
        """Return the number of well-formed memories, including inactive ones."""
        return self.get_totals().memory_count

    def list_excluded_ids(self, project: str) -> set[int]:
        """Return the ids of the files that are not live memories of `project`."""
        query = f"SELECT id FROM files WHERE NOT (project = :project AND {LIVE_CONDITION})"
        rows = self._db.execute(query, {"project": project, "now": time.time()})
        return {file_id for (file_id,) in rows}

    def get_field_terms(self, ids: Iterable[int]) -> dict[int, FieldTerms]:
        """Return the indexed terms of those `ids` that are well-formed memories."""
        query = "SELECT field_terms.* FROM json_each(?) CROSS JOIN field_terms ON file = value"
        rows = self._db.execute(query, (json.dumps(list(ids)),))
        return {row[0]: FieldTerms._make(row[1:]) for row in rows}

    def get_entries(self, ids: Iterable[int], search_filter: SearchFilter) -> dict[int, IndexEntry]:
        """Return, by id, the entries of those `ids` that pass `search_filter`."""
        condition, parameters = self._build_filter_condition(search_filter)
        rows = self._db.execute(
            f"SELECT id, key, parent, text_length FROM {_REQUESTED_FILES}"
            f" CROSS JOIN names ON file = id WHERE {condition}",
            {**parameters, "ids": json.dumps(list(ids))},
        )
        return {row[0]: IndexEntry._make(row[1:]) for row in rows}

    def get_keys_by_id(
        self, ids: Iterable[int] | None, search_filter: SearchFilter
    ) -> dict[int, str]:
        """Return the keys of those `ids` (None: of all memories) that pass `search_filter`."""
        condition, parameters = self._build_filter_condition(search_filter)
        source = "files" if ids is None else _REQUESTED_FILES
        query = f"SELECT id, key FROM {source} WHERE {condition}"
        return dict(self._db.execute(query, {**parameters, "ids": json.dumps(list(ids or ()))}))

    def list_records_like(self, ids: Iterable[int], pattern: str) -> list[Record]:
        """Return those `ids` whose key, value or front matter matches the LIKE `pattern`."""
        return self._select_records(
            "id IN (SELECT value FROM json_each(:ids))"
            " AND (key LIKE :pattern OR value LIKE :pattern OR fields LIKE :pattern)",
            ids=json.dumps(list(ids)),
            pattern=pattern,
        )

    def get_adjacent_siblings(
        self, ids: Iterable[int], limit: int
    ) -> dict[int, tuple[int | None, ...]]:
        """Return for each of `ids` its siblings, nearest first in natural key order.

        They alternate between the next and the previous one, `limit` on each side. None stands for
        a missing one. A memory whose siblings are unrelated is omitted.
        """
        columns = ", ".join(
            "(SELECT file FROM names WHERE parent = own.parent AND sort_key"
            f" {comparison} own.sort_key ORDER BY sort_key {order} LIMIT 1 OFFSET {offset})"
            for offset in range(limit)
            for comparison, order in ((">", "ASC"), ("<", "DESC"))
        )
        rows = self._db.execute(
            f"SELECT own.file, {columns} FROM json_each(?) CROSS JOIN names AS own"
            " ON own.file = value WHERE own.parent != ''",
            (json.dumps(list(ids)),),
        )
        return {row[0]: row[1:] for row in rows}
