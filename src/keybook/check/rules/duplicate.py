"""The same fact is stored under two keys.

It is never `likely`, because nothing is wrong yet, but a later update may miss one copy.

Example: `db.engine` and `database.engine` both say "PostgreSQL 16".
"""

from collections.abc import Iterator

from keybook.check.claims.parser import ParsedMemory
from keybook.check.context import CheckContext, make_finding
from keybook.check.fixes import add_pair_fix
from keybook.check.matching.mismatches import differ_in_scope
from keybook.check.values.types import are_values_compatible
from keybook.model.findings import POSSIBLE, Finding
from keybook.text.key_normalization import split_key_words

NAME = "duplicate"

_MIN_SELF_CONTAINED_WORDS = 4
"""A value with fewer words is a duplicate only if the two keys are similar too."""


def find_violations(context: CheckContext) -> Iterator[Finding]:
    for record in context.target_records:
        if not (record.is_live and context.is_in_shard(record.key)):
            continue
        words = context.parse_record(record).words
        similar = context.candidate_finder.find_similar_records(words, record.key, record.project)
        for other in (*similar, *context.list_namesakes(record.key, record.project)):
            if _is_same_fact(context.parse_record(record), context.parse_record(other)):
                places = [
                    context.make_place_at_offset(record, 0),
                    context.make_place_at_offset(other, 0),
                ]
                message = f"{record.key} says the same as {other.key}"
                finding = make_finding(NAME, POSSIBLE, places, message, "", weight=0.2)
                yield add_pair_fix(finding, context.index.get_record)
                break


def _is_same_fact(first: ParsedMemory, other: ParsedMemory) -> bool:
    """Return whether the claims match pairwise in words, negation, scope and values."""
    if not first.prose_claims or len(first.claims) != len(other.claims):
        return False
    for ours, theirs in zip(first.claims, other.claims, strict=True):
        if ours.words != theirs.words or bool(ours.negated) != bool(theirs.negated):
            return False
        if len(ours.values) != len(theirs.values) or differ_in_scope(ours, theirs):
            return False
        if not all(
            are_values_compatible(a, b) for a, b in zip(ours.values, theirs.values, strict=True)
        ):
            return False
    shorter, longer = sorted((split_key_words(first.key), split_key_words(other.key)), key=len)
    is_same_name = len(shorter) > 1 and set(shorter) <= set(longer) and shorter[-1] == longer[-1]
    return (
        is_same_name
        or sum(len(claim.words) for claim in first.prose_claims) >= _MIN_SELF_CONTAINED_WORDS
    )
