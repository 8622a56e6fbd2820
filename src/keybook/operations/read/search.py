"""The `search` operation."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from keybook.model import limits
from keybook.model.credential_policy import redact_optional_value
from keybook.model.document import ID_LENGTH
from keybook.model.errors import InvalidInputError, KeybookError
from keybook.model.fields import Fields, format_extra_fields, omit_origin_fields
from keybook.model.findings import Change
from keybook.model.settings import override_weights
from keybook.model.tags import normalize_tag
from keybook.operations.access_log import log_reads
from keybook.operations.finding_lookup import (
    find_open_drift,
    find_open_findings,
    format_annotations,
)
from keybook.operations.read.redaction import redact_record
from keybook.operations.scope import Scope, require_positive
from keybook.search.cache import SearchCache, get_search_cache
from keybook.search.query import parse_query, refers_to_present
from keybook.search.ranking import RankedRecord, RankingRequest, rank_records
from keybook.store.index.files import ProgressCallback, Record
from keybook.store.index.full_text import SearchFilter, make_label
from keybook.store.local import usage
from keybook.text.excerpts import extract_excerpt, find_terms

MODES = ("lexical", "hybrid")

RECENCY_BOOST_FACTOR = 10
"""Multiplies the recency weight for a query that asks about the present."""
MAX_BOOSTED_RECENCY = 0.35
MIN_EXCERPT_LENGTH = 200
MAX_EXCERPT_LENGTH = 800
EXCERPT_BUDGET = 1500
"""In characters. The top results share what remains after the first five minimum excerpts."""


class SearchRequest(NamedTuple):
    """The parameters of `KnowledgeBase.search` that affect the ranking."""

    query: str
    limit: int = 10
    under: str | None = None
    tags: Iterable[str] = ()
    category: str | None = None
    mode: str | None = None
    at: str | None = None
    all_projects: bool = False
    weights: Mapping[str, float] | None = None
    progress: ProgressCallback | None = None
    wait: bool = False
    prefix: bool = False
    explain: bool = False


class RankingResult(NamedTuple):
    """The ranked records, the query's terms for excerpts, and the mode that was used."""

    ranked: list[RankedRecord]
    terms: list[str]
    mode: str
    notices: tuple[str, ...]


@dataclass(frozen=True)
class Hit:
    """One search result."""

    key: str
    value: str
    score: float
    """About 1 for the best match."""
    id: str
    excerpt: str
    """The value, or the matching part of a long one."""
    category: str | None
    tags: tuple[str, ...]
    findings: tuple[str, ...]
    """A one-line description of each open `likely` finding."""
    why: str | None
    previous: str | None
    """The value that this one replaced. Previous values are not searched."""
    explain: dict[str, float] | None = field(hash=False)
    """The components that sum to `score`, if `explain` was set."""


@dataclass(frozen=True)
class SearchResult:
    """The result of `search`."""

    results: tuple[Hit, ...]
    mode: str
    """The mode that was used, which is `lexical` if no embeddings were available."""
    other_projects: tuple[str, ...]
    notices: tuple[str, ...]


