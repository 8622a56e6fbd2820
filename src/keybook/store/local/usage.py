"""The tables of feedback votes and of reads by client in the local database."""

import json
import time
from collections.abc import Collection

from keybook.store.local.database import LocalDatabase

_MAX_READ_ROWS = 50_000
_MAX_LOG_ROWS = 200
_LOGGED_READS = "SELECT value, client, 1, time FROM read_log, json_each(keys)"


def add_feedback(local: LocalDatabase, key: str, is_useful: bool) -> tuple[int, int]:
    """Count one vote for `key`, and return its totals of useful and useless votes."""
    with local.open_connection(writable=True) as db:
        ((useful, useless),) = db.execute(
            "INSERT INTO feedback VALUES (?, ?, ?) ON CONFLICT DO UPDATE"
            " SET useful = useful + excluded.useful, useless = useless + excluded.useless"
            " RETURNING useful, useless",
            (key, is_useful, not is_useful),
        ).fetchall()
    return useful, useless


def get_feedback_scores(local: LocalDatabase) -> dict[str, float]:
    """Return a score from -1 to 1 for each key with votes. Each further vote weighs less."""
    with local.open_connection() as db:
        return dict(
            db.execute("SELECT key, (useful - useless) / (useful + useless + 1.0) FROM feedback")
        )


def record_reads(local: LocalDatabase, keys: Collection[str], client: str) -> None:
    """Count a read of `keys` by `client`. Beyond `_MAX_READ_ROWS`, the oldest rows are deleted."""
    with local.open_connection(writable=True) as db:
        # Appending one row is several times faster than updating a count for each key.
        row = (json.dumps(list(keys)), client, time.time())
        if (
            db.execute("INSERT INTO read_log VALUES (?, ?, ?)", row).lastrowid or 0
        ) < _MAX_LOG_ROWS:
            return
        db.execute(
            f"INSERT INTO reads {_LOGGED_READS} WHERE true"
            " ON CONFLICT DO UPDATE SET count = count + 1, last = max(last, excluded.last)"
        )
        db.execute("DELETE FROM read_log")
        oldest_rows = "SELECT rowid FROM reads ORDER BY last DESC LIMIT -1 OFFSET ?"
        db.execute(f"DELETE FROM reads WHERE rowid IN ({oldest_rows})", (_MAX_READ_ROWS,))


def list_reads(local: LocalDatabase, key: str | None = None) -> list[tuple[str, str, int, float]]:
    """Return the key, client, read count and last read time for `key` (None: all), newest first."""
    condition = "" if key is None else "WHERE key = :key"
    query = (
        "SELECT key, client, sum(count), max(last) FROM"
        f" (SELECT key, client, count, last FROM reads UNION ALL {_LOGGED_READS}) {condition}"
        " GROUP BY key, client ORDER BY 4 DESC"
    )
    with local.open_connection() as db:
        return db.execute(query, {"key": key}).fetchall()
