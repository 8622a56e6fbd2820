"""Word-level differences between two texts of any size."""

import re
from collections.abc import Iterator

_TOKEN = r"[\u2e80-\ud7af]|[^\W\u2e80-\ud7af]+(?:\.\d+)*|\s+|."
"""Compiled on first use, which takes 4 ms."""
_MAX_MATRIX_CELLS = 25_000_000
_MAX_BANDED_DISTANCE = 1_000
_ANCHOR_LENGTH, _ANCHOR_ATTEMPTS = 12, 32


def diff_words(old: str, new: str) -> Iterator[tuple[bool, str, str]]:
    """Yield `(is_equal, old_text, new_text)` segments, which concatenate to `old` and `new`.

    Changes that are separated only by spaces are merged into one segment.
    """
    old_tokens, new_tokens = re.findall(_TOKEN, old), re.findall(_TOKEN, new)
    # One character for each distinct token: rapidfuzz would compare list items only by hash.
    codes = {token: chr(n) for n, token in enumerate(dict.fromkeys(old_tokens + new_tokens))}
    old_codes, new_codes = ("".join(map(codes.__getitem__, t)) for t in (old_tokens, new_tokens))
    old_index = new_index = 0
    for old_start, new_start, length in _join_matches(_find_matches(old_codes, new_codes, 0, 0)):
        text = "".join(old_tokens[old_start : old_start + length])
        if (old_start, new_start) != (old_index, new_index):
            if not text.strip(" "):
                continue
            removed, added = old_tokens[old_index:old_start], new_tokens[new_index:new_start]
            yield False, "".join(removed), "".join(added)
        yield True, text, text
        old_index, new_index = old_start + length, new_start + length
    if (old_index, new_index) != (len(old_tokens), len(new_tokens)):
        yield False, "".join(old_tokens[old_index:]), "".join(new_tokens[new_index:])


def _join_matches(matches: Iterator[tuple[int, int, int]]) -> Iterator[tuple[int, int, int]]:
    """Yield the nonempty `matches`, with adjacent ones joined."""
    old_start = new_start = length = 0
    for next_old_start, next_new_start, next_length in matches:
        if (next_old_start, next_new_start) == (old_start + length, new_start + length):
            length += next_length
        elif next_length:
            if length:
                yield old_start, new_start, length
            old_start, new_start, length = next_old_start, next_new_start, next_length
    if length:
        yield old_start, new_start, length


def _find_matches(
    old: str, new: str, old_offset: int, new_offset: int
) -> Iterator[tuple[int, int, int]]:
    """Yield `(old_start, new_start, length)` of common substrings in order, plus the offsets.

    An optimal alignment takes quadratic time and memory, so large inputs are split first.
    """
    from rapidfuzz.distance import Indel, Levenshtein, Postfix, Prefix

    prefix_length = Prefix.similarity(old, new)
    yield old_offset, new_offset, prefix_length
    old, new = old[prefix_length:], new[prefix_length:]
    old_offset, new_offset = old_offset + prefix_length, new_offset + prefix_length
    suffix_length = Postfix.similarity(old, new)
    old, new = old[: len(old) - suffix_length], new[: len(new) - suffix_length]
    blocks, split = [], None
    if len(old) * len(new) <= _MAX_MATRIX_CELLS:
        blocks = Indel.opcodes(old, new).as_matching_blocks()
    elif not (split := _find_anchor(old, new)):
        # Repetitive text has no anchor, but few edits can be aligned in linear time.
        distance = Levenshtein.distance(old, new, score_cutoff=_MAX_BANDED_DISTANCE)
        if distance <= _MAX_BANDED_DISTANCE:
            blocks = Levenshtein.opcodes(old, new, score_hint=distance).as_matching_blocks()
        else:
            split = len(old) // 2, len(new) // 2
    if split:
        old_index, new_index = split
        yield from _find_matches(old[:old_index], new[:new_index], old_offset, new_offset)
        yield from _find_matches(
            old[old_index:], new[new_index:], old_offset + old_index, new_offset + new_index
        )
    for block in blocks:
        yield old_offset + block.a, new_offset + block.b, block.size
    yield old_offset + len(old), new_offset + len(new), suffix_length


def _find_anchor(old: str, new: str) -> tuple[int, int] | None:
    """Return the indexes in `old` and `new` of a substring that occurs once in each, or None."""
    anchors = []
    for attempt in range(1, _ANCHOR_ATTEMPTS):
        old_index = len(old) * attempt // _ANCHOR_ATTEMPTS
        text = old[old_index : old_index + _ANCHOR_LENGTH]
        if old_index and new.count(text) == 1 and old.count(text) == 1:
            anchors.append((old_index, new.index(text)))
    # The median displacement excludes an anchor inside a moved paragraph.
    anchors.sort(key=lambda anchor: anchor[1] - anchor[0])
    return anchors[len(anchors) // 2] if anchors else None
