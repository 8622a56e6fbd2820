"""Time `status` and `check --all`: python -m benchmarks.checks REVISION [MEMORY_COUNT ...]

On an unchanged store they run beside a trivial typer command. With an empty index, `check --all`
runs beside the kb of the git REVISION.
"""

import compileall
import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import keybook
from benchmarks.programs import KB_EXECUTABLE, TRIVIAL_COMMAND, run_command
from benchmarks.shapes import create_store
from benchmarks.synthetic import Corpus
from benchmarks.timing import measure_interleaved, print_row, print_table_header
from tests.support import clone_repository


def export_source(revision, directory):
    """Return the compiled `src` of `revision`, written to `directory`."""
    archive = subprocess.check_output(["git", "archive", revision, "src"])
    subprocess.run(["tar", "-x", "-C", directory], input=archive, check=True)
    compileall.compile_dir(directory / "src", quiet=1)
    return directory / "src"


def run_cold_check(repo, source_directory, _):
    shutil.rmtree(repo / "kb/.local", ignore_errors=True)
    command = (sys.executable, "-m", "keybook", "check", "--all")
    assert run_command(repo, *command, PYTHONPATH=str(source_directory))


def measure_checks(directory, memory_count, source_directories):
    memories = Corpus(seed=int(os.environ.get("KB_BENCH_SEED", 1))).generate_memories(memory_count)
    repo = create_store(directory / "store", memories)
    commands = {
        "a trivial typer command": TRIVIAL_COMMAND,
        "`kb status`, unchanged": (KB_EXECUTABLE, "status"),
        "`kb check --all`, unchanged": (KB_EXECUTABLE, "check", "--all"),
    }
    actions = [lambda _, each=each: run_command(repo, *each) for each in commands.values()]
    times = measure_interleaved(lambda: None, *actions, rounds=4, samples_per_round=3)
    print_table_header(f"{memory_count:,} memories", "ms", "Ratio")
    for label, milliseconds in zip(commands, times, strict=True):
        print_row(label, milliseconds, f"{milliseconds / times[0]:.2f}")
    actions = [
        partial(run_cold_check, clone_repository(repo, directory / f"clone{number}"), source)
        for number, source in enumerate(source_directories.values())
    ]
    times = measure_interleaved(lambda: None, *actions, rounds=2, samples_per_round=2)
    for label, milliseconds in zip(source_directories, times, strict=True):
        print_row(
            f"`kb check --all`, cold, {label}", milliseconds, f"{times[0] / milliseconds:.2f}"
        )


if __name__ == "__main__":
    package_directory = Path(keybook.__file__).parent
    compileall.compile_dir(package_directory, quiet=1)  # as pip does on installing
    os.environ["KB_EMBEDDER"] = "none"
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory)
        sources = {sys.argv[1]: export_source(sys.argv[1], root), "now": package_directory.parent}
        for count in sys.argv[2:] or ["1000"]:
            measure_checks(root / count, int(count), sources)
