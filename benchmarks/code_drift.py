"""Score and time `kb check --base` and agentslint on labelled commits.

python -m benchmarks.code_drift CASES_JSONL CLONES_DIRECTORY --scorer PATH

agentslint checks a snapshot, so only its diagnostics that are new after the commit count: errors
as `likely`, warnings as `possible`. It is configured to read each case's instruction files, because
its default is AGENTS.md only. Its time is that of one snapshot. It has no telemetry.
"""

import argparse
import compileall
import importlib.util
import json
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import keybook
from benchmarks import timing
from benchmarks.programs import KB_EXECUTABLE, PEER_BIN_DIRECTORY, TRIVIAL_COMMAND

HELD_OUT_REPOSITORIES = (
    "entireio/cli",
    "openai/openai-agents-python",
    "max-sixty/worktrunk",
    "cloudflare/sandbox-sdk",
    "Shopify/roast",
)
AGENTSLINT = PEER_BIN_DIRECTORY / "agentslint"
KB_NAME, PEER_NAME, TRIVIAL_NAME = "kb", "agentslint 0.1.0", "trivial typer command"
SCORE_HEADINGS = {
    "precision": "Precision",
    "recall": "Recall",
    "surfaced": "Surfaced",
    "clean_commits_failed": "Clean commits failed",
    "lines_per_clean_commit": "Lines per clean commit",
}
TIMED_ROUND_COUNT = 3


def import_scorer(path):
    spec = importlib.util.spec_from_file_location("code_drift_scorer", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def run_agentslint(work_tree, config_path):
    """Return the set of (severity, path, line, rule, reference) for the checked-out snapshot."""
    command = [AGENTSLINT, "check", ".", "--format", "json", "--config", config_path]
    process = subprocess.run(command, cwd=work_tree, capture_output=True, text=True)
    if process.returncode not in (0, 1):
        raise SystemExit(f"agentslint exited {process.returncode}: {process.stderr[:200]}")
    return {
        (item["severity"], item["file"], item["line"], item["rule"], item.get("reference"))
        for item in json.loads(process.stdout)["diagnostics"]
    }


def find_new_peer_lines(scorer, work_tree, config_path):
    """Return (confidence, path, line) for the diagnostics of HEAD that HEAD~1 does not have."""
    scorer.run_git(work_tree, "checkout", "-qf", "--detach", "HEAD~1")
    before = run_agentslint(work_tree, config_path)
    scorer.run_git(work_tree, "checkout", "-qf", "-")
    return [
        ("likely" if severity == "error" else "possible", path, line)
        for severity, path, line, *_ in run_agentslint(work_tree, config_path) - before
    ]


def time_processes(scorer, work_tree, case, config_path):
    """Return each program's median seconds over interleaved rounds."""
    programs = {
        KB_NAME: lambda: scorer.make_kb_checker(str(KB_EXECUTABLE))(work_tree, case),
        PEER_NAME: lambda: run_agentslint(work_tree, config_path),
        TRIVIAL_NAME: lambda: subprocess.run(TRIVIAL_COMMAND, capture_output=True, check=True),
    }
    durations = defaultdict(list)
    for _ in range(TIMED_ROUND_COUNT):
        for name, run_program in programs.items():
            durations[name].append(timing.measure_seconds(run_program))
    return {name: statistics.median(values) for name, values in durations.items()}


def measure_cases(scorer, cases, clones_directory):
    """Check out each case once. Return (case, lines by checker, seconds by program) tuples."""
    measurements = []
    with tempfile.TemporaryDirectory() as directory:
        cases_path, config_path = Path(directory, "cases.jsonl"), Path(directory, "peer.toml")
        cases_path.write_text("\n".join(map(json.dumps, cases)))
        for work_tree, case in scorer.iterate_cases(cases_path, clones_directory):
            config_path.write_text(f"files = {json.dumps(case['memory_paths'])}\n")
            lines = {PEER_NAME: find_new_peer_lines(scorer, work_tree, config_path)}
            # Git re-reads every file whose mtime is in the same second as the index's mtime.
            time.sleep(1)
            scorer.run_git(work_tree, "update-index", "-q", "--refresh")
            lines[KB_NAME] = scorer.make_kb_checker(str(KB_EXECUTABLE))(work_tree, case)
            measurements.append((case, lines, time_processes(scorer, work_tree, case, config_path)))
    return measurements


def compute_scores(scorer, measurements, name):
    """Replay the recorded lines of checker `name` through the scorer, without a second checkout."""
    recorded = [(lines[name], case) for case, lines, _ in measurements]
    with patch.object(scorer, "iterate_cases", return_value=recorded):
        return scorer.score_checker(lambda lines, _case: lines, None, None)


def print_table(scorer, measurements):
    medians = {
        name: statistics.median(seconds[name] for _, _, seconds in measurements)
        for name in (KB_NAME, PEER_NAME, TRIVIAL_NAME)
    }
    title = f"{len(measurements)} commits, model-labelled"
    timing.print_table_header(title, *SCORE_HEADINGS.values(), "Median ms", "Ratio to typer")
    for name, median in medians.items():
        cells = ["–"] * len(SCORE_HEADINGS)
        if name != TRIVIAL_NAME:
            scores = compute_scores(scorer, measurements, name)
            cells = [f"{scores[key]:.2f}" for key in SCORE_HEADINGS]
        timing.print_row(name, *cells, round(1000 * median), median / medians[TRIVIAL_NAME])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases_file", type=Path)
    parser.add_argument("clones_directory", type=Path)
    parser.add_argument("--scorer", type=Path, required=True, help="path of the scorer module")
    selection = parser.add_mutually_exclusive_group()
    selection.add_argument(
        "--repository",
        nargs="+",
        action="extend",
        metavar="NAME",
        help="OWNER/NAME; default: every repository that is not held out",
    )
    selection.add_argument("--held-out", action="store_true", help="only the held-out repositories")
    arguments = parser.parse_args()
    if not AGENTSLINT.exists():
        parser.error(f"{AGENTSLINT} does not exist; run `make .venv-peer/installed`")

    cases = [json.loads(line) for line in arguments.cases_file.read_text().splitlines()]
    available = {case["repo"] for case in cases}
    selected = set(arguments.repository or available - set(HELD_OUT_REPOSITORIES))
    if arguments.held_out:
        selected = set(HELD_OUT_REPOSITORIES)
    if unknown := selected - available:
        parser.error(f"cases_file has no case for {', '.join(sorted(unknown))}")
    cases = [case for case in cases if case["repo"] in selected]
    if {bool(case["stale"]) for case in cases} != {True, False}:
        parser.error("the scorer needs at least one case with stale lines and one without")

    compileall.compile_dir(Path(keybook.__file__).parent, quiet=1)  # as pip does on installing
    scorer = import_scorer(arguments.scorer)
    print_table(scorer, measure_cases(scorer, cases, arguments.clones_directory))


if __name__ == "__main__":
    main()
