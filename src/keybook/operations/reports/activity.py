"""`activity`: a project's changes over time, by author."""

import time
from collections import Counter
from dataclasses import dataclass, field

from keybook.git.revisions import list_newest_refs
from keybook.model.credential_policy import redact_optional_value
from keybook.model.credentials import redact_credentials
from keybook.model.fields import format_timestamp
from keybook.model.keys import get_project_of_key, path_to_key
from keybook.operations.read.history import build_version
from keybook.operations.reports.facets import Facet, get_facet_index
from keybook.operations.reports.growth import (
    ACTIONS,
    DailyCounts,
    count_changes_by_day,
    format_epoch_day,
)
from keybook.operations.scope import Scope
from keybook.store.history.commit_feed import CommitSummary, list_commit_summaries
from keybook.store.history.commit_messages import parse_reason
from keybook.store.history.versions import History, Timeline
from keybook.store.revisions import SNAPSHOT_REF_PREFIX, diff_working_tree

_COMMITS_PER_PAGE, _MAX_KEYS_PER_COMMIT, _MAX_SNAPSHOTS, _MAX_WRITERS = 15, 4, 12, 5
_MIN_PERIODS, _MAX_PERIODS = 14, 60
_MAX_WRITES_PER_KEY = 4


@dataclass(frozen=True)
class Period:
    start: str
    """Its first day, in UTC."""
    writers: dict[str, int] = field(hash=False)
    """Change counts by author. Authors outside the top `_MAX_WRITERS` are summed under ""."""

    @property
    def total(self) -> int:
        return sum(self.writers.values())


@dataclass(frozen=True)
class Write:
    """One version that a commit contains."""

    key: str
    action: str
    """As in `history`; `moved` also for the old key of a move."""
    source: str | None
    has_new_value: bool
    fields: tuple[str, ...]
    """The names of the changed fields, except `why` and `source`."""


@dataclass(frozen=True)
class Commit:
    id: str
    author: str
    date: str
    subject: str
    why: str | None
    keys: tuple[str, ...]
    """The first few changed keys; `changed` is their total count."""
    changed: int
    writes: tuple[Write, ...]
    """The latest few writes to each of `keys`."""


@dataclass(frozen=True)
class ActivityResult:
    memories: int
    actions: dict[str, int] = field(hash=False)
    """Committed changes: `created`, `updated` and `deleted`."""
    writers: dict[str, int] = field(hash=False)
    """Change counts by author, highest first; the others are summed under ""."""
    sources: Facet
    periods: tuple[Period, ...]
    """Oldest first, without gaps."""
    period_days: int
    commits: tuple[Commit, ...]
    """One page, newest first."""
    has_older: bool
    uncommitted: int
    """The number of keys with uncommitted writes by kb."""
    snapshots: tuple[str, ...]
    """The names of the newest snapshots."""


def get_activity(scope: Scope, page: int) -> ActivityResult:
    """Return the project's change statistics and the 1-based `page` of its commits."""
    history, repository = scope.store.load_history(), scope.store.repository
    projects = scope.get_projects()
    daily = count_changes_by_day(scope)
    actions: Counter[str] = Counter()
    authors: Counter[str] = Counter()
    for day_counts in daily.values():
        actions.update(day_counts.actions)
        authors.update(day_counts.writers)
    writers = dict(authors.most_common(_MAX_WRITERS))
    if other_count := authors.total() - sum(writers.values()):
        writers[""] = other_count
    periods, period_days = _group_into_periods(daily, writers)
    start = (max(page, 1) - 1) * _COMMITS_PER_PAGE
    commits = list_commit_summaries(
        scope.index, scope.project, projects, start, _COMMITS_PER_PAGE + 1, _MAX_KEYS_PER_COMMIT
    )
    facet_index = get_facet_index(scope.index)
    headers = facet_index.list_headers(scope.project)
    pending_keys = {
        record.key for record in history.journal.list_pending(history.commits.branch)
    } - {""}
    if pending_keys:  # the journal does not record the user's own commits
        pending_keys &= set(map(path_to_key, diff_working_tree(scope.store, history.commits.head)))
    snapshots = (
        list_newest_refs(repository.layout, SNAPSHOT_REF_PREFIX, _MAX_SNAPSHOTS)
        if repository
        else ()
    )
    return ActivityResult(
        memories=len(headers),
        actions={name: actions[name] for name in ACTIONS},
        writers=writers,
        sources=facet_index.count_facet("source", headers),
        periods=periods,
        period_days=period_days,
        commits=_build_commits(history, commits[:_COMMITS_PER_PAGE]),
        has_older=len(commits) > _COMMITS_PER_PAGE,
        uncommitted=sum(get_project_of_key(key, projects) == scope.project for key in pending_keys),
        snapshots=tuple(snapshots),
    )


