"""Helpers shared by the value parsers: text normalization and word lookup at an offset."""

import re
import unicodedata
from collections.abc import Callable, Mapping
from functools import cache
from typing import TypeVar

T = TypeVar("T")

LETTER = "[a-zß-öø-ۿऀ-ॣ]"
# Scripts from this code point on have no spaces between words or before particles.
FIRST_UNSPACED_CHARACTER = "\u2e80"
_ASCII_EQUIVALENTS = dict(zip("–−‑〜～’٫٬٪º", "---~~'.,%°", strict=True))


def compile_lazily(pattern: str) -> Callable[[], re.Pattern[str]]:
    """Return a function that compiles `pattern` on first use, to keep imports fast."""
    return cache(lambda: re.compile(pattern))


def make_word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


class _NormalizationTable(dict[int, str]):
    def __missing__(self, code: int) -> str:
        char = chr(code)
        normalized = _ASCII_EQUIVALENTS.get(char) or unicodedata.normalize("NFKC", char)
        if char.isdecimal():
            normalized = str(int(char))
        elif len(normalized) != 1 or normalized.isdecimal():
            normalized = char
        self[code] = normalized.lower()[0]
        return self[code]


_NORMALIZATION_TABLE = _NormalizationTable()
_WORD = compile_lazily(f"°?{LETTER}{{1,30}}")


def normalize_text(text: str) -> str:
    """Return `text` in lower case with ASCII digits. All offsets are preserved."""
    return text.lower() if text.isascii() else text.translate(_NORMALIZATION_TABLE)


def get_word_at(text: str, offset: int) -> str:
    """Return up to 30 lower-case letters from `offset`, with any leading "°"; else ""."""
    match = _WORD().match(text, offset)
    return match[0] if match else ""


def get_word_before(text: str, offset: int) -> str:
    """Return the last word in the 24 characters before `offset`, stripped of quotes and `(:,*`."""
    words = text[max(0, offset - 24) : offset].rsplit(None, 1)
    return words[-1].strip("(:,`*\"'") if words else ""


def skip_separator(text: str, offset: int, separators: str = " ") -> int:
    """Return the offset after one of `separators`, or `offset` if none is there."""
    return offset + 1 if offset < len(text) and text[offset] in separators else offset


def look_up_word(table: Mapping[str, T], text: str, offset: int) -> tuple[T, int] | None:
    """Return (entry in `table`, end offset) for the word or symbol at `offset`."""
    char = text[offset : offset + 1]
    if char >= FIRST_UNSPACED_CHARACTER:
        for end in range(min(len(text), offset + 4), offset, -1):
            if text[offset:end] in table:
                return table[text[offset:end]], end
        return None
    word = get_word_at(text, offset) or char
    return (table[word], offset + len(word)) if word in table else None
