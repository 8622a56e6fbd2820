"""`kb stats`, and the readers of one memory."""

from collections import Counter
from dataclasses import dataclass, field

from keybook.model.fields import format_timestamp
from keybook.model.findings import LIKELY
from keybook.operations.reports.growth import ACTIONS, count_changes_by_day, format_epoch_day
from keybook.operations.review.store_findings import list_open_findings
from keybook.operations.scope import Scope
from keybook.store.local import usage

_MAX_LISTED = 10
_MAX_GROWTH_DAYS = 30


@dataclass(frozen=True)
class Day:
    """The committed changes of one UTC day."""

    date: str
    created: int
    updated: int
    deleted: int
    writers: dict[str, int] = field(hash=False)


@dataclass(frozen=True)
class Reader:
    """A client that read a memory: how many times, and when it last did."""

    client: str
    count: int
    last: str


@dataclass(frozen=True)
class StatsResult:
    project: str
    memories: int
    live: int
    bytes: int
    growth: tuple[Day, ...]
    """Committed changes on each of the last 30 days that had any, oldest first."""
    writers: dict[str, int] = field(hash=False)
    """Committed change counts by author, highest first."""
    sources: dict[str, int] = field(hash=False)
    """Memories by the `source` of their current version."""
    readers: dict[str, int] = field(hash=False)
    most_read: dict[str, int] = field(hash=False)
    never_read: tuple[str, ...]
    """The first few unread keys; `never_read_count` is their total count."""
    never_read_count: int
    findings: dict[str, int] | None = field(hash=False)
    """Open finding counts by confidence; None if not requested."""


def _get_top_counts(counts: Counter[str]) -> dict[str, int]:
    """Return the `_MAX_LISTED` highest `counts`, in descending order with ties by name."""
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))[:_MAX_LISTED])


def get_stats(scope: Scope, with_findings: bool) -> StatsResult:
    """Return the project's statistics. `with_findings` also counts its open findings."""
    records = scope.index.list_memories("", scope.project)
    keys = {record.key for record in records}
    by_key: Counter[str] = Counter()
    by_client: Counter[str] = Counter()
    for key, client, count, _ in usage.list_reads(scope.store.local):
        if key in keys:
            by_key[key] += count
            by_client[client] += count
    unread = sorted(keys - by_key.keys())
    days = _list_days(scope)
    findings = None
    if with_findings:
        project_findings = [
            f for f in list_open_findings(scope) if not f.keys or not keys.isdisjoint(f.keys)
        ]
        likely = sum(finding.confidence == LIKELY for finding in project_findings)
        findings = {"likely": likely, "possible": len(project_findings) - likely}
    return StatsResult(
        project=scope.project_name,
        memories=len(records),
        live=sum(record.is_live for record in records),
        bytes=sum(len(record.value.encode()) for record in records),
        growth=tuple(days[-_MAX_GROWTH_DAYS:]),
        writers=_get_top_counts(sum((Counter(day.writers) for day in days), Counter())),
        sources=_get_top_counts(
            Counter(s for r in records if r.fields_json and (s := r.fields.source))
        ),
        readers=_get_top_counts(by_client),
        most_read=_get_top_counts(by_key),
        never_read=tuple(unread[:_MAX_LISTED]),
        never_read_count=len(unread),
        findings=findings,
    )


def _list_days(scope: Scope) -> list[Day]:
    """Return the project's change counts for each UTC day that has commits, oldest first."""
    return [
        Day(
            format_epoch_day(day),
            **{name: day_counts.actions[name] for name in ACTIONS},
            writers=dict(day_counts.writers),
        )
        for day, day_counts in count_changes_by_day(scope).items()
    ]


def list_readers(scope: Scope, key: str) -> tuple[Reader, ...]:
    rows = usage.list_reads(scope.store.local, scope.resolve_key(key))
    return tuple(Reader(client, count, format_timestamp(last)) for _, client, count, last in rows)
