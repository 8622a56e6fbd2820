"""Memories that have a query's exact key, date or identifier. They rank before all others."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from keybook.model.keys import get_project_prefix, normalize_key
from keybook.search.bm25 import LexicalScores, QueryTerm
from keybook.search.cache import SearchCache
from keybook.store.index.full_text import SearchFilter
from keybook.text.tokenizer import extract_text_terms

KEY_TIER = 100
"""Of the memory whose key is the whole query; above any count of identifiers."""
MIN_IDENTIFIER_SHARE = 0.3
"""The fraction of the query's total IDF that an identifier needs to decide the order."""
_MAX_PHRASE_WORDS = 3
_ENCLOSING_PUNCTUATION = "`'\"“”‘’()[]{}<>,;:!?.*"
_IDENTIFIER_HINT = re.compile(r"\w[_./:@]\w|\d-\w|\w-\d|^[a-z]+[A-Z]|[a-z][A-Z].*[a-z][A-Z]")
"""Excludes hyphenated words, and names such as `GitHub`."""
_COMPOUND = re.compile(r"[^\W_][\W_]+[^\W_]|[a-z][A-Z]")
_SEPARATOR = re.compile(r"[\W_]+")


def find_exact_matches(
    cache: SearchCache,
    query: str,
    query_terms: Sequence[QueryTerm],
    scores: LexicalScores,
    search_filter: SearchFilter,
    prefix: bool,
) -> dict[int, int]:
    """Return the tier of each exact match by id: `KEY_TIER`, or its number of identifiers.

    The memories may not pass `search_filter`. With `prefix`, the end of `query` may be unfinished.
    """
    tokens = [token for word in query.split() if (token := word.strip(_ENCLOSING_PUNCTUATION))]
    tiers: Counter[int] = Counter()
    total_idf = sum(query_term.idf for query_term in query_terms)
    for identifier in dict.fromkeys(_iter_identifiers(tokens)):
        terms = extract_text_terms(identifier, cache.index.language)
        own = [
            (query_term.idf, term_scores)
            for query_term, term_scores in zip(query_terms, scores.by_term, strict=True)
            if identifier == " ".join(tokens) or not query_term.forms.keys().isdisjoint(terms)
        ]
        if own and sum(idf for idf, _ in own) >= MIN_IDENTIFIER_SHARE * total_idf:
            candidate_ids = set[int]().union(*(term_scores for _, term_scores in own))
            is_unfinished = prefix and query.endswith(identifier)
            tiers.update(_iter_ids_with_identifier(cache, candidate_ids, identifier, is_unfinished))
    if len(tokens) == 1:
        key = normalize_key(tokens[0])
        keys = (key, key.removesuffix(".md"))
        project_prefix = get_project_prefix(search_filter.project or "")
        for record in cache.index.get_records([*keys, *(project_prefix + each for each in keys)]):
            scores.totals.setdefault(record.id, 0.0)  # a key such as `_` has no terms
            tiers[record.id] = KEY_TIER + (key in (record.key, record.relative_key))
    return tiers


def _iter_identifiers(tokens: list[str]) -> Iterator[str]:
    """Yield the `tokens` that are identifiers, and all as a phrase if it is one like a date."""
    if len(tokens) == 1:
        yield from filter(_COMPOUND.search, tokens)
        return
    yield from filter(_IDENTIFIER_HINT.search, tokens)
    if len(tokens) <= _MAX_PHRASE_WORDS and re.search(r"\d", phrase := " ".join(tokens)):
        yield phrase


def _iter_ids_with_identifier(
    cache: SearchCache, candidate_ids: set[int], identifier: str, is_unfinished: bool
) -> Iterator[int]:
    """Yield the `candidate_ids` that have all of `identifier`, not as part of a longer word.

    Case is ignored. In a key, so are the differences between separators.
    """
    # A time may follow a date, and a version may have a `v`; `1.2` is not the end of `3.1.2`.
    start = r"(?<!\d)(?<!\d\.)" if identifier[0].isdigit() else r"(?<![a-z0-9])"
    end = "" if is_unfinished else r"(?!\d)" if identifier[-1].isdigit() else r"(?![a-z0-9])"
    parts = [part for part in _SEPARATOR.split(identifier) if part]
    in_text = re.compile(
        start + r"[\s,]+".join(map(re.escape, identifier.split())) + end, re.IGNORECASE
    )
    in_key = re.compile(r"(?<![^._-])" + "[._-]".join(map(re.escape, parts)) + end, re.IGNORECASE)
    # LIKE is a fast filter in SQLite, but it ignores case only in ASCII.
    pattern = re.sub(r"[^\x00-\x7f]", "_", "%".join(["", *parts, ""]))
    for record in cache.index.list_records_like(candidate_ids, pattern):
        if in_key.search(record.key) or in_text.search(f"{record.value}\n{record.fields_json}"):
            yield record.id
