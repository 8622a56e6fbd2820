"""The current version of many memories at once, with the change that led to it."""

from collections.abc import Collection
from typing import NamedTuple

from keybook.model.findings import Change
from keybook.store.history.recent_changes import iter_past_changes
from keybook.store.history.versions import History
from keybook.store.index.files import Record


class CurrentVersion(NamedTuple):
    """Only `change` depends on whether the commits before the window are indexed."""

    order: tuple[float, float]
    """As in `VersionRecord`. With a `commit`, the first number is that commit's position."""
    commit: str | None
    time: int
    """The author time of `commit`, or 0."""
    is_in_window: bool
    change: Change | None = None
    """The change that set the value; None if no earlier value is known."""


def load_current_versions(
    history: History, records: Collection[Record], window_start: int
) -> dict[str, CurrentVersion]:
    """Return the current version of each of `records`, by key.

    `window_start` is the result of `CommitIndex.get_window_start`.
    """
    # Most memories have one committed version, which needs no timeline.
    versions = {
        key: CurrentVersion((position, 0), commit, time, position > window_start)
        for key, position, commit, time in history.list_single_versions(
            keys=[record.key for record in records]
        )
    }
    for record in records:
        if record.key not in versions:
            versions[record.key] = _load_from_timeline(history, record, window_start)
    return versions


def _load_from_timeline(history: History, record: Record, window_start: int) -> CurrentVersion:
    timeline = history.get_timeline(record.key, record)
    versions, number, _ = timeline
    current, committed = versions[number - 1], versions[number - 1].commit_change
    return CurrentVersion(
        current.order,
        committed.commit if committed else None,
        committed.time if committed else 0,
        not committed or current.order[0] > window_start,
        next(iter_past_changes(history, record.key, timeline), None),
    )
