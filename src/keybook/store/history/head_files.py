"""The store's files in a recent HEAD, and the paths at which the working tree may differ."""

from collections.abc import Iterable, Mapping

from keybook.store.index.database import IndexDatabase

_IS_UNCHANGED = """(SELECT hash FROM head_files WHERE path = changed_paths.path)
    IS (SELECT hash FROM files WHERE path = changed_paths.path)"""


class HeadFiles:
    """A path that is not in `changed_paths` has the same text in `commit` and in the file index.

    `head_files.hash` is the blob id until `save_hashes` replaces it with the hash of the text. They
    are equal except with line-ending conversion, filters or SHA-256.
    """

    SCHEMA = """
        CREATE TABLE IF NOT EXISTS head_files (path TEXT PRIMARY KEY, blob, hash) WITHOUT ROWID;
        CREATE TABLE IF NOT EXISTS changed_paths (path TEXT PRIMARY KEY) WITHOUT ROWID;
        CREATE TRIGGER IF NOT EXISTS changed_paths_insert AFTER INSERT ON files
            BEGIN INSERT OR IGNORE INTO changed_paths VALUES (new.path); END;
        CREATE TRIGGER IF NOT EXISTS changed_paths_delete AFTER DELETE ON files
            BEGIN INSERT OR IGNORE INTO changed_paths VALUES (old.path); END;
    """

    def __init__(self, database: IndexDatabase) -> None:
        self._database, self._db = database, database._db

    @property
    def commit(self) -> str | None:
        """The commit whose files are listed; None for no files."""
        commit: str | None = self._database.get_state("head_files")
        return commit

    def clear_files(self) -> None:
        self.move_to_commit(None, dict(self._db.execute("SELECT path, NULL FROM head_files")))

    def move_to_commit(self, commit: str | None, blobs: Mapping[str, str | None]) -> None:
        """List the files of `commit`. `blobs` has its blob id, or None, for each changed path."""
        execute_many = self._db.executemany
        execute_many(
            "DELETE FROM head_files WHERE path = ?",
            ((path,) for path, blob in blobs.items() if not blob),
        )
        execute_many(
            "REPLACE INTO head_files VALUES (?, ?, ?)",
            sorted((path, blob, blob) for path, blob in blobs.items() if blob),
        )
        execute_many("INSERT OR IGNORE INTO changed_paths VALUES (?)", zip(blobs))
        self._database.set_state("head_files", commit)

    def list_changed_blobs(self) -> dict[str, str | None]:
        """Return the blob id in `commit`, or None, of each path whose text may differ from it."""
        self._db.execute(f"DELETE FROM changed_paths WHERE {_IS_UNCHANGED}")
        query = "SELECT path, blob FROM changed_paths LEFT JOIN head_files USING (path)"
        return dict(self._db.execute(query))

    def get_working_hashes(self, paths: Iterable[str]) -> dict[str, str]:
        """Return the text hash of those `paths` that are in the file index."""
        query = "SELECT path, hash FROM files WHERE path = ?"
        return dict(row for path in paths for row in self._db.execute(query, (path,)))

    def save_hashes(self, rows: Iterable[tuple[str, str | None, str | None]]) -> None:
        """Record the text hash of each (path, blob id, text hash) that is a file of `commit`."""
        self._db.executemany(
            "UPDATE head_files SET hash = ? WHERE path = ? AND blob = ?",
            ((text_hash, path, blob) for path, blob, text_hash in rows),
        )
