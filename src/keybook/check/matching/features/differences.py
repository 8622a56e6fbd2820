"""The features of what two claims would disagree on."""

from keybook.check.claims.parser import Claim
from keybook.check.matching.features.profile import Features, compare_nouns, list_neighbors
from keybook.check.matching.mismatches import Mismatch
from keybook.check.matching.term_statistics import TermStatistics
from keybook.check.values.types import Value


def describe_mismatches(
    own: Claim,
    other: Claim,
    mismatches: dict[str, Mismatch],
    resemblance: Features,
    statistics: TermStatistics,
) -> Features:
    """Describe `mismatches`, and combine them with the features in `resemblance`."""
    features: Features = {f"has_{kind}_mismatch": True for kind in mismatches}
    is_opposed = ("polarity" in mismatches or resemblance["has_antonyms"]) and resemblance[
        "is_opposite"
    ]
    is_clear = is_opposed or "value" in mismatches or "rival" in mismatches
    shared, key_shared = resemblance["shared_weight"], resemblance["key_shared_weight"]
    is_different = bool(mismatches or resemblance["min_text_residual"])
    features["has_mismatch"] = bool(mismatches)
    if not resemblance["scope_differs"]:
        # A tree needs many examples to learn a product of features, so these are given.
        features |= {
            "clear_match": is_clear * shared / (shared + resemblance["max_residual"] + 0.01),
            "clear_inclusion": is_clear * shared / (shared + resemblance["min_residual"] + 0.01),
            "different_match": is_different
            * shared
            / (shared + resemblance["max_residual"] + 0.01),
            "different_key_match": is_different
            * key_shared
            / (key_shared + resemblance["max_key_residual"] + 0.01),
            "is_same_sentence": bool(is_clear)
            and not resemblance["max_text_residual"]
            and len(own.words & other.words) > 1,
        }
    if mismatch := mismatches.get("value"):
        features |= _describe_values(own, other, *mismatch.values)
    if mismatch := mismatches.get("rival") or mismatches.get("name"):
        features |= _describe_names(own, other, mismatch)
    if mismatch := mismatches.get("polarity"):
        negated = own.negated if own.negated & mismatch.concepts else other.negated
        features["negation_coverage"] = statistics.compute_coverage(negated, mismatch.concepts)
        features["negated_weight"] = statistics.sum_weights(mismatch.concepts)
    return features


def _describe_values(own_claim: Claim, other_claim: Claim, own: Value, other: Value) -> Features:
    amounts = [abs(x.amount) for x in (own, other) if isinstance(x.amount, int | float)]
    return {
        "value_is_count": own.kind == other.kind == "number",
        "value_is_duration": own.kind == "duration",
        "value_is_version": "version" in (own.kind, other.kind),
        "value_nouns_match": compare_nouns(own, other, own_claim.lexicon),
        "value_ratio": min(amounts) / (max(amounts) or 1) if len(amounts) == 2 else -1,
        "value_neighbors_match": len(
            list_neighbors(own_claim, own) & list_neighbors(other_claim, other)
        ),
    }


def _describe_names(own: Claim, other: Claim, mismatch: Mismatch) -> Features:
    lexicon = own.lexicon
    categories = [set(lexicon.categories.get(name, ())) for name in mismatch.concepts]
    words = {lexicon.get_concept(w) for x in set.intersection(*categories) for w in x.split()}
    return {
        "name_category_is_stated": sum(bool(words & x.all_words) for x in (own, other)),
        "name_category_count": max(map(len, categories)),
        "name_count": len(own.names) + len(other.names),
        "name_is_in_key": bool(mismatch.concepts & (own.subject | other.subject)),
    }
