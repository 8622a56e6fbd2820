"""The `history` operation."""

from dataclasses import dataclass, replace
from itertools import takewhile

from keybook.model.changes import compute_change
from keybook.model.credential_policy import redact_optional_value
from keybook.model.document import ID_LENGTH
from keybook.model.fields import Fields, format_timestamp, parse_known_fields
from keybook.model.hints import suggest_command
from keybook.operations.scope import Scope, require_positive
from keybook.store.history.version_feed import VersionFeed
from keybook.store.history.versions import History, Timeline, VersionRecord

DEFAULT_SUBTREE_LIMIT = 100


@dataclass(frozen=True)
class Version:
    """One entry in the history of a memory."""

    key: str
    """The key at the time of this version, which differs before a move."""
    version: int | None
    """The version number; None if the version is not reachable from the current git branch."""
    id: str | None
    action: str
    """`created`, `updated`, `archived`, `paused`, `restored`, `moved` or `deleted`."""
    value: str | None
    previous: str | None
    why: str | None
    source: str | None
    commit: str | None
    author: str | None
    date: str | None
    current: bool
    moved_from: str | None
    fields: tuple[str, ...]
    """The names of the fields that this version changed, except `why` and `source`."""
    status: str | None = None
    """`active`, `paused` or `archived`; None for a deletion."""


@dataclass(frozen=True)
class HistoryResult:
    """The result of `history`."""

    key: str
    versions: tuple[Version, ...]
    omitted: int
    """The number of versions beyond the limit."""


def get_history(
    scope: Scope, key: str | None, include_unreachable: bool, limit: int | None, all_projects: bool
) -> HistoryResult:
    """List up to `limit` redacted versions of `key`, or else of its subtree, newest first."""
    require_positive("limit", limit)
    root_key, project = scope.resolve_subtree(key, all_projects)
    history = scope.store.load_history()
    timelines, unloaded_count = [history.get_timeline(root_key)] if root_key else [], 0
    if not timelines or not (
        timelines[0].versions or (include_unreachable and timelines[0].unreachable)
    ):
        limit = limit or DEFAULT_SUBTREE_LIMIT
        feed = VersionFeed(scope.store.database, history, scope.get_projects())
        timelines, unloaded_count = feed.load_newest_timelines(
            root_key, project, limit, include_unreachable
        )
    rows: dict[VersionRecord, tuple[Timeline, int | None]] = {}
    for timeline in timelines:
        for number, record in enumerate(timeline.versions, 1):
            rows.setdefault(record, (timeline, number))
    ordered = sorted(rows, key=lambda record: record.order, reverse=True)
    for timeline in timelines if include_unreachable else ():
        for record in timeline.unreachable:
            rows[record] = (timeline, None)
            later = (n for n, other in enumerate(ordered, 1) if _is_later(history, other, record))
            ordered.insert(max(later, default=0), record)
    if not ordered and root_key != scope.get_root_key(all_projects):
        error = scope.make_not_found_error(root_key)
        if any(timeline.unreachable for timeline in timelines):
            command = suggest_command("history", root_key, all=True)
            error.hint = "It existed on another git branch: see " + command + "."
        raise error
    shown = ordered[:limit]
    history.preload_versions(shown)
    versions = tuple(
        redact_version(build_version(history, record, *rows[record])) for record in shown
    )
    return HistoryResult(root_key, versions, len(ordered) + unloaded_count - len(shown))


def redact_version(version: Version) -> Version:
    """Return `version` with the credentials in its texts redacted."""
    return replace(
        version,
        value=redact_optional_value(version.key, version.value),
        previous=redact_optional_value(version.moved_from or version.key, version.previous),
        why=redact_optional_value("", version.why),
        source=redact_optional_value("", version.source),
    )


def _is_later(history: History, version: VersionRecord, other: VersionRecord) -> bool:
    """Return whether `version` is newer than `other`. A version without a time is the newest."""
    times = (
        record.journal_record.time if record.journal_record else history.get_time(record)
        for record in (version, other)
    )
    first, second = (time or float("inf") for time in times)
    return first > second


def _is_restore(
    history: History,
    record: VersionRecord,
    timeline: Timeline,
    file_why: str | None,
    is_same_value: bool,
) -> bool:
    """Return whether `record` restored an earlier version's file, whose `why` is `file_why`."""
    if record.moved_from:
        return False
    if record.journal_record and record.journal_record.written:
        # Unlike `set`, `restore` journals a reason that it does not write into the file.
        is_candidate = record.journal_record.why not in (None, file_why)
    else:
        is_candidate = bool(file_why) and not is_same_value
    if (subject := history.get_action(record)).startswith("restore "):
        return True
    if not is_candidate or subject.startswith(("resolve ", "fix ", "move ")):
        return False
    digest = history.get_hash(record)
    earlier = [*takewhile(lambda other: other != record, timeline.versions), *timeline.unreachable]
    return any(other != record and history.has_hash(other, digest) for other in earlier)


def build_version(
    history: History, record: VersionRecord, timeline: Timeline, number: int | None
) -> Version:
    """Build the unredacted `Version` for `record`, which is version `number` of `timeline`."""
    document = history.read_document(record)
    previous = (
        history.read_document(timeline.versions[number - 2]) if number and number > 1 else None
    )
    fields = parse_known_fields(document.fields) if document else Fields()
    old_fields = parse_known_fields(previous.fields) if previous else Fields()
    is_same_value = bool(document and previous and document.value == previous.value)
    is_restore = bool(document) and _is_restore(
        history, record, timeline, fields.why, is_same_value
    )
    action = "updated" if previous or not number else "created"
    if is_restore:
        action = "restored"
    elif previous and fields.status not in ("active", old_fields.status):
        action = fields.status
    if (
        record.moved_from
        or is_restore
        or (
            number
            and (fields.why or fields.source)
            and history.has_inherited_reason(timeline.versions, number)
        )
    ):
        fields = Fields()
    elif is_same_value and fields.why == old_fields.why:  # Inherited from the previous write.
        fields = Fields(source=None if fields.source == old_fields.source else fields.source)
    # These operations do not write their reason into the file.
    is_reason_external = (
        not document
        or record.moved_from
        or history.get_action(record).startswith(("restore ", "move ", "resolve "))
    )
    recorded_reason = (
        history.get_reason(record)
        if is_reason_external or (record.journal_record and record.journal_record.written)
        else None
    )
    digest, time = history.get_hash(record), history.get_time(record)
    return Version(
        key=record.key,
        version=number,
        id=digest and digest[:ID_LENGTH],
        action="deleted" if not document else "moved" if record.moved_from else action,
        value=document.value if document else None,
        previous=previous.value if previous else None,
        why=recorded_reason or fields.why,
        source=fields.source,
        commit=record.commit,
        author=history.get_author(record),
        date=format_timestamp(time) if time else None,
        current=number == timeline.current_number and document is not None,
        moved_from=record.moved_from,
        fields=compute_change(record.key, previous, document).fields,
        status=parse_known_fields(document.fields).status if document else None,
    )
