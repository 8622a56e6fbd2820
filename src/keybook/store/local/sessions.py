"""The tables of session memories and turns in the local database. They are never in git."""

import sqlite3
import time
from contextlib import suppress
from typing import NamedTuple

from keybook.store.local.database import LocalDatabase

MAX_IDLE_DAYS = 30
"""`prune` removes a session that was neither read nor written for this long."""

_DAY_SECONDS = 86400
_UNEXPIRED_CONDITION = "(expires IS NULL OR expires > :now)"


class SessionEntry(NamedTuple):
    key: str
    data: bytes
    """In the format of a memory file."""
    version: int
    is_turn: bool
    extra: str | None
    """For a turn, its text and data as JSON."""


def list_entries(local: LocalDatabase, session: str, key: str | None = None) -> list[SessionEntry]:
    """Return the unexpired entries of `session` (or at `key`), oldest first; record its use."""
    condition = "" if key is None else "AND key = :key"
    with local.open_connection() as db:
        rows = db.execute(
            "SELECT key, data, version, is_turn, extra FROM short_term"
            f" WHERE session = :session {condition} AND {_UNEXPIRED_CONDITION} ORDER BY id",
            {"session": session, "key": key, "now": time.time()},
        )
        entries = list(map(SessionEntry._make, rows))
        if entries:
            _record_use(db, session)
    return entries


def save_entry(
    local: LocalDatabase, session: str, entry: SessionEntry, expires: float | None, capacity: int
) -> list[str]:
    """Write `entry`, delete the session's expired entries; return keys evicted by `capacity`.

    Memories and turns are counted separately.
    """
    row = {**entry._asdict(), "session": session, "expires": expires, "now": time.time()}
    with local.open_connection(writable=True) as db:
        db.execute(
            f"DELETE FROM short_term WHERE session = :session AND NOT {_UNEXPIRED_CONDITION}", row
        )
        db.execute(
            "INSERT OR REPLACE INTO short_term"
            " VALUES (NULL, :session, :key, :data, :version, :expires, :is_turn, :extra)",
            row,
        )
        _record_use(db, session)
        evicted = db.execute(
            "DELETE FROM short_term WHERE id IN (SELECT id FROM short_term WHERE session = :session"
            " AND is_turn = :is_turn ORDER BY id DESC LIMIT -1 OFFSET :capacity) RETURNING key",
            {**row, "capacity": capacity},
        )
        return [key for (key,) in evicted.fetchall()]


def get_next_entry_number(local: LocalDatabase) -> int:
    """Return a number higher than that of any entry ever written, in any session."""
    with local.open_connection() as db:
        query = "SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence"
        return int(db.execute(query).fetchone()[0])


def remove_entries(local: LocalDatabase, session: str, keys: list[str]) -> None:
    rows = [(session, key) for key in keys]
    with local.open_connection(writable=True) as db:
        db.executemany("DELETE FROM short_term WHERE session = ? AND key = ?", rows)


def prune_entries(local: LocalDatabase, *, dry_run: bool) -> int:
    """Delete the entries that have expired or whose session is idle for `MAX_IDLE_DAYS`.

    Returns their count. With `dry_run`, nothing is deleted.
    """
    now = time.time()
    times = {"now": now, "idle_since": now - MAX_IDLE_DAYS * _DAY_SECONDS}
    condition = (
        f"NOT {_UNEXPIRED_CONDITION}"
        " OR session IN (SELECT session FROM sessions WHERE last_used <= :idle_since)"
    )
    with local.open_connection(writable=not dry_run) as db:
        query = f"SELECT count(*) FROM short_term WHERE {condition}"
        (entry_count,) = db.execute(query, times).fetchone()
        if not dry_run:
            db.execute(f"DELETE FROM short_term WHERE {condition}", times)
            db.execute("DELETE FROM sessions WHERE session NOT IN (SELECT session FROM short_term)")
            # A session with no recorded use is idle from now.
            db.execute("INSERT OR IGNORE INTO sessions SELECT session, :now FROM short_term", times)
    return int(entry_count)


def _record_use(db: sqlite3.Connection, session: str) -> None:
    """Update `last_used`, at most once an hour so that repeated reads take no write lock."""
    now = time.time()
    query = "SELECT 1 FROM sessions WHERE session = ? AND last_used > ?"
    with suppress(sqlite3.OperationalError):  # a read-only database can still be read
        if not db.execute(query, (session, now - 3600)).fetchone():
            db.execute("INSERT OR REPLACE INTO sessions VALUES (?, ?)", (session, now))
