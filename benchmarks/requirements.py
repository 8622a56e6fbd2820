"""`check --all` on labelled requirement sets: python -m benchmarks.requirements DIRECTORY"""

import sys
import tempfile

from remembrane import MemoryStore

from benchmarks.contradictions import RULES, create_store, load_stores


def find_kb_pairs(memories):
    with tempfile.TemporaryDirectory() as directory, create_store(memories, directory) as kb:
        findings = kb.check(all=True).findings
    return {frozenset(f.keys) for f in findings if f.rule in RULES and f.confidence == "likely"}


def find_remembrane_pairs(memories):
    peer = MemoryStore()
    for key, value in memories.items():
        peer.store(value, memory_id=key)
    return {frozenset((c.a.id, c.b.id)) for c in peer.conflicts(min_confidence="likely")}


if __name__ == "__main__":
    print("| | Precision | Recall | F1 |\n|---|--:|--:|--:|")
    for name, find_pairs in (("kb", find_kb_pairs), ("Remembrane", find_remembrane_pairs)):
        correct_count = reported_count = labelled_count = 0
        for store in load_stores(sys.argv[1]):
            reported_pairs, labels = (
                find_pairs(store["memories"]),
                set(map(frozenset, store["conflicts"])),
            )
            correct_count += len(reported_pairs & labels)
            reported_count, labelled_count = (
                reported_count + len(reported_pairs),
                labelled_count + len(labels),
            )
        scores = (
            correct_count / max(reported_count, 1),
            correct_count / labelled_count,
            2 * correct_count / (reported_count + labelled_count),
        )
        print(f"| {name} |", " | ".join(f"{score:.2f}" for score in scores), "|")
