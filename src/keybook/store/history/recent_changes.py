"""Recently updated keys, and the previous values of a key."""

import heapq
from collections.abc import Iterator

from keybook.model.changes import compute_change
from keybook.model.findings import Change
from keybook.store.history.versions import History, Timeline
from keybook.store.index.full_text import Index


def iter_past_changes(
    history: History, key: str, timeline: Timeline | None = None
) -> Iterator[Change]:
    """Yield a change from each recent distinct value of `key` to the current one, newest first."""
    versions, current_number, _ = timeline or history.get_timeline(key)
    if current_number < 2:
        return
    current = history.read_document(versions[current_number - 1])
    seen_values = {current.value} if current else set()
    for version in reversed(versions[: current_number - 1]):
        previous = history.read_document(version)
        if previous and previous.value not in seen_values:
            yield compute_change(key, previous, current)
            seen_values.add(previous.value)
            if not current:
                return


def get_last_change(history: History, key: str) -> Change | None:
    """Return the latest change to the value of `key`, or None if it never had another value."""
    return next(iter_past_changes(history, key), None)


def list_recently_updated_keys(index: Index, limit: int) -> list[str]:
    """Return up to `limit` updated keys each from pending writes and commits, newest first."""
    # One commit by the user can contain several writes of a key, which look like one creation.
    pending_query = (
        "SELECT key, time FROM journal_records AS latest WHERE pending AND key != ''"
        " AND hash NOT NULL"
        " AND EXISTS (SELECT 1 FROM journal_records WHERE key = latest.key AND hash != latest.hash)"
        " ORDER BY time DESC LIMIT ?"
    )
    committed_query = (
        "SELECT key, (SELECT authored FROM commits WHERE commits.sha = changes.sha)"
        " FROM (SELECT * FROM commit_order ORDER BY position DESC LIMIT 2000)"
        " CROSS JOIN changes INDEXED BY changes_revising USING (sha)"
        " WHERE old_blob NOT NULL AND blob NOT NULL AND is_version"
        " ORDER BY position DESC, key LIMIT ?"
    )
    sources = [
        index._db.execute(query, (limit,)).fetchall() for query in (pending_query, committed_query)
    ]
    return list(dict.fromkeys(key for key, _ in heapq.merge(*sources, key=lambda row: -row[1])))
