"""Gradient-boosted trees that give the probability that a candidate is a real disagreement.

All trees are evaluated at once, as in QuickScorer (Lucchese et al., 2015). The leaves of all trees
are the bits of one integer, from left to right. A value above a split's threshold eliminates the
leaves of the split's left subtree, and the first leaf that remains in a tree is its result.

`tools/train_checker.py` writes the model. Scoring only compares numbers and adds integers, so it
gives the same result on every machine.
"""

import json
import math
import os
from bisect import bisect_left
from functools import cache, reduce
from itertools import repeat
from operator import getitem, or_
from typing import NamedTuple

from keybook.check.matching.features.profile import Features
from keybook.model.findings import LIKELY, POSSIBLE

MODEL_PATH = os.path.join(os.path.dirname(os.path.dirname(__file__)), "data", "model.json")
LIKELY_THRESHOLD = 0.7
POSSIBLE_THRESHOLD = 0.22
SCORE_SCALE = 1000
"""The score units in one unit of log-odds."""


class _EliminatedLeaves(dict[int, int]):
    """The leaves that a feature eliminates, by the number of thresholds below its value."""

    def __init__(self, subtrees: list[list[int]]) -> None:
        """`subtrees` has, by threshold, the first leaf and leaf count of each left subtree."""
        self[0], self._subtrees = 0, subtrees

    def __missing__(self, threshold_count: int) -> int:
        leaves, numbers = self[threshold_count - 1], iter(self._subtrees[threshold_count - 1])
        for first_leaf, leaf_count in zip(numbers, numbers, strict=True):
            leaves |= ((1 << leaf_count) - 1) << first_leaf
        self[threshold_count] = leaves
        return leaves


class Model(NamedTuple):
    feature_names: list[str]
    thresholds: list[list[float]]
    """For each feature, in ascending order."""
    eliminated_leaves: list[_EliminatedLeaves]
    first_leaves: int
    """The first leaf of each tree."""
    bias: int
    score_bits: list[int]
    """Item `n` has the leaves whose score, which is never negative, has bit `n` set."""


@cache
def load_model() -> Model:
    with open(MODEL_PATH, encoding="utf-8") as file:
        data = json.load(file)
    return Model(
        data["feature_names"],
        data["thresholds"],
        list(map(_EliminatedLeaves, data["left_subtrees"])),
        int(data["first_leaves"], 16),
        data["bias"],
        [int(leaves, 16) for leaves in data["score_bits"]],
    )


def compute_probability(features: Features) -> float:
    names, thresholds, eliminated_leaves, first_leaves, score, score_bits = load_model()
    threshold_counts = map(bisect_left, thresholds, map(features.get, names, repeat(0)))
    eliminated = reduce(or_, filter(None, map(getitem, eliminated_leaves, threshold_counts)), 0)
    # In each tree, the carry runs through the eliminated leaves and stops at the first other one.
    reached = (eliminated + first_leaves) & ~eliminated
    for bit, leaves in enumerate(score_bits):
        score += (reached & leaves).bit_count() << bit
    return round(1 / (1 + math.exp(-score / SCORE_SCALE)), 4)


def get_confidence(probability: float) -> str:
    return LIKELY if probability >= LIKELY_THRESHOLD else POSSIBLE
