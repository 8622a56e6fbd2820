"""Compare the checker's accuracy with Remembrane's.

python -m benchmarks.contradictions DIRECTORY [--show] [--alone]

DIRECTORY has one JSON file per store, with `memories` and `changes`. A change's `flags` are the
keys that it should flag. `--show` prints the errors; `--alone` runs only kb.
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

from keybook import KnowledgeBase
from keybook.check.context import CheckContext
from keybook.check.engine import run_rules
from keybook.model.document import render_document
from keybook.model.findings import Change
from keybook.model.keys import key_to_path

RULES = ("conflict", "stale")


def load_stores(*directories):
    paths = sorted(path for directory in directories for path in Path(directory).glob("*.json"))
    return [json.loads(path.read_text("utf-8")) for path in paths]


def create_store(memories, directory):
    kb = KnowledgeBase.init(directory, commit="manual", embedder=False)
    kb.set_many(memories, allow_secret=True)
    return kb


def create_check_context(kb, memories, change):
    """Return a context with `change` overlaid on the store, as `check --base` does."""
    key, new = change["key"], change["value"]
    index = kb._store.index.create_overlay({key_to_path(key): new and render_document(new)})
    action = "deleted" if new is None else "updated" if key in memories else "created"
    return CheckContext(kb._store, [Change(key, action, memories.get(key), new)], index=index)


def collect_kb_findings(store):
    """Return `{key: confidence}` per change, and the unchanged store's likely findings."""
    with (
        tempfile.TemporaryDirectory() as directory,
        create_store(store["memories"], directory) as kb,
    ):
        false_positives = [
            f.message
            for f in kb.check(all=True).findings
            if f.rule in RULES and f.confidence == "likely"
        ]
        confidences_by_change = []
        for change in store["changes"]:
            findings = run_rules(create_check_context(kb, store["memories"], change))[::-1]
            confidences_by_change.append(
                {key: f.confidence for f in findings if f.rule in RULES for key in f.keys}
            )
        return confidences_by_change, false_positives


def collect_remembrane_findings(store):
    from remembrane import MemoryStore

    def find_conflicts(memories):
        peer = MemoryStore()
        for key, value in memories.items():
            peer.store(f"{key}: {value}", memory_id=key)
        return [
            ({conflict.a.id, conflict.b.id}, conflict.confidence) for conflict in peer.conflicts()
        ]

    confidences_by_change = []
    for change in store["changes"]:
        memories = {**store["memories"], change["key"]: change["value"]}
        conflicts = find_conflicts({key: value for key, value in memories.items() if value})
        confidences_by_change.append(
            {
                key: confidence
                for pair, confidence in conflicts
                if change["key"] in pair
                for key in pair
            }
        )
    return confidences_by_change, [
        pair for pair, confidence in find_conflicts(store["memories"]) if confidence == "likely"
    ]


def score_stores(collect_findings, stores, show_errors=False):
    total = Counter()
    for store in stores:
        confidences_by_change, false_positives = collect_findings(store)
        total["false_positives"] += len(false_positives)
        if show_errors and false_positives:
            print("on clean:", *false_positives, sep="\n  ")
        for change, confidences in zip(store["changes"], confidences_by_change, strict=True):
            confidences.pop(change["key"], None)
            expected_keys = set(change["flags"])
            likely = {
                key for key, confidence in confidences.items() if confidence == "likely"
            } - set(change["tolerated"])
            total.update(
                changes=1,
                expected=len(expected_keys),
                reported=len(confidences),
                likely=len(likely),
                correct=len(likely & expected_keys),
                surfaced=len(expected_keys & confidences.keys()),
            )
            for key in sorted(likely ^ expected_keys) if show_errors else ():
                verdict = "false" if key in likely else "weak" if key in confidences else "missed"
                print(f"{verdict} [{change['kind']}] {change['key']}: {change['value']!r}")
                print(f"    {key}: {store['memories'][key]!r}")
    return {
        "precision": total["correct"] / max(total["likely"], 1),
        "recall": total["correct"] / total["expected"],
        "surfaced": total["surfaced"] / total["expected"],
        "keys per change": total["reported"] / total["changes"],
        "likely per unchanged store": total["false_positives"] / len(stores),
    }


def print_scores(name, collect_findings, stores, show_errors):
    scores = score_stores(collect_findings, stores, show_errors)
    print(f"{name}:", ", ".join(f"{measure} {score:.2f}" for measure, score in scores.items()))


if __name__ == "__main__":
    stores = load_stores(*(argument for argument in sys.argv[1:] if not argument.startswith("--")))
    print_scores("kb", collect_kb_findings, stores, "--show" in sys.argv)
    if "--alone" not in sys.argv:
        print_scores("Remembrane", collect_remembrane_findings, stores, False)
