"""Finding whole-word terms in a file, and classifying the lines that hold them."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import NamedTuple

from keybook.check.code.breakage import Cause

MAX_LINE_LENGTH = 1000
"""A longer line is minified or data."""

_BINARY_PROBE_BYTES = 8000
_MAX_OCCURRENCES_PER_FILE = 50
_MAX_SUBSTRING_SEARCHES = 10
"""With more terms than this, tokenizing a file once is faster than a search for each."""

_WORD_BYTES = frozenset(b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
_SEPARATORS_TO_SPACES = bytes(byte if byte in _WORD_BYTES else 32 for byte in range(256))
_COMMENT_START = re.compile(r"^\s*(?:#(?![\[!a-z])|//|/\*|\*(?:\s|$)|<!--|-- |;;)|\s(?:#|//) ")

_DEFINITION_KEYWORD = (
    r"(?:\b(?:class|interface|struct|enum|trait|type|typealias|module|mod|object|record|def|fn|fun"
    r"|func|function\*?|const|static|val|var|let|macro_rules!|namespace|define|attr_\w+|alias"
    r"|message|service|rpc|table|TABLE)\s+(?:mut\s+|self\.|\([^()]*\)\s*|<[^<>]*>\s*|\w+\.|:)?"
    r"|\b(?:public|private|protected)\s[^=(]*\s)$"
)
_STATEMENT = (
    r"\s*(?:(?:import|from|export|pub|public|private|internal|if|elif|for|while|with|assert|RUN"
    r"|CMD|exec|CREATE|ALTER)\b|return [^\"']*$|.*\b(?:run|class|object|def|lambda)\b)"
)
_MEMBER_PREFIX = r"\s*(?:(?:pub(?:\(\w+\))?|readonly|export|async|get|static)\s+|self\.|this\.|@)*"
_MEMBER_SUFFIX = (
    r"[?!]?\s*(?::(?!:)|=(?!=))|(?:<.*>)?\(.*\)(?::.*)?\s*\{$|\s+[\w*\[][\w.*\[\]]*\s*(?:$|[`=/])"
)


class Occurrence(NamedTuple):
    term: str
    path: str
    line: int
    text: str
    column: int

    def as_removed(self) -> Cause:
        return Cause(self.path, self.line, f"(removed) {self.text.strip()}")

    @property
    def is_comment(self) -> bool:
        return is_comment(self.text, self.column)

    @property
    def is_prose(self) -> bool:
        """Whether the term is only mentioned: in a comment, a message or a docstring."""
        before, after = self.text[: self.column], self.text[self.column + len(self.term) :]
        return self.is_comment or bool(
            re.search(r"[A-Za-z]{2}[,:]? [A-Za-z]+:? [`'(]*$", before)
            and re.match(r"(?:\(\))?[`')]*(?:[.,]? [A-Za-z]+[ .]|\.?[\"']*,?$)", after)
            and not re.match(_STATEMENT, self.text)
        )

    @property
    def is_declaration(self) -> bool:
        """Whether a keyword such as `class` introduces the term, or it is a top-level variable."""
        if not self.column:
            return re.match(r"(?:: [^=]+)? = ", self.text[len(self.term) :]) is not None
        return re.search(_DEFINITION_KEYWORD, self.text[: self.column]) is not None

    @property
    def is_global_declaration(self) -> bool:
        return self.is_declaration and not re.match(r"\s+(?:const|let|var)\b", self.text)

    @property
    def is_definition(self) -> bool:
        """Whether the line declares the term, or defines it as a field, method or key."""
        before, after = self.text[: self.column], self.text[self.column + len(self.term) :]
        return self.is_declaration or bool(
            re.fullmatch(_MEMBER_PREFIX, before) and re.match(_MEMBER_SUFFIX, after)
        )

    @property
    def is_string(self) -> bool:
        """Whether the term is a whole string literal, as a key, a tag or a tool's name is."""
        after = self.text[self.column + len(self.term) :]
        return self.text[: self.column].endswith(("'", '"', '":')) and after.startswith(
            ("'", '"', ",")
        )


def is_comment(text: str, column: int) -> bool:
    """Whether `column` of a line of code is in a comment."""
    marker = _COMMENT_START.search(text)
    return marker is not None and marker.end() <= column


@lru_cache(10_000)
def split_term(term: str) -> tuple[bytes, ...]:
    """The words of a search term, longest first."""
    return tuple(sorted(split_words(term.encode()), key=lambda word: (-len(word), word)))


def split_words(data: bytes) -> set[bytes]:
    """The ASCII identifiers and numbers in `data`."""
    return set(data.translate(_SEPARATORS_TO_SPACES).split())


class TermMatcher:
    """Searches files for a set of terms, from which a caller may discard as it goes."""

    def __init__(self, terms: Collection[str]) -> None:
        self._terms_by_word: dict[bytes, set[str]] = {}
        for term in terms:
            self._terms_by_word.setdefault(_get_longest_word(term), set()).add(term)

    def __bool__(self) -> bool:
        return bool(self._terms_by_word)

    def discard(self, term: str) -> None:
        word = _get_longest_word(term)
        self._terms_by_word.get(word, set()).discard(term)
        if not self._terms_by_word.get(word):
            self._terms_by_word.pop(word, None)

    def list_candidates(self, data: bytes) -> list[str]:
        """The terms whose longest word is in `data`, which may be a file or just its words."""
        if len(self._terms_by_word) > _MAX_SUBSTRING_SEARCHES:
            return self.list_terms(split_words(data))
        words = {word for word in self._terms_by_word if word in data}
        return self.list_terms(words) if words else []

    def list_terms(self, words: set[bytes]) -> list[str]:
        """The terms whose longest word is one of `words`, and those without an ASCII word."""
        matches = [b"", *sorted(words.intersection(self._terms_by_word) - {b""})]
        return [term for word in matches for term in sorted(self._terms_by_word.get(word, ()))]


def _get_longest_word(term: str) -> bytes:
    return next(iter(split_term(term)), b"")


def iterate_occurrences(term: str, path: str, data: bytes) -> Iterator[Occurrence]:
    """Yield up to `_MAX_OCCURRENCES_PER_FILE` whole-word matches; none if `data` is binary."""
    if data.find(b"\0", 0, _BINARY_PROBE_BYTES) >= 0:
        return
    needle, end, count = term.encode(), 0, 0
    line_number, counted_to = 1, 0
    # `--dry` is not in `--dry-run`, but `cache` is in `cache-dir`.
    boundary = _WORD_BYTES | {ord("-")} if "-" in term else _WORD_BYTES
    while count < _MAX_OCCURRENCES_PER_FILE and (start := data.find(needle, end)) >= 0:
        end = start + len(needle)
        is_flag = data[max(start - 2, 0) : start] == b"--"
        is_joined_left = start and data[start - 1] in boundary and needle[0] in boundary
        is_joined_right = end < len(data) and data[end] in boundary and needle[-1] in boundary
        if (is_joined_left and not is_flag) or is_joined_right:
            continue
        window_start = max(start - MAX_LINE_LENGTH, 0)
        prefix = data[window_start:start].rpartition(b"\n")[2].decode(errors="replace")
        rest = data[start : start + MAX_LINE_LENGTH].partition(b"\n")[0].decode(errors="replace")
        line_number += data.count(b"\n", counted_to, start)
        counted_to, count = start, count + 1
        yield Occurrence(term, path, line_number, (prefix + rest).rstrip(), len(prefix))
