"""The newest versions of a subtree, found without loading the timeline of every key."""

import json
from typing import NamedTuple

from keybook.model.keys import get_project_of_key
from keybook.store.history.timeline import Timeline
from keybook.store.history.versions import History
from keybook.store.index.database import IndexDatabase, begin_transaction
from keybook.store.index.files import build_subtree_condition

_MARK_OUTDATED = """WHEN EXISTS (SELECT 1 FROM timeline_summaries)
    BEGIN INSERT OR IGNORE INTO outdated_timelines VALUES ({}.key); END"""


class _TimelineSummary(NamedTuple):
    version_count: int
    newest_position: float
    newest_time: float
    has_move: bool
    """Such a timeline depends on other keys, so its other values are never used."""
    has_unreachable: bool


class VersionFeed:
    """A summary of each key's timeline, built on first use and then updated as keys change."""

    SCHEMA = f"""
        CREATE TABLE IF NOT EXISTS timeline_summaries (
            key TEXT PRIMARY KEY, project, {", ".join(_TimelineSummary._fields)}) WITHOUT ROWID;
        CREATE INDEX IF NOT EXISTS timeline_order
            ON timeline_summaries (newest_position DESC, newest_time DESC, key, project);
        CREATE INDEX IF NOT EXISTS timeline_moves ON timeline_summaries (key) WHERE has_move;
        CREATE INDEX IF NOT EXISTS journal_base ON journal_records (base);
        CREATE TABLE IF NOT EXISTS outdated_timelines (key TEXT PRIMARY KEY) WITHOUT ROWID;
        CREATE TRIGGER IF NOT EXISTS timeline_file_insert AFTER INSERT ON files
            {_MARK_OUTDATED.format("new")};
        CREATE TRIGGER IF NOT EXISTS timeline_file_delete AFTER DELETE ON files
            {_MARK_OUTDATED.format("old")};
        CREATE TRIGGER IF NOT EXISTS timeline_entry_insert AFTER INSERT ON journal_records
            {_MARK_OUTDATED.format("new")};
        CREATE TRIGGER IF NOT EXISTS timeline_entry_update AFTER UPDATE OF sha ON journal_records
            {_MARK_OUTDATED.format("new")};
        CREATE TRIGGER IF NOT EXISTS timeline_entry_delete AFTER DELETE ON journal_records
            {_MARK_OUTDATED.format("old")};
    """

    def __init__(self, database: IndexDatabase, history: History, projects: frozenset[str]) -> None:
        """`history` must be complete. `projects` has the ids of the sub-projects."""
        self._database, self._db = database, database._db
        self._history, self._projects = history, projects

    def load_newest_timelines(
        self, under: str, project: str | None, limit: int, include_unreachable: bool
    ) -> tuple[list[Timeline], int]:
        """Return timelines with the newest `limit` versions, and the number of versions in others.

        They are those of keys at or below `under` in `project` (None: in all), in key order.
        """
        in_scope = f"{build_subtree_condition(under)} AND project = coalesce(:project, project)"
        parameters = {"under": under, "project": project, "limit": limit}

        def select_counts(clause: str, source: str = "", **values: str) -> dict[str, int]:
            query = f"SELECT key, version_count FROM timeline_summaries {source} WHERE {in_scope}"
            return dict(self._db.execute(f"{query} {clause}", parameters | values))

        with begin_transaction(self._db):
            self._update_summaries()
            counts = select_counts(
                "ORDER BY newest_position DESC, newest_time DESC, key LIMIT :limit"
            )
            counts |= select_counts("AND has_move", "INDEXED BY timeline_moves")
            counts |= select_counts("AND has_unreachable") if include_unreachable else {}
            timelines = {key: self._history.get_timeline(key) for key in counts}
            # A moved memory shares versions with its earlier keys, and each must be counted once.
            named_keys = {each.key for timeline in timelines.values() for each in timeline.versions}
            for key in named_keys - counts.keys():
                if earlier := select_counts("AND key = :key", key=key):
                    counts |= earlier
                    timelines[key] = self._history.get_timeline(key)
            (total,) = self._db.execute(
                f"SELECT total(version_count) FROM timeline_summaries WHERE {in_scope}", parameters
            ).fetchone()
        return [timelines[key] for key in sorted(timelines)], int(total) - sum(counts.values())

    def _update_summaries(self) -> None:
        """Summarize the outdated timelines; all of them, unless HEAD has only gained commits."""
        commits = self._history.commits
        branch_state = [commits.branch, sorted(self._projects)]
        state = [branch_state, commits.head, commits.get_position(commits.head or "")]
        old_state = json.loads(self._database.get_state("timelines") or "[null, null, null]")
        old_branch_state, old_head, old_position = old_state
        if (
            old_branch_state == branch_state
            and commits.get_first_parent_position(old_head) == old_position
            and self._db.execute("SELECT 1 FROM timeline_summaries").fetchone()
        ):
            keys = self._list_outdated_keys(old_position or 0)
            self._db.executemany("DELETE FROM timeline_summaries WHERE key = ?", zip(keys))
        else:
            keys = self._history.list_known_keys()
            self._db.execute("DELETE FROM timeline_summaries")
        if keys:
            self._insert_summaries(keys)
            self._db.execute("DELETE FROM outdated_timelines")
        if state != old_state:
            self._database.set_state("timelines", json.dumps(state))

    def _list_outdated_keys(self, position: int) -> list[str]:
        """Return the keys with a changed file or journal, or a commit after `position`."""
        query = """
            SELECT key FROM (
                SELECT key FROM outdated_timelines
                UNION SELECT key FROM commit_order CROSS JOIN changes USING (sha)
                    WHERE position > :position
                UNION SELECT key FROM commit_order CROSS JOIN journal_records
                    ON base = +commit_order.sha WHERE position > :position
            ) WHERE +key != ''"""
        return [key for (key,) in self._db.execute(query, {"position": position})]

    def _insert_summaries(self, keys: list[str]) -> None:
        """Insert a row for each of `keys` that has a version."""
        summaries = {
            key: _TimelineSummary(1, position, 0, False, False)
            for key, position, _, _ in self._history.list_single_versions(keys=keys)
        }
        for key in keys:
            if key not in summaries:
                versions, _, unreachable = self._history.get_timeline(key)
                if versions or unreachable:
                    position, time = versions[-1].order if versions else (-1, 0)
                    summaries[key] = _TimelineSummary(
                        len(versions),
                        position,
                        time,
                        any(version.moved_from for version in versions),
                        bool(unreachable),
                    )
        self._db.executemany(
            "INSERT INTO timeline_summaries VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                (key, get_project_of_key(key, self._projects), *summary)
                for key, summary in summaries.items()
            ),
        )
