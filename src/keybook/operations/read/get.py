"""The `get` operation."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from keybook.model.document import ID_LENGTH
from keybook.model.errors import InvalidInputError
from keybook.model.fields import (
    format_extra_fields,
    get_custom_fields,
    parse_known_fields,
    summarize_memory,
)
from keybook.model.token_count import count_tokens, truncate_to_tokens
from keybook.operations.access_log import log_reads
from keybook.operations.finding_lookup import (
    find_open_drift,
    find_open_findings,
    format_annotations,
)
from keybook.operations.read.redaction import are_secrets_allowed, redact_record
from keybook.operations.scope import Scope, require_positive
from keybook.search.outline import OutlineRow, build_outline
from keybook.store import revisions
from keybook.store.history.versions import History, Timeline
from keybook.store.index.files import Record
from keybook.store.index.full_text import Index

DEFAULT_BUDGET = 1500

FOOTER_TOKENS = 30  # Reserved for the line that reports omitted memories.
MAX_RELATED_KEYS = 8


@dataclass(frozen=True)
class Memory:
    """One version of a memory, with its fields and relations."""

    key: str
    value: str
    """The text, with credentials redacted except those saved in this clone with `allow_secret`."""
    version: int | None
    """The version number; None in a session, or at a revision outside the current git branch."""
    id: str
    """The version id, which `expect` accepts."""
    path: str
    """The file's path relative to the repository root; empty in a session."""
    category: str | None
    tags: tuple[str, ...]
    source: str | None
    why: str | None
    summary: str | None
    importance: float | None
    about: tuple[str, ...]
    status: str
    expires: str | None
    fields: dict[str, Any] = field(hash=False)
    """The custom fields of the front matter."""
    problem: str | None = None
    """The reason why the file is malformed, if it is."""
    is_live: bool = True
    """False if it is paused, archived, expired or malformed."""
    truncated: bool = False
    """True if `value` is only a summary or a prefix of the text."""
    findings: tuple[str, ...] = ()
    """A one-line description of each open `likely` finding."""
    links: tuple[str, ...] = ()
    backlinks: tuple[str, ...] = ()
    written_with: tuple[str, ...] = ()
    """Up to 8 keys that were written in the same operation as this version."""
    raw_value: str = field(default="", repr=False, metadata={"json": False})
    """The whole stored value, never redacted or truncated. It is not part of the JSON output."""
    pinned: bool = False
    """True for a standing rule, which every briefing includes."""


@dataclass(frozen=True)
class GetResult:
    """The result of `get`."""

    key: str
    memories: tuple[Memory, ...]
    """The memory at `key` first, if there is one."""
    omitted: int
    """The number of memories in the subtree that did not fit the budget."""
    outline: tuple[OutlineRow, ...]
    project: str
    other_projects: tuple[str, ...]
    """The ids of the projects that were not read."""
    session: str | None
    is_keys_only: bool = field(default=False, metadata={"json": False})
    """True if `prefer_keys` removed the summaries from the outline."""


def get_index_at(scope: Scope, at: str | None) -> tuple[Index, str | None]:
    """Return the index as of revision `at` (None for the working tree), and its commit."""
    if at is None:
        return scope.index, None
    if scope.session:
        raise InvalidInputError(
            f"Cannot read a session at revision {at[:80]!r}: sessions have no history.",
            "Omit the revision or the session.",
        )
    commit = revisions.resolve_revision(scope.store, at)
    return revisions.load_index_at(scope.store, commit), commit


