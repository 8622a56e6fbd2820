"""Escaping, quoting, normalization and formatting of untrusted text."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal

CONTROL_CHARACTER = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
# 30 consecutive combining marks or symbols. Halfwidth ﾞ and ﾟ normalize to combining marks.
_COMBINING_MARK_RUN = r"(?:[^\w\0-\u02ff]|[\uff9e\uff9f]){30}"


def escape_control_characters(text: str) -> str:
    """Return `text` with control characters as Python escapes, safe to print in a terminal."""
    return CONTROL_CHARACTER.sub(lambda match: ascii(match[0])[1:-1], text)


def quote_value(value: object, max_length: int = 40) -> str:
    """Return `value` quoted for an error message: redacted, then truncated to `max_length`."""
    from keybook.model.credentials import redact_credentials

    # Truncating to `max_length` first could leave a part of a credential that is not detected.
    text = redact_credentials(str(value)[: max_length + 1000])
    return repr(text if len(text) <= max_length else text[:max_length] + "…")


def normalize_unicode(form: Literal["NFC", "NFKD"], text: str) -> str:
    """Return `text` in the Unicode normal `form`, in linear time.

    Sorting a run of combining marks takes quadratic time, so long runs are normalized in chunks.
    """
    if len(text) <= 30 or text.isascii():
        return unicodedata.normalize(form, text)
    offsets = [0, *(run.end() for run in re.finditer(_COMBINING_MARK_RUN, text)), len(text)]
    return "".join(unicodedata.normalize(form, text[start:end]) for start, end in pairwise(offsets))


def format_count(count: int, singular: str, plural_form: str = "") -> str:
    """Return `count` with its noun, as in "1,200 keys". `plural_form` defaults to adding "s"."""
    return f"{count:,} {singular if count == 1 else plural_form or singular + 's'}"


def split_at_words(text: str, words: Iterable[str]) -> list[str]:
    """Split `text` so that the parts at odd indexes are occurrences of `words`.

    A word matches as a substring only if it never occurs as a whole word: "5" does not match
    inside "15" in "5 or 15".
    """
    spans: list[tuple[int, int]] = []
    for word in filter(None, words):  # Compiling a pattern for each word would be far slower.
        matches, start = [], text.find(word)
        while start >= 0:
            matches.append((start, start + len(word)))
            start = text.find(word, start + 1)
        spans += [span for span in matches if _is_whole_word(text, *span)] or matches
    offsets = [0]
    for start, end in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= offsets[-1]:
            offsets += start, end
    return [text[start:end] for start, end in pairwise([*offsets, len(text)])]


def _is_whole_word(text: str, start: int, end: int) -> bool:
    return not re.search(r"\w", text[max(start - 1, 0) : start] + text[end : end + 1])
