"""How rare each concept is, and which memories hold it. Both are read from the index."""

from collections.abc import Callable, Collection, Iterable, Sequence, Set
from functools import cache, lru_cache
from math import fsum, log
from typing import TypeVar

from keybook.check.claims.lexicon import Lexicon
from keybook.store.index.full_text import Index

T = TypeVar("T")

_MAX_POSTINGS = 160
"""Of one similarity lookup, so that its cost does not grow with the store."""
_MIN_STORE_SIZE = 40
"""Frequencies in a smaller store are weighed as if it had this many memories."""
_LARGE_STORE_SIZE = 300
"""In a larger store, a single shared word is mere chance."""
_CATEGORY_WEIGHT = 0.5
_CATEGORY_PREFIX = "#"


class _LazyTable(dict[str, T]):
    def __init__(self, load: Callable[[Iterable[str]], None]) -> None:
        self._load = load

    def __missing__(self, concept: str) -> T:
        self._load([concept])
        return self[concept]


class TermStatistics:
    def __init__(self, index: Index, lexicon: Lexicon) -> None:
        self._index, self._lexicon = index, lexicon
        self.store_size = max(index.get_memory_count(), _MIN_STORE_SIZE)
        self._term_ids: dict[str, Sequence[Collection[int]]] = {}
        self._get_excluded_ids = cache(index.list_excluded_ids)
        self.counts = _LazyTable[int](self.load_frequencies)
        """The approximate number of memories that hold each concept."""
        self.weights = _LazyTable[float](self.load_frequencies)
        """From 1 for a concept of one memory, down to 0.1 for one that all have."""
        self._postings: dict[tuple[str, str], frozenset[int]] = {}

    def load_frequencies(self, concepts: Iterable[str]) -> None:
        """Fill `counts` and `weights` for `concepts` with one query."""
        unloaded = {x: self._list_index_terms(x) for x in concepts if x not in self.counts}
        if not unloaded:
            return
        postings = self._index.postings.get_postings(set[str]().union(*unloaded.values()))
        for concept, terms in unloaded.items():
            self._term_ids[concept] = id_arrays = [postings[term].ids for term in terms]
            self.counts[concept] = count = sum(map(len, id_arrays))
            self.weights[concept] = _compute_weight(count, self.store_size)

    def _list_index_terms(self, concept: str) -> set[str]:
        if not concept.startswith(_CATEGORY_PREFIX):
            return self._lexicon.get_index_terms(concept)
        members = self._lexicon.category_members[concept[1:]]
        return set[str]().union(*map(self._lexicon.get_index_terms, members))

    def sum_weights(self, concepts: Iterable[str]) -> float:
        return fsum(map(self.weights.__getitem__, concepts))

    def compute_coverage(self, concepts: frozenset[str], others: Set[str]) -> float:
        """The share of the weight of `concepts` that is in `others`; -1 without `concepts`."""
        if not concepts:
            return -1
        shared, get_weight = concepts.intersection(others), self.weights.__getitem__
        return fsum(map(get_weight, shared)) / fsum(map(get_weight, concepts)) if shared else 0

    def get_holders(self, concept: str, project: str) -> frozenset[int]:
        """The ids of all live memories of `project` that hold `concept`."""
        if (ids := self._postings.get((concept, project))) is None:
            ids = frozenset().union(*self._term_ids[concept] if self.counts[concept] else ())
            ids -= self._get_excluded_ids(project)
            self._postings[concept, project] = ids
        return ids

    def score_similar_memories(self, concepts: frozenset[str], project: str) -> dict[int, float]:
        """By memory id, the weight of the rarest of `concepts` and their categories that it has.

        In a large store, the memories that share little with `concepts` are omitted.
        """
        known_categories = self._lexicon.categories
        categories = {
            _CATEGORY_PREFIX + category
            for concept in known_categories.keys() & concepts
            for category in known_categories[concept]
        }
        terms = [*concepts, *categories]
        self.load_frequencies(terms)
        min_score = 0.0
        if self.store_size > _LARGE_STORE_SIZE:
            min_score = max(0.9, 0.3 * min(self.sum_weights(concepts), 6))
        postings: list[tuple[float, frozenset[int]]] = []
        seen: set[int] = set()
        eligible: set[int] = set()
        remaining = _MAX_POSTINGS
        for count, concept in sorted(zip(map(self.counts.__getitem__, terms), terms, strict=True)):
            if (remaining := remaining - count) < 0:
                break
            weight = _CATEGORY_WEIGHT if concept in categories else self.weights[concept]
            holders = self.get_holders(concept, project)
            # To reach `min_score`, a memory needs one heavy concept or at least two concepts.
            eligible |= holders if weight >= min_score else holders & seen
            seen |= holders
            postings.append((weight, holders))
        scores = dict.fromkeys(eligible, 0.0)
        for weight, holders in postings:
            for holder in holders & eligible:
                scores[holder] += weight
        return {holder: score for holder, score in scores.items() if score >= min_score}


@lru_cache(4096)
def _compute_weight(count: int, store_size: int) -> float:
    return max(round(1 - log(max(count, 1)) / log(store_size), 3), 0.1)
