"""The ranking signals that do not depend on the query: history, importance and related memories."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from keybook.model.findings import Change
from keybook.search.cache import SearchCache
from keybook.store.history.current_versions import CurrentVersion, load_current_versions
from keybook.store.history.versions import History
from keybook.store.index.files import Record

_HALF_LIFE_SECONDS = 60 * 86400
_HALF_LIFE_COMMITS = 8
_MAX_RELATED_KEYS = 12
"""The keys of a larger commit, such as an import, do not count as related."""


class Signals(NamedTuple):
    record: Record
    importance: float
    """From -1 to 1."""
    recency: float
    """1 for an uncommitted memory, decaying with its age, and 0 before the window."""
    version: CurrentVersion | None

    @property
    def change(self) -> Change | None:
        """The change that set the current value; None if there was no earlier value."""
        return self.version.change if self.version else None


class SignalTable:
    """The signals of one revision of an index and its history, loaded on first use."""

    def __init__(self, cache: SearchCache, history: History | None) -> None:
        """Without `history`, as when searching another revision, recency is 0 for all memories."""
        self._cache, self._history = cache, history
        self._latest_change = history.commits.get_latest_change() if history else None
        self._window_start = history.commits.get_window_start() if history else 0
        self._signals = cache.create_table(self._load_signals, None)
        self._related_ids = cache.create_table(self._load_related_ids, list[int]())
        self._commit_keys: dict[str, list[str]] = {}

    def get_signals(self, ids: Sequence[int]) -> list[Signals]:
        """Return the signals of `ids`, except of those that another process has just deleted."""
        self._signals.load_missing(ids)
        return list(filter(None, map(self._signals.__getitem__, ids)))

    def iter_related_pairs(self, ids: Sequence[int]) -> Iterator[tuple[int, int]]:
        """Yield `(id, related_id)` for the links, backlinks and same-commit memories of `ids`."""
        self._related_ids.load_missing(ids)
        for memory_id in ids:
            for related_id in self._related_ids[memory_id]:
                yield memory_id, related_id

    def _load_signals(self, ids: list[int]) -> dict[int, Signals | None]:
        records = self._cache.index.get_records_by_id(ids).values()
        versions = (
            load_current_versions(self._history, records, self._window_start)
            if self._history
            else {}
        )
        signals: dict[int, Signals | None] = {}
        for record in records:
            self._cache.text_bytes += 2 * len(record.value)
            importance, version = record.fields.importance, versions.get(record.key)
            signals[record.id] = Signals(
                record,
                0.0 if importance is None else 2 * importance - 1,
                self._compute_recency(version) if version else 0.0,
                version,
            )
        return signals

    def _compute_recency(self, version: CurrentVersion) -> float:
        """Measure the age of `version` from the newest commit, so that all clones agree."""
        if not version.is_in_window:
            return 0.0
        if not version.commit or not self._latest_change:
            return 1.0
        latest_position, latest_time = self._latest_change
        age_commits, age_seconds = (
            latest_position + 1 - version.order[0],
            latest_time - version.time,
        )
        return float(
            0.5 ** (max(age_seconds, 0) / _HALF_LIFE_SECONDS)
            / (1 + age_commits / _HALF_LIFE_COMMITS)
        )

    def _load_related_ids(self, ids: list[int]) -> dict[int, list[int]]:
        index, related_ids = self._cache.index, {}
        signals = self.get_signals(ids)
        linked_keys = index.get_linked_keys([each.record for each in signals], _MAX_RELATED_KEYS)
        for record, _, _, version in signals:
            keys = [
                *linked_keys.get(record.id, ()),
                *(self._list_commit_keys(version) if version else ()),
            ]
            if keys:
                related_ids[record.id] = [other.id for other in index.get_records(keys)]
        return related_ids

    def _list_commit_keys(self, version: CurrentVersion) -> list[str]:
        """Return the keys that the commit of `version` wrote; none if it is too large or old."""
        if not version.is_in_window or not (commit := version.commit):
            return []
        if self._history and commit not in self._commit_keys:
            keys = self._history.commits.list_commit_keys(commit, _MAX_RELATED_KEYS + 1)
            self._commit_keys[commit] = keys if len(keys) <= _MAX_RELATED_KEYS else []
        return self._commit_keys.get(commit, [])
