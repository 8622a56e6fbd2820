"""The local database: data of this clone that is not a cache, and survives an index rebuild."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from keybook.git.discovery import RepositoryLayout
from keybook.model.errors import KeybookError
from keybook.store.index.database import (
    LOCAL_DIRECTORY,
    begin_transaction,
    create_tables,
    open_connection,
)

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS feedback (key TEXT PRIMARY KEY, useful, useless);
    CREATE TABLE IF NOT EXISTS short_term (
        id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT, key TEXT, data, version, expires,
        is_turn, extra, UNIQUE (session, key));
    CREATE TABLE IF NOT EXISTS reads (
        key TEXT, client TEXT, count, last, PRIMARY KEY (key, client));
    CREATE INDEX IF NOT EXISTS reads_last ON reads (last);
    CREATE TABLE IF NOT EXISTS episodes (
        number INTEGER PRIMARY KEY, id TEXT UNIQUE, project, client, task, started, ended, outcome,
        kept);
    CREATE INDEX IF NOT EXISTS episodes_open ON episodes (started) WHERE ended IS NULL;
    CREATE TABLE IF NOT EXISTS events (episode INTEGER, time, kind, text);
    CREATE INDEX IF NOT EXISTS events_episode ON events (episode, kind, text);
    CREATE VIRTUAL TABLE IF NOT EXISTS episode_terms USING fts5(
        terms, tokenize = "ascii tokenchars '.+#'")
"""

_ADDED_TABLES = """
    CREATE TABLE IF NOT EXISTS sessions (session TEXT PRIMARY KEY, last_used);
    CREATE TABLE IF NOT EXISTS deliveries (
        session TEXT, kind TEXT, name TEXT, time, UNIQUE (session, kind, name));
    CREATE TABLE IF NOT EXISTS read_log (keys TEXT, client TEXT, time)
"""
"""Separate from `_SCHEMA`, which is not run on an existing database."""


class LocalDatabase:
    """Sessions, episodes and usage of the store `root`, at `directory` in its repository."""

    def __init__(self, root: str, directory: str, layout: RepositoryLayout | None) -> None:
        self._root, self._layout = root, layout
        name = f"local-{zlib.crc32(directory.encode()):08x}.db"
        self._shared_path = os.path.join(layout.common_dir, "kb", name) if layout else ""
        self._db: sqlite3.Connection | None = None
        self._opened_identity: object = None

    @property
    def path(self) -> str:
        """The database file: in `.git/kb/`, or in `.local/` if `.git` is missing or read-only."""
        if self._layout and os.access(self._layout.common_dir, os.W_OK):
            return self._shared_path
        checksum = zlib.crc32(os.fsencode(f"{self._root}{os.stat(self._root).st_ino}"))
        return os.path.join(self._root, LOCAL_DIRECTORY, f"local-{checksum:08x}.db")

    def _get_identity(self, path: str) -> tuple[str, int, int | None]:
        """Return `path`, the process id, and the file's inode or None if it is missing."""
        try:
            return path, os.getpid(), os.stat(path).st_ino
        except OSError:
            return path, os.getpid(), None

    @contextmanager
    def open_connection(self, *, writable: bool = False) -> Iterator[sqlite3.Connection]:
        """Yield the connection, inside a transaction if `writable`. For this package only.

        Without `writable`, a missing file reads as an empty database. SQLite errors are raised as
        `KeybookError`.
        """
        path, _, inode = identity = self._get_identity(self.path)
        try:
            if not self._db or self._opened_identity != identity or (writable and inode is None):
                self.close()
                if os.path.islink(path) or os.path.islink(os.path.dirname(path)):
                    raise sqlite3.OperationalError("it or its directory is a symbolic link")
                if writable:
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                # An in-memory database must not take the identity of a file created meanwhile.
                previous_identity = self._get_identity(path)
                is_file = writable or os.path.exists(path)
                db = open_connection(path if is_file else None)
                # Unlike the index, this data must survive a power failure.
                db.execute("PRAGMA synchronous = NORMAL")
                create_tables(db, _SCHEMA)
                with suppress(sqlite3.OperationalError):  # a read-only database can still be read
                    db.executescript(_ADDED_TABLES)
                self._db = db
                self._opened_identity = self._get_identity(path) if is_file else previous_identity
            with begin_transaction(self._db) if writable else nullcontext():
                yield self._db
        except sqlite3.DatabaseError as error:
            hint = "It stores sessions, episodes and feedback. " + (
                "Check that it is writable and that the disk has free space."
                if isinstance(error, sqlite3.OperationalError)
                else "If it is corrupt, delete it."
            )
            raise KeybookError(f"Cannot use the local database {path}: {error}.", hint) from None

    @contextmanager
    def write_transaction(self) -> Iterator[None]:
        """Make the reads and writes inside the block atomic."""
        with self.open_connection(writable=True):
            yield

    def close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None