def _build_commits(history: History, summaries: list[CommitSummary]) -> tuple[Commit, ...]:
    timelines = {key: history.get_timeline(key) for key in {k for s in summaries for k in s.keys}}
    versions_by_commit = {
        summary.commit: [
            (timelines[key], number)
            for key in summary.keys
            for number in _list_version_numbers(timelines[key], key, summary.commit)
        ]
        for summary in summaries
    }
    history.preload_versions(
        record
        for versions in versions_by_commit.values()
        for timeline, number in versions
        for record in timeline.versions[max(number - 2, 0) : number]
    )
    return tuple(
        _build_commit(s, tuple(_build_write(history, *v) for v in versions_by_commit[s.commit]))
        for s in summaries
    )


def _list_version_numbers(timeline: Timeline, key: str, commit: str) -> list[int]:
    """Return the numbers of the latest versions of `key` that `commit` contains."""
    versions = enumerate(timeline.versions, 1)
    numbers = [number for number, each in versions if (each.key, each.commit) == (key, commit)]
    return numbers[-_MAX_WRITES_PER_KEY:]


def _build_write(history: History, timeline: Timeline, number: int) -> Write:
    record = timeline.versions[number - 1]
    version = build_version(history, record, timeline, number)
    return Write(
        key=record.key,
        action="moved" if history.get_move_target(record) else version.action,
        source=redact_optional_value("", version.source),
        has_new_value=version.value not in (None, version.previous),
        fields=tuple(map(redact_credentials, version.fields)),
    )


def _build_commit(summary: CommitSummary, writes: tuple[Write, ...]) -> Commit:
    why = parse_reason(summary.message, ".")  # "." is not a key, so this is the commit's reason
    subject, why = redact_credentials(summary.subject), redact_optional_value("", why)
    header = (summary.commit, summary.author, format_timestamp(summary.time), subject, why)
    return Commit(*header, tuple(summary.keys), summary.key_count, writes)


def _group_into_periods(
    daily: dict[int, DailyCounts], writers: dict[str, int]
) -> tuple[tuple[Period, ...], int]:
    """Sum `daily` into periods that end today; return them and their length in days.

    A period is one day, or the fewest whole weeks that give at most `_MAX_PERIODS`. Authors not in
    `writers` are summed under "".
    """
    today = int(time.time() // 86400)
    # A commit dated in the future counts for today.
    span = today - min([today, *daily]) + 1
    period_days = 1 if span <= _MAX_PERIODS else 7 * -(-span // (7 * _MAX_PERIODS))
    counts: list[Counter[str]] = [
        Counter() for _ in range(max(-(-span // period_days), _MIN_PERIODS))
    ]
    for day, day_counts in daily.items():
        for author, count in day_counts.writers.items():
            counts[max(today - day, 0) // period_days][author if author in writers else ""] += count
    periods = (
        Period(format_epoch_day(today + 1 - (age + 1) * period_days), dict(writer_counts))
        for age, writer_counts in enumerate(counts)
    )
    return tuple(periods)[::-1], period_days
