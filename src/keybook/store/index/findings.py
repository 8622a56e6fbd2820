"""The index tables that cache the checker's findings and list the memories not yet checked."""

import json
import sqlite3
from collections.abc import Iterable

LEVEL_KNOWN, LEVEL_OPEN, LEVEL_ANNOTATING = range(3)
"""A cached finding is known only by its id, is open, or also annotates its memories in a read."""

NO_FILE_ID = 0
"""The file id of a cached finding that involves no memory of the working tree."""


class FindingTable:
    """Serialized findings by file id. A finding is deleted when one of its files changes."""

    SCHEMA = """
        CREATE TABLE IF NOT EXISTS unchecked_files (file INTEGER PRIMARY KEY);
        CREATE TABLE IF NOT EXISTS findings (
            file INTEGER, id TEXT, level, data, PRIMARY KEY (file, id)) WITHOUT ROWID;
        CREATE INDEX IF NOT EXISTS findings_id ON findings (id);
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def save_finding(self, file_id: int, finding_id: str, level: int, data: str) -> None:
        """Cache the serialized finding `data` for `file_id`, at one of the `LEVEL_` constants."""
        row = (file_id, finding_id, level, data)
        self._db.execute("INSERT OR REPLACE INTO findings VALUES (?, ?, ?, ?)", row)

    def close_all_except_drift(self) -> None:
        """Lower every finding of a rule other than `drift` to `LEVEL_KNOWN`."""
        self._db.execute(
            "UPDATE findings SET level = ? WHERE json_extract(data, '$.rule') != 'drift'",
            (LEVEL_KNOWN,),
        )

    def get_finding(self, finding_id: str) -> str | None:
        """Return the serialized finding, or None if it is not cached."""
        row = self._db.execute("SELECT data FROM findings WHERE id = ?", (finding_id,)).fetchone()
        return row[0] if row else None

    def list_findings(
        self, min_level: int, file_ids: Iterable[int] | None = None, limit: int = -1
    ) -> list[str]:
        """Return the serialized findings of at least `min_level` on `file_ids` (None: any file)."""
        condition = "" if file_ids is None else " AND file IN (SELECT value FROM json_each(:ids))"
        rows = self._db.execute(
            f"SELECT data FROM findings WHERE level >= :level{condition} GROUP BY id LIMIT :limit",
            {"level": min_level, "ids": json.dumps(list(file_ids or ())), "limit": limit},
        )
        return [data for (data,) in rows]

    def get_finding_ids(self) -> set[str]:
        rows = self._db.execute("SELECT DISTINCT id FROM findings")
        return {finding_id for (finding_id,) in rows}

    def list_unchecked_files(self, limit: int, file_ids: Iterable[int] | None = None) -> list[int]:
        """Return up to `limit` of `file_ids` (None: any file) not checked since they changed."""
        condition = "" if file_ids is None else " WHERE file IN (SELECT value FROM json_each(:ids))"
        rows = self._db.execute(
            f"SELECT file FROM unchecked_files{condition} LIMIT :limit",
            {"ids": json.dumps(list(file_ids or ())), "limit": limit},
        )
        return [file_id for (file_id,) in rows]

    def mark_unchecked(self, file_ids: Iterable[int]) -> None:
        self._db.executemany("INSERT OR IGNORE INTO unchecked_files VALUES (?)", zip(file_ids))

    def mark_checked(self, file_ids: Iterable[int]) -> None:
        self._db.executemany("DELETE FROM unchecked_files WHERE file = ?", zip(file_ids))

    def remove_files(self, file_ids: list[int]) -> None:
        """Delete each finding on `file_ids`, also from other files; mark `file_ids` checked."""
        self.mark_checked(file_ids)
        self._db.executemany(
            "DELETE FROM findings WHERE id IN (SELECT id FROM findings WHERE file = ?)",
            zip(file_ids),
        )