def get_memories(
    scope: Scope,
    key: str | None,
    full: bool,
    at: str | None,
    budget: int | None,
    all_projects: bool,
    prefer_keys: bool = False,
) -> GetResult:
    """Read `key` and its subtree, redacted, and log the reads. See `KnowledgeBase.get`."""
    require_positive("budget", budget)
    root_key, project = scope.resolve_subtree(key, all_projects)
    index, commit = get_index_at(scope, at)
    record, summaries = index.get_record(root_key), index.get_summaries(root_key, project)
    summaries.pop(root_key, None)
    if not record and not summaries and root_key != scope.get_root_key(all_projects):
        raise scope.make_not_found_error(root_key, at)
    primary_records = [record] if record else index.get_records(list(summaries)[:5])
    loader = _MemoryLoader(scope, index, commit, is_current=not at and not scope.session)
    loader.annotate_cached_findings(primary_records, include_others=bool(summaries))
    loader.annotate_broken_references([record] if record else [])
    other_projects = () if record else scope.list_other_projects(project)
    remaining_tokens = budget if budget or full else DEFAULT_BUDGET
    if remaining_tokens:
        remaining_tokens -= FOOTER_TOKENS + count_tokens(", ".join(other_projects[:20]))
    memories = [loader.load_with_relations(record)] if record else []
    if record and budget and remaining_tokens is not None:
        memories[0] = _truncate_memory(
            memories[0], remaining_tokens - min(remaining_tokens // 3, 30 * len(summaries))
        )
        remaining_tokens -= _estimate_tokens(memories[0])
    rows: list[OutlineRow] = []
    is_keys_only = False
    if full:
        children = [r for r in index.list_memories(root_key, project) if r.key != root_key]
        loader.annotate_broken_references(children)
        memories += loader.load_memories(children, remaining_tokens)
    elif summaries:
        rows, shown_records = _build_outline(
            index, summaries, loader.annotations, root_key, remaining_tokens
        )
        if is_keys_only := prefer_keys and not record and len(shown_records) < len(summaries):
            summaries = dict.fromkeys(summaries, "")
            rows, shown_records = _build_outline(
                index, summaries, loader.annotations, root_key, remaining_tokens
            )
        if loader.annotate_broken_references(shown_records):
            rows, shown_records = _build_outline(
                index, summaries, loader.annotations, root_key, remaining_tokens
            )
        # Shorter summaries may allow more rows.
        while not is_keys_only and _redact_summaries(summaries, shown_records):
            rows, shown_records = _build_outline(
                index, summaries, loader.annotations, root_key, remaining_tokens
            )
        for memory in loader.load_memories(shown_records, None):
            text = summaries[memory.key]
            memories.append(replace(memory, value=text, truncated=text != memory.value))
    log_reads(scope, (memory.key for memory in memories if not memory.truncated))
    omitted = len(summaries) + bool(record) - len(memories)
    return GetResult(
        root_key,
        tuple(memories),
        omitted,
        tuple(rows),
        scope.project_name,
        other_projects,
        scope.session or None,
        is_keys_only,
    )


def _build_outline(
    index: Index,
    summaries: dict[str, str],
    annotated_keys: Iterable[str],
    root_key: str,
    budget: int | None,
) -> tuple[list[OutlineRow], list[Record]]:
    """Return the outline's rows below `root_key`, and the records whose text they show."""
    flags = dict.fromkeys(annotated_keys, "open finding")
    flags |= {
        r.key: "expired" if r.active else r.fields.status for r in index.list_inactive_memories()
    }
    flagged = {key: f"{summaries[key]} [{flag}]" for key, flag in flags.items() if key in summaries}
    archived = [key for key, flag in flags.items() if flag == "archived"]
    rows = build_outline(summaries | flagged, root_key, budget, archived)
    return rows, index.get_records(row.key for row in rows if row.text is not None)


def _redact_summaries(summaries: dict[str, str], records: list[Record]) -> bool:
    """Redact the entries of `records` in `summaries`, and return whether any changed."""
    redacted_summaries = {
        record.key: summarize_memory(redacted.value, redacted.raw_fields, record.key)
        for record in records
        if not record.problem and (redacted := redact_record(record)) != record
    }
    has_changed = any(summaries[key] != text for key, text in redacted_summaries.items())
    summaries.update(redacted_summaries)
    return has_changed


def _estimate_tokens(memory: Memory) -> int:
    """Return an upper bound on the token count of `memory` when it is rendered."""
    texts = (memory.key, memory.value, memory.why, memory.source, memory.category, memory.summary)
    lists = (
        memory.findings,
        memory.tags,
        memory.about,
        memory.links,
        memory.backlinks,
        memory.written_with,
    )
    parts = [
        *filter(None, (*texts, memory.expires, memory.problem)),
        *filter(None, map(", ".join, lists)),
        *format_extra_fields(memory.fields),
    ]
    return count_tokens("".join(parts)) + 4 * len(parts) + 4


def _truncate_memory(memory: Memory, budget: int) -> Memory:
    """Fit `memory` into `budget` tokens. Its metadata is dropped if that needs over half."""
    if _estimate_tokens(memory) <= budget:
        return memory
    if memory.fields and _estimate_tokens(replace(memory, value="")) > budget // 2:
        shortened = replace(memory, fields={}, truncated=not memory.value)
        return _truncate_memory(shortened, budget)
    if _estimate_tokens(replace(memory, value="")) > budget // 2:
        why = memory.why and truncate_to_tokens(memory.why, budget // 4)
        empty_lists = dict.fromkeys(
            ("findings", "tags", "about", "links", "backlinks", "written_with"), ()
        )
        memory = replace(memory, why=why, summary=None, category=None, source=None, **empty_lists)  # type: ignore[arg-type]
    value = truncate_to_tokens(
        memory.value, budget - _estimate_tokens(replace(memory, value="")) - 8
    )
    return replace(memory, value=value, truncated=value != memory.value)


class _MemoryLoader:
    """Converts index records to `Memory` results, with version numbers and annotations."""

    def __init__(self, scope: Scope, index: Index, commit: str | None, is_current: bool) -> None:
        """`is_current` is False for a session or a past revision, which get no annotations."""
        self.annotations: dict[str, tuple[str, ...]] = {}
        self._scope, self._is_current, self._is_durable = scope, is_current, not scope.session
        self._store, self._index, self._commit = scope.store, index, commit
        self._history: History = scope.store.load_history()

    def annotate_cached_findings(self, records: list[Record], include_others: bool) -> None:
        """Annotate `records`, or with `include_others` any memory, with the cached findings."""
        if self._is_current:
            self.annotations |= format_annotations(
                find_open_findings(self._scope, records, include_others=include_others)
            )

    def annotate_broken_references(self, records: list[Record]) -> bool:
        """Annotate `records` with their drift findings, and return whether there are any."""
        findings = find_open_drift(self._scope, records) if self._is_current else ()
        for key, lines in format_annotations(findings).items():
            self.annotations[key] = (*lines, *self.annotations.get(key, ()))
        return bool(findings)

    def load_memories(self, records: list[Record], budget: int | None) -> list[Memory]:
        """Load the `records` that fit in `budget` tokens. Only the first may be truncated."""
        if budget is None:
            self._history.preload_current_versions(records if self._is_durable else [])
            return [self._load_memory(record)[0] for record in records]
        memories: list[Memory] = []
        for record in records:
            if budget < 20:
                break
            memory = self._load_memory(record)[0]
            memory = memory if memories else _truncate_memory(memory, budget)
            if (cost := _estimate_tokens(memory)) <= budget:
                budget -= cost
                memories.append(memory)
        return memories

    def _get_version_number(self, record: Record, timeline: Timeline) -> int | None:
        """Return the version number of `record` in `timeline`, at the loaded revision."""
        if not self._commit:
            return timeline.current_number
        position = self._history.commits.get_position(self._commit) or 0
        for number, version in reversed(list(enumerate(timeline.versions, 1))):
            if (
                version.commit_change
                and version.order[0] <= position
                and self._history.has_hash(version, record.hash)
            ):
                return number
        return None

    def _load_memory(self, record: Record) -> tuple[Memory, Timeline]:
        """Return `record` as a redacted `Memory` without relations, and its timeline."""
        timeline = (
            self._history.get_timeline(record.key) if self._is_durable else Timeline([], 0, [])
        )
        number = self._get_version_number(record, timeline) or None
        redacted = redact_record(record)
        value, raw = redacted.value, redacted.raw_fields
        # Only kb writes to a session, so a credential in one was saved with `allow_secret`.
        if value != record.value and (
            not self._is_durable or are_secrets_allowed(record, self._history, timeline)
        ):
            value = record.value
        fields = parse_known_fields(raw)
        if (
            number
            and (fields.why or fields.source)
            and self._history.has_inherited_reason(timeline.versions, number)
        ):
            fields = fields._replace(why=None, source=None)
        path = self._store.get_repository_path(record.path) if self._is_durable else ""
        identity = (record.key, value, number, record.hash[:ID_LENGTH], path)
        memory = Memory(
            *identity,
            **fields._asdict(),
            fields=get_custom_fields(raw),
            problem=record.problem,
            is_live=record.is_live,
            findings=self.annotations.get(record.key, ()),
            raw_value=record.value,
        )
        return memory, timeline

    def load_with_relations(self, record: Record) -> Memory:
        """Load `record` with its links, its backlinks and the keys written with it."""
        memory, timeline = self._load_memory(record)
        related_keys = (
            self._history.list_keys_written_with(
                timeline.versions[memory.version - 1], MAX_RELATED_KEYS
            )
            if memory.version
            else []
        )
        related_records = self._index.get_records(related_keys)
        return replace(
            memory,
            links=tuple(self._index.list_links(record)),
            backlinks=tuple(self._index.list_backlinks(record)),
            written_with=tuple(
                r.key
                for r in related_records
                if r.key != record.key and r.project == record.project
            ),
        )
