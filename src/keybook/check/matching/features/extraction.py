"""The assembly of a candidate's features from their groups."""

from keybook.check.matching.candidates import Candidate
from keybook.check.matching.features.changes import describe_additions, describe_removals
from keybook.check.matching.features.differences import describe_mismatches
from keybook.check.matching.features.profile import SHAPE_NAMES, Features, get_claim_profile
from keybook.check.matching.features.resemblance import (
    compare_keys,
    compare_subjects,
    compare_wording,
)
from keybook.check.matching.mismatches import differ_in_scope, find_mismatches
from keybook.check.matching.term_statistics import TermStatistics

_MAX_CLAIM_COUNT = 12
_MAX_REWRITTEN_CLAIM_COUNT = 4
"""The training data has no rewrite of a long memory, whose dependants are as stale as any."""
_SHAPE_FEATURE_NAMES = [f"{side}_{name}" for side in ("own", "other") for name in SHAPE_NAMES]


def extract_features(candidate: Candidate, statistics: TermStatistics) -> Features:
    edit, memory = candidate.edit, candidate.memory
    own = get_claim_profile(edit.claim, edit.memory)
    other = get_claim_profile(candidate.claim, memory)
    mismatches = find_mismatches(own.claim, other.claim) if edit.new else {}
    shared = own.claim.all_words & other.claim.all_words
    is_rewritten = edit.new and candidate.is_dependant
    max_own_claim_count = _MAX_REWRITTEN_CLAIM_COUNT if is_rewritten else _MAX_CLAIM_COUNT
    features: Features = {
        "rank": candidate.rank,
        "lead": -1 if candidate.is_dependant else candidate.lead,
        "dependant_lead": candidate.lead if candidate.is_dependant else -1,
        "overlap": candidate.overlap,
        "shared_weight": statistics.sum_weights(shared),
        "rarest_shared_weight": max(map(statistics.weights.__getitem__, shared), default=0),
        "has_old_claim": bool(edit.old),
        "has_new_claim": bool(edit.new),
        "is_deletion": not edit.after.claims,
        "own_claim_count": min(len(edit.memory.claims), max_own_claim_count),
        "other_claim_count": min(len(memory.claims), _MAX_CLAIM_COUNT),
        "scope_differs": differ_in_scope(own.claim, other.claim),
        "scope_on_one_side": own.claim.scopes.keys() != other.claim.scopes.keys(),
        "condition_on_one_side": own.is_conditional != other.is_conditional,
        "other_is_code": other.claim.is_code,
    }
    features.update(zip(_SHAPE_FEATURE_NAMES, own.shape + other.shape, strict=True))
    features |= compare_keys(own, other, statistics)
    features |= compare_wording(own, other, statistics)
    features |= compare_subjects(own, other, mismatches, statistics)
    if edit.new:
        features |= describe_mismatches(own.claim, other.claim, mismatches, features, statistics)
        features |= describe_additions(candidate, statistics)
    if edit.old:
        features |= describe_removals(candidate, edit.old, features, statistics)
    return features
