"""The `context` operation."""

from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse, islice

from keybook.model.credential_policy import redact_fields, redact_optional_value
from keybook.model.credentials import redact_credentials
from keybook.model.fields import (
    MERGE_BASE_FIELD,
    shorten_text,
    summarize_extra_fields,
    summarize_memory,
)
from keybook.model.findings import Finding
from keybook.model.hints import suggest_bare_command
from keybook.model.keys import get_project_prefix
from keybook.model.limits import validate_query_length
from keybook.model.sanitize import escape_control_characters
from keybook.model.token_count import count_tokens, truncate_to_tokens
from keybook.operations.access_log import log_reads
from keybook.operations.finding_lookup import describe_finding, find_open_drift, find_open_findings
from keybook.operations.read.context_layers import Layer, load_layer
from keybook.operations.read.merge_markers import has_merge_conflict
from keybook.operations.read.paths import list_memories_for_paths
from keybook.operations.read.search import SearchRequest, rank_memories
from keybook.operations.scope import Scope, require_positive
from keybook.operations.sync.conflicts import Conflict, list_open_conflicts
from keybook.search.cache import SearchCache, get_search_cache
from keybook.search.context_builder import ContextBuilder, ContextLine
from keybook.store.history.recent_changes import get_last_change, list_recently_updated_keys
from keybook.store.index.files import ProgressCallback, Record
from keybook.store.index.full_text import HAS_ABOUT_LABEL, IMPORTANT_LABEL, SearchFilter
from keybook.text.excerpts import extract_excerpt
from keybook.text.tokenizer import extract_query_terms

DEFAULT_BUDGET = 1500

_FINDINGS, _ABOUT, _RELEVANT = "Open findings", "About these files", "For this task"
_IMPORTANT, _RECENT, _OTHERS = "Important", "Recently changed", "Also known"
_SESSION, _PERSONAL = "This session", "Personal"
_PINNED, _UNRESOLVED = "Standing rules", "Unresolved sync conflicts"
_CONFLICT_TEXT_LENGTH = 160
FOOTER_TOKENS = 36
MAX_RECENT_MEMORIES = 5
MIN_RELATIVE_SCORE = 0.2
MAX_RELEVANT_MEMORIES = 200
MIN_LINE_TOKENS = 4


@dataclass(frozen=True)
class ContextResult:
    """The result of `context`."""

    text: str
    tokens: int
    keys: tuple[str, ...]
    """The keys of the memories in `text`."""
    omitted: int
    """The number of the project's live memories that are not in `text`."""


_NO_STORE_TEXT = "There is no kb store here; `kb init` makes one."
NO_STORE = ContextResult(_NO_STORE_TEXT, count_tokens(_NO_STORE_TEXT), (), 0)


