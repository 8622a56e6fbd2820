"""Measure each page's latency and size over HTTP: python -m benchmarks.dashboard [SIZE ...]"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.synthetic import Corpus
from keybook import KnowledgeBase
from tests.support import make_repository
from tests.web.serving import serve_dashboard

RUN_COUNT = 11


def populate_store(kb, size):
    """Write `size` memories and return `{name: URL path}` of the pages to measure.

    Half of the memories share one parent key, and one memory has `size // 10` versions.
    """
    corpus = Corpus()
    # These writes come first, because each is faster in a small store.
    for number in range(size // 10):
        kb.set(
            "often", f"{corpus.generate_sentence()} Take {number}.", why=corpus.generate_sentence()
        )
    keys = list(memories := corpus.generate_memories(size // 2))
    for start in range(0, len(keys), 50):
        tags, (category, source) = corpus.sample_words(2), corpus.sample_words(2)
        batch = {key: memories[key] for key in keys[start : start + 50]}
        kb.set_many(batch, tags=["common", *tags], category=category, source=source)
    kb.set_many({f"wide.n{number}": corpus.generate_value() for number in range(size // 2)})
    kb.snapshot("earlier")
    kb.set("large", "\n\n".join(corpus.generate_value() for _ in range(size * 2))[: size * 100 - 1])
    for _ in range(size // 100):
        kb.episode_end(kb.episode_start(corpus.generate_sentence()).id)
    return {
        "browse": "/",
        "browse, half under one key": "/?under=wide&page=2",
        "browse, by tag": "/?tag=common",
        "browse, at a snapshot": "/?at=earlier",
        "search": f"/?q={corpus.generate_question().replace(' ', '+')}",
        "memory": f"/memory/{keys[0]}",
        "memory, 100 bytes a memory": "/memory/large",
        "memory, many versions": "/memory/often",
        "memory, its oldest versions": "/memory/often?page=9999",
        "edit": f"/edit/{keys[0]}",
        "review": "/review",
        "activity": "/activity",
    }


def measure_request(ui, path):
    start = time.perf_counter()
    reply = ui.request(path)
    assert reply.status == 200, reply.text
    return (time.perf_counter() - start) * 1000, len(reply.body.encode())


def measure_pages(size, directory):
    repo = make_repository(Path(directory, str(size)))
    with KnowledgeBase.init(repo, commit="auto") as kb:
        pages = populate_store(kb, size)
        with serve_dashboard(repo) as ui:
            ui.wait_for_check()
            views = {
                path: [measure_request(ui, path) for _ in range(RUN_COUNT)]
                for path in pages.values()
            }
            print(f"\n{size:,} memories: median ms, first view, just after a write; bytes")
            for name, path in pages.items():
                first, length = views[path][0]
                median, after = statistics.median(ms for ms, _ in views[path]), []
                for number in range(3):
                    kb.set("probe", f"Before {name} {number}")
                    after.append(measure_request(ui, path)[0])
                figures = "".join(f"{ms:6.0f}" for ms in (median, first, statistics.median(after)))
                print(f"  {name:30}{figures}{length:9,}", flush=True)


if __name__ == "__main__":
    os.environ.setdefault("KB_EMBEDDER", "none")
    with tempfile.TemporaryDirectory() as temporary_directory:
        for count in map(int, sys.argv[1:] or (100, 10_000)):
            measure_pages(count, temporary_directory)
