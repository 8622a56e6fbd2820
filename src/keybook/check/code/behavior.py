"""Lines whose described behavior a diff most probably changed. These are never `likely`."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from keybook.check.code.breakage import Breakage, Cause
from keybook.check.code.lines import Line
from keybook.check.code.occurrences import MAX_LINE_LENGTH
from keybook.git.diff import FileDiff, Hunk

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_IDENTIFIER = re.compile(r"[A-Za-z0-9]+", re.ASCII)
_FUNCTION_NAME = re.compile(r"[`.:#](\w{4,})[`(]")
_STOP_WORD_TEXT = """
a an and are as at be by can do for from has have if in into is it its of on or that the then this
to use used uses using when which will with you your all any each not no new let const var def fn
func function return self import export err nil none null true false string str
"""
_STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())
_WINDOW_LINES = 10
_MAX_LINES_PER_TERM = 12
"""A term on more lines than this says nothing about any one of them."""
_MAX_LINES_PER_WINDOW = 5
_MAX_REPORTED_LINES = 3

# Rounded from a logistic regression on lines that maintainers edited together with their code.
_DROPPED_PHRASE_WEIGHT = 1.3
_KEPT_PHRASE_WEIGHT = 4.0
_COVERAGE_WEIGHT = 1.5
_NAMED_FILE_WEIGHT = 1.6
_DIFF_SIZE_WEIGHT = -0.7
_MIN_SCORE = -0.2

_NAMED_FUNCTION_BONUS = 1.0
"""For a line that names the function from which the code was removed."""
_BROKEN_NEIGHBOR_BONUS = 2.0
"""For a line beside one whose reference is broken: the change is known to concern that text."""


class _Match(NamedTuple):
    score: float
    cause: Cause


@lru_cache(50_000)
def _split_stems(identifier: str) -> tuple[str, ...]:
    """Return the lower-case stems of the words in `identifier`, without stop words."""
    words = (word.lower() for word in _WORD.findall(identifier))
    return tuple(_get_stem(word) for word in words if word not in _STOP_WORDS)


def _get_stem(word: str) -> str:
    return word[:5] if len(word) > 5 else word.removesuffix("s") if len(word) > 3 else word


def _extract_terms(text: str) -> set[str]:
    """Return the word stems and adjacent stem pairs of `text`, without stop words."""
    stems = [stem for word in _IDENTIFIER.findall(text) for stem in _split_stems(word)]
    return {*stems, *map(" ".join, pairwise(stems))}


class BehaviorMatcher:
    """Reads a diff one file at a time, and keeps the removed code that most resembles each line."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = [line for line in lines if line.is_fenced or not line.text.startswith("#")]
        self._matches: dict[int, _Match] = {}
        self._window_count = 0

    @cached_property
    def _line_terms(self) -> list[set[str]]:
        return [_extract_terms(line.text_without_urls) for line in self._lines]

    @cached_property
    def _postings(self) -> dict[str, list[int]]:
        postings: dict[str, list[int]] = {}
        for index, terms in enumerate(self._line_terms):
            for term in terms:
                postings.setdefault(term, []).append(index)
        return postings

    def _extract_known_terms(self, texts: Iterable[str]) -> set[str]:
        """Return the terms of `texts` that a checked line also has, skipping overlong texts."""
        text = "\n".join(text for text in texts if len(text) < MAX_LINE_LENGTH)
        return self._postings.keys() & _extract_terms(text)

    def add_file(self, file_diff: FileDiff) -> None:
        """Score the removed code of `file_diff`, and store each checked line's best match."""
        if not (self._lines and any(hunk.removed for hunk in file_diff.hunks)):
            return
        added_terms = self._extract_known_terms(x for hunk in file_diff.hunks for x in hunk.added)
        for hunk in file_diff.hunks:
            for start in range(0, len(hunk.removed), _WINDOW_LINES):
                self._window_count += 1
                window = hunk.removed[start : start + _WINDOW_LINES]
                part = hunk._replace(old_line=hunk.old_line + start, removed=window)
                self._add_window(file_diff.old_path, part, added_terms)

    def _add_window(self, path: str, hunk: Hunk, added: set[str]) -> None:
        """Store the removed code of `hunk` as the match of each line where it scores best."""
        terms = self._extract_known_terms(hunk.removed)
        postings = (self._postings[term] for term in sorted(terms - added))
        counts = Counter(
            x for found in postings if len(found) <= _MAX_LINES_PER_TERM for x in found
        )
        for index, count in counts.most_common(_MAX_LINES_PER_WINDOW):
            names_function = hunk.function in _FUNCTION_NAME.findall(self._lines[index].text)
            if count < 2 and not names_function:
                continue
            shared = terms & self._line_terms[index]
            score = self._score_match(index, path, shared - added, shared & added)
            score += _NAMED_FUNCTION_BONUS * names_function
            if index not in self._matches or score > self._matches[index].score:
                overlaps = [len(_extract_terms(x[:MAX_LINE_LENGTH]) & shared) for x in hunk.removed]
                offset = overlaps.index(max(overlaps))
                text = f"(removed) {hunk.removed[offset].strip()}"
                self._matches[index] = _Match(score, Cause(path, hunk.old_line + offset, text))

    def _weigh_terms(self, terms: Iterable[str], *, phrases: bool) -> float:
        """Sum the rarity weights of only the phrases in `terms`, or only the single words."""
        return math.fsum(len(self._postings[x]) ** -0.5 for x in terms if (" " in x) == phrases)

    def _score_match(self, index: int, path: str, dropped: set[str], kept: set[str]) -> float:
        """Score the terms that a line shares with removed code, which added code may have kept."""
        line, weigh = self._lines[index], self._weigh_terms
        line_weight = weigh(self._line_terms[index], phrases=False)
        file_stem = path.rpartition("/")[2].partition(".")[0]
        context = (x.text for x in (line, *line.iterate_ancestors()))
        return (
            _DROPPED_PHRASE_WEIGHT * math.log1p(weigh(dropped, phrases=True))
            + _KEPT_PHRASE_WEIGHT * math.log1p(weigh(kept, phrases=True))
            + _COVERAGE_WEIGHT * weigh(dropped | kept, phrases=False) / (line_weight + 1)
            + _NAMED_FILE_WEIGHT * (len(file_stem) > 3 and any(file_stem in x for x in context))
        )

    def find_breakages(self, reported: Sequence[Breakage]) -> Iterator[Breakage]:
        """Yield the best matches among the lines that are not `reported` yet."""
        reported_lines = {breakage.line for breakage in reported}
        broken_sections = {x.line.parent for x in reported if x.is_likely} - {None}
        size_penalty = _DIFF_SIZE_WEIGHT * math.log1p(self._window_count)
        ranked = []
        for index, (score, cause) in self._matches.items():
            line = self._lines[index]
            score += size_penalty + _BROKEN_NEIGHBOR_BONUS * (line.parent in broken_sections)
            if score >= _MIN_SCORE and line not in reported_lines:
                ranked.append((-score, index, cause))
        for _, index, cause in sorted(ranked)[:_MAX_REPORTED_LINES]:
            message = f"`{cause.path}` changed code that this line seems to describe"
            yield Breakage(self._lines[index], 0, "", message, cause, is_likely=False)
