"""Text output of `sync`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from keybook.model.fields import shorten_text
from keybook.model.name_lists import format_name_list
from keybook.model.sanitize import format_count
from keybook.render.buffer import DIM, KEY, TextBuffer
from keybook.render.findings import render_findings

if TYPE_CHECKING:
    from keybook.operations.sync.sync import SyncResult

_MAX_LISTED_ITEMS = 10


def render_sync(buffer: TextBuffer, result: SyncResult) -> None:
    has_changes = result.received or result.other_files or result.pushed
    buffer.add_line(
        ("synced with " if has_changes else "up to date with ", "green"),
        f"{result.remote}/{result.branch}",
        (f" (commit {result.commit[:7]})" if result.commit else "", DIM),
    )
    for verb, keys in (("received ", result.received), ("sent ", result.sent)):
        if keys:
            buffer.add_line(verb, (format_name_list(keys), KEY), indent="  ")
    if files := result.other_files:
        buffer.add_line("updated ", format_name_list(files), indent="  ")
    for conflict in result.conflicts[:_MAX_LISTED_ITEMS]:
        buffer.add_line(
            ("conflict ", "bold red"), (conflict.key, KEY), ": two clones changed it. Choose:"
        )
        for label, value, command in (
            ("it now says: ", conflict.value, conflict.keep),
            ("the other text: ", conflict.other_value, conflict.take_other),
        ):
            buffer.add_line((label, DIM), shorten_text(value or "(deleted)", 160), indent="  ")
            buffer.add_line(("to keep this: ", DIM), command, indent="    ")
    if (omitted_count := len(result.conflicts) - _MAX_LISTED_ITEMS) > 0:
        buffer.add_note(f"{format_count(omitted_count, 'more conflict')}: --json lists them all.")
    for notice in result.notices:
        buffer.add_line((notice, "yellow"))
    render_findings(buffer, result.findings, _MAX_LISTED_ITEMS)
