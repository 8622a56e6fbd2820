"""Text output of `history`, `diff` and `snapshot`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from keybook.model.fields import shorten_text
from keybook.model.hints import suggest_command
from keybook.model.sanitize import format_count
from keybook.render.buffer import DIM, KEY, TextBuffer
from keybook.render.line_counts import describe_line_counts
from keybook.render.read import render_other_projects
from keybook.render.word_diff import format_word_diff

if TYPE_CHECKING:
    from keybook.model.findings import Change
    from keybook.operations.read.history import HistoryResult, Version
    from keybook.operations.review.diff import DiffResult
    from keybook.operations.review.snapshot import SnapshotResult

_ACTION_STYLES = {"created": "green", "updated": "yellow", "deleted": "red", "moved": "blue"}
_MAX_VALUE_LENGTH = 400
_LINK_DIRECTORY_PATTERN = r"\]\((?:\.\./)+"


def _render_value(
    buffer: TextBuffer, old: str | None, new: str | None, why: str | None, as_diff: bool
) -> None:
    """Render a value and its reason; as a word diff if `as_diff` is true or `new` is long."""
    if old and new and old != new and (as_diff or len(new) > _MAX_VALUE_LENGTH):
        buffer.add_line(*format_word_diff(buffer, old, new), indent="  ")
    elif text := new or (as_diff and old):
        displayed_text = (
            text if len(text) <= _MAX_VALUE_LENGTH else shorten_text(text, _MAX_VALUE_LENGTH)
        )
        buffer.add_line((displayed_text, "" if new else "red"), indent="  ")
    if why:
        buffer.add_line(("why: ", DIM), shorten_text(why, _MAX_VALUE_LENGTH), indent="  ")


def render_history(buffer: TextBuffer, result: HistoryResult) -> None:
    if any(version.key == result.key for version in result.versions):
        buffer.add_line((result.key, KEY))
    for version in result.versions:
        _render_version(buffer, version, result.key)
    if not result.versions:
        buffer.add_note("No history yet.")
    if result.omitted:
        omitted = format_count(result.omitted, "older version")
        buffer.add_note(f"{omitted} not shown: name a key, or raise the limit.")


def _describe_changed_fields(version: Version) -> str:
    if not version.fields or version.action not in ("updated", "restored"):
        return ""
    names = ", ".join(version.fields)
    return f" {names}" if version.value == version.previous else f" (fields: {names})"


def _render_version(buffer: TextBuffer, version: Version, requested_key: str) -> None:
    """Render one version. Its key is shown only if it differs from `requested_key`."""
    commit = f"commit {version.commit[:7]}" if version.commit else "uncommitted"
    details = (
        version.date and version.date[:16].replace("T", " ") + "Z",
        " via ".join(
            filter(None, (version.author, version.source and shorten_text(version.source, 60)))
        ),
        commit,
        version.id and f"id {version.id}",
    )
    states = ["current"] if version.current else []
    if version.status not in (None, "active", version.action):
        states.append(f"status: {version.status}")
    buffer.add_line(
        (f"{version.key} " if version.key != requested_key else "", KEY),
        (f"v{version.version} " if version.version else "not on this branch: ", "bold"),
        (version.action, _ACTION_STYLES.get(version.action, "yellow")),
        f" from {version.moved_from}" if version.moved_from else "",
        _describe_changed_fields(version),
        (f" ({', '.join(states)})" if states else "", "bold"),
        (f"  {', '.join(filter(None, details))}", DIM),
    )
    # Without a terminal, a short value is printed whole: programs and agents parse that best.
    _render_value(buffer, version.previous, version.value, version.why, as_diff=buffer.is_styled)


def render_changes(
    buffer: TextBuffer,
    changes: Sequence[Change],
    limit: int | None = None,
    *,
    is_brief: bool = False,
) -> None:
    """Render the first `limit` changes as word diffs, and count the rest.

    With `is_brief`, each change is one line without its value.
    """
    old_keys = _match_moves(changes)
    moved_keys = set(old_keys.values())
    listed = [change for change in changes if change.key not in moved_keys]
    for change in listed[:limit]:
        if old_key := old_keys.get(change.key):
            buffer.add_line(
                ("moved ", _ACTION_STYLES["moved"]), (old_key, KEY), " to ", (change.key, KEY)
            )
            continue
        fields = f" (fields: {', '.join(change.fields)})" if change.fields else ""
        if counts := describe_line_counts(change.old, change.removed_lines, change.added_lines):
            fields += f" ({counts})"
        buffer.add_line(
            (f"{change.action} ", _ACTION_STYLES[change.action]), (change.key, KEY), (fields, DIM)
        )
        if not is_brief:
            _render_value(buffer, change.old, change.new, change.why, as_diff=True)
    if limit is not None and len(listed) > limit:
        buffer.add_note(
            f"{format_count(len(listed) - limit, 'more change')}: see "
            + suggest_command("diff")
            + "."
        )


def _match_moves(changes: Sequence[Change]) -> dict[str, str]:
    """Return the deleted key of each created key that has the same value.

    A move rewrites relative links, so their leading `../` are ignored. Keys with an equal value
    are paired by their last segment, and an ambiguous pair is not a move.
    """
    old_keys: dict[str, str] = {}
    for is_leaf_compared in (True, False):
        matched_keys = {*old_keys, *old_keys.values()}
        groups: dict[tuple[str, str], dict[str, list[str]]] = {}
        for change in changes:
            value = change.new or change.old
            if value and change.action != "updated" and change.key not in matched_keys:
                leaf = change.key.rpartition(".")[2] if is_leaf_compared else ""
                group = groups.setdefault((leaf, re.sub(_LINK_DIRECTORY_PATTERN, "](", value)), {})
                group.setdefault(change.action, []).append(change.key)
        for group in groups.values():
            if len(group.get("created", ())) == len(group.get("deleted", ())) == 1:
                old_keys[group["created"][0]] = group["deleted"][0]
    return old_keys


def render_diff(buffer: TextBuffer, result: DiffResult) -> None:
    render_changes(buffer, result.changes)
    buffer.add_note(f"{format_count(len(result.changes), 'change')} from {result.compared}.")
    render_other_projects(buffer, result.other_projects)


def render_snapshot(buffer: TextBuffer, result: SnapshotResult) -> None:
    extra = (
        f", with {format_count(len(result.changes), 'uncommitted change')}"
        if result.changes
        else ""
    )
    buffer.add_line(
        ("snapshot ", "green"), (result.name, KEY), (f" (commit {result.commit[:7]}{extra})", DIM)
    )
    buffer.add_notes(result.notices)
