"""Lexical matches that are strong enough to show to an agent that did not search.

A search score is relative to the best result, so it cannot tell that no memory is relevant. These
criteria are absolute: they measure how much of the prompt or of a key the shared terms cover.
"""

from keybook.search.bm25 import Bm25Scorer, LexicalScores, QueryTerm, compute_idf
from keybook.search.cache import SearchCache, get_search_cache
from keybook.search.query import parse_query
from keybook.store.index.files import Record
from keybook.store.index.full_text import Index, SearchFilter
from keybook.store.index.postings import FieldTerms
from keybook.text.tokenizer import load_stop_words, split_words

MAX_PROMPT_LENGTH = 2000
CANDIDATE_COUNT = 30
MIN_PROMPT_COVERAGE = 0.3
"""The fraction of the prompt's total IDF that the terms in a memory must have."""
MIN_KEY_COVERAGE = 0.65
"""Alternatively, the fraction of a key's total IDF that the terms in the prompt must have."""
MIN_RELATIVE_SCORE = 0.6


def find_strong_matches(index: Index, project: str, prompt: str) -> list[Record]:
    """Return the live memories of `project` that match `prompt` strongly, the best first."""
    prompt = prompt[:MAX_PROMPT_LENGTH].encode(errors="replace").decode()
    if load_stop_words().issuperset(split_words(prompt)):
        return []
    cache = get_search_cache(index)
    terms = parse_query(cache, prompt, correct_typos=False)
    lexical = LexicalScores(cache, terms)
    entries = lexical.select_best(lexical.totals, SearchFilter(project), CANDIDATE_COUNT)
    lexical.blend_passage_scores(entries)
    scores = {
        memory_id: lexical.totals[memory_id]
        for memory_id, fields in index.get_field_terms(entries).items()
        if _is_strong_match(cache, terms, fields)
    }
    min_score = MIN_RELATIVE_SCORE * max(scores.values(), default=0)
    records = index.get_records_by_id(i for i, score in scores.items() if score >= min_score)
    return sorted(records.values(), key=lambda record: (-scores[record.id], record.key))


def _is_strong_match(cache: SearchCache, terms: list[QueryTerm], fields: FieldTerms) -> bool:
    key_terms, all_terms = set(fields.key.split()), set(" ".join(fields).split())
    matched = [term for term in terms if not all_terms.isdisjoint(term.forms)]
    matched_key_terms = {form for term in matched for form in key_terms.intersection(term.forms)}
    matched_idf, prompt_idf = (sum(term.idf for term in each) for each in (matched, terms))
    covers_prompt = matched_idf >= MIN_PROMPT_COVERAGE * prompt_idf
    covers_key = _compute_coverage(cache, matched_key_terms, key_terms) >= MIN_KEY_COVERAGE
    # A single shared word is often a coincidence, so it must satisfy both criteria.
    return (covers_prompt or covers_key) if len(matched) > 1 else (covers_prompt and covers_key)


def _compute_coverage(cache: SearchCache, matched_terms: set[str], terms: set[str]) -> float:
    """Return the fraction of the total IDF of `terms` that their subset `matched_terms` has."""
    if not matched_terms:
        return 0.0
    frequencies = cache.get_value(Bm25Scorer).get_document_frequencies(terms)
    idfs = {
        term: compute_idf(frequencies.get(term, 1), cache.totals.memory_count) for term in terms
    }
    return sum(idfs[term] for term in matched_terms) / sum(idfs.values())
