"""Normalization of keys that differ only in separators, plurals or abbreviations."""

import re
from functools import cache, lru_cache

from keybook.text.tokenizer import read_data_lines

_KEY_WORD = re.compile(r"[^._-]+")
_SPACE_OUTSIDE_NUMBERS = re.compile(r" (?:(?<!\d )|(?!\d))")


@cache
def load_abbreviations() -> dict[str, list[str]]:
    """Return the abbreviations of each full word."""
    rows = (line.split() for line in read_data_lines(__file__, "data/abbreviations.txt"))
    return {word: abbreviations for word, *abbreviations in rows}


@cache
def _load_expansions() -> dict[str, str]:
    """Return the full word for each abbreviation."""
    return {
        abbreviation: word
        for word, abbreviations in load_abbreviations().items()
        for abbreviation in abbreviations
    }


def singularize_word(word: str) -> str:
    if len(word) < 3 or not word.endswith("s") or word.endswith(("ss", "us", "is", "https", "os")):
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "xes", "shes", "tches", "uses")) else word[:-1]


@lru_cache(maxsize=50_000)
def normalize_word(word: str) -> str:
    """Return `word` in the singular, expanded if it is an abbreviation."""
    expansions = _load_expansions()
    return expansions.get(word) or expansions.get(singularize_word(word)) or singularize_word(word)


def split_key_words(key: str) -> list[str]:
    """Split `key` at dots, underscores and hyphens, and normalize each word."""
    return [normalize_word(word) for word in _KEY_WORD.findall(key)]


@lru_cache(maxsize=4096)
def compute_key_signature(key: str) -> str:
    """Return a string that is equal for alternative spellings of `key`.

    It is equal for `db.pool-size` and `databases.pool_size`, but not for `v1.12` and `v11.2`.
    """
    # `caches` singularizes to `cach` or `cache`, and `cookies` to `cooky`, so merge those endings.
    words = f"{' '.join(split_key_words(key))} ".replace("ie ", "y ").replace("e ", " ")
    return _SPACE_OUTSIDE_NUMBERS.sub("", words)