def build_context(
    scope: Scope,
    query: str | None,
    paths: Sequence[str],
    budget: int | None,
    progress: ProgressCallback | None,
    personal: Layer | None,
    *,
    excluded_keys: Collection[str] = (),
    include_pinned: bool = True,
    include_scoped_rules: bool = True,
) -> ContextResult:
    """Select and format memories within `budget` tokens. See `KnowledgeBase.context`.

    The reader already has `excluded_keys`, and without `include_pinned` the project's pinned
    memories. They are neither shown nor counted as omitted. Without `include_scoped_rules`, the
    memories of a file that applies only to some paths do not fill the remaining budget.
    """
    require_positive("budget", budget)
    validate_query_length(query or "")
    session = load_layer(scope, "session", query) if scope.session else None
    scope = scope.durable
    limits = scope.store.settings.context
    is_default_budget, budget = budget is None, budget or DEFAULT_BUDGET
    index, search_filter = scope.index, SearchFilter(scope.project)
    title = f"# What kb knows about {scope.project_name}"
    pinned = index.list_pinned_memories(scope.project)
    excluded_keys = {*excluded_keys, *(record.key for record in pinned if not include_pinned)}
    builder = ContextBuilder(
        budget - count_tokens(f"{title}\n") - min(FOOTER_TOKENS, budget // 4), excluded_keys
    )
    label = "project" if session or (personal and personal.records) else ""
    hidden_keys = session.names if session and limits.session else frozenset()
    conflicts = list_open_conflicts(index, "")
    conflict_keys = {conflict.other_key for conflict in conflicts}
    unresolved = [r for r in index.get_records(conflict_keys) if r.project == scope.project]
    formatter = _LineFormatter(scope, query or "", label, hidden_keys, conflicts)
    max_lines = budget // MIN_LINE_TOKENS

    about = list_memories_for_paths(scope, paths)
    ranked = (
        rank_memories(
            scope,
            SearchRequest(query, max(min(max_lines, MAX_RELEVANT_MEMORIES), 1), progress=progress),
        ).ranked
        if query
        else []
    )
    relevant = [
        each.record for each in ranked if each.score >= MIN_RELATIVE_SCORE * ranked[0].score
    ]
    important = _sort_by_importance(
        index.list_live_memories(search_filter._replace(labels=(IMPORTANT_LABEL,)))
    )
    recent = formatter.find_recent_records(scope.project)
    general: list[Record] = []
    if not query and not paths:  # Without a task, prefer the keys with the fewest segments.
        keys = get_search_cache(index).get_value(_list_keys_by_depth, scope.project)
        skipped_keys = set(excluded_keys)
        if not include_scoped_rules:
            scoped = index.list_live_memories(search_filter._replace(labels=(HAS_ABOUT_LABEL,)))
            skipped_keys |= {r.key for r in scoped if MERGE_BASE_FIELD in r.raw_fields}
        records = index.get_records(
            [*islice(filterfalse(skipped_keys.__contains__, keys), max_lines)]
        )
        general = sorted(records, key=lambda r: (len(r.value) > 200, r.key.count(".")))
    leading = [*relevant[:3], *about, *pinned, *important]
    findings = (
        *find_open_drift(scope, [*leading, *recent, *relevant[3:], *general][:max_lines]),
        *find_open_findings(scope, leading, include_others=True),
    )
    findings = tuple(finding for finding in findings if conflict_keys.isdisjoint(finding.keys))

    overridden_names = hidden_keys
    if personal:
        project_records = index.get_records(
            get_project_prefix(scope.project) + r.relative_key for r in personal.live_records
        )
        overridden_names |= {twin.relative_key for twin in project_records if twin.is_live}

    pinned_tokens = 0
    if session and limits.session:  # An entry that overrides a pinned memory takes its position.
        pinned_names = {record.relative_key for record in pinned}
        pinned_tokens += builder.add_required_lines(
            _PINNED, formatter.format_pinned_layer(session, (), pinned_names)
        )
    first_pinned_index = len(builder.keys)
    pinned_tokens += builder.add_required_lines(_PINNED, formatter.format_records(pinned))
    pinned_keys = builder.keys[first_pinned_index:]
    if personal and limits.personal:
        pinned_tokens += builder.add_required_lines(
            _PINNED, formatter.format_pinned_layer(personal, overridden_names, ())
        )
    if is_default_budget:
        budget += pinned_tokens
        builder.remaining_tokens += pinned_tokens
    required_text = "\n".join([title, *builder.render_lines([_PINNED])]) if pinned_tokens else ""

    if session:
        builder.add_lines(
            _SESSION,
            formatter.format_layer(session, ()),
            _get_layer_share(limits.session, builder, 0.4),
        )
    if personal:
        builder.add_lines(
            _PERSONAL,
            formatter.format_layer(personal, overridden_names),
            _get_layer_share(limits.personal, builder, 0.25),
        )
    layer_key_count = len(builder.keys)
    builder.remaining_tokens = min(builder.remaining_tokens, limits.project)
    builder.add_lines(_UNRESOLVED, formatter.format_records(unresolved), 0.4)
    builder.add_lines(_ABOUT, formatter.format_records(about), 0.5 if relevant else 0.8)
    builder.add_lines(_RELEVANT, formatter.format_records(relevant[:3]), 0.7)
    builder.add_lines(_FINDINGS, map(_format_finding, findings), 0.3)
    builder.add_lines(_IMPORTANT, formatter.format_records(important), 0.4 if relevant else 0.6)
    builder.add_lines(_RECENT, formatter.format_records(recent), 0.3)
    builder.add_lines(_RELEVANT, formatter.format_records(relevant[3:]))
    builder.add_lines(_OTHERS, formatter.format_records(general))

    project_keys = [*pinned_keys, *builder.keys[layer_key_count:]]
    other_keys = [conflict.other_key for conflict in conflicts if conflict.key in project_keys]
    builder.keys += other_keys
    log_reads(scope, [*project_keys, *other_keys])
    live = get_search_cache(index).get_value(_count_by_first_segment, scope.project)
    delivered = index.get_records([*builder.keys, *excluded_keys])
    shown = (r for r in delivered if r.is_live and r.project == scope.project)
    omitted = live - Counter(record.relative_key.partition(".")[0] for record in shown)
    order = (
        _PINNED,
        _SESSION,
        _UNRESOLVED,
        _ABOUT,
        _RELEVANT,
        _IMPORTANT,
        _RECENT,
        _OTHERS,
        _PERSONAL,
        _FINDINGS,
    )
    text = "\n".join([title, *builder.render_lines(order)])
    text += _format_footer(scope, omitted, live.total(), budget - count_tokens(text))
    # Slicing discards the footer's suggested commands, so keep the original if it fits.
    if (truncated := truncate_to_tokens(text, budget)) != text:
        text = max(truncated, required_text, key=len)
    return ContextResult(text, count_tokens(text), tuple(builder.keys), omitted.total())


def _list_keys_by_depth(cache: SearchCache, project: str) -> list[str]:
    """Return the live keys of `project`, those with the fewest segments first."""
    keys = cache.index.get_keys_by_id(None, SearchFilter(project)).values()
    return sorted(keys, key=lambda key: (key.count("."), key))


def _count_by_first_segment(cache: SearchCache, project: str) -> Counter[str]:
    return cache.index.count_live_by_first_segment(project)


def _format_finding(finding: Finding) -> ContextLine:
    """Return `finding` as a context line without a key, with credentials redacted."""
    # The message of a drift finding describes the code and does not name the memory.
    subject = f" in {finding.keys[0]}" if finding.rule == "drift" else ""
    description = redact_credentials(describe_finding(finding))
    return ContextLine(
        "", escape_control_characters(f"{finding.rule} {finding.id}{subject}: {description}")
    )


def _format_conflicts(conflicts: list[Conflict]) -> str:
    """Format the open conflicts of one key, with every text and none as the current value."""
    texts = [conflicts[0].value, *(conflict.other_value for conflict in conflicts)]
    quoted = (f'"{shorten_text(text or "(deleted)", _CONFLICT_TEXT_LENGTH)}"' for text in texts)
    other_keys = ", ".join(conflict.other_key for conflict in conflicts)
    return f"unresolved, {' or '.join(quoted)} (see {other_keys}; `kb sync` shows how to choose)"


def _append_extra_fields(text: str, record: Record) -> str:
    """Return `text` with the redacted custom fields of `record`; if it is empty, their summary."""
    if text and not summarize_extra_fields(record.raw_fields):
        return text
    raw_fields = redact_fields(record.raw_fields)
    extra_fields = summarize_extra_fields(raw_fields)
    if text:
        return f"{text} ({shorten_text(extra_fields, 120)})"
    return shorten_text(extra_fields, 400) or summarize_memory("", raw_fields, record.key)


def _add_label(label: str, text: str) -> str:
    return escape_control_characters(f"[{label}] {text}" if label else text)


def _get_layer_share(limit: int, builder: ContextBuilder, max_share: float) -> float:
    """Return a layer's token `limit` as a fraction of the remaining budget, up to `max_share`."""
    return min(limit / max(builder.remaining_tokens, 1), max_share)


def _sort_by_importance(records: list[Record]) -> list[Record]:
    """Return `records` by descending importance; a missing or zero importance counts as 0.5."""
    return sorted(records, key=lambda record: -(record.fields.importance or 0.5))


def _format_footer(scope: Scope, omitted: Counter[str], total: int, budget: int) -> str:
    """Return the most detailed line about the `omitted` memories that fits in `budget` tokens.

    `omitted` counts them by first key segment, and `total` is the number of live memories.
    """
    others = scope.list_other_projects(scope.project)
    projects = f" Other projects: {', '.join(others[:5])}." if others else ""
    if not omitted:
        candidates = [f"Nothing yet.{projects}" if not total else projects.strip()]
    else:
        top_segments = omitted.most_common(6)
        segment_counts = [
            ", ".join(f"{name} {n}" for name, n in top_segments[:shown]) for shown in (6, 3)
        ]
        summary = f"Left out: {omitted.total()} of {total} memories"
        search, get = suggest_bare_command("search"), suggest_bare_command("get")
        hint = search + " and " + get + f" have them.{projects}"
        candidates = [f"{summary} ({counts}). " + hint for counts in segment_counts]
        candidates += [f"{summary}; see " + search + ".", f"{omitted.total()} left out."]
    return next(
        ("\n" + text for text in candidates if text and count_tokens(f"\n{text}") <= budget), ""
    )


class _LineFormatter:
    """Formats records as redacted context lines, omitting the keys that a session overrides."""

    def __init__(
        self,
        scope: Scope,
        query: str,
        label: str,
        hidden_keys: Container[str],
        conflicts: Iterable[Conflict],
    ) -> None:
        self._label, self._hidden_names, self._store = label, hidden_keys, scope.store
        self._conflicts: dict[str, list[Conflict]] = {}
        """The open conflicts of a key, under that key and under each `other_key`."""
        for conflict in conflicts:
            self._conflicts.setdefault(conflict.key, []).append(conflict)
            self._conflicts[conflict.other_key] = self._conflicts[conflict.key]
        self._index, self._history = scope.index, scope.store.load_history(allow_partial=True)
        self._query_terms = extract_query_terms(query)
        self._previous_values: dict[str, str] = {}

    def find_recent_records(self, project: str) -> list[Record]:
        """Return the last few updated live records of `project`; cache their old values."""
        for key in list_recently_updated_keys(self._index, 8 * MAX_RECENT_MEMORIES):
            if len(self._previous_values) == MAX_RECENT_MEMORIES:
                break
            record = self._index.get_record(key)
            is_eligible = record and record.is_live and record.project == project
            if is_eligible and (change := get_last_change(self._history, key)):
                self._previous_values[key] = redact_optional_value(key, change.old) or ""
        records = {record.key: record for record in self._index.get_records(self._previous_values)}
        return [records[key] for key in self._previous_values]

    def _format_line(self, record: Record, label: str, previous: str | None = None) -> ContextLine:
        """Format a redacted excerpt of `record`, with `previous` appended as its past value."""
        value = redact_optional_value(record.key, record.value) or ""
        excerpt = " ".join(extract_excerpt(value, self._query_terms, 400).split())
        text = f"{record.key}: {_append_extra_fields(excerpt, record)}"
        text += f" (past value: {shorten_text(previous, 60)})" if previous else ""
        return ContextLine(record.key, _add_label(label, text), record.value)

    def _format_full_line(self, record: Record, label: str) -> ContextLine:
        value = redact_optional_value(record.key, record.value) or ""
        text = f"{record.key}: {_append_extra_fields(value, record)}".replace("\n", "\n  ")
        return ContextLine(record.key, _add_label(label, text), record.value)

    def _format_project_line(self, record: Record) -> ContextLine:
        """Format `record`, or its unresolved sync or merge conflict if it has one."""
        path = self._store.get_repository_path(record.path)
        if conflicts := self._conflicts.get(record.key):
            key, text = conflicts[0].key, _format_conflicts(conflicts)
        elif has_merge_conflict(self._store.root, path, record.value):
            key, text = record.key, f"unresolved merge conflict in {path}"
        elif record.fields.pinned:
            return self._format_full_line(record, self._label)
        else:
            return self._format_line(record, self._label, self._previous_values.get(record.key))
        return ContextLine(key, _add_label(self._label, f"{key}: {text}"))

    def format_records(self, records: Iterable[Record]) -> Iterator[ContextLine]:
        """Format `records` or their unresolved conflicts, skipping keys that a session has."""
        shown = (record for record in records if record.relative_key not in self._hidden_names)
        return map(self._format_project_line, shown)

    def format_pinned_layer(
        self, layer: Layer, hidden_keys: Container[str], pinned_names: Container[str]
    ) -> Iterator[ContextLine]:
        """Format in full the records of `layer` that are pinned or in `pinned_names`."""
        return (
            self._format_full_line(record, layer.name)
            for record in layer.live_records
            if (record.fields.pinned or record.relative_key in pinned_names)
            and record.relative_key not in hidden_keys
        )

    def format_layer(self, layer: Layer, hidden_keys: Container[str]) -> Iterator[ContextLine]:
        """Format the records of `layer` with its name as their label, except `hidden_keys`."""
        return (
            self._format_line(record, layer.name)
            for record in layer.records
            if record.relative_key not in hidden_keys
        )
