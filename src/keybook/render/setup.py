"""Text output of `setup`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from keybook.render.buffer import KEY, TextBuffer

if TYPE_CHECKING:
    from keybook.setup.runner import SetupResult
    from keybook.setup.steps import SetupChange

_APPLIED_ACTION_LABELS = {
    "created": "Created",
    "updated": "Updated",
    "unchanged": "Already in",
    "removed": "Removed from",
}


def render_setup(buffer: TextBuffer, result: SetupResult) -> None:
    changes = [change for change in result.changes if change.action != "absent"]
    for change in changes:
        if change.action in _APPLIED_ACTION_LABELS:
            buffer.add_line(
                f"{_APPLIED_ACTION_LABELS[change.action]} ", (change.path, KEY), f": {change.what}"
            )
            if change.note:
                buffer.add_note(change.note, indent="  ")
    for change in changes:
        if change.action not in _APPLIED_ACTION_LABELS:
            _render_manual_step(buffer, change, result.removing)
    if result.commands:
        buffer.add_line("Your own settings change only when you name the client:")
        for command in result.commands:
            buffer.add_line((command, "bold"), indent="  ")
    elif result.removing and not changes:
        buffer.add_line("Found nothing of kb's to remove.")
    for note in result.notes:
        buffer.add_line(note)
    written_targets = {
        change.target for change in changes if change.action in ("created", "updated")
    }
    if written_targets & {"github", "pre-commit"}:
        buffer.add_note("Nothing was committed.")
    elif written_targets - {"agents"}:
        buffer.add_note("Restart the client to load the change. Nothing was committed.")


def _render_manual_step(buffer: TextBuffer, change: SetupChange, removing: bool) -> None:
    """Render a change that kb did not apply, with the snippet to add or remove manually."""
    if buffer.lines:
        buffer.add_line("")
    task = f"{'Take this out of' if removing else 'Add this to'} "
    if change.action == "printed":
        buffer.add_line(task, (change.path, KEY), f" ({change.what}):")
    else:
        style = "bold red" if change.action == "failed" else "yellow"
        buffer.add_line(("Did not change ", style), (change.path, KEY), f": {change.note}.")
        instruction = (
            "kb would write this"
            if change.action == "kept"
            else f"{'Remove' if removing else 'Add'} this by hand"
        )
        buffer.add_line(f"{instruction} ({change.what}):")
    buffer.add_line(change.snippet)
