"""Relevance of memories to a query: lexical, semantic, and propagated from neighbors."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from keybook.search.bm25 import LexicalScores, QueryTerm, ScoresById
from keybook.search.cache import BatchTable, SearchCache
from keybook.store.index.full_text import IndexEntry, SearchFilter

CANDIDATE_POOL_SIZE = 70
MAX_NEIGHBOR_SOURCES = 20
MAX_RELATED_SOURCES = 5
ADJACENT_PROXIMITIES = (1.0, 0.7)
"""The proximity of sibling keys at a distance of 1 and of 2."""
RELATED_PROXIMITY = 0.7
"""The proximity of a linked memory, or of one in the same commit."""
MISSING_TERM_WEIGHT = 0.6
"""The weight of a neighbor's score for a query term that the memory itself lacks."""
PROPAGATION_WEIGHT = 0.3
"""The weight of the best neighbor's score."""
SUBTREE_WEIGHT = 0.45
"""The weight of the best score among the memories with the same parent key."""
SEMANTIC_WEIGHT = 0.65
"""The score of the best semantic match, relative to 1 for the best lexical match."""
COSINE_FLOOR_RATIO = 0.15
"""Cosines below this fraction of the best one score 0."""
FULL_LEXICAL_MATCH_RATIO = 0.27
"""In a hybrid search, a full lexical score needs this fraction of the query's total IDF."""

_Edge = tuple[int, int, float]
"""A memory's id, the id of a neighbor to which its score propagates, and their proximity."""


class Relevance(NamedTuple):
    """The scores of the candidates by id, where the best lexical match has about 1."""

    entries: dict[int, IndexEntry]
    totals: ScoresById
    direct: ScoresById
    """The part of `totals` that is not propagated from neighbors."""
    semantic: ScoresById
    """The part of `direct` that is not lexical. A score of 0 may be omitted."""


class Similarity(NamedTuple):
    """The cosine similarities between a query and the embedded memories."""

    nearest_ids: Sequence[int]
    """The memories that are similar enough to match without containing a query term."""
    get_cosines: Callable[[Collection[int]], dict[int, float]]


def compute_relevance(
    cache: SearchCache,
    query_terms: Sequence[QueryTerm],
    lexical: LexicalScores,
    candidates: dict[int, IndexEntry],
    search_filter: SearchFilter,
    similarity: Similarity | None,
    find_related_pairs: Callable[[Sequence[int]], Iterable[tuple[int, int]]],
) -> Relevance:
    """Return the relevance of the `candidates`, which is not empty, and of their neighbors.

    `find_related_pairs` yields `(id, related_id)` for ids.
    """
    lexical.blend_passage_scores(candidates)
    get_lexical = lexical.totals.get
    best_lexical = max([get_lexical(memory_id, 0.0) for memory_id in candidates]) or 1
    if similarity:
        total_idf = sum(term.idf for term in query_terms)
        best_lexical = max(best_lexical, FULL_LEXICAL_MATCH_RATIO * total_idf)
    cosines = similarity.get_cosines(candidates) if similarity else {}
    best_cosine = max(cosines.values(), default=0)
    semantic: ScoresById = {}

    def compute_direct_scores(ids: Iterable[int], cosines: ScoresById) -> ScoresById:
        scores = {memory_id: get_lexical(memory_id, 0.0) / best_lexical for memory_id in ids}
        for memory_id, cosine in cosines.items():
            semantic[memory_id] = _scale_cosine(cosine, best_cosine)
            scores[memory_id] += semantic[memory_id]
        return scores

    direct = compute_direct_scores(candidates, cosines)
    source_ids = sort_by_score(direct, candidates)[:MAX_NEIGHBOR_SOURCES]
    edges = _list_edges(cache, source_ids, find_related_pairs)
    entries = candidates
    # A one-word lexical query returns only the memories that contain the word.
    if len(query_terms) > 1 or similarity:
        neighbors = cache.load_entries({edge[1] for edge in edges} - entries.keys(), search_filter)
        lexical.blend_passage_scores(neighbors)
        direct |= compute_direct_scores(
            neighbors, similarity.get_cosines(neighbors) if similarity else {}
        )
        entries = candidates | neighbors
    edges = [edge for edge in edges if edge[1] in entries]
    edges += [(neighbor_id, source_id, proximity) for source_id, neighbor_id, proximity in edges]

    subtree_scores = {entries[key].parent_key: direct[key] for key in reversed(source_ids)}
    subtree_scores.pop("", None)
    totals = {
        memory_id: score + SUBTREE_WEIGHT * subtree_scores.get(entries[memory_id].parent_key, score)
        for memory_id, score in direct.items()
    }
    for memory_id, score in _propagate_scores(direct, edges).items():
        totals[memory_id] += PROPAGATION_WEIGHT * score
    for term_scores in lexical.by_term:
        for memory_id, score in _propagate_scores(term_scores, edges).items():
            if (gain := score - term_scores.get(memory_id, 0.0)) > 0:
                totals[memory_id] += MISSING_TERM_WEIGHT * gain / best_lexical
    return Relevance(entries, totals, direct, semantic)


def sort_by_score(scores: ScoresById, entries: Mapping[int, IndexEntry]) -> list[int]:
    """Return the ids of `scores`, best first. Keys break ties, as ids differ between clones."""
    ids = sorted(scores, key=entries.__getitem__)
    ids.sort(key=scores.__getitem__, reverse=True)
    return ids


def _create_sibling_table(cache: SearchCache) -> BatchTable[int, list[_Edge]]:
    proximities = [proximity for proximity in ADJACENT_PROXIMITIES for _side in range(2)]

    def load_edges(ids: list[int]) -> dict[int, list[_Edge]]:
        siblings = cache.index.get_adjacent_siblings(ids, len(ADJACENT_PROXIMITIES))
        return {
            memory_id: [
                (memory_id, sibling_id, proximity)
                for sibling_id, proximity in zip(sibling_ids, proximities, strict=True)
                if sibling_id
            ]
            for memory_id, sibling_ids in siblings.items()
        }

    return cache.create_table(load_edges, [])


def _list_edges(
    cache: SearchCache,
    source_ids: list[int],
    find_related_pairs: Callable[[Sequence[int]], Iterable[tuple[int, int]]],
) -> list[_Edge]:
    """Return the edges from `source_ids` to their siblings, and from the first to related ids."""
    siblings = cache.get_value(_create_sibling_table)
    siblings.load_missing(source_ids)
    edges = [edge for source_id in source_ids for edge in siblings[source_id]]
    return edges + [
        (source_id, related_id, RELATED_PROXIMITY)
        for source_id, related_id in find_related_pairs(source_ids[:MAX_RELATED_SOURCES])
        if source_id != related_id
    ]


def _propagate_scores(scores: ScoresById, edges: list[_Edge]) -> ScoresById:
    """Return for each end of `edges` the highest of its neighbors' `scores` times the proximity."""
    best: ScoresById = {}
    for source_id, neighbor_id, proximity in edges:
        if source_id in scores:
            score = scores[source_id] * proximity
            if neighbor_id not in best or score > best[neighbor_id]:
                best[neighbor_id] = score
    return best


def _scale_cosine(cosine: float, best: float) -> float:
    """Map the `best` cosine to `SEMANTIC_WEIGHT`, and a low `cosine` to 0."""
    floor = min(COSINE_FLOOR_RATIO * best, best - 0.1)
    return SEMANTIC_WEIGHT * max(cosine - floor, 0) / (best - floor) if cosine else 0
