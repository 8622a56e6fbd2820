"""Text output of `check` and `status`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from keybook.model.sanitize import format_count
from keybook.render.buffer import DIM, TextBuffer, format_memory_count

if TYPE_CHECKING:
    from keybook.operations.review.check_result import CheckResult
    from keybook.operations.review.status import StatusResult

_MAX_LISTED_ITEMS = 20
_MAX_CHANGES_BEFORE_FINDINGS = 3
_DIFF_STYLES = {"-": "red", "+": "green"}


def describe_scope(result: CheckResult) -> str:
    """Return what the check compared, and the number of changed memories."""
    changed = format_memory_count(len(result.changes))
    return result.compared + (f": {changed} changed" if result.changes else "")


def render_paginated_check(buffer: TextBuffer, result: CheckResult) -> None:
    """Render every finding, for a caller that paginates. The first page has the verdict."""
    from keybook.render.findings import format_finding_counts

    if len(result.findings) > 1:
        buffer.add_line(format_finding_counts(result.findings))
    render_check(buffer, result, limit=None)


def render_check(
    buffer: TextBuffer, result: CheckResult, limit: int | None = _MAX_LISTED_ITEMS
) -> None:
    """Render the first `limit` findings. The last line counts all of them."""
    from keybook.render.findings import format_finding_counts, render_findings

    for line in result.diff.split("\n")[:-1]:
        buffer.add_line((line, _DIFF_STYLES.get(line[:1], DIM)))
    if result.fixed:
        buffer.add_line((f"Fixed {format_count(len(result.fixed), 'finding')}.", "green"))
    buffer.add_note(f"Checked {describe_scope(result)}.")
    if result.changes:
        _render_changes_before_findings(buffer, result)
    listed = result.findings[:limit]
    render_findings(buffer, listed)
    if omitted_count := len(result.findings) - len(listed):
        buffer.add_note(f"{format_count(omitted_count, 'more finding')}: --json lists them all.")
    if result.suppressions:
        buffer.add_line(
            (f"This change adds {format_count(len(result.suppressions), 'suppression')}:", "yellow")
        )
    for suppression in result.suppressions:
        buffer.add_line(
            (f"{suppression.path}:{suppression.line}: ", DIM), suppression.message, indent="  "
        )
    buffer.add_notes(result.notices)
    if result.incomplete:
        buffer.add_line(("Incomplete: ", "bold red"), result.incomplete)
    buffer.add_line(
        (format_finding_counts(result.findings), "green" if result.passed else "bold red")
    )
    buffer.escape_log_commands()


def _render_changes_before_findings(buffer: TextBuffer, result: CheckResult) -> None:
    """Render the changes. If there are findings too, name only a few, those with findings first."""
    from keybook.render.history import render_changes

    if not result.findings or len(result.changes) <= _MAX_CHANGES_BEFORE_FINDINGS:
        render_changes(buffer, result.changes, _MAX_LISTED_ITEMS)
        return
    finding_keys = {key for finding in result.findings for key in finding.keys}
    changes = sorted(result.changes, key=lambda change: change.key not in finding_keys)
    render_changes(buffer, changes, _MAX_CHANGES_BEFORE_FINDINGS, is_brief=True)


def render_status(buffer: TextBuffer, result: StatusResult) -> None:
    from keybook.render.findings import format_finding_counts, render_findings
    from keybook.render.history import render_changes

    buffer.add_note(f"{result.root}, commit mode {result.mode}")
    render_changes(buffer, result.changes, _MAX_LISTED_ITEMS)
    pending = (
        f"{format_count(len(result.changes), 'uncommitted change')}; `kb commit` commits the store."
    )
    buffer.add_line(pending if result.changes else "Everything is committed.")
    render_findings(buffer, result.findings, _MAX_LISTED_ITEMS)
    buffer.add_line(format_finding_counts(result.findings))
