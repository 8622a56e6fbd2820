"""Two live memories disagree: one subject has two values, or one affirms what the other denies.

An agent that reads only one of them may act on the wrong one. Claims about different scopes, such
as staging and production, and claims about the past do not conflict; nor do 900 s and 15 min. The
two texts that `kb sync` keeps of one key conflict until someone chooses.

Example: `db.engine` is "Postgres" and `database.engine` is "MySQL".
"""

from collections.abc import Iterator

from keybook.check.context import CheckContext, make_finding
from keybook.check.fixes import add_pair_fix, format_keep, set_fix
from keybook.check.matching.alignment import align_claims
from keybook.check.matching.classifier import get_confidence
from keybook.check.matching.mismatches import find_mismatches
from keybook.check.matching.pipeline import Disagreement, find_disagreements
from keybook.model.fields import shorten_text
from keybook.model.findings import LIKELY, Finding
from keybook.model.keys import parse_conflict_copy_key
from keybook.store.index.files import Record

NAME = "conflict"

_MAX_WORDS_LENGTH = 60


def find_violations(context: CheckContext) -> Iterator[Finding]:
    for record in context.target_records:
        if record.is_live:
            yield from _find_sync_conflict(context, record)
    for disagreement in find_disagreements(context):
        if disagreement.record and not disagreement.is_stale:
            yield _create_finding(context, disagreement.record, disagreement)


def _find_sync_conflict(context: CheckContext, record: Record) -> Iterator[Finding]:
    parsed_key = parse_conflict_copy_key(record.key)
    if parsed_key and (original := context.index.get_record(parsed_key[0])):
        places = [context.make_place_at_offset(each, 0) for each in (original, record)]
        message = f"{original.key} has two versions, and nobody has chosen between them"
        finding = make_finding(NAME, LIKELY, places, message, "")
        yield set_fix(finding, format_keep(finding, original.key), format_keep(finding, record.key))


def _create_finding(context: CheckContext, record: Record, disagreement: Disagreement) -> Finding:
    candidate = disagreement.candidate
    own_claim, other_claim, other = candidate.edit.claim, candidate.claim, candidate.record
    mismatch = next(iter(find_mismatches(own_claim, other_claim).values()), None)
    differing = align_claims(own_claim, other_claim).differing
    words = mismatch.words if mismatch else [[word.text for word in side] for side in differing]
    places = [
        context.make_claim_place(record, own_claim, words[0]),
        context.make_claim_place(other, other_claim, words[1]),
    ]
    own_words, other_words = (" ".join(dict.fromkeys(place.words)) for place in places)
    if mismatch and mismatch.kind == "polarity":
        negating, affirming = (
            (record, other) if own_claim.negated & mismatch.concepts else (other, record)
        )
        message = f"{negating.key} rules out what {affirming.key} states"
    elif own_words and other_words and (mismatch or max(map(len, words)) <= 3):
        own_words, other_words = (
            shorten_text(x, _MAX_WORDS_LENGTH) for x in (own_words, other_words)
        )
        message = f'{record.key} says "{own_words}" where {other.key} says "{other_words}"'
    else:
        message = f"{record.key} and {other.key} describe the same thing differently"
    probability = disagreement.probability
    finding = make_finding(
        NAME, get_confidence(probability), places, message, "", weight=probability
    )
    return add_pair_fix(finding, context.index.get_record)
