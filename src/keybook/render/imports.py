"""Text output of `import`."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING

from keybook.model.name_lists import format_name_list
from keybook.model.sanitize import format_count
from keybook.render.buffer import DIM, KEY, TextBuffer, format_memory_count
from keybook.render.findings import render_findings, sort_likely_first
from keybook.render.write import format_commit_state

if TYPE_CHECKING:
    from keybook.operations.write.import_files import ImportResult

_MAX_LISTED_ITEMS = 10


def render_import(buffer: TextBuffer, result: ImportResult) -> None:
    actions = Counter(write.action for write in result.writes)
    counts = [f"{count:,} {action}" for action, count in sorted(actions.items())]
    if removed_lines := sum(write.removed_lines for write in result.writes):
        counts.append(f"{format_count(removed_lines, 'line')} removed")
    if result.folded:
        counts.append(f"{format_count(result.folded, 'exact duplicate')} folded")
    if result.skipped:
        counts.append(f"{len(result.skipped):,} skipped")
    origin = f"({result.format})"
    if result.documents:
        origin = f"from {format_count(len(result.documents), 'file')}"
    summary = f"{format_memory_count(len(result.writes))} {origin}: {', '.join(counts) or 'none'}"
    verb = "would import " if result.dry_run else "imported "
    buffer.add_line((verb, "green"), summary, format_commit_state(result))
    if result.documents:
        buffer.add_line("read ", format_name_list(result.documents), indent="  ")
    for action in ("created", "updated", "archived", "paused"):
        keys = [write.key for write in result.writes if write.action == action]
        if result.dry_run:
            for key in keys:
                buffer.add_line(f"{action} ", (key, KEY), indent="  ")
        elif keys:
            buffer.add_line(f"{action} ", (format_name_list(keys), KEY), indent="  ")
    _render_skipped(buffer, result)
    buffer.add_notes(result.notices)
    if not result.dry_run and any(
        write.key.startswith("project.") for write in result.writes if write.action == "created"
    ):
        buffer.add_note("Read a sub-project with --project ID; `kb projects` lists them.")
    for disagreement in result.disagreements[:_MAX_LISTED_ITEMS]:
        location_spans = (
            " keeps its text, and the imported one is at ",
            (disagreement.imported_as, KEY),
        )
        buffer.add_line(("disagreement: ", "yellow"), (disagreement.key, KEY), *location_spans)
        buffer.add_line(("fix: ", DIM), disagreement.fix, indent="  ")
    if omitted_keys := [
        disagreement.imported_as for disagreement in result.disagreements[_MAX_LISTED_ITEMS:]
    ]:
        buffer.add_note(
            f"{format_count(len(omitted_keys), 'more disagreement')}:"
            f" {format_name_list(omitted_keys)}"
        )
    # In full, not brief: the importing user wrote neither side.
    render_findings(buffer, sort_likely_first(result.findings), _MAX_LISTED_ITEMS)


def _render_skipped(buffer: TextBuffer, result: ImportResult) -> None:
    """Render the skipped files. Git-ignored ones can number thousands, so they are limited."""
    from keybook.extract.importers.markdown_directory import IGNORED_REASON

    ignored = [skipped for skipped in result.skipped if skipped.reason == IGNORED_REASON]
    others = [skipped for skipped in result.skipped if skipped.reason != IGNORED_REASON]
    for skipped in (*others, *ignored[:_MAX_LISTED_ITEMS]):
        buffer.add_line(("skipped ", "yellow"), f"{skipped.path}: {skipped.reason}")
    if (remaining_count := len(ignored) - _MAX_LISTED_ITEMS) > 0:
        buffer.add_note(
            f"{format_count(remaining_count, 'more ignored file')}: --json lists them all."
        )
