"""The index tables that cache the result of checking each memory's code references."""

import json
import sqlite3
import time
from collections.abc import Iterable, Mapping

from keybook.store.index.database import begin_transaction


class ReferenceResultTable:
    """Serialized findings by file id, grouped into runs of the reference checker."""

    SCHEMA = """
        CREATE TABLE IF NOT EXISTS reference_runs (
            id INTEGER PRIMARY KEY AUTOINCREMENT, head TEXT, stat_signatures TEXT);
        CREATE TABLE IF NOT EXISTS reference_results (
            file INTEGER PRIMARY KEY, run INTEGER, checked_at REAL, findings TEXT);
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def list_results(
        self, file_ids: Iterable[int], ttl_seconds: float
    ) -> list[tuple[int, int, list[str]]]:
        """Return the file id, run id and serialized findings of each result for `file_ids`.

        A result that has findings is omitted once it is older than `ttl_seconds`.
        """
        rows = self._db.execute(
            "SELECT file, run, findings FROM json_each(:ids)"
            " CROSS JOIN reference_results ON file = value"
            " WHERE findings = '[]' OR checked_at > :oldest",
            {"ids": json.dumps(list(file_ids)), "oldest": time.time() - ttl_seconds},
        )
        return [(file_id, run_id, json.loads(findings)) for file_id, run_id, findings in rows]

    def get_run_signatures(self, run_id: int, head_signature: str) -> dict[str, int] | None:
        """Return the stat signatures by path that a run saw, or None if it ran at another HEAD."""
        row = self._db.execute(
            "SELECT stat_signatures FROM reference_runs WHERE id = ? AND head = ?",
            (run_id, head_signature),
        ).fetchone()
        return json.loads(row[0]) if row else None

    def save_run(
        self, head_signature: str, signatures: Mapping[str, int], results: Mapping[int, list[str]]
    ) -> None:
        """Store a run's `results` by file id, with the stat `signatures` that they depend on.

        An equal run is reused. A new one deletes the runs at another HEAD or without a result.
        """
        with begin_transaction(self._db):
            run = (head_signature, json.dumps(signatures, sort_keys=True))
            query = "SELECT id FROM reference_runs WHERE head = ? AND stat_signatures = ?"
            if row := self._db.execute(query, run).fetchone():
                run_id = row[0]
            else:
                self._db.execute(
                    "DELETE FROM reference_runs"
                    " WHERE head != ? OR id NOT IN (SELECT run FROM reference_results)",
                    (head_signature,),
                )
                query = "INSERT INTO reference_runs VALUES (NULL, ?, ?)"
                run_id = self._db.execute(query, run).lastrowid
            rows = [
                (file_id, run_id, time.time(), json.dumps(findings))
                for file_id, findings in results.items()
            ]
            self._db.executemany("REPLACE INTO reference_results VALUES (?, ?, ?, ?)", rows)

    def list_files_without_drift(self, commits: list[str], include_new: bool) -> list[int]:
        """Return the memories with no cached drift that `commits`, and no others, changed.

        `include_new` adds those that no commit changed.
        """
        rows = self._db.execute(
            "SELECT id FROM files WHERE +key != '' AND NOT EXISTS"
            " (SELECT 1 FROM findings WHERE file = files.id AND"
            "  json_extract(data, '$.rule') = 'drift')"
            " AND (SELECT coalesce(min(sha IN (SELECT value FROM json_each(?)) AND blob = hash), ?)"
            "  FROM changes WHERE changes.key = files.key)",
            (json.dumps(commits), include_new),
        )
        return [file_id for (file_id,) in rows]

    def move_runs(self, old_signature: str, new_signature: str) -> None:
        """Make the runs at the HEAD with `old_signature` valid at that with `new_signature`."""
        query = "UPDATE reference_runs SET head = ? WHERE head = ?"
        self._db.execute(query, (new_signature, old_signature))

    def remove_files(self, file_ids: Iterable[int]) -> None:
        """Delete the cached reference results of `file_ids`."""
        self._db.executemany("DELETE FROM reference_results WHERE file = ?", zip(file_ids))
