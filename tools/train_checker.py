"""Train the classifier of the `conflict` and `stale` rules, and write `check/data/model.json`.

python -m tools.train_checker [--cross-validate] CHECKOUT...

Each CHECKOUT is a repository whose instruction files supply harmless pairs; none of their text is
written. Needs the `train` extra.
"""

import argparse
import zlib
from multiprocessing import Pool
from pathlib import Path

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from keybook.check.matching import classifier
from tools.checker_examples import list_jobs, run_job
from tools.checker_model import FEATURE_DECIMALS, write_model

SOURCE_WEIGHTS = {"scenarios": 2}
HARMLESS_WEIGHTS = {"timelines/training": 1.8, "instruction files": 2}
"""One write in four has flags in the training timelines, and one in eight in realistic use."""
FOLD_COUNT = 3
EASY_NEGATIVE_SCORE, EASY_NEGATIVE_STRIDE = -5, 5


class Dataset:
    """A row for each candidate. Labels belong to pairs of memories, which may have several rows."""

    def __init__(self, examples):
        self.examples = examples
        rows = [(n, key, x) for n, e in enumerate(examples) for key, x, _ in e.candidates]
        self.feature_names = sorted({name for _, _, features in rows for name in features})
        values = [[features.get(name, 0) for name in self.feature_names] for _, _, features in rows]
        self.values = np.array([[round(x, FEATURE_DECIMALS) for x in row] for row in values])
        pair_ids = {}
        self.pairs = np.array([pair_ids.setdefault((n, key), len(pair_ids)) for n, key, _ in rows])
        self.writes = np.array([n for n, _, _ in rows])
        self.labels = np.array([key in examples[n].flags for n, key, _ in rows])
        sources = [examples[n].source for n in self.writes]
        self.weights = np.array([SOURCE_WEIGHTS.get(source, 1.0) for source in sources])
        self.weights *= np.where(self.labels, 1, [HARMLESS_WEIGHTS.get(x, 1) for x in sources])

    def select_best_rows(self, scores, mask):
        """The index of the best-scoring row of each pair, among the rows in `mask`."""
        order = np.lexsort((-scores, self.pairs))
        order = order[mask[order]]
        return order[np.r_[True, np.diff(self.pairs[order]) != 0]]


def fit_model(dataset, mask):
    """A first, small model picks the row that explains each flagged pair; the second learns it."""
    scores = dataset.values[:, dataset.feature_names.index("overlap")]
    for tree_count, learning_rate in ((40, 0.15), (300, 0.06)):
        negatives = np.flatnonzero(mask & ~dataset.labels)
        is_easy = scores[negatives] < EASY_NEGATIVE_SCORE
        is_kept = ~is_easy | (np.arange(len(negatives)) % EASY_NEGATIVE_STRIDE == 0)
        positives = dataset.select_best_rows(scores, mask & dataset.labels)
        rows = np.r_[positives, negatives[is_kept]]
        weights = np.r_[
            np.ones(len(positives)), np.where(is_easy, EASY_NEGATIVE_STRIDE, 1)[is_kept]
        ]
        model = HistGradientBoostingClassifier(
            max_iter=tree_count,
            learning_rate=learning_rate,
            max_leaf_nodes=24,
            min_samples_leaf=15,
            l2_regularization=5,
            max_features=0.2,
            max_bins=32,
            early_stopping=False,
            random_state=0,
        ).fit(dataset.values[rows], dataset.labels[rows], weights * dataset.weights[rows])
        scores = model.decision_function(dataset.values)
    return model


def export_model(model, dataset):
    """scikit-learn has no public view of these trees, so the export is verified against it."""

    def export_node(nodes, index):
        node = nodes[index]
        if node["is_leaf"]:
            return round(float(node["value"]) * classifier.SCORE_SCALE)
        children = (export_node(nodes, node[side]) for side in ("left", "right"))
        return [int(node["feature_idx"]), round(float(node["num_threshold"]), 4), *children]

    trees = [export_node(predictor.nodes, 0) for (predictor,) in model._predictors]
    bias = round(float(model._baseline_prediction[0, 0]) * classifier.SCORE_SCALE)
    write_model(classifier.MODEL_PATH, dataset.feature_names, bias, trees)
    sample = dataset.values
    actual = [
        classifier.compute_probability(dict(zip(dataset.feature_names, x, strict=True)))
        for x in sample.tolist()
    ]
    expected, floor = model.predict_proba(sample)[:, 1], classifier.POSSIBLE_THRESHOLD
    np.testing.assert_allclose(np.maximum(actual, floor), np.maximum(expected, floor), atol=0.01)


def cross_validate(dataset):
    """Return each row's probability under a model that has not seen its project."""
    groups = (zlib.crc32(dataset.examples[n].group.encode()) for n in dataset.writes)
    folds = np.array([group % FOLD_COUNT for group in groups])
    probabilities = np.zeros(len(folds))
    for fold in range(FOLD_COUNT):
        model = fit_model(dataset, folds != fold)
        probabilities[folds == fold] = model.predict_proba(dataset.values[folds == fold])[:, 1]
    return probabilities


def print_scores(dataset, probabilities):
    """Precision, recall and the share of harmless writes interrupted, by source and threshold."""
    rows = dataset.select_best_rows(probabilities, np.ones(len(probabilities), bool))
    for source in sorted({example.source for example in dataset.examples}):
        writes = {n: x for n, x in enumerate(dataset.examples) if x.source == source}
        harmless = {n for n, example in writes.items() if not example.flags}
        flag_count = sum(len(example.flags) for example in writes.values())
        cells = []
        for threshold in (0.15, 0.2, 0.25, 0.6, 0.65, 0.7, 0.75, 0.8):
            found = rows[
                (probabilities[rows] >= threshold) & np.isin(dataset.writes[rows], list(writes))
            ]
            correct = dataset.labels[found].sum()
            interrupted = len(harmless.intersection(dataset.writes[found])) / len(harmless)
            precision, recall = correct / max(len(found), 1), correct / max(flag_count, 1)
            cells.append(f"{threshold}: {precision:.2f} {recall:.2f} {interrupted:.3f}")
        print(f"{source:22}", " | ".join(cells))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="+", type=Path)
    parser.add_argument("--cross-validate", action="store_true")
    arguments = parser.parse_args()
    with Pool() as pool:
        batches = pool.map(run_job, list_jobs(arguments.checkouts), chunksize=1)
    dataset = Dataset([example for batch in batches for example in batch])
    if arguments.cross_validate:
        print_scores(dataset, cross_validate(dataset))
    export_model(fit_model(dataset, np.ones(len(dataset.labels), bool)), dataset)


if __name__ == "__main__":
    main()
