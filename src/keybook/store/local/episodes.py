"""The tables of episodes and their events in the local database."""

import sqlite3
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from keybook.store.local.database import LocalDatabase

_MAX_EPISODES = 20_000
_ABANDONED_AFTER_SECONDS = 86400
_COLUMNS = "number, id, task, client, started, ended, outcome, kept"


class EpisodeRow(NamedTuple):
    number: int
    id: str
    task: str
    client: str
    started: float
    ended: float | None
    outcome: str | None
    summary_key: str | None


def find_episode(local: LocalDatabase, episode_id: str) -> EpisodeRow | None:
    query = f"SELECT {_COLUMNS} FROM episodes WHERE id = ?"
    with local.open_connection() as db:
        row = db.execute(query, (episode_id.encode(errors="replace").decode().lower(),)).fetchone()
    return EpisodeRow._make(row) if row else None


def find_open_episode(
    local: LocalDatabase, episode_id: str, project: str, client: str
) -> int | None:
    """Return the number of the episode `episode_id` if it has not ended.

    With an empty `episode_id`, use the latest open episode of `client` in `project`, or else the
    latest one of the shell.
    """
    with local.open_connection() as db:
        if episode_id:
            query = "SELECT number FROM episodes WHERE id = ? AND ended IS NULL"
            row = db.execute(query, (episode_id,)).fetchone()
        else:
            row = db.execute(
                "SELECT number FROM episodes WHERE ended IS NULL AND started > ? AND project = ?"
                " AND client IN (?, 'shell') ORDER BY client = 'shell', started DESC LIMIT 1",
                (time.time() - _ABANDONED_AFTER_SECONDS, project, client),
            ).fetchone()
    return row[0] if row else None


def insert_episode(
    local: LocalDatabase,
    episode_id: str,
    project: str,
    client: str,
    task: str,
    terms: Iterable[str],
) -> None:
    """Add an episode that is searchable by `terms`, and delete the oldest beyond the limit."""
    with local.open_connection(writable=True) as db:
        row = (episode_id, project, client, task, time.time())
        query = "INSERT INTO episodes VALUES (NULL, ?, ?, ?, ?, ?, NULL, NULL, NULL)"
        number = db.execute(query, row).lastrowid or 0
        _add_terms(db, number, terms)
        for rows in ("episodes WHERE number", "events WHERE episode", "episode_terms WHERE rowid"):
            db.execute(f"DELETE FROM {rows} <= ?", (number - _MAX_EPISODES,))


def insert_event(local: LocalDatabase, number: int, text: str, terms: Iterable[str]) -> None:
    """Append the event `text` to the episode `number`, and make it searchable by `terms`."""
    with local.open_connection(writable=True) as db:
        db.execute("INSERT INTO events VALUES (?, ?, 'event', ?)", (number, time.time(), text))
        _add_terms(db, number, terms)


def record_accessed_keys(local: LocalDatabase, number: int, kind: str, keys: Iterable[str]) -> None:
    """Record, once for each key, that the episode `number` has `kind` ("read", "written") it."""
    with local.open_connection(writable=True) as db:
        db.executemany(
            "INSERT INTO events SELECT :episode, :time, :kind, :key WHERE NOT EXISTS"
            " (SELECT 1 FROM events WHERE episode = :episode AND kind = :kind AND text = :key)",
            [{"episode": number, "time": time.time(), "kind": kind, "key": key} for key in keys],
        )


def mark_ended(
    local: LocalDatabase,
    number: int,
    outcome: str | None,
    summary_key: str | None,
    terms: Iterable[str],
) -> None:
    """End the episode `number`. `terms` are those of `outcome`, for search."""
    with local.open_connection(writable=True) as db:
        row = (time.time(), outcome, summary_key, number)
        db.execute("UPDATE episodes SET ended = ?, outcome = ?, kept = ? WHERE number = ?", row)
        _add_terms(db, number, terms)


def list_events(local: LocalDatabase, number: int) -> list[tuple[str, float, str]]:
    """Return the kind, time and text of each event of the episode `number`, oldest first."""
    with local.open_connection() as db:
        query = "SELECT kind, time, text FROM events WHERE episode = ? ORDER BY rowid"
        return db.execute(query, (number,)).fetchall()


def search_episodes(
    local: LocalDatabase, project: str, terms: Sequence[str] | None, limit: int
) -> list[EpisodeRow]:
    """Return the episodes of `project` that best match `terms`, or with None the newest."""
    if terms is None:
        source, clause = "episodes", "ORDER BY number DESC"
    else:
        source = "episode_terms JOIN episodes ON number = episode_terms.rowid"
        clause = "AND episode_terms MATCH :match ORDER BY rank, number DESC"
    # Quoted, so that FTS5 reads each term as literal text.
    match_query = " OR ".join(f'"{term}"' for term in terms or ()) or '""'
    with local.open_connection() as db:
        rows = db.execute(
            f"SELECT {_COLUMNS} FROM {source} WHERE project = :project {clause} LIMIT :limit",
            {"project": project, "match": match_query, "limit": limit},
        )
        return list(map(EpisodeRow._make, rows))


def _add_terms(db: sqlite3.Connection, number: int, terms: Iterable[str]) -> None:
    row = db.execute("SELECT terms FROM episode_terms WHERE rowid = ?", (number,)).fetchone()
    text = " ".join(dict.fromkeys([*(row[0].split() if row else ()), *terms]))
    db.execute("INSERT OR REPLACE INTO episode_terms (rowid, terms) VALUES (?, ?)", (number, text))
