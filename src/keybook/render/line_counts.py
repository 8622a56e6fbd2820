"""The number of lines that a change removed and added, as text."""

from keybook.model.fields import MAX_INLINE_LENGTH
from keybook.model.sanitize import format_count


def describe_line_counts(old: str | None, removed_lines: int, added_lines: int) -> str:
    """Return "3 lines removed, 1 added"; "" if `old` is one short line, which is shown whole."""
    if not old or (removed_lines and "\n" not in old and len(old) <= MAX_INLINE_LENGTH):
        return ""
    if not removed_lines:
        return f"{format_count(added_lines, 'line')} added" if added_lines else ""
    added = f", {added_lines:,} added" if added_lines else ""
    return f"{format_count(removed_lines, 'line')} removed{added}"
