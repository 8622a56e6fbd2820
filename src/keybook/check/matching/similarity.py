"""Measures of resemblance that need no shared concept: letter n-grams and numbers."""

import math
import re
from functools import lru_cache

_NUMBER = re.compile(r"(?<![\d.])(?:\d{1,3}(?:[,_]\d{3}){1,4}|\d{1,15}(?:\.\d{1,15})?)")
_WORD_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_UNIT_RATIOS = (7, 24, 60, 100, 1000, 1024, 3600, 60_000, 86_400, 2**20)
_MAX_NUMBERS = 12
_NO_NGRAMS: frozenset[str] = frozenset()


@lru_cache(4096)
def extract_ngrams(text: str) -> frozenset[str]:
    """The four-letter sequences of each word, which relate `maxUpload` to "uploads"."""
    return _NO_NGRAMS.union(*map(_list_word_ngrams, text.split()))


@lru_cache(50_000)
def _list_word_ngrams(text: str) -> list[str]:
    words = [f"^{word.lower()}" for word in _WORD_PART.findall(text)]
    return [word[i : i + 4] for word in words for i in range(len(word) - 3)]


def compute_overlap(items: frozenset[str], others: frozenset[str]) -> float:
    """The share of `items` that is in `others`; -1 without `items`."""
    return len(items & others) / len(items) if items else -1


@lru_cache(4096)
def extract_numbers(text: str) -> frozenset[float]:
    literals = _NUMBER.findall(text)[:_MAX_NUMBERS]
    return frozenset(float(literal.replace(",", "").replace("_", "")) for literal in literals)


def match_numbers(numbers: frozenset[float], text: str) -> int:
    """2 if `text` has one of `numbers`, 1 if in other units, 0 if not, and -1 if one has none."""
    if not (numbers and (others := extract_numbers(text))):
        return -1
    if not numbers.isdisjoint(others):
        return 2
    ratios = (max(a, b) / min(a, b) for a in numbers for b in others if a and b)
    return any(math.isclose(ratio, x) for ratio in ratios for x in _UNIT_RATIOS)
