"""Lexical scoring: BM25 over weighted fields and over passages."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from keybook.search.cache import SearchCache
from keybook.store.index.full_text import IndexEntry, SearchFilter
from keybook.store.index.postings import FieldTerms, unpack_occurrence

SATURATION = 0.9
LENGTH_PENALTY = 0.2
KEY_WEIGHT, METADATA_WEIGHT, REASON_WEIGHT = 2.0, 1.0, 0.5
"""A term in one of these fields counts as this many occurrences in a text of the mean length."""
PASSAGE_LENGTH = 440
"""In characters of terms, which is about 75 words."""
_PASSAGE_STEP = 200
_PASSAGE_WEIGHT = 0.6
_MIN_LONG_TEXT_LENGTH = 800
_BYTES_PER_POSTING = 70

ScoresById = dict[int, float]


class QueryTerm(NamedTuple):
    """One word of a query. A memory is scored by the best matching of its `forms`."""

    forms: dict[str, float]
    """The index terms that match the word, each with a weight from 0 to 1."""
    idf: float


def compute_idf(frequency: int, document_count: int) -> float:
    """Return BM25's inverse document frequency of a term that `frequency` memories contain."""
    return math.log(1 + (document_count - frequency + 0.5) / (frequency + 0.5))


class _SaturationTable(dict[int, float]):
    """The saturated term frequency, from 0 to 1, of each packed `Occurrence`."""

    def __init__(self, mean_length: float) -> None:
        self._mean_length = max(mean_length, 40)

    def compute_saturation(
        self, count: int, length: int, in_key: bool, in_metadata: bool, in_reason: bool
    ) -> float:
        frequency = count / (1 - LENGTH_PENALTY + LENGTH_PENALTY * length / self._mean_length)
        frequency += KEY_WEIGHT * in_key + METADATA_WEIGHT * in_metadata + REASON_WEIGHT * in_reason
        return frequency / (frequency + SATURATION)

    def __missing__(self, packed: int) -> float:
        saturation = self[packed] = self.compute_saturation(*unpack_occurrence(packed))
        return saturation


class Bm25Scorer:
    """Scores the memories of one revision of an index. Get it with `SearchCache.get_value`."""

    def __init__(self, cache: SearchCache) -> None:
        self._cache = cache
        self._saturations = _SaturationTable(
            cache.totals.text_length / (cache.totals.memory_count or 1)
        )
        self._postings = cache.create_table(self._load_postings, ScoresById())
        self._field_terms = cache.create_table(self._load_field_terms, FieldTerms("", "", "", ""))

    def _load_postings(self, terms: list[str]) -> dict[str, ScoresById]:
        postings = self._cache.index.postings.get_postings(terms)
        self._cache.text_bytes += _BYTES_PER_POSTING * sum(len(ids) for ids, _ in postings.values())
        return {
            term: dict(zip(ids, map(self._saturations.__getitem__, occurrences), strict=True))
            for term, (ids, occurrences) in postings.items()
        }

    def _load_field_terms(self, ids: list[int]) -> dict[int, FieldTerms]:
        """Return the terms of `ids`, padded so that every term is between two spaces."""
        fields_by_id = self._cache.index.get_field_terms(ids)
        self._cache.text_bytes += sum(len(fields.text) for fields in fields_by_id.values())
        return {
            memory_id: FieldTerms._make(f" {terms} " for terms in fields)
            for memory_id, fields in fields_by_id.items()
        }

    def get_document_frequencies(self, terms: Collection[str]) -> dict[str, int]:
        """Return how many memories contain each of `terms`. Unknown terms are omitted."""
        self._postings.load_missing(terms)
        return {term: len(scores) for term in terms if (scores := self._postings[term])}

    def score_term(self, query_term: QueryTerm) -> ScoresById:
        """Return the score for `query_term` of every memory that has one of its forms."""
        self._postings.load_missing(query_term.forms)
        scores: ScoresById = {}
        for term, weight in query_term.forms.items():
            factor, earlier = weight * query_term.idf, scores
            scores = {memory_id: factor * part for memory_id, part in self._postings[term].items()}
            if len(earlier) > len(scores):
                scores, earlier = earlier, scores
            for memory_id, score in earlier.items():
                if score > scores.get(memory_id, 0):
                    scores[memory_id] = score
        return scores

    def score_best_passages(
        self, ids: Collection[int], query_terms: Sequence[QueryTerm]
    ) -> Iterator[tuple[int, dict[int, float]]]:
        """Yield each of `ids` with the scores, by index in `query_terms`, of its best passage."""
        self._field_terms.load_missing(ids)
        forms = [
            (term_index, f" {term} ", weight * query_term.idf, self._postings[term])
            for term_index, query_term in enumerate(query_terms)
            for term, weight in query_term.forms.items()
        ]
        for memory_id in ids:
            key, text, metadata, reason = self._field_terms[memory_id]
            matches = [form for form in forms if memory_id in form[3]]
            start = _find_best_passage(text, [(term, factor) for _, term, factor, _ in matches])
            scores: dict[int, float] = {}
            for term_index, term, factor, _ in matches:
                count = text.count(term, start, start + PASSAGE_LENGTH)
                score = factor * self._saturations.compute_saturation(
                    count, PASSAGE_LENGTH, term in key, term in metadata, term in reason
                )
                scores[term_index] = max(score, scores.get(term_index, 0))
            yield memory_id, scores


