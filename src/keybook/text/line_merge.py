"""Three-way merge of texts by lines, given only the hashes of the base's lines."""

import hashlib
from collections.abc import Iterable
from difflib import SequenceMatcher
from typing import NamedTuple

HASH_LENGTH = 5
_MAX_LINE_COUNT = 300
"""A longer text is compared as one unit, which bounds the size of its hashes."""


class _Hunk(NamedTuple):
    """A replacement of the base's lines from `start` to `stop`."""

    start: int
    stop: int
    lines: tuple[str, ...]


def hash_items(items: Iterable[str]) -> list[str]:
    return [hashlib.sha256(item.encode()).hexdigest()[:HASH_LENGTH] for item in items]


def hash_lines(text: str) -> list[str]:
    return hash_items(_split_lines(text))


def merge_lines(base_hashes: list[str], preferred: str, other: str) -> str:
    """Return `preferred` with the edits of `other` that do not overlap its own."""
    lines = _split_lines(preferred)
    own_hunks = _compute_hunks(base_hashes, lines)
    for hunk in reversed(_compute_hunks(base_hashes, _split_lines(other))):
        if not any(h == hunk or (h.start < hunk.stop and hunk.start < h.stop) for h in own_hunks):
            shift = sum(
                len(h.lines) - (h.stop - h.start) for h in own_hunks if h.stop <= hunk.start
            )
            lines[hunk.start + shift : hunk.stop + shift] = hunk.lines
    return "\n".join(lines)


def _split_lines(text: str) -> list[str]:
    return text.split("\n") if text.count("\n") < _MAX_LINE_COUNT else [text]


def _compute_hunks(base_hashes: list[str], lines: list[str]) -> list[_Hunk]:
    matcher = SequenceMatcher(None, base_hashes, hash_items(lines), autojunk=False)
    return [
        _Hunk(start, stop, tuple(lines[new_start:new_stop]))
        for tag, start, stop, new_start, new_stop in matcher.get_opcodes()
        if tag != "equal"
    ]
