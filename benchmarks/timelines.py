"""Measure the findings that writes return, on projects where most writes contradict nothing.

python -m benchmarks.timelines DIRECTORY

DIRECTORY has one JSON file per project. A write's `flags` are the keys that it should flag.
"""

import sys
import tempfile
from collections import Counter

from benchmarks.contradictions import RULES, load_stores
from keybook import KnowledgeBase


def replay_writes(writes):
    """Yield each write, and the `{key: confidence}` of the other memories that its reply names."""
    with (
        tempfile.TemporaryDirectory() as directory,
        KnowledgeBase.init(directory, commit="manual", embedder=False) as kb,
    ):
        for write in writes:
            key, value = write["key"], write["value"]
            result = kb.delete(key) if value is None else kb.set(key, value)
            findings = sorted(result.findings, key=lambda finding: finding.confidence == "likely")
            yield write, {x: f.confidence for f in findings if f.rule in RULES for x in f.keys}


def score_timelines(timelines):
    total = Counter()
    for timeline in timelines:
        for write, confidences in replay_writes(timeline["writes"]):
            expected = set(write["flags"])
            reported = confidences.keys() - ({write["key"], *write["tolerated"]} - expected)
            likely = {key for key in reported if confidences[key] == "likely"}
            total.update(
                expected=len(expected),
                likely=len(likely),
                correct=len(likely & expected),
                surfaced=len(reported & expected),
                harmless=not expected,
                interrupted=bool(reported and not expected),
            )
    return {
        "precision": total["correct"] / max(total["likely"], 1),
        "recall": total["correct"] / total["expected"],
        "surfaced": total["surfaced"] / total["expected"],
        "interrupted": total["interrupted"] / total["harmless"],
    }


if __name__ == "__main__":
    for name, score in score_timelines(load_stores(sys.argv[1])).items():
        print(f"{name}: {score:.3f}")
