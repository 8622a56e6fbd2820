"""Renderers for the replies that have no command, or that are shorter than the command's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

from keybook.render import read, write
from keybook.render.buffer import TextBuffer, format_memory_count
from keybook.search.outline import INDENT, OutlineRow

if TYPE_CHECKING:
    from keybook.operations.read.get import GetResult
    from keybook.operations.write.set import BatchResult


def render_batch(buffer: TextBuffer, result: BatchResult) -> None:
    """Count the writes, and show only those that replaced a value: the caller has the keys."""
    actions = [each.action for each in result.writes]
    counts = ", ".join(f"{actions.count(action)} {action}" for action in dict.fromkeys(actions))
    buffer.add_line(counts, write.format_commit_state(result))
    for each in result.writes:
        if each.action not in ("created", "unchanged"):
            write.render_set(buffer, replace(each, commit=None, staged=False, findings=()))
    write.render_notices_and_findings(buffer, result)


def render_memories(buffer: TextBuffer, result: GetResult) -> None:
    """Render `result` like `kb get`, but an outline without summaries with siblings on a line."""
    if not result.is_keys_only:
        read.render_memories(buffer, result)
        return
    for line in _format_key_lines(result.outline, 0):
        buffer.add_line(line)
    omitted = f", without {format_memory_count(result.omitted)}" if result.omitted else ""
    buffer.add_note(f"Keys only{omitted}: get a keypath for its values.")
    read.render_other_projects(buffer, result.other_projects)


def _format_key_lines(rows: Sequence[OutlineRow], depth: int) -> list[str]:
    """Return the lines for `rows`, which start at `depth`, with leaves as `parent.{a, b}`."""
    starts = [index for index, row in enumerate(rows) if row.depth == depth]
    subtrees = [rows[start:end] for start, end in zip(starts, [*starts[1:], None], strict=False)]
    subtrees.sort(key=lambda subtree: len(subtree) == 1)
    lines = []
    for is_leaf, group in groupby(subtrees, key=lambda subtree: len(subtree) == 1):
        if is_leaf:
            lines.append(", ".join(_format_name(subtree[0]) for subtree in group))
            continue
        for parent, *descendants in group:
            child_lines = _format_key_lines(descendants, depth + 1)
            if len(child_lines) == 1 and parent.text is None:
                lines.append(f"{parent.name}.{{{child_lines[0]}}}")
            else:
                lines += [_format_name(parent), *(INDENT + line for line in child_lines)]
    return lines


def _format_name(row: OutlineRow) -> str:
    """Return the name of `row` with its flag, such as ` [archived]`, and its hidden count."""
    return f"{row.name}{row.text or ''}{row.format_parts()[2]}"
