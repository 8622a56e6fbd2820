"""What two claims would disagree on, if they were about one thing."""

from typing import NamedTuple

from keybook.check.claims.lexicon import get_marker_words
from keybook.check.claims.parser import Claim
from keybook.check.matching.edits import extract_literals
from keybook.check.matching.spellings import get_implied_concepts
from keybook.check.values.types import Value, are_values_compatible

MAX_COMPARED_VALUES = 8


class Mismatch(NamedTuple):
    kind: str
    """`value`, `rival` (two names of one category), `name`, `polarity` or `literal`."""
    words: tuple[tuple[str, ...], tuple[str, ...]]
    """The words that differ, as each claim spells them."""
    concepts: frozenset[str] = frozenset()
    values: tuple[Value, ...] = ()


def differ_in_scope(one: Claim, other: Claim) -> bool:
    """Whether the claims speak of different environments, platforms or versions."""
    return any(
        values.isdisjoint(other.scopes[dimension])
        for dimension, values in one.scopes.items()
        if dimension in other.scopes
    )


def find_mismatches(one: Claim, other: Claim) -> dict[str, Mismatch]:
    """The mismatches by kind, the most telling first."""
    value, name = _compare_values(one, other), _compare_names(one, other)
    polarity = _compare_polarity(one, other)
    ordered = (name, value, polarity) if name and name.kind == "rival" else (value, polarity, name)
    return {
        mismatch.kind: mismatch
        for mismatch in (*ordered, _compare_literals(one, other))
        if mismatch
    }


def _compare_values(one: Claim, other: Claim) -> Mismatch | None:
    if not (one.values and other.values):
        return None
    ours, theirs = one.values[:MAX_COMPARED_VALUES], other.values[:MAX_COMPARED_VALUES]
    pairs = [
        (a, b)
        for a in ours
        for b in theirs
        if are_values_compatible(a, b) is False
        and not any(are_values_compatible(a, x) for x in theirs)
        and not any(are_values_compatible(b, x) for x in ours)
    ]
    if not pairs:
        return None
    a, b = max(pairs, key=lambda pair: (pair[0].kind != "number", pair[0].noun == pair[1].noun))
    words = (one.text[a.start : a.end],), (other.text[b.start : b.end],)
    return Mismatch("value", words, values=(a, b))


def _compare_names(one: Claim, other: Claim) -> Mismatch | None:
    if not (one.names and other.names):
        return None
    ours, theirs = (
        {name: text for name, text in a.names.items() if name not in b.all_words}
        for a, b in ((one, other), (other, one))
    )
    categories = one.lexicon.categories
    for a in filter(categories.get, ours):
        for b in theirs:
            if not set(categories[a]).isdisjoint(categories.get(b, ())):
                return Mismatch("rival", ((ours[a],), (theirs[b],)), frozenset((a, b)))
    if not (ours and theirs) or all(name in categories for name in (*ours, *theirs)):
        return None
    words = tuple(ours.values())[:3], tuple(theirs.values())[:3]
    return Mismatch("name", words, frozenset((*ours, *theirs)))


def _compare_literals(one: Claim, other: Claim) -> Mismatch | None:
    """Each claim quotes a path, a host or a command that the other lacks."""
    if not (extract_literals(one.current_text) and extract_literals(other.current_text)):
        return None
    ours, theirs = (
        max(
            (
                x
                for x in sorted(extract_literals(a.current_text))
                if x not in b.text and not x[0].isdigit()
            ),
            key=len,
            default="",
        )
        for a, b in ((one, other), (other, one))
    )
    if not (ours and theirs):
        return None
    concepts = (
        word.concept
        for claim, literal in ((one, ours), (other, theirs))
        for word in claim.content_words
        if 0 <= word.start - claim.text.find(literal) < len(literal)
    )
    return Mismatch("literal", ((ours,), (theirs,)), frozenset(concepts))


def _compare_polarity(one: Claim, other: Claim) -> Mismatch | None:
    if not (one.negated or other.negated):
        return None
    both = (one.negated | one.conditionally_negated) & (other.negated | other.conditionally_negated)
    concepts = frozenset(
        concept
        for a, b in ((one, other), (other, one))
        if a.negated
        for concept in a.negated & get_implied_concepts(b) - both
    )
    if len(concepts) <= len(both):
        return None
    markers = get_marker_words("not") | get_marker_words("off") | get_marker_words("on")
    ours, theirs = (
        tuple(word.text for word in claim.tokens if word.normalized in markers)
        or tuple(word.text for word in claim.content_words if word.concept in concepts)
        for claim in (one, other)
    )
    return Mismatch("polarity", (ours, theirs), concepts)
