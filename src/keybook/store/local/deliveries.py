"""The table of what hooks have delivered to each agent session, in the local database."""

import time
from collections.abc import Iterable

from keybook.store.local.database import LocalDatabase

RETENTION_SECONDS = 30 * 86400


class DeliveryLog:
    """The names that are recorded for `session`, grouped by a `kind` that the caller defines."""

    def __init__(self, local: LocalDatabase, session: str) -> None:
        self._local, self._session = local, session

    def list_names(self, kind: str) -> list[str]:
        """Return the names of `kind`, in the order of their insertion."""
        query = "SELECT name FROM deliveries WHERE session = ? AND kind = ? ORDER BY rowid"
        with self._local.open_connection() as db:
            return [name for (name,) in db.execute(query, (self._session, kind))]

    def add_names(self, kind: str, names: Iterable[str]) -> list[str]:
        """Record `names` and return the new ones. Of concurrent callers, only one gets a name."""
        if not (names := list(names)):
            return []
        statement, now = "INSERT OR IGNORE INTO deliveries VALUES (?, ?, ?, ?)", time.time()
        with self._local.open_connection(writable=True) as db:
            return [
                n for n in names if db.execute(statement, (self._session, kind, n, now)).rowcount
            ]

    def delete_names(self, *kinds: str) -> None:
        statement = "DELETE FROM deliveries WHERE session = ? AND kind = ?"
        with self._local.open_connection(writable=True) as db:
            db.executemany(statement, [(self._session, kind) for kind in kinds])

    def delete_expired_sessions(self) -> None:
        """Delete the rows of every session that has had no delivery in `RETENTION_SECONDS`."""
        expired = "SELECT session FROM deliveries GROUP BY session HAVING max(time) < ?"
        with self._local.open_connection(writable=True) as db:
            cutoff = time.time() - RETENTION_SECONDS
            db.execute(f"DELETE FROM deliveries WHERE session IN ({expired})", (cutoff,))
