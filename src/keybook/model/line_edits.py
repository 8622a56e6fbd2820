"""Edits of part of a value, and the number of lines that an edit removes."""

import re
from collections import Counter

_EMPTY_LINE = r"\s*(?:(?:[-*+>]|\d+[.)])\s*)*(?:\[[ xX]\]\s*)?"


def count_removed_lines(old: str | None, new: str | None) -> int:
    """Return how many lines of `old` are not in `new`. Swap the arguments to count added lines."""
    if not old or old == new:
        return 0
    if not new:
        return old.count("\n") + 1
    return (Counter(old.split("\n")) - Counter(new.split("\n"))).total()


def is_unique(value: str, text: str) -> bool:
    """Return whether `text` occurs in `value` exactly once, counting overlapping occurrences."""
    return 0 <= value.find(text) == value.rfind(text)


def expand_to_lines(value: str, start: int, end: int) -> tuple[int, int]:
    """Return the span of the lines that hold `value[start:end]`, without the last line break."""
    line_end = value.find("\n", end)
    return value.rfind("\n", 0, start) + 1, len(value) if line_end < 0 else line_end


def expand_removal(value: str, start: int, end: int) -> tuple[int, int]:
    """Return the span to delete in order to remove `value[start:end]`.

    It covers the line if only a list marker would remain, and a space that would be left over.
    """
    if "\n" in (value[start], value[end - 1]):
        return start, end
    line_start, line_end = expand_to_lines(value, start, end)
    before, after = value[line_start:start], value[end:line_end]
    if re.fullmatch(_EMPTY_LINE, before + after):
        is_last_line = line_end == len(value)
        return (max(line_start - 1, 0), line_end) if is_last_line else (line_start, line_end + 1)
    if after.startswith(" ") and before[-1:] in ("", " "):
        return start, end + 1
    return start - (before.endswith(" ") and not after), end


def replace_span(value: str, start: int, end: int, new: str) -> str:
    """Return `value` with `value[start:end]` replaced by `new`, or removed if `new` is empty."""
    if not new:
        start, end = expand_removal(value, start, end)
    return value[:start] + new + value[end:]
