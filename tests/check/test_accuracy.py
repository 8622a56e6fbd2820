"""Accuracy and noise on fixed data that the model was not trained on.

The checker is deterministic, so each bound is the measured figure. Tighten it when that improves.
"""

from pathlib import Path

from benchmarks.contradictions import collect_kb_findings, load_stores, score_stores
from benchmarks.timelines import score_timelines

DATA_DIRECTORY = Path(__file__).parents[2] / "benchmarks" / "data"


def test_accuracy_on_timelines_has_not_regressed():
    scores = score_timelines(load_stores(DATA_DIRECTORY / "timelines" / "held_out"))
    assert scores["precision"] >= 0.87
    assert scores["recall"] >= 0.40
    assert scores["surfaced"] >= 0.68
    assert scores["interrupted"] <= 0.087


def test_accuracy_on_stores_has_not_regressed():
    scores = score_stores(collect_kb_findings, load_stores(DATA_DIRECTORY / "stores" / "held_out"))
    assert scores["precision"] >= 0.94
    assert scores["recall"] >= 0.40
    assert scores["surfaced"] >= 0.67
    assert scores["likely per unchanged store"] <= 0.25
