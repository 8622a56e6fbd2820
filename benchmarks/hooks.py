"""Compare hooks with a trivial typer command: python -m benchmarks.hooks [MEMORY_COUNT]"""

import compileall
import itertools
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import keybook
from benchmarks.programs import KB_EXECUTABLE, TRIVIAL_COMMAND
from benchmarks.synthetic import Corpus
from benchmarks.timing import measure_interleaved, print_row, print_table_header
from keybook import KnowledgeBase
from tests.support import make_repository, run_git, write_file

MODULE_COUNT = 20
ROUND_COUNT, SAMPLES_PER_ROUND = 6, 3


def create_store(directory, memory_count):
    """Return a repository whose memories refer to `MODULE_COUNT` files, and a matching prompt."""
    repo, corpus = make_repository(directory / "shop"), Corpus()
    memories = corpus.generate_memories(memory_count - 2 * MODULE_COUNT)
    with KnowledgeBase.init(repo) as kb:
        kb.set_many(memories)
        for number in range(MODULE_COUNT):
            path = f"src/module_{number}/main.py"
            write_file(repo / path, f"def run_job_{number}():\n    return {number}\n")
            kb.set(f"code.scope_{number}", corpus.generate_value(), about=[f"src/module_{number}"])
            kb.set(f"code.entry_{number}", f"`run_job_{number}` is defined in `{path}`.")
    run_git(repo, "add", "-A")
    run_git(repo, "commit", "-qm", "Add the modules and the store")
    return repo, f"Explain this: {next(iter(memories.values()))}"


def get_child_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class TimedCommand:
    """Runs `command` with the hook `event` for a given session, and records its CPU time."""

    def __init__(self, repo, command, event, expects_output):
        self._repo, self._command, self._event = repo, command, event
        self._expects_output = expects_output
        self.cpu_milliseconds = []

    def __call__(self, session):
        data = json.dumps({"session_id": session, "cwd": str(self._repo), **self._event}).encode()
        start = get_child_cpu_seconds()
        output = subprocess.check_output(self._command, input=data, cwd=self._repo)
        self.cpu_milliseconds.append(1000 * (get_child_cpu_seconds() - start))
        assert bool(output) == self._expects_output, (self._event, output)


def measure_events(repo, sessions, cases):
    """Print a row for each of `cases`, which maps a label to an event and `expects_output`."""
    commands = [TimedCommand(repo, TRIVIAL_COMMAND, {}, True)]
    commands += [TimedCommand(repo, [KB_EXECUTABLE, "hook", "claude"], *c) for c in cases.values()]
    wall_times = measure_interleaved(
        sessions.__next__, *commands, rounds=ROUND_COUNT, samples_per_round=SAMPLES_PER_ROUND
    )
    cpu_times = [statistics.median(command.cpu_milliseconds) for command in commands]
    for label, wall, cpu in zip(["trivial command", *cases], wall_times, cpu_times, strict=True):
        print_row(label, wall, f"{wall / wall_times[0]:.2f}", cpu, f"{cpu / cpu_times[0]:.2f}")


def measure_hooks(directory, memory_count):
    repo, prompt = create_store(directory, memory_count)
    sessions = map(str, itertools.count())

    def make_file_event(path):
        return {"hook_event_name": "PostToolUse", "tool_input": {"file_path": str(repo / path)}}

    stop_event = {"hook_event_name": "Stop"}
    print_table_header(f"{memory_count:,} memories", "wall ms", "ratio", "CPU ms", "ratio")
    cases = {
        "file, no memory": (make_file_event("app.py"), False),
        "file, 2 memories": (make_file_event("src/module_1/main.py"), True),
        "prompt, matches": ({"hook_event_name": "UserPromptSubmit", "prompt": prompt}, True),
        "stop, no change": (stop_event, False),
    }
    measure_events(repo, sessions, cases)
    write_file(repo / "app.py", "print('changed')\n")
    measure_events(repo, sessions, {"stop, a change with no finding": (stop_event, False)})
    write_file(repo / "src/module_2/main.py", "def start_job():\n    return 2\n")
    measure_events(repo, sessions, {"stop, 1 finding": (stop_event, True)})


if __name__ == "__main__":
    compileall.compile_dir(Path(keybook.__file__).parent, quiet=1)  # as pip does on installing
    os.environ["KB_EMBEDDER"] = "none"
    with tempfile.TemporaryDirectory() as temporary_directory:
        measure_hooks(Path(temporary_directory), int(sys.argv[1]) if sys.argv[1:] else 1000)
