"""Detection of the concepts that a claim negates."""

from collections.abc import Container

from keybook.check.claims.lexicon import get_marker_words
from keybook.check.claims.tokens import CLAUSE_SEPARATORS, Word


def find_negated_concepts(
    tokens: list[Word], text: str, value_offsets: Container[int], leaf: frozenset[str]
) -> tuple[frozenset[str], frozenset[str]]:
    """Return the negated concepts, and those negated only inside a condition.

    Words that start at `value_offsets` are skipped. A negation without another word applies to
    `leaf`, the subject that the key supplies.
    """
    if not text.isascii() and any(mark in text for mark in get_marker_words("unspaced")):
        return frozenset(word.concept for word in tokens if word.concept) or leaf, frozenset()
    not_words, off_words = get_marker_words("not"), get_marker_words("off")
    normalized_words = [word.normalized for word in tokens]
    if not_words.isdisjoint(normalized_words) and off_words.isdisjoint(normalized_words):
        return frozenset(), frozenset()
    negated: set[str] = set()
    clause: list[Word] = []
    conditionally_negated: set[str] = set()
    affirmed: set[str] = set()
    separator = ""
    for word in [*tokens, Word("", ",", ",", 0)]:
        if word.normalized not in CLAUSE_SEPARATORS and not (
            word.normalized == "without" and len(clause) > 1
        ):
            clause.append(word)
            continue
        negation_indexes = [
            index for index, token in enumerate(clause) if token.normalized in not_words
        ]
        is_off = any(token.normalized in off_words for token in clause)
        # "No more than 5" is a bound, and "not disabled" is affirmative.
        negation_indexes = [
            index
            for index in negation_indexes
            if not any(w.normalized == "than" for w in clause[index : index + 3])
        ]
        # SQL's NOT NULL does not negate the words after it.
        for index in [
            index
            for index in negation_indexes
            if [w.normalized for w in clause[index + 1 : index + 2]] == ["null"]
        ]:
            negation_indexes.remove(index)
            (conditionally_negated if separator in get_marker_words("if") else negated).add(
                clause[index + 1].concept
            )
        if bool(negation_indexes) == is_off:
            affirmed.update(token.concept for token in clause)
        else:
            after = clause[negation_indexes[0] :] if negation_indexes else clause
            for part in (after, clause):
                if concepts := {
                    w.concept for w in part if w.concept and w.start not in value_offsets
                }:
                    break
            # "A paid plan, not a free plan" negates only "free".
            (conditionally_negated if separator in get_marker_words("if") else negated).update(
                concepts - affirmed or concepts or leaf
            )
        separator = word.normalized
        clause = [word] if word.normalized == "without" else []
    return frozenset(negated), frozenset(conditionally_negated)
