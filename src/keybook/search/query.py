"""Parsing of a query into terms, with their abbreviations, inflections, typos and completions."""

import re
from bisect import bisect_left
from collections.abc import Callable
from functools import cache, partial

from keybook.search.bm25 import Bm25Scorer, QueryTerm, compute_idf
from keybook.search.cache import SearchCache
from keybook.text.key_normalization import load_abbreviations
from keybook.text.tokenizer import (
    extract_query_terms,
    is_unspaced,
    load_stop_words,
    read_data_lines,
    split_identifiers,
    split_words,
    stem_word,
)

_VARIANT_WEIGHT, _CORRECTION_WEIGHT = 0.9, 0.7
_MAX_CORRECTED_TERMS = 8
_MAX_CORRECTIONS = 3
_MAX_COMPLETIONS = 100
_MAX_SUFFIX_LENGTH = 5
_PRESENT_TIME_WORD = re.compile(
    r"\b(?:now|nowadays|current|currently|still|latest|these days)\b", re.IGNORECASE
)


@cache
def _load_variants() -> dict[str, dict[str, float]]:
    """Return each stem's abbreviations, expansions and irregular inflections, as weighted stems."""
    groups = [[word, *abbreviations] for word, abbreviations in load_abbreviations().items()]
    groups += [line.split() for line in read_data_lines(__file__, "data/irregular_forms.txt")]
    stem_groups = (dict.fromkeys(map(stem_word, group), _VARIANT_WEIGHT) for group in groups)
    return {stem: stems for stems in stem_groups for stem in stems}


@cache
def _load_typo_matcher() -> Callable[..., list[tuple[str, float, int]]]:
    """Import rapidfuzz, which is slow to import, and return its search by edit distance."""
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import extract

    return partial(extract, scorer=OSA.distance, limit=None)


def refers_to_present(query: str) -> bool:
    """Return whether `query` contains a word such as "now" or "currently"."""
    return bool(_PRESENT_TIME_WORD.search(query))


def _remove_time_words(query: str) -> str:
    """Drop words such as "now" from a sentence, but not from keywords such as "max current"."""
    timeless_query, count = _PRESENT_TIME_WORD.subn(" ", query)
    words, stop_words = set(split_words(timeless_query) if count else ()), load_stop_words()
    return timeless_query if words & stop_words and words - stop_words else query


def parse_query(
    search_cache: SearchCache, query: str, *, correct_typos: bool = True, prefix: bool = False
) -> list[QueryTerm]:
    """Return the terms of `query`. A term that is not indexed in any form has empty `forms`.

    With `prefix`, the last word also matches the words that start with it.
    """
    language, scorer = search_cache.index.language, search_cache.get_value(Bm25Scorer)
    query = _remove_time_words(query)
    terms = extract_query_terms(
        f"{query} {split_identifiers(query, skip_proper_names=True)}", language
    )
    variants = _load_variants()
    forms = {term: {**variants.get(term, {}), term: 1.0} for term in terms}
    frequencies = scorer.get_document_frequencies([t for each in forms.values() for t in each])
    unknown_terms = [term for term, each in forms.items() if frequencies.keys().isdisjoint(each)]
    if correct_typos and (unknown_terms or prefix):
        words = [part for word in split_words(query) for part in word.split(".")]
        spellings = {stem_word(word, language): word for word in words}
        alternatives = {
            term: _find_corrections(search_cache, term, spellings.get(term, term))
            for term in unknown_terms[:_MAX_CORRECTED_TERMS]
        }
        last_term = stem_word(words[-1], language) if words else ""
        # A single unknown word is as likely to be unfinished as to be misspelled.
        is_unfinished = prefix or (unknown_terms == terms == [last_term] and len(words[-1]) > 2)
        if is_unfinished and last_term in forms and not is_unspaced(last_term):
            completions = _find_completions(search_cache, words[-1])
            alternatives[last_term] = completions or alternatives.get(last_term, [])
        for term, each in alternatives.items():
            forms[term] = dict.fromkeys(each, _CORRECTION_WEIGHT) | forms[term]
        frequencies |= scorer.get_document_frequencies(
            [term for each in alternatives.values() for term in each]
        )
    query_terms, document_count = [], search_cache.totals.memory_count
    for weights in forms.values():
        indexed_forms = {term: weight for term, weight in weights.items() if term in frequencies}
        frequency = min(sum(map(frequencies.__getitem__, indexed_forms)) or 1, document_count)
        query_terms.append(QueryTerm(indexed_forms, compute_idf(frequency, document_count)))
    return query_terms


def _load_vocabulary(search_cache: SearchCache, initial: str) -> list[str]:
    """Return the sorted index terms that start with `initial`."""
    terms = search_cache.index.postings.list_terms_with_prefix(initial)
    search_cache.text_bytes += 60 * len(terms)
    return terms


def _find_completions(search_cache: SearchCache, word: str) -> list[str]:
    """Return the most frequent index terms of the words that may start with `word`."""
    if frequencies := search_cache.index.postings.get_frequencies_by_prefix(word):
        return sorted(frequencies, key=lambda term: -frequencies[term])[:_MAX_COMPLETIONS]
    # The typed text can be longer than the stem: "schedulin" is on its way to "schedul".
    stems = [word[:-length] for length in range(1, _MAX_SUFFIX_LENGTH + 1) if word.isalpha()]
    scorer = search_cache.get_value(Bm25Scorer)
    return list(scorer.get_document_frequencies([stem for stem in stems if len(stem) > 3]))[:1]


def _find_corrections(search_cache: SearchCache, term: str, word: str) -> list[str]:
    """Return the index terms that correct or complete `word`, whose stem `term` is not indexed."""
    if len(word) < 4 or not word.isalpha() or is_unspaced(word) or word in load_stop_words():
        return []
    terms = search_cache.get_value(_load_vocabulary, term[0])
    max_typos = 0 if len(word) < 5 else 1 if len(word) < 9 else 2
    # A typo in the suffix prevents stemming, so also try the word without its suffix.
    max_distances = {
        term: max_typos,
        word: max_typos,
        **{word[:-suffix_length]: 1 for suffix_length in (2, 3) if len(word) - suffix_length > 6},
    }
    matches = [
        (distance, candidate)
        for text, max_distance in max_distances.items()
        for candidate, distance, _ in _load_typo_matcher()(text, terms, score_cutoff=max_distance)
        if len(candidate) > 3
    ]
    if not matches:
        extensions = terms[bisect_left(terms, word) : bisect_left(terms, word + "\U0010ffff")]
        return [each for each in extensions if len(each) >= len(word) + 2][:_MAX_CORRECTIONS]
    min_distance = min(matches)[0]
    closest = sorted({candidate for distance, candidate in matches if distance == min_distance})
    if len(closest) > _MAX_CORRECTIONS:
        frequencies = search_cache.get_value(Bm25Scorer).get_document_frequencies(closest)
        closest.sort(key=lambda candidate: -frequencies.get(candidate, 0))
    return closest[:_MAX_CORRECTIONS]
