"""Selection of the part of a long value that shows why it matched a query."""

import re
from collections.abc import Collection
from functools import cache, lru_cache

from keybook.model.fields import shorten_text
from keybook.text.tokenizer import extract_text_terms, normalize_text

_LAYOUT = re.compile(r"^[\s|:*_=-]+$", re.MULTILINE)
_NON_ASCII = re.compile(r"[^\x00-\x7f]")
_MAX_VERBATIM_LENGTH = 240
_MAX_OCCURRENCES_PER_TERM = 200
_MAX_WORD_RADIUS = 40


def extract_excerpt(
    value: str, query_terms: Collection[str], max_length: int, language: str = "english"
) -> str:
    """Return the part of `value`, about `max_length` long, with the most `query_terms`.

    A short value is returned unchanged; any other is joined into one line.
    """
    if value.endswith("-->"):  # a trailing comment is metadata, such as the adapters write
        value = value.rpartition("\n<!--")[0].rstrip() or value
    if len(value) <= min(max_length, _MAX_VERBATIM_LENGTH):
        return value
    start = 0
    if len(value) > max_length:
        start = _choose_start(value, _list_occurrences(value, query_terms, language), max_length)
    # Table padding and rules take no space in the excerpt, so more of `value` may fit.
    end = start + 4 * max_length
    text = shorten_text(_LAYOUT.sub("", value[start:end]), max_length)
    return "…" * (start > 0) + text + "…" * (end < len(value) and not text.endswith("…"))


def find_terms(text: str, terms: Collection[str], language: str) -> set[str]:
    """Return those of the index `terms` that `text` contains."""
    return {term for _, term in _list_occurrences(text, terms, language)}


@cache
def _fold_character(character: str) -> str:
    return normalize_text(character)[:1] or " "


@lru_cache(maxsize=4096)
def _extract_word_terms(word: str, language: str) -> frozenset[str]:
    return frozenset(extract_text_terms(word, language))


def _list_occurrences(text: str, terms: Collection[str], language: str) -> list[tuple[int, str]]:
    """Return the offset in `text` of each occurrence of one of `terms`, in order, with the term.

    Tokenizing all of `text` would be slow, so only the words that start like a term are stemmed.
    """
    folded = text if text.isascii() else _NON_ASCII.sub(lambda m: _fold_character(m[0]), text)
    folded = folded.lower().replace("\n", " ")
    occurrences = []
    for term in terms:
        # A stem can end differently from its word, as `happi` does.
        root, offset = term[: max(len(term) - 2, 3)], -1
        for _ in range(_MAX_OCCURRENCES_PER_TERM):
            if (offset := folded.find(root, offset + 1)) < 0:
                break
            min_start, max_end = max(offset - _MAX_WORD_RADIUS, 0), offset + _MAX_WORD_RADIUS
            start = folded.rfind(" ", min_start, offset) + 1 or min_start
            end = folded.find(" ", offset, max_end)
            if term in _extract_word_terms(text[start : max_end if end < 0 else end], language):
                occurrences.append((offset, term))
    return sorted(occurrences)


def _choose_start(value: str, occurrences: list[tuple[int, str]], max_length: int) -> int:
    """Return the offset of the first window of `value` that has the most distinct terms."""
    max_lead = max_length // 3
    best_count = best_first = best_last = 0
    last_offsets: dict[str, int] = {}
    for offset, term in occurrences:
        last_offsets[term] = offset
        if len(last_offsets) > best_count:
            in_window = [each for each in last_offsets.values() if offset - each < 2 * max_lead]
            if len(in_window) > best_count:
                best_count, best_first, best_last = len(in_window), min(in_window), offset
    if best_last < 2 * max_lead:
        return 0
    # Near the end of `value`, the preceding text fills the excerpt.
    anchor = min(best_first, len(value) - 2 * max_lead)
    min_start = max(anchor - max_lead, best_last - max_length + _MAX_WORD_RADIUS, 0)
    if line_end := max(value.rfind(end, min_start, anchor) + 1 for end in ("\n", ". ", "。")):
        return line_end
    return value.find(" ", min_start, anchor) + 1 or min(min_start, anchor)