def _find_best_passage(text: str, weighted_terms: Iterable[tuple[str, float]]) -> int:
    """Return the offset of the first passage of `text` whose terms have the highest weight."""
    # Each group is the weight of some terms, and a bit mask of the passages with exactly those.
    groups = [(0.0, -1)]
    for term, weight in weighted_terms:
        passages, offset = 0, text.find(term)
        while offset >= 0:
            step = offset // _PASSAGE_STEP
            passages |= 3 << step  # Passages overlap; bit 0 is one that starts before `text`.
            offset = text.find(term, (step + 1) * _PASSAGE_STEP)
        groups = [
            group
            for total, mask in groups
            for group in ((total + weight, mask & passages), (total, mask & ~passages))
            if group[1]
        ]
    mask = max(groups)[1]
    return max((mask & -mask).bit_length() - 2, 0) * _PASSAGE_STEP


class LexicalScores:
    """The BM25 scores of all memories that contain one of `query_terms`, of any status."""

    def __init__(self, cache: SearchCache, query_terms: Sequence[QueryTerm]) -> None:
        self._cache, self._query_terms = cache, query_terms
        self._scorer = cache.get_value(Bm25Scorer)
        self.by_term = [self._scorer.score_term(query_term) for query_term in query_terms]
        """For each query term, its contribution to each memory's score."""
        self.totals: ScoresById = {}
        totals = self.totals
        for scores in self.by_term:
            sums = {key: totals[key] + scores[key] for key in totals.keys() & scores.keys()}
            totals.update(scores)
            totals.update(sums)

    def select_best(
        self, ids: Iterable[int], search_filter: SearchFilter, count: int
    ) -> dict[int, IndexEntry]:
        """Return the entries of the best `count` matching `ids` that pass `search_filter`.

        They are in no defined order. Keys break ties, because ids differ between clones.
        """
        totals = self.totals
        ranked_ids = sorted(ids, key=totals.__getitem__, reverse=True)
        end = count + 1
        entries = self._cache.load_entries(ranked_ids[:end], search_filter)
        # Read on until enough entries pass the filter, and all that tie with the last are known.
        while end < len(ranked_ids) and (
            len(entries) < count or totals[ranked_ids[end - 1]] == totals[list(entries)[count - 1]]
        ):
            start, end = end, end + max(end - count, count - len(entries), 16)
            entries |= self._cache.load_entries(ranked_ids[start:end], search_filter)
        if len(entries) <= count:
            return entries
        best = sorted((-totals[key], entry.key, key) for key, entry in entries.items())[:count]
        return {memory_id: entries[memory_id] for _, _, memory_id in best}

    def blend_passage_scores(self, entries: Mapping[int, IndexEntry]) -> None:
        """Rescore the long texts of `entries`, so that adjacent terms outscore scattered ones."""
        ids = [
            memory_id
            for memory_id, entry in entries.items()
            if entry.text_length >= _MIN_LONG_TEXT_LENGTH and memory_id in self.totals
        ]
        for memory_id, scores in self._scorer.score_best_passages(ids, self._query_terms):
            for term_index, passage_score in scores.items():
                change = _PASSAGE_WEIGHT * (passage_score - self.by_term[term_index][memory_id])
                self.by_term[term_index][memory_id] += change
                self.totals[memory_id] += change
