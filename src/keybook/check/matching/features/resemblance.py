"""The features that measure whether two claims are about one thing."""

from keybook.check.claims.lexicon import get_marker_words
from keybook.check.matching.alignment import align_claims, has_antonyms
from keybook.check.matching.features.profile import ClaimProfile, Features, KeyProfile
from keybook.check.matching.mismatches import Mismatch
from keybook.check.matching.similarity import compute_overlap
from keybook.check.matching.spellings import find_covered_concepts
from keybook.check.matching.term_statistics import TermStatistics

_SUBJECT_FEATURE_NAMES = [
    f"{side}_{name}"
    for side in ("own", "other", "min", "max")
    for name in (
        "text_coverage",
        "memory_coverage",
        "key_coverage",
        "leaf_coverage",
        "key_residual",
        "text_residual",
        "residual",
        "unique_weight",
        "unique_topic_weight",
        "unique_name_count",
    )
]


def compare_keys(own: ClaimProfile, other: ClaimProfile, statistics: TermStatistics) -> Features:
    cover = statistics.compute_coverage
    ours, theirs = own.key.segments, other.key.segments
    equal = list(map(str.__eq__, ours, theirs))
    prefix_length = [*equal, False].index(False)
    return {
        "key_prefix_length": prefix_length,
        "keys_are_siblings": len(ours) > 1 and ours[:-1] == theirs[:-1],
        "keys_are_nested": prefix_length == len(equal),
        "keys_are_parallel": _are_parallel(own.key, other.key),
        "keys_share_leaf": own.key.context.leaf == other.key.context.leaf,
        "keys_are_equivalent": own.key.signature == other.key.signature,
        "keys_share_subject": own.claim.subject == other.claim.subject,
        "keys_differ_in_number": own.key.numbers != other.key.numbers,
        "key_shared_weight": statistics.sum_weights(own.claim.subject & other.claim.subject),
        "own_key_in_other_text": cover(own.topic, other.claim.words),
        "other_key_in_own_text": cover(other.topic, own.claim.words),
        "own_key_in_other_memory": cover(own.key.context.subject, other.memory_words),
        "other_key_in_own_memory": cover(other.key.context.subject, own.memory_words),
        "own_key_ngrams": compute_overlap(own.key.ngrams, other.ngrams),
        "other_key_ngrams": compute_overlap(other.key.ngrams, own.ngrams),
        "own_ngrams": compute_overlap(own.ngrams, other.ngrams),
        "other_ngrams": compute_overlap(other.ngrams, own.ngrams),
    }


def _are_parallel(one: KeyProfile, other: KeyProfile) -> bool:
    """Whether the keys name one property of two things, as `orders.db` and `search.db` do."""
    ours, theirs = one.segments, other.segments
    if len(ours) != len(theirs) or ours[-1] != theirs[-1]:
        return False
    differing = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
    if len(differing) != 1:
        return False
    if one.context.subject == other.context.subject:  # synonyms, or `node_a` and `node_b`
        return one.numbers != other.numbers
    return get_marker_words("namespace").isdisjoint(differing[0])


def compare_wording(
    own_profile: ClaimProfile, other_profile: ClaimProfile, statistics: TermStatistics
) -> Features:
    own, other = own_profile.claim, other_profile.claim
    alignment = align_claims(own, other)
    is_antonym = has_antonyms(alignment)
    # "Never merge without a review" says what "merge only after a review" does.
    is_inverted = (own_profile.has_exception and other_profile.has_precondition) or (
        other_profile.has_exception and own_profile.has_precondition
    )
    features: Features = {
        "similarity": alignment.similarity,
        "edit_count": alignment.edit_count,
        "shared_bigram_count": len(own_profile.bigrams & other_profile.bigrams),
        "shared_text_weight": statistics.sum_weights(own.words & other.words),
        "shared_name_count": len(own.names.keys() & other.names.keys()),
        "shared_literal_count": len(own_profile.literals & other_profile.literals),
        "labels_differ": len({own_profile.label, other_profile.label} - {""}) > 1,
        "has_antonyms": is_antonym,
        "is_opposite": (bool(own.negated) != bool(other.negated)) != (is_antonym or is_inverted),
        "is_inverted": is_inverted,
        "own_subject_is_shared": own.content_words[0].concept in other.all_words
        if own.words
        else -1,
        "other_subject_is_shared": other.content_words[0].concept in own.all_words
        if other.words
        else -1,
    }
    if alignment.similarity > 0.4:
        sides = list(zip(alignment.differing, (own, other), strict=True))
        counts = [sum(bool(word.concept) for word in words) for words, _ in sides]
        edited = {word.normalized for words, _ in sides for word in words}
        features |= {
            "is_single_edit": alignment.edit_count == 1 and alignment.similarity >= 0.6,
            "edited_copy_similarity": alignment.similarity if edited else 0,
            "first_edit_position": alignment.first_edit_position,
            "min_edited_words": min(counts),
            "max_edited_words": max(counts),
            "edit_has_quantifier": not edited.isdisjoint(get_marker_words("quantifier")),
            "edit_is_in_keys": sum(
                any(w.concept in x.subject for w in words) for words, x in sides
            ),
        }
    return features


def compare_subjects(
    own: ClaimProfile,
    other: ClaimProfile,
    mismatches: dict[str, Mismatch],
    statistics: TermStatistics,
) -> Features:
    """How much of each claim is left once the shared and the disputed words are taken out."""
    disputed = {x for m in mismatches.values() if m.kind != "polarity" for x in m.concepts}
    own_covered, other_covered = find_covered_concepts(own.claim, other.claim)
    ours = _measure_subject(own, own_covered, disputed, other.memory_words, statistics)
    theirs = _measure_subject(other, other_covered, disputed, own.memory_words, statistics)
    values = (*ours, *theirs, *map(min, ours, theirs), *map(max, ours, theirs))
    return dict(zip(_SUBJECT_FEATURE_NAMES, values, strict=True))


def _measure_subject(
    profile: ClaimProfile,
    covered: set[str],
    disputed: set[str],
    facing_words: frozenset[str],
    statistics: TermStatistics,
) -> tuple[float, ...]:
    """Return one side's `_SUBJECT_FEATURE_NAMES`; `facing_words` are the other memory's."""
    weigh, cover, claim = statistics.sum_weights, statistics.compute_coverage, profile.claim
    content = (claim.all_words if profile.is_value_only else claim.words) - disputed
    unexplained = claim.all_words - covered - disputed
    unique = unexplained - facing_words
    key_residual = weigh(profile.topic & unexplained)
    text_residual = weigh(claim.words & unexplained)
    stressed = claim.subject if profile.is_value_only else claim.subject & claim.words
    return (
        cover(content, covered),
        cover(content, covered | (content & facing_words)),
        cover(claim.subject, covered),
        cover(profile.key.context.leaf, covered),
        key_residual,
        text_residual,
        text_residual + key_residual * (len(claim.words - disputed) < 2),
        weigh(unique),
        weigh(stressed & unique),
        len(unexplained.intersection(claim.names)),
    )
