"""Conversion of decision trees to the format that `check/matching/classifier.py` evaluates."""

import json
import math
from decimal import ROUND_FLOOR, Decimal
from pathlib import Path

FEATURE_DECIMALS = 2
"""The trees are fitted to features that are rounded to this many decimals."""


def compute_unrounded_threshold(threshold):
    """Return the largest float that is at most `threshold` after rounding."""
    step = Decimal(10) ** -FEATURE_DECIMALS
    midpoint = float(Decimal(str(threshold)).quantize(step, ROUND_FLOOR) + step / 2)
    is_included = round(midpoint, FEATURE_DECIMALS) <= threshold
    return midpoint if is_included else math.nextafter(midpoint, -math.inf)


def write_model(path, feature_names, bias, trees):
    """A node of `trees` is `[feature index, threshold, left, right]`, and a leaf its score."""
    scores, splits, first_leaves = [], [{} for _ in feature_names], 0

    def add_node(node):
        if isinstance(node, int):
            scores.append(node)
            return
        feature_index, threshold, left, right = node
        first_leaf = len(scores)
        add_node(left)
        subtrees = splits[feature_index].setdefault(compute_unrounded_threshold(threshold), [])
        subtrees += [first_leaf, len(scores) - first_leaf]
        add_node(right)

    for tree in trees:
        first_leaves |= 1 << len(scores)
        add_node(tree)
    min_score = min(scores)
    score_bits = [
        sum(((score - min_score) >> bit & 1) << leaf for leaf, score in enumerate(scores))
        for bit in range((max(scores) - min_score).bit_length())
    ]
    model = {
        "feature_names": feature_names,
        "thresholds": [sorted(subtrees) for subtrees in splits],
        "left_subtrees": [[subtrees[x] for x in sorted(subtrees)] for subtrees in splits],
        "first_leaves": f"{first_leaves:x}",
        "bias": bias + min_score * len(trees),
        "score_bits": [f"{leaves:x}" for leaves in score_bits],
    }
    Path(path).write_text(json.dumps(model, separators=",:") + "\n")
