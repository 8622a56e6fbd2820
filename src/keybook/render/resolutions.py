"""Text output of `resolve --list` and `resolve --undo`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from keybook.render.buffer import DIM, KEY, TextBuffer
from keybook.render.write import format_commit_state, render_notices_and_findings

if TYPE_CHECKING:
    from keybook.operations.review.resolutions import ResolutionsResult, UndoResolutionResult


def render_resolutions(buffer: TextBuffer, result: ResolutionsResult) -> None:
    for resolution in result.resolutions:
        outcome = f"kept {resolution.kept}" if resolution.kept else "accepted"
        if resolution.archived:
            outcome += f", archived {', '.join(resolution.archived)}"
        buffer.add_line((resolution.id, KEY), f" {resolution.rule}: {outcome}")
        for claim in resolution.claims:
            buffer.add_line(f"  {claim}")
        if resolution.why:
            buffer.add_line((f"  why: {resolution.why}", DIM))
    if not result.resolutions:
        buffer.add_line("No resolutions.")


def render_undo(buffer: TextBuffer, result: UndoResolutionResult) -> None:
    activated = f": activated {', '.join(result.activated)}" if result.activated else ""
    buffer.add_line(
        ("undid ", "green"), ", ".join(result.ids) + activated, format_commit_state(result)
    )
    render_notices_and_findings(buffer, result)
