"""Text output of `get`, `search`, `context` and `feedback`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from keybook.model.fields import format_extra_fields, shorten_text
from keybook.model.name_lists import format_name_list
from keybook.render.buffer import DIM, KEY, TextBuffer, format_memory_count
from keybook.search.outline import INDENT, OutlineRow

if TYPE_CHECKING:
    from keybook.operations.read.context import ContextResult
    from keybook.operations.read.feedback import FeedbackResult
    from keybook.operations.read.get import GetResult, Memory
    from keybook.operations.read.search import SearchResult


def render_other_projects(buffer: TextBuffer, names: Sequence[str]) -> TextBuffer:
    return buffer.add_note(f"Other projects: {format_name_list(names)}") if names else buffer


def render_memories(buffer: TextBuffer, result: GetResult) -> None:
    in_outline = {row.key for row in result.outline}
    full_memories = [memory for memory in result.memories if memory.key not in in_outline]
    for memory in full_memories:
        if memory.key == result.key:
            _render_memory(buffer, memory)
        else:
            _render_compact_memory(buffer, memory)
    if result.outline:
        if full_memories:
            buffer.add_line()
        if result.key or buffer.is_styled:
            buffer.add_line((result.key or result.project, KEY))
        _render_outline(buffer, result.outline, indented=bool(result.key))
    if not result.memories and not result.omitted:
        owner = f"The session {result.session}" if result.session else result.project
        buffer.add_note(f"{owner} has no memories yet.")
    is_truncated = any(memory.truncated for memory in full_memories)
    if result.omitted or is_truncated:
        omission = (
            f"{format_memory_count(result.omitted)} not shown"
            if result.omitted
            else "The value is cut"
        )
        buffer.add_note(f"{omission}: get a narrower key, search, or raise the budget.")
    render_other_projects(buffer, result.other_projects)


def _format_state(memory: Memory) -> str:
    """Return a suffix such as " (archived)", or "" for a live or malformed memory."""
    if memory.is_live or memory.problem:
        return ""
    return f" ({'expired' if memory.status == 'active' else memory.status})"


def _render_compact_memory(buffer: TextBuffer, memory: Memory) -> None:
    """Render `memory` as `key: value`, with its custom fields except ids and timestamps."""
    state = _format_state(memory)
    value = memory.value.replace("\n", f"\n{INDENT}")
    buffer.add_line(
        (memory.key, KEY), (state, "yellow"), ": ", value, ("…" * memory.truncated, DIM)
    )
    _render_extra_fields(buffer, memory, is_brief=True)
    _render_open_findings(buffer, memory.findings)


def _render_memory(buffer: TextBuffer, memory: Memory) -> None:
    version = f" v{memory.version}" if memory.version else ""
    state = _format_state(memory)
    buffer.add_line((memory.key, KEY), (f"{version} id {memory.id}", DIM), (state, "yellow"))
    if memory.value or memory.truncated or not memory.fields:
        buffer.add_line(memory.value, ("…" if memory.truncated else "", DIM))
    _render_open_findings(buffer, memory.findings)
    _render_extra_fields(buffer, memory, is_brief=False)
    details = {
        "malformed": memory.problem,
        "why": memory.why,
        "summary": memory.summary,
        "category": memory.category,
        "tags": ", ".join(memory.tags),
        "source": memory.source,
        "importance": memory.importance is not None and f"{memory.importance:g}",
        "pinned": memory.pinned and "true",
        "about": ", ".join(memory.about),
        "expires": memory.expires,
        "links": format_name_list(memory.links),
        "backlinks": format_name_list(memory.backlinks),
        "written with": format_name_list(memory.written_with),
    }
    for name, text in details.items():
        if text:
            buffer.add_line((f"{name}: ", DIM), text, indent=INDENT)


def _render_extra_fields(buffer: TextBuffer, memory: Memory, is_brief: bool) -> None:
    for line in format_extra_fields(memory.fields, is_brief=is_brief):
        name, separator, text = line.partition(": ")
        buffer.add_line((name + separator, DIM), text, indent=INDENT)


def _render_open_findings(buffer: TextBuffer, findings: Sequence[str]) -> None:
    for line in findings[:2]:
        buffer.add_line(("open finding: ", "bold red"), line, indent=INDENT)


def _render_outline(buffer: TextBuffer, rows: Sequence[OutlineRow], indented: bool) -> None:
    guides = (
        _build_tree_guides(rows)
        if buffer.is_styled
        else [INDENT * (row.depth + indented) for row in rows]
    )
    for row, guide in zip(rows, guides, strict=True):
        name, text, collapsed_note = row.format_parts()
        style = "cyan" if text else "bold blue"
        # Clip a summary, which is already truncated: a wrapped row would break the tree guides.
        buffer.add_line(
            (guide, DIM), (name, style), text, (collapsed_note, DIM), clip=text.endswith("…")
        )


def _build_tree_guides(rows: Sequence[OutlineRow]) -> list[str]:
    """Return the box-drawing prefix of each row, computed from the last row to the first."""
    guides: list[str] = []
    open_depths: set[int] = set()
    for row in reversed(rows):
        ancestor_guides = "".join(
            "│  " if depth in open_depths else "   " for depth in range(row.depth)
        )
        guides.append(ancestor_guides + ("├─ " if row.depth in open_depths else "└─ "))
        open_depths = {depth for depth in open_depths if depth < row.depth} | {row.depth}
    return guides[::-1]


def render_search_results(buffer: TextBuffer, result: SearchResult) -> None:
    for hit in result.results:
        buffer.add_line((hit.key, KEY), ": ", hit.excerpt.replace("\n", f"\n{INDENT}"))
        if hit.explain:
            parts = (f"{part:+.3f} {name}" for name, part in hit.explain.items() if round(part, 3))
            buffer.add_line(
                (f"{hit.score:.3f} = {' '.join(parts).removeprefix('+')}", DIM), indent=INDENT
            )
        _render_open_findings(buffer, hit.findings)
        if hit.previous:
            buffer.add_line(
                ("past value: ", DIM), (shorten_text(hit.previous, 120), DIM), indent=INDENT
            )
        # Show the reason only if the value has changed, or if the reason quotes an earlier value.
        if hit.why and (hit.previous or hit.why.startswith("Was: ")):
            buffer.add_line(("why: ", DIM), (shorten_text(hit.why, 200), DIM), indent=INDENT)
    if not result.results:
        buffer.add_note("No memory matches.")
        render_other_projects(buffer, result.other_projects)
    buffer.add_notes(result.notices)


def render_context(buffer: TextBuffer, result: ContextResult) -> None:
    for line in result.text.split("\n"):
        buffer.add_line((line, "bold" if line.startswith("#") else ""))


def render_feedback(buffer: TextBuffer, result: FeedbackResult) -> None:
    buffer.add_line((result.key, KEY), f": {result.useful} useful, {result.useless} useless")