def rank_memories(scope: Scope, request: SearchRequest) -> RankingResult:
    """Validate `request` and rank the matching records, without redaction or logging."""
    require_positive("limit", request.limit)
    if request.mode not in (None, *MODES):
        raise InvalidInputError(
            f"Invalid mode {str(request.mode)[:40]!r}.", f"Use {' or '.join(MODES)}."
        )
    limits.validate_query_length(request.query)
    query = request.query.encode(errors="replace").decode()
    weights = scope.store.settings.ranking
    if refers_to_present(query):
        weights = weights._replace(
            recency=min(
                RECENCY_BOOST_FACTOR * weights.recency, max(weights.recency, MAX_BOOSTED_RECENCY)
            )
        )
    if request.weights:
        weights = override_weights(weights, request.weights)
    index = scope.index
    if request.at is not None:
        from keybook.operations.read.get import get_index_at

        index = get_index_at(scope, request.at)[0]
    root_key, project = scope.resolve_subtree(request.under, request.all_projects)
    labels = [
        make_label("tag", normalize_tag(tag))
        for tag in ([request.tags] if isinstance(request.tags, str) else request.tags)
    ]
    labels += [make_label("category", request.category)] if request.category else []
    search_filter = SearchFilter(project, root_key, tuple(labels))
    if labels and not query.strip():
        listed = [
            RankedRecord(record, 1.0, None, {"words": 1.0} if request.explain else None)
            for record in index.list_live_memories(search_filter)[: request.limit]
        ]
        return RankingResult(listed, [], "lexical", ())
    similarity, notices = None, tuple[str, ...]()
    is_hybrid = request.mode == "hybrid" or (request.mode is None and scope.embeddings.is_enabled)
    if is_hybrid and not scope.session and any(map(str.isalnum, query)):
        similarity, notices = scope.embeddings.compute_similarity(
            index, query, search_filter, request.progress, wait=request.wait
        )
    cache = get_search_cache(index)
    query_terms = parse_query(cache, query, prefix=request.prefix)
    is_current = request.at is None and not scope.session
    history = scope.store.load_history(allow_partial=True) if is_current else None
    usefulness: dict[str, float] = {}
    with suppress(KeybookError):  # Search must work without the local database.
        usefulness = usage.get_feedback_scores(scope.store.local) if weights.usefulness else {}
    ranking_request = RankingRequest(
        query,
        query_terms,
        search_filter,
        request.limit,
        weights,
        usefulness,
        similarity,
        request.prefix,
        request.explain,
    )
    ranked = rank_records(cache, history, ranking_request)
    terms = [term for each in query_terms for term in each.forms]
    return RankingResult(ranked, terms, "hybrid" if similarity else "lexical", notices)


def _redact_result(
    _cache: SearchCache, record: Record, change: Change | None
) -> tuple[Record, Fields, str | None, str | None]:
    """Return `record`, its fields, the reason for its value and the previous value, redacted."""
    record = redact_record(record)
    if not change:
        return record, record.fields, record.fields.why, None
    why = redact_optional_value("", change.why)
    return record, record.fields, why, redact_optional_value(record.key, change.old)


def extract_record_excerpt(record: Record, terms: list[str], max_length: int, language: str) -> str:
    """Return the part of the redacted `record` with the most `terms`, about `max_length` long.

    It starts with the custom fields that have a term which neither the key nor that part shows, or
    with all of them if there is no value.
    """
    excerpt = extract_excerpt(record.value, terms, max_length, language)
    lines = format_extra_fields(omit_origin_fields(record.raw_fields)) if record.fields_json else []
    if lines and excerpt:
        missing = find_terms("\n".join(lines), terms, language)
        missing -= find_terms(f"{record.key} {excerpt}", missing, language)
        lines = [line for line in lines if missing and find_terms(line, missing, language)]
    if not lines:
        return excerpt
    header = extract_excerpt("; ".join(lines), terms, MIN_EXCERPT_LENGTH, language)
    return f"{header}\n{excerpt}".rstrip()


def search_memories(scope: Scope, request: SearchRequest) -> SearchResult:
    """Return the redacted hits for `request` with excerpts and findings, and log them as read."""
    ranked, terms, mode, notices = rank_memories(scope, request)
    records = [each.record for each in ranked]
    annotations = (
        format_annotations([*find_open_drift(scope, records), *find_open_findings(scope, records)])
        if records and request.at is None and not scope.session
        else {}
    )
    log_reads(scope, (record.key for record in records))
    hits, cache = [], get_search_cache(scope.index)
    remaining_length = EXCERPT_BUDGET - sum(
        min(len(record.value), MIN_EXCERPT_LENGTH) for record in records[:5]
    )
    for each in ranked:
        record, fields, why, previous = cache.get_value(_redact_result, each.record, each.change)
        length = min(MIN_EXCERPT_LENGTH + remaining_length, MAX_EXCERPT_LENGTH)
        excerpt = extract_record_excerpt(record, terms, length, cache.index.language)
        remaining_length = max(remaining_length - max(len(excerpt) - MIN_EXCERPT_LENGTH, 0), 0)
        hit = Hit(
            key=record.key,
            value=record.value,
            score=each.score,
            id=record.hash[:ID_LENGTH],
            excerpt=excerpt,
            category=fields.category,
            tags=fields.tags,
            findings=annotations.get(record.key, ()),
            why=why,
            previous=previous,
            explain=each.parts,
        )
        hits.append(hit)
    project = scope.resolve_subtree(request.under, request.all_projects)[1]
    return SearchResult(tuple(hits), mode, scope.list_other_projects(project), notices)
