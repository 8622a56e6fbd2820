"""The inverted index: for each term, packed arrays of the memories that contain it."""

import json
import sqlite3
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

_CHUNK_SIZE = 4096
"""A term has one row for each range of this many ids, so a write's cost does not grow."""
_POSTING_BYTES = 2 * array("I").itemsize
_FIELD_BITS, _COUNT_BITS, _LENGTH_BITS = 3, 9, 20


class FieldTerms(NamedTuple):
    """A memory's indexed terms, as one space-separated string for each field."""

    key: str
    text: str
    metadata: str
    """From the front matter, except for the fields of `reason`."""
    reason: str
    """From `why`, `source` and `about`."""


class Occurrence(NamedTuple):
    """How a term occurs in one memory. A posting stores it as one integer."""

    text_count: int
    text_length: int
    """The length of `FieldTerms.text`."""
    in_key: bool
    in_metadata: bool
    in_reason: bool


class Postings(NamedTuple):
    """The ids of the memories with a term, ascending, and a packed `Occurrence` for each."""

    ids: "array[int]"
    occurrences: "array[int]"


def unpack_occurrence(packed: int) -> Occurrence:
    count, length = (packed >> _FIELD_BITS) % 2**_COUNT_BITS, packed >> _FIELD_BITS + _COUNT_BITS
    return Occurrence(count, length, bool(packed & 1), bool(packed & 2), bool(packed & 4))


def _pack_occurrences(fields: FieldTerms) -> dict[str, int]:
    """Return the packed `Occurrence` of each term of `fields`. Large numbers are capped."""
    length = min(len(fields.text), 2**_LENGTH_BITS - 1) << _FIELD_BITS + _COUNT_BITS
    max_count = 2**_COUNT_BITS - 1
    packed = {
        term: length | (count if count < max_count else max_count) << _FIELD_BITS
        for term, count in Counter(fields.text.split()).items()
    }
    for bit, terms in ((1, fields.key), (2, fields.metadata), (4, fields.reason)):
        for term in terms.split():
            packed[term] = packed.get(term, length) | bit
    return packed


class PostingTable:
    """Each row holds the pairs of memory id and packed `Occurrence` of one term and chunk."""

    SCHEMA = """
        CREATE TABLE IF NOT EXISTS postings (
            term TEXT, chunk INTEGER, data BLOB, UNIQUE (term, chunk));
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add_memories(self, fields_by_id: Mapping[int, FieldTerms]) -> None:
        """Add the postings of new memories, whose ids ascend and exceed all earlier ones."""
        chunks: defaultdict[int, defaultdict[str, list[int]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for file_id, fields in fields_by_id.items():
            pairs_by_term = chunks[file_id // _CHUNK_SIZE]
            for term, packed in _pack_occurrences(fields).items():
                pairs_by_term[term] += file_id, packed
        self._db.executemany(
            "INSERT INTO postings VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET data = CAST(data || excluded.data AS BLOB)",
            (
                (term, chunk, array("I", pairs_by_term[term]))
                for chunk, pairs_by_term in chunks.items()
                for term in sorted(pairs_by_term)
            ),
        )

    def remove_memories(self, fields_by_id: Mapping[int, FieldTerms]) -> None:
        """Remove the postings that `add_memories` added for the same `fields_by_id`."""
        ids_by_row: defaultdict[tuple[str, int], list[int]] = defaultdict(list)
        for file_id in sorted(fields_by_id):
            for term in set(" ".join(fields_by_id[file_id]).split()):
                ids_by_row[term, file_id // _CHUNK_SIZE].append(file_id)
        for row, removed_ids in ids_by_row.items():
            query = "SELECT rowid, data FROM postings WHERE term = ? AND chunk = ?"
            rowid, data = self._db.execute(query, row).fetchone()
            pairs = array("I", data)
            ids = pairs[::2]
            for file_id in reversed(removed_ids):
                start = 2 * bisect_left(ids, file_id)
                del pairs[start : start + 2]
            if pairs:
                self._db.execute("UPDATE postings SET data = ? WHERE rowid = ?", (pairs, rowid))
            else:
                self._db.execute("DELETE FROM postings WHERE rowid = ?", (rowid,))

    def get_postings(self, terms: Collection[str]) -> dict[str, Postings]:
        """Return the postings of each of the distinct `terms`; empty ones for an unknown term."""
        pairs_by_term = {term: array("I") for term in terms}
        query = "SELECT term, data FROM json_each(?) CROSS JOIN postings ON term = value"
        for term, data in self._db.execute(query, (json.dumps(list(pairs_by_term)),)):
            pairs_by_term[term].frombytes(data)
        return {term: Postings(pairs[::2], pairs[1::2]) for term, pairs in pairs_by_term.items()}

    def list_terms_with_prefix(self, prefix: str) -> list[str]:
        """Return the sorted terms that start with `prefix`, without reading their postings."""
        query = "SELECT DISTINCT term FROM postings WHERE term >= ? AND term < ? || char(1114111)"
        return [term for (term,) in self._db.execute(f"{query} ORDER BY 1", (prefix, prefix))]

    def get_frequencies_by_prefix(self, prefix: str) -> dict[str, int]:
        """Return the document frequency of each term that starts with `prefix`, in term order."""
        query = (
            f"SELECT term, sum(length(data)) / {_POSTING_BYTES} FROM postings"
            " WHERE term >= ? AND term < ? || char(1114111) GROUP BY term"
        )
        return dict(self._db.execute(query, (prefix, prefix)))
