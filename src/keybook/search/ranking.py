"""Ranking of search results: exact matches first, then by relevance with small modifiers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from keybook.model.findings import Change
from keybook.model.settings import RankingWeights
from keybook.search.bm25 import LexicalScores, QueryTerm
from keybook.search.cache import SearchCache
from keybook.search.exact_matches import KEY_TIER, find_exact_matches
from keybook.search.relevance import (
    CANDIDATE_POOL_SIZE,
    Relevance,
    Similarity,
    compute_relevance,
    sort_by_score,
)
from keybook.search.signals import Signals, SignalTable
from keybook.store.history.versions import History
from keybook.store.index.files import Record
from keybook.store.index.full_text import SearchFilter
from keybook.text.tokenizer import extract_query_terms, extract_terms

_EXTRA_CANDIDATES = 15
_MAX_TIED_CANDIDATES = 60
_MAX_SUPERSEDING_RESULTS = 5
_MAX_SUPERSEDED_LENGTH = 300
_MIN_SUPERSEDING_SCORE_RATIO = 0.3
"""A current value outranks a mention of its old value if it has this fraction of that score."""
_EXACT_MATCH_MARGIN = 0.1
"""An exact match leads the best inexact one by at least this fraction of its own score."""


class RankedRecord(NamedTuple):
    """A search result."""

    record: Record
    score: float
    change: Change | None = None
    """The change that set the current value; None if there was no earlier value."""
    parts: dict[str, float] | None = None
    """The value of each score component by name, if it was requested."""


class RankingRequest(NamedTuple):
    query: str
    query_terms: Sequence[QueryTerm]
    search_filter: SearchFilter
    limit: int
    weights: RankingWeights
    usefulness: Mapping[str, float]
    """The feedback score of each key that has one."""
    similarity: Similarity | None
    """None for a lexical search."""
    prefix: bool
    explain: bool


@dataclass(slots=True)
class _Candidate:
    signals: Signals
    relevance: float
    """1 for the most relevant candidate."""
    score: float
    demotion: float = 0.0
    promotion: float = 0.0


def rank_records(
    cache: SearchCache, history: History | None, request: RankingRequest
) -> list[RankedRecord]:
    """Return the best `request.limit` results. Without `history`, none has a recency or change."""
    query, query_terms, search_filter, limit, weights, usefulness, similarity, *_ = request
    lexical = LexicalScores(cache, query_terms)
    entries = lexical.select_best(
        lexical.totals, search_filter, max(CANDIDATE_POOL_SIZE, 2 * limit)
    )
    tiers = find_exact_matches(cache, query, query_terms, lexical, search_filter, request.prefix)
    exact_ids: list[int] = []
    for tier in set(tiers.values()):
        ids = [memory_id for memory_id in tiers if tiers[memory_id] == tier]
        exact_ids += lexical.select_best(ids, search_filter, limit + _EXTRA_CANDIDATES)
    entries |= cache.load_entries(
        [*exact_ids, *(similarity.nearest_ids if similarity else ())], search_filter
    )
    if not entries:
        return []
    signal_table = cache.get_value(SignalTable, history)
    relevance = compute_relevance(
        cache,
        query_terms,
        lexical,
        entries,
        search_filter,
        similarity,
        signal_table.iter_related_pairs,
    )
    best_total = max(relevance.totals.values()) or 1
    ids = list(dict.fromkeys([*_select_contenders(relevance, weights, limit), *exact_ids]))
    candidates = []
    for signals in signal_table.get_signals(ids):
        # Modifiers are proportional to relevance, so a poor match gains little.
        factor = (
            weights.relevance
            + weights.recency * signals.recency
            + weights.importance * signals.importance
            + weights.usefulness * usefulness.get(signals.record.key, 0)
        )
        total = relevance.totals[signals.record.id] / best_total
        candidates.append(_Candidate(signals, total, total * factor))
    _demote_superseded(candidates, query_terms)
    _promote_exact_matches(candidates, tiers)
    order = sorted(
        (-round(each.score, 6), each.signals.record.key, position)
        for position, each in enumerate(candidates)
    )
    return [
        RankedRecord(
            (candidate := candidates[position]).signals.record,
            0.0 - negated_score,
            candidate.signals.change,
            _explain_score(candidate, relevance, best_total, request) if request.explain else None,
        )
        for negated_score, _, position in order[:limit]
    ]


def _select_contenders(relevance: Relevance, weights: RankingWeights, limit: int) -> list[int]:
    """Return the ids that can reach the top `limit` with the highest possible modifiers."""
    totals = sorted(relevance.totals.values(), reverse=True)
    max_adjustment = weights.recency + weights.importance + weights.usefulness
    ratio = (weights.relevance - max_adjustment) / (weights.relevance + max_adjustment)
    min_total = max(ratio * totals[:limit][-1], totals[: limit + _EXTRA_CANDIDATES][-1] - 1e-6)
    contenders = {
        memory_id: total
        for memory_id, total in relevance.totals.items()
        if total >= min_total and total
    }
    # The modifiers break exact ties, so keep extra candidates.
    return sort_by_score(contenders, relevance.entries)[: limit + _MAX_TIED_CANDIDATES]


def _explain_score(
    candidate: _Candidate, relevance: Relevance, best_total: float, request: RankingRequest
) -> dict[str, float]:
    """Return the components that sum to the score of `candidate`."""
    signals, weights = candidate.signals, request.weights
    memory_id, scale = signals.record.id, weights.relevance / best_total
    direct, semantic = relevance.direct[memory_id], relevance.semantic.get(memory_id, 0)
    usefulness = request.usefulness.get(signals.record.key, 0)
    parts = {
        "words": scale * (direct - semantic),
        "meaning": scale * semantic,
        "neighbours": scale * (relevance.totals[memory_id] - direct),
        "recency": candidate.relevance * weights.recency * signals.recency,
        "importance": candidate.relevance * weights.importance * signals.importance,
        "usefulness": candidate.relevance * weights.usefulness * usefulness,
        "superseded": -candidate.demotion,
        "exact": candidate.promotion,
    }
    return {name: round(part, 8) + 0.0 for name, part in parts.items()}


def _promote_exact_matches(candidates: list[_Candidate], tiers: Mapping[int, int]) -> None:
    """Raise each score above all scores of a lower tier, keeping the order within each tier."""
    for tier in sorted(set(tiers.values())):
        lower = (each for each in candidates if tiers.get(each.signals.record.id, 0) < tier)
        floor = max((each.score for each in lower), default=0)
        for each in candidates:
            is_superseded = each.demotion > 0 and tier < KEY_TIER
            if tiers.get(each.signals.record.id) == tier and not is_superseded:
                margin = max(_EXACT_MATCH_MARGIN * each.score, 1e-3)
                each.promotion = max(floor + margin - each.score, 0)
                each.score += each.promotion


def _demote_superseded(candidates: list[_Candidate], query_terms: Sequence[QueryTerm]) -> None:
    """Lower the score of older results that mention a value which another result replaced."""
    changed = [
        (each, version.order, version.change)
        for each in candidates
        if (version := each.signals.version)
        and version.change
        and len(version.change.old or "") <= _MAX_SUPERSEDED_LENGTH
    ]
    changed.sort(key=lambda item: -item[0].score)
    for current, order, change in changed[:_MAX_SUPERSEDING_RESULTS]:
        removed_terms, added_terms = _diff_terms(change.old or "", change.new or "")
        # If the query names the old value, demote its mentions whatever their score.
        names_old_value = any(not removed_terms.isdisjoint(each.forms) for each in query_terms)
        min_ratio = 0 if names_old_value else _MIN_SUPERSEDING_SCORE_RATIO
        for other in candidates:
            if (
                min_ratio * other.score <= current.score <= other.score
                and other.signals.version
                and other.signals.version.order < order
                and _mentions_old_value(other.signals.record, removed_terms, added_terms)
            ):
                other.demotion += other.score - 0.98 * current.score
                other.score = 0.98 * current.score


@lru_cache(maxsize=256)
def _diff_terms(old: str, new: str) -> tuple[frozenset[str], frozenset[str]]:
    """Return the terms that only `old` has, and those that only `new` has."""
    old_terms, new_terms = frozenset(extract_query_terms(old)), frozenset(extract_query_terms(new))
    return old_terms - new_terms, new_terms - old_terms


def _mentions_old_value(
    record: Record, removed_terms: frozenset[str], added_terms: frozenset[str]
) -> bool:
    """Return whether `record` has at least half of `removed_terms` and not all `added_terms`."""
    terms = set(extract_terms(record.value[:5000]))
    fraction = len(removed_terms & terms) / len(removed_terms) if removed_terms else 0
    return fraction >= 0.5 and not (added_terms and terms.issuperset(added_terms))
