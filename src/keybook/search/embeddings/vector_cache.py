"""A disk cache of vectors by model and text digest, so that only new texts are embedded."""

import json
import os
import sqlite3
import threading
from collections.abc import Collection, Mapping
from contextlib import closing, suppress

from keybook.store.index.database import VECTORS_FILE, open_connection

_SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (model, text, data, UNIQUE (model, text))"
_MIN_SPARE_VECTORS = 1000
"""The minimum number of unused vectors to keep for other git branches."""


class VectorCache:
    """Vectors of `model` in `directory`. If the file is unusable, they are kept in memory."""

    def __init__(self, directory: str | None, model: str | None) -> None:
        self._path = os.path.join(directory, VECTORS_FILE) if directory and model else None
        self._model = model
        self._unsaved: dict[str, bytes] = {}
        self._lock = threading.Lock()

    def _open_database(self) -> sqlite3.Connection:
        """Connect to the cache file and create its table; delete a corrupt file and raise."""
        if not self._path or os.path.islink(self._path):
            raise sqlite3.OperationalError
        connection = open_connection(self._path)
        try:
            connection.execute(_SCHEMA)
        except sqlite3.DatabaseError as error:
            connection.close()
            if not isinstance(error, sqlite3.OperationalError):  # the file is corrupt
                os.unlink(self._path)
            raise
        return connection

    def read_vectors(self, digests: Collection[str]) -> dict[str, bytes]:
        """Return the serialized vectors of those `digests` that are cached."""
        with self._lock:
            vectors = {
                digest: self._unsaved[digest] for digest in digests if digest in self._unsaved
            }
        with suppress(sqlite3.DatabaseError, OSError), closing(self._open_database()) as connection:
            query = (
                "SELECT text, data FROM json_each(?) CROSS JOIN vectors"
                " ON model = ? AND text = value"
            )
            vectors.update(connection.execute(query, (json.dumps(list(digests)), self._model)))
        return vectors

    def evict_unused(self, used_digests: Collection[str]) -> None:
        """If the cache is far larger than `used_digests`, delete its oldest unused vectors."""
        with suppress(sqlite3.DatabaseError, OSError), closing(self._open_database()) as connection:
            spare_count = len(used_digests) // 2 + _MIN_SPARE_VECTORS
            if (
                connection.execute("SELECT count(*) FROM vectors").fetchone()[0]
                > len(used_digests) + 2 * spare_count
            ):
                connection.execute(
                    "DELETE FROM vectors WHERE rowid IN (SELECT rowid FROM vectors WHERE model != ?"
                    " OR text NOT IN (SELECT value FROM json_each(?))"
                    " ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
                    (self._model, json.dumps(list(used_digests)), spare_count),
                )

    def write_vectors(self, vectors: Mapping[str, bytes]) -> None:
        """Store serialized `vectors` by text digest."""
        try:
            with closing(self._open_database()) as connection, connection:
                connection.execute("BEGIN IMMEDIATE")
                rows = [(self._model, digest, data) for digest, data in vectors.items()]
                connection.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
        except (sqlite3.DatabaseError, OSError):
            with self._lock:
                self._unsaved.update(vectors)
