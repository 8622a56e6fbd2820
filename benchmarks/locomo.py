"""Recall@10 on LoCoMo: python -m benchmarks.locomo DIRECTORY"""

import re
import sqlite3
import statistics
import sys
import tempfile
from functools import partial

from remembrane import MemoryStore

from benchmarks.contradictions import create_store, load_stores
from keybook import KnowledgeBase, OnnxEmbedder
from keybook.text.tokenizer import load_stop_words


def search_with_kb(mode, memories, questions):
    with tempfile.TemporaryDirectory() as directory, create_store(memories, directory) as kb:
        kb.commit(allow_secret=True)
        with KnowledgeBase.open(directory, embedder=OnnxEmbedder()) as reader:
            results = [reader.search(question, mode=mode) for question in questions]
    assert all(result.mode == mode for result in results), results[0].notices
    return [[hit.key for hit in result.results] for result in results]


def search_with_remembrane(memories, questions):
    peer = MemoryStore()
    for key, value in memories.items():
        peer.store(value, memory_id=key)
    return [[hit.memory.id for hit in peer.recall(q, k=10, touch=False)] for q in questions]


def search_with_fts5(memories, questions):
    connection = sqlite3.connect(":memory:")
    connection.execute(
        "CREATE VIRTUAL TABLE notes USING fts5(key UNINDEXED, text, tokenize = porter)"
    )
    connection.executemany("INSERT INTO notes VALUES (?, ?)", memories.items())
    for question in questions:
        words = set(re.findall(r"\w+", question.lower())) - load_stop_words()
        query = "SELECT key FROM notes WHERE notes MATCH ? ORDER BY rank LIMIT 10"
        yield [key for (key,) in connection.execute(query, (" OR ".join(f'"{w}"' for w in words),))]


def compute_recall(search, stores):
    recalls = []
    for store in stores:
        rankings = search(
            store["memories"], [question["question"] for question in store["questions"]]
        )
        for question, keys in zip(store["questions"], rankings, strict=True):
            recalls.append(
                len(set(question["evidence"]) & set(keys)) / len(set(question["evidence"]))
            )
    return statistics.mean(recalls)


if __name__ == "__main__":
    print("| | Recall@10 |\n|---|--:|")
    for name, search in {
        "kb, lexical": partial(search_with_kb, "lexical"),
        "kb, hybrid": partial(search_with_kb, "hybrid"),
        "FTS5, Porter stems, no stop words": search_with_fts5,
        "Remembrane": search_with_remembrane,
    }.items():
        print(f"| {name} | {compute_recall(search, load_stores(sys.argv[1])):.3f} |", flush=True)
