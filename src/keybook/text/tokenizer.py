"""Tokenization of text in any writing system into search terms. There is no query syntax."""

import os
import re
import unicodedata
from functools import cache, lru_cache
from itertools import chain

import Stemmer

from keybook.model.sanitize import normalize_unicode

ENGLISH = "english"

_CAMEL_CASE = re.compile(
    r"\b[A-Za-z][A-Za-z0-9]{0,40}?(?:[a-z][A-Z]|[A-Z]{2}[a-z]{2}|[a-z]{2}[0-9])[A-Za-z0-9]{0,60}"
)
_IDENTIFIER_HINT = re.compile(r"[A-Z0-9](?<=[A-Za-z].)")
"""Matches wherever `_CAMEL_CASE` does, and is several times faster."""
_IDENTIFIER_BOUNDARY = re.compile(
    r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})|(?<=[a-z]{2})[0-9]+"
)
# On Latin and Greek letters only: elsewhere a mark makes another letter, as in й.
_ACCENT = re.compile("(?<=[a-z\u0370-\u03ff])[\u0300-\u036f]+")
_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f々"
_KANA = "\u3040-\u30ff"
_OTHERS_UNSPACED = "\uac00-\ud7af\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_UNSPACED = f"{_HAN}{_KANA}{_OTHERS_UNSPACED}"
_ASCII_WORD = re.compile(r"[a-z0-9]+(?:\.[a-z0-9]+)*(?:\+\+|[#+](?![a-z0-9]))?")
_LATIN_VARIANT_NAME = r"LATIN SMALL (?:LETTER|LIGATURE) (?:DOTLESS )?([A-Z]{1,2})(?: WITH .*)?"


class _FoldingTable(dict[int, str]):
    """A lazily filled `str.translate` table for case-folded text.

    It maps non-word characters to a space, and Latin letters that Unicode does not decompose, such
    as ł, ı and æ, to their base letters.
    """

    def __missing__(self, code: int) -> str:
        character = chr(code)
        is_word_character = unicodedata.category(character)[0] in "LMN" or character in ".+#"
        variant = re.fullmatch(_LATIN_VARIANT_NAME, unicodedata.name(character, ""))
        self[code] = variant[1].lower() if variant else character if is_word_character else " "
        return self[code]


_FOLDING_TABLE = _FoldingTable(str.maketrans({"ð": "d", "þ": "th"}))


@cache
def _compile_unicode_word_pattern() -> re.Pattern[str]:
    letter = f"[^ .+#{_UNSPACED}]"
    return re.compile(rf"[{_UNSPACED}]+|{letter}+(?:\.{letter}+)*(?:\+\+|[#+](?!{letter}))?")


def read_data_lines(module_path: str, relative_path: str) -> list[str]:
    """Return the non-blank, non-comment lines of the file `relative_path` next to `module_path`."""
    with open(os.path.join(os.path.dirname(module_path), relative_path), encoding="utf-8") as file:
        return [line.strip() for line in file if line.strip() and not line.startswith("#")]


@cache
def load_stop_words() -> frozenset[str]:
    return frozenset(" ".join(read_data_lines(__file__, "data/stop_words.txt")).split())


def normalize_text(text: str) -> str:
    """Return `text` case-folded, without accents, and with spaces for non-word characters."""
    folded = normalize_unicode("NFKD", text).casefold().translate(_FOLDING_TABLE)
    return normalize_unicode("NFC", _ACCENT.sub("", folded))


def split_words(text: str) -> list[str]:
    """Return the lower-case words of `text`. `22.4.1`, `node.js` and `c++` are one word each."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    return _compile_unicode_word_pattern().findall(normalize_text(text))


@cache
def _get_stemmer(language: str) -> Stemmer.Stemmer:
    """Return a stemmer without a cache. Threads can share it, because it holds the GIL."""
    return Stemmer.Stemmer(language, 0)


@lru_cache(maxsize=50_000)
def stem_word(word: str, language: str = ENGLISH) -> str:
    """Return the stem of `word`; a word with a digit or symbol is returned unchanged."""
    if not word.isalpha() and re.search(r"[\d.+#]", word):
        return word
    return str(_get_stemmer(language).stemWord(word)) or word


def split_identifiers(text: str, *, skip_proper_names: bool = False) -> str:
    """Return only the words of `text` like `camelCase` or `sha256`, split into parts.

    `skip_proper_names` excludes short capitalized words such as `GitHub`.
    """
    if not _IDENTIFIER_HINT.search(text):
        return ""
    identifiers = (
        word
        for word in _CAMEL_CASE.findall(text)
        if not (skip_proper_names and word[0].isupper() and len(word) < 11)
    )
    return " ".join(_IDENTIFIER_BOUNDARY.sub(" ", word) for word in identifiers)


def is_unspaced(word: str) -> bool:
    """Return whether `word` starts in a writing system that does not delimit words by spaces."""
    return not word.isascii() and re.match(f"[{_UNSPACED}]", word) is not None


def _list_bigrams(run: str) -> list[str]:
    return [run[start : start + 2] for start in range(len(run) - 1)]


@lru_cache(maxsize=50_000)
def _extract_word_terms(word: str, language: str = ENGLISH) -> tuple[str, ...]:
    """Return the stems of `word`, after `word` if dotted; if unspaced, unigrams and bigrams."""
    if is_unspaced(word):
        # Word boundaries are unknown, so index every character and every bigram.
        return (*word, *_list_bigrams(word))
    if "." not in word:
        return (stem_word(word, language),)
    return (word, *(stem_word(part, language) for part in word.split(".")))


def extract_terms(text: str, language: str = ENGLISH) -> list[str]:
    """Return the index terms of `text`. They always include English stems, for the checker."""
    if language == ENGLISH:
        return list(chain.from_iterable(map(_extract_word_terms, split_words(text))))
    terms_per_word = (
        dict.fromkeys((*_extract_word_terms(word, language), *_extract_word_terms(word)))
        for word in split_words(text)
    )
    return [term for word_terms in terms_per_word for term in word_terms]


def extract_text_terms(text: str, language: str = ENGLISH) -> list[str]:
    """Return the index terms of `text`, followed by those of the parts of its identifiers."""
    return extract_terms(f"{text} {split_identifiers(text)}", language)


def extract_key_terms(key: str, language: str = ENGLISH) -> list[str]:
    return extract_terms(key.replace(".", " "), language)


def extract_query_terms(query: str, language: str = ENGLISH) -> list[str]:
    """Return the unique terms of `query`, without stop words unless it has no other words."""
    words, stop_words = split_words(query), load_stop_words()
    terms: list[str] = []
    for word in [word for word in words if word not in stop_words] or words:
        if is_unspaced(word) and len(word) > 1:
            # A one-character word shows as a lone ideograph among kana, or before a particle.
            single_character_word = f"(?<![{_HAN}])[{_HAN}](?![{_HAN}])|^[\uac00-\ud7af](?=.$)"
            terms += _list_bigrams(word) + re.findall(single_character_word, word)
        else:
            terms += _extract_word_terms(word, language)
    return list(dict.fromkeys(terms))
