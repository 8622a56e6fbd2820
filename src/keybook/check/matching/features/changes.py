"""The features that relate what an edit added or removed to the other memory."""

import re

from keybook.check.claims.parser import Claim
from keybook.check.matching.alignment import align_claims
from keybook.check.matching.candidates import Candidate
from keybook.check.matching.edits import contains_literal
from keybook.check.matching.features.profile import (
    Features,
    compare_nouns,
    list_bigrams,
    list_neighbors,
)
from keybook.check.matching.mismatches import find_mismatches
from keybook.check.matching.similarity import (
    compute_overlap,
    extract_ngrams,
    extract_numbers,
    match_numbers,
)
from keybook.check.matching.spellings import find_covered_concepts
from keybook.check.matching.term_statistics import TermStatistics
from keybook.check.values.types import are_values_compatible, have_equal_value

_LIST_SEPARATOR = re.compile(r", (?:and |or )?|; | and | or ")


def describe_additions(candidate: Candidate, statistics: TermStatistics) -> Features:
    """Whether the other memory already has what the edit added."""
    edit, own, other = candidate.edit, candidate.edit.claim, candidate.claim
    numbers = extract_numbers(own.current_text)
    if edit.old:
        numbers -= extract_numbers(edit.old.current_text)
    nearby = candidate.memory.list_nearby_claims(other)
    text = "\n".join([claim.current_text for claim in nearby])
    words = other.all_words.union(*[claim.all_words for claim in nearby])
    values = [value for claim in nearby for value in claim.values] if edit.added_values else []
    added_names = edit.added_words & own.names.keys()
    literals = [contains_literal(text, literal) for literal in edit.added_literals]
    return {
        "added_words_in_claim": statistics.compute_coverage(edit.added_words, other.all_words),
        "added_words_in_memory": statistics.compute_coverage(edit.added_words, words),
        "added_name_in_memory": bool(added_names & words) if added_names else -1,
        "added_literal_in_memory": any(literals) if literals else -1,
        "added_value_in_claim": have_equal_value(edit.added_values, other.values),
        "added_value_in_memory": have_equal_value(edit.added_values, values),
        "added_number_in_claim": match_numbers(numbers, other.current_text),
        "added_number_in_memory": match_numbers(numbers, text),
    }


def describe_removals(
    candidate: Candidate, old: Claim, additions: Features, statistics: TermStatistics
) -> Features:
    """Whether the other claim still has what the edit removed from `old`."""
    edit, memory, other = candidate.edit, candidate.memory, candidate.claim
    categories = old.lexicon.categories
    new_text = edit.new.current_text if edit.new else ""
    held = edit.removed_words & other.words - other.negated - edit.after.affirmed_words
    names = held & old.names.keys()
    literals = [x for x in edit.removed_literals if contains_literal(other.current_text, x)]
    literals = [x for x in literals if not contains_literal(edit.after.current_text, x)]
    pairs = [
        (a, b) for a in edit.removed_values for b in other.values if are_values_compatible(a, b)
    ]
    old_ngrams, new_ngrams, other_ngrams = map(
        extract_ngrams, (old.current_text, new_text, other.text)
    )
    numbers = extract_numbers(old.current_text) - extract_numbers(new_text)
    number_match = match_numbers(numbers, other.current_text)
    added_categories = {x for word in edit.added_words for x in categories.get(word, ())}
    is_updated = any(
        additions.get(f"added_{x}_in_memory", 0) > 0 for x in ("name", "literal", "value", "number")
    )
    is_dependant = bool(names or literals or pairs or number_match > 0) and not is_updated
    member_count, new_member_count = (len(_LIST_SEPARATOR.split(x)) for x in (old.text, new_text))
    counts = [member_count] if member_count != new_member_count else []
    counts += [len(edit.before.claims)] if len(edit.before.claims) != len(edit.after.claims) else []
    kept_coverage = statistics.compute_coverage(
        edit.kept_words, find_covered_concepts(old, other)[0]
    )
    features: Features = {
        "removed_word_count": len(edit.removed_words),
        "added_word_count": len(edit.added_words),
        "removed_words_held": len(held),
        "removed_word_coverage": statistics.compute_coverage(edit.removed_words, held),
        "removed_word_is_negated": bool(edit.removed_words & other.negated),
        "removed_word_is_in_key": bool(edit.removed_words & other.subject),
        "removed_name_held": len(names),
        "removed_name_has_rival": any(
            x in added_categories for name in held for x in categories.get(name, ())
        ),
        "removed_name_categories": max(
            (len(categories.get(name, ())) for name in names), default=0
        ),
        "removed_literal_length": max(map(len, literals), default=0),
        "removed_number_match": number_match,
        "removed_bigrams_held": len(
            (list_bigrams(old) - list_bigrams(edit.new)) & list_bigrams(other)
        ),
        "removed_ngram_coverage": compute_overlap(old_ngrams - new_ngrams, other_ngrams),
        "ngram_balance": len(old_ngrams - new_ngrams & other_ngrams)
        - len(new_ngrams - old_ngrams & other_ngrams),
        "has_replacement": bool(
            edit.added_values
            or edit.added_literals
            or (edit.new and edit.added_words & edit.new.names.keys())
        ),
        "kept_coverage": kept_coverage,
        "kept_memory_coverage": statistics.compute_coverage(edit.kept_words, memory.words),
        "old_claim_coverage": statistics.compute_coverage(old.words, other.all_words),
        "old_memory_weight": statistics.sum_weights(edit.before.words & memory.words),
        "old_similarity": align_claims(old, other).similarity,
        "old_polarity_matches": bool(old.negated) == bool(other.negated),
        "old_claim_mismatched": bool(find_mismatches(old, other)),
        "polarity_flipped": bool(edit.new and bool(old.negated) != bool(edit.new.negated)),
        "member_count_change": new_member_count - member_count if edit.new else 0,
        "states_old_count": any(
            x.kind == "number" and x.amount in counts for x in other.values if x.amount != 1
        ),
        "names_own_key": "." in edit.before.key and contains_literal(other.text, edit.before.key),
        "is_already_updated": is_updated,
        "is_dependant": is_dependant,
        "dependant_context": is_dependant
        * (0.1 + statistics.sum_weights(edit.kept_words & other.all_words)),
        "dependant_by_name": is_dependant * bool(names or literals) * (1 + bool(edit.new)),
        "dependant_by_words": (not is_updated) * len(held) * (0.3 + max(kept_coverage, 0)),
    }
    if pairs:
        own, held_value = pairs[0]
        spelling = old.text[own.start : own.end]
        neighbors = list_neighbors(old, own) | edit.before.key_context.leaf
        features |= {
            "removed_value_digits": 1 + sum(map(str.isdigit, spelling.rstrip("0"))),
            "removed_value_is_count": own.kind == "number",
            "removed_value_is_spelled_alike": spelling in other.text,
            "removed_value_nouns_match": compare_nouns(own, held_value, old.lexicon),
            "removed_value_neighbors_match": len(neighbors & list_neighbors(other, held_value)),
            "removed_value_is_replaced": any(
                are_values_compatible(own, x) is False for x in edit.added_values
            ),
        }
    return features
