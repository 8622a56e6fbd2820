"""Text output of the write commands and of `resolve`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from keybook.model.fields import MAX_INLINE_LENGTH, shorten_text
from keybook.model.findings import LIKELY
from keybook.model.name_lists import format_name_list
from keybook.model.sanitize import format_count
from keybook.render.buffer import DIM, KEY, Span, TextBuffer, format_memory_count
from keybook.render.findings import render_brief_findings
from keybook.render.line_counts import describe_line_counts

if TYPE_CHECKING:
    from keybook.operations.review.resolve import ResolveResult
    from keybook.operations.transaction import KeysResult, WriteResult
    from keybook.operations.write.remember import RememberResult
    from keybook.operations.write.set import SetResult

_MAX_LISTED_UPDATES = 15
_MAX_LISTED_KEYS = 8


def format_commit_state(result: WriteResult) -> Span:
    """Return the suffix that says whether the write is uncommitted, staged or committed."""
    if result.uncommitted:
        return (f" (uncommitted: {result.uncommitted})", "yellow")
    if result.staged:
        return (" (staged)", DIM)
    return (f" (commit {result.commit[:7]})" if result.commit else "", DIM)


def render_notices_and_findings(buffer: TextBuffer, result: WriteResult) -> None:
    buffer.add_notes(result.notices)
    render_brief_findings(buffer, result.findings)


def render_set(buffer: TextBuffer, result: SetResult) -> None:
    version = (f" v{result.version} id {result.id}", DIM)
    action = (f"{result.action} ", "green")
    buffer.add_line(
        action, (result.key, KEY), version, _format_line_counts(result), format_commit_state(result)
    )
    previous = result.previous or ""
    # The start of a long value says nothing about an edit of some of its lines.
    is_replaced = result.removed_lines > previous.count("\n")
    if previous and (is_replaced or (result.removed_lines and len(previous) <= MAX_INLINE_LENGTH)):
        buffer.add_line(("was: ", DIM), shorten_text(previous, MAX_INLINE_LENGTH), indent="  ")
    render_notices_and_findings(buffer, result)


def _format_line_counts(result: SetResult) -> Span:
    counts = describe_line_counts(result.previous, result.removed_lines, result.added_lines)
    return (f", {counts}" if counts else "", "yellow")


def render_changed_keys(buffer: TextBuffer, result: KeysResult) -> None:
    """Render the result of an operation on several keys, such as `delete`, `move` or `commit`."""
    key_summary = (
        ", ".join(result.keys)
        if 0 < len(result.keys) <= 5
        else format_memory_count(len(result.keys))
    )
    action = "moved to" if result.action == "moved" else result.action
    is_counted = result.removed_lines > len(result.keys)
    removed = f", {format_count(result.removed_lines, 'line')} removed" if is_counted else ""
    buffer.add_line(
        (f"{action} ", "green"),
        (key_summary, KEY),
        (removed, "yellow"),
        format_commit_state(result),
    )
    render_notices_and_findings(buffer, result)


def render_remember(buffer: TextBuffer, result: RememberResult) -> None:
    by_action: dict[str, list[SetResult]] = {"created": [], "updated": [], "unchanged": []}
    for write in result.writes:
        by_action.setdefault(write.action, []).append(write)
    summary = ", ".join(f"{len(group):,} {action}" for action, group in by_action.items() if group)
    verb = "would remember " if result.dry_run else "remembered "
    buffer.add_line(
        (verb, "green"),
        f"{format_memory_count(len(result.writes))}: {summary}",
        format_commit_state(result),
    )
    if result.dry_run:
        for write in result.writes:
            value = shorten_text(result.values[write.key], 100)
            line_counts = _format_line_counts(write)
            buffer.add_line(
                f"{write.action} ", (write.key, KEY), line_counts, f": {value}", indent="  "
            )
            if write.previous is not None:
                buffer.add_line(("was: ", DIM), shorten_text(write.previous, 100), indent="    ")
    else:
        if by_action["created"]:
            keys = _format_key_groups([write.key for write in by_action["created"]])
            buffer.add_line("created ", (keys, KEY), indent="  ")
        for write in by_action["updated"][:_MAX_LISTED_UPDATES]:
            previous = write.previous and f", was: {shorten_text(write.previous, 40)}"
            line_counts = _format_line_counts(write)
            buffer.add_line(
                "updated ", (write.key, KEY), line_counts, (previous or "", DIM), indent="  "
            )
        if unlisted := by_action["updated"][_MAX_LISTED_UPDATES:]:
            removed = (
                f", {format_count(sum(write.removed_lines for write in unlisted), 'line')} removed"
            )
            buffer.add_line(
                "updated ",
                (format_name_list([write.key for write in unlisted]), KEY),
                removed,
                indent="  ",
            )
    # A `possible` finding among the writer's own keys only repeats its input.
    own_keys = {write.key for write in result.writes}
    findings = [
        f for f in result.findings if f.confidence == LIKELY or not own_keys.issuperset(f.keys)
    ]
    render_notices_and_findings(buffer, replace(result, findings=tuple(findings)))


def _format_key_groups(keys: list[str]) -> str:
    """List `keys`, shortened to their common prefixes if there are over `_MAX_LISTED_KEYS`."""
    depth = max(key.count(".") for key in keys) + 1
    groups = {key: [key] for key in keys}
    while len(groups) > _MAX_LISTED_KEYS and (depth := depth - 1):
        groups = {}
        for key in keys:
            groups.setdefault(".".join(key.split(".")[:depth]), []).append(key)
    return format_name_list(
        [f"{name}.* ({len(group)})" if group[1:] else group[0] for name, group in groups.items()]
    )


def render_resolve(buffer: TextBuffer, result: ResolveResult) -> None:
    outcome = {
        "accepted": "accepted as it is",
        "kept": f"kept {result.kept}, archived {', '.join(result.archived)}"
        if result.archived
        else f"{result.kept} has the text that you chose",
        "unchanged": "it was already resolved",
    }
    ids = ", ".join(result.ids)
    buffer.add_line(
        ("resolved ", "green"), f"{ids}: {outcome[result.action]}", format_commit_state(result)
    )
    render_notices_and_findings(buffer, result)
