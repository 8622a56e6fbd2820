"""The index database in `.local/`, and SQLite helpers. Deleting the index loses no data."""

import os
import sqlite3
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from keybook.git.permissions import apply_shared_permissions

LOCAL_DIRECTORY = ".local"
VECTORS_FILE = "vectors.db"

busy_timeout_seconds: ContextVar[float] = ContextVar("busy_timeout_seconds", default=120)
"""How long a new connection waits for the lock of another process."""
_MIN_FREE_BYTES = 4 * 2**20


class IndexDatabase:
    """A connection to the index file, or to an in-memory index if the store is not writable.

    `path` is None for an in-memory index. `directory` is the store's `.local/`.
    """

    def __init__(self, root: str, schema: str) -> None:
        self.directory = os.path.join(root, LOCAL_DIRECTORY)
        self._schema = f"CREATE TABLE IF NOT EXISTS state (name PRIMARY KEY, value);{schema}"
        self._gitignore_path = os.path.join(self.directory, ".gitignore")
        self._root, self._version = root, zlib.crc32(self._schema.encode())
        self._process_id = os.getpid()
        self.path = self._expected_path = self._get_trusted_path()
        try:
            self._db = self._open_connection(self.path)
        except sqlite3.OperationalError:  # a full disk, or another user's file
            self.path = None
            self._db = self._open_connection(None)
        self._inode = self.path and os.stat(self.path).st_ino

    def _get_trusted_path(self) -> str | None:
        """Create `.local/` and return the index file's path, or None if it cannot be written.

        The name depends on the schema, and on the inode and ctime of `.local/.gitignore`. Another
        clone cannot predict those, so a committed index file is never opened.
        """
        try:
            if os.path.islink(self.directory) or _is_disk_nearly_full(self._root):
                return None
            try:
                status = os.lstat(self._gitignore_path)
            except FileNotFoundError:
                with suppress(FileExistsError):
                    os.mkdir(self.directory)
                with suppress(FileExistsError), open(self._gitignore_path, "x") as file:
                    file.write("*\n")
                apply_shared_permissions(self.directory)
                status = os.lstat(self._gitignore_path)
        except OSError:
            return None
        if not os.access(self.directory, os.W_OK):
            return None
        name = f"index-{self._version:x}-{status.st_ino:x}-{status.st_ctime_ns:x}.db"
        return f"{self.directory}{os.sep}{name}"

    def _open_connection(self, path: str | None) -> sqlite3.Connection:
        """Connect to `path` and create the tables. A new file replaces all older index files."""
        if path and not os.path.exists(path):
            remove_index_files(self.directory, keep=os.path.basename(path))
        db = open_connection(path)
        create_tables(db, self._schema)
        return db

    def is_current(self) -> bool:
        """Return False if the file was replaced or deleted, or after a fork; creates `.local/`."""
        if self._process_id != os.getpid() or self._get_trusted_path() != self._expected_path:
            return False
        with suppress(OSError):
            return not self.path or os.stat(self.path).st_ino == self._inode
        return False

    def get_state(self, name: str) -> Any:
        """Return the value that `set_state` stored under `name`, or None."""
        row = self._db.execute("SELECT value FROM state WHERE name = ?", (name,)).fetchone()
        return row[0] if row else None

    def set_state(self, name: str, value: Any) -> None:
        self._db.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", (name, value))

    def close(self) -> None:
        self._db.close()


def _is_disk_nearly_full(directory: str) -> bool:
    """Return whether the remaining free space must be kept for memories, not for the index."""
    if sys.platform == "win32":
        return False
    filesystem_status = os.statvfs(directory)
    return (
        bool(filesystem_status.f_blocks)
        and filesystem_status.f_bavail * filesystem_status.f_frsize < _MIN_FREE_BYTES
    )


def open_connection(path: str | None) -> sqlite3.Connection:
    """Open or create `path` (None: in memory) in autocommit mode, with fsync disabled."""
    is_new = path and not os.path.exists(path)
    db = sqlite3.connect(
        path or ":memory:",
        timeout=busy_timeout_seconds.get(),
        isolation_level=None,
        check_same_thread=False,
    )
    if path and is_new:  # SQLite gives its -wal and -shm files the mode of the database
        apply_shared_permissions(os.path.dirname(path))
    db.execute("PRAGMA synchronous = OFF")
    db.execute("PRAGMA temp_store = MEMORY")  # or triggers write a temporary file for each row
    db.execute("PRAGMA journal_size_limit = 4000000")  # so that a bulk load leaves no large log
    return db


def create_tables(db: sqlite3.Connection, schema: str) -> None:
    """Run the SQL script `schema`, unless `db` is already initialized."""
    if not db.execute("PRAGMA user_version").fetchone()[0]:
        _use_write_ahead_log(db)
        db.executescript(f"BEGIN IMMEDIATE; {schema}; PRAGMA user_version = 1; COMMIT")


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    # SQLite does not wait for this lock, so processes that start together have to retry.
    for remaining_attempts in reversed(range(200)):
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not remaining_attempts or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            time.sleep(0.01)


def remove_index_files(directory: str, keep: str | None = None) -> None:
    """Delete the index files in `directory`, except those whose name starts with `keep`."""
    for name in os.listdir(directory):
        if name.startswith("index-") and not (keep and name.startswith(keep)):
            with suppress(OSError):
                os.unlink(os.path.join(directory, name))


def delete_index_database(root: str) -> None:
    """Delete the index of the store `root`.

    The next index file gets a new name, so other processes detect the deletion.
    """
    directory = os.path.join(root, LOCAL_DIRECTORY)
    with suppress(OSError):
        if not os.path.islink(directory):
            remove_index_files(directory)
            os.utime(os.path.join(directory, ".gitignore"), follow_symlinks=False)


@contextmanager
def begin_transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Run the block in a write transaction on `db`, or in the one that is already open."""
    if db.in_transaction:
        yield
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield
