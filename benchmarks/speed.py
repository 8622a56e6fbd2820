"""Measure all speed figures: python -m benchmarks.speed [SIZE ...] [shapes]"""

import compileall
import os
import sys
import tempfile
from pathlib import Path

import keybook
from benchmarks import operations, shapes
from benchmarks.peers import PeerComparison
from benchmarks.synthetic import Corpus

PARTS = ("300", "10000", "shapes")


def measure_part(part, directory):
    corpus = Corpus(seed=int(os.environ.get("KB_BENCH_SEED", 1)))
    if part == "shapes":
        shapes.measure_shapes(corpus, directory)
        return
    comparison = PeerComparison(corpus, int(part), directory)
    comparison.run_all()
    operations.measure_operations(f"{comparison.size:,} memories", comparison.repo, corpus)


if __name__ == "__main__":
    compileall.compile_dir(Path(keybook.__file__).parent, quiet=1)  # as pip does on installing
    os.environ["KB_EMBEDDER"] = "none"  # hybrid search is enabled explicitly where it is measured
    for part in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as temporary_directory:
            measure_part(part, Path(temporary_directory))
