"""The bitmask evaluation of the trees equals a walk from each root to a leaf."""

import math
import random

import pytest

from keybook.check.matching import classifier
from tools.checker_model import FEATURE_DECIMALS, write_model

FEATURE_NAMES = ["a", "b", "c", "d"]


def generate_tree(generator, depth):
    if not depth or generator.random() < 0.2:
        return generator.randint(-300, 300)
    split = generator.randrange(len(FEATURE_NAMES)), generator.randint(-20, 20) / 400
    return [*split, generate_tree(generator, depth - 1), generate_tree(generator, depth - 1)]


def walk_tree(node, features):
    while isinstance(node, list):
        value = round(features.get(FEATURE_NAMES[node[0]], 0), FEATURE_DECIMALS)
        node = node[2] if value <= node[1] else node[3]
    return node


@pytest.mark.parametrize("seed", range(5))
def test_probability_equals_that_of_a_tree_walk(seed, tmp_path, monkeypatch):
    generator, path, bias = random.Random(seed), tmp_path / "model.json", -120
    trees = [generate_tree(generator, 5) for _ in range(20)]
    write_model(path, FEATURE_NAMES, bias, trees)
    monkeypatch.setattr(classifier, "MODEL_PATH", path)
    monkeypatch.setattr(classifier, "load_model", classifier.load_model.__wrapped__)
    for _ in range(100):
        # Half of these values are midway between two rounded values.
        features = {x: generator.randint(-12, 12) / 200 for x in generator.sample(FEATURE_NAMES, 3)}
        score = bias + sum(walk_tree(tree, features) for tree in trees)
        expected = round(1 / (1 + math.exp(-score / classifier.SCORE_SCALE)), 4)
        assert classifier.compute_probability(features) == expected
