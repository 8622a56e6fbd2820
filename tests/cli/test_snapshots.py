"""Snapshots of the complete output of the main commands.

Each file in `snapshots/` is a transcript, whose `$ kb` lines run in order in a new store. To add a
case, add a command line or a file. To record the current output, run:

    UPDATE_SNAPSHOTS=1 pytest tests/cli/test_snapshots.py
"""

import os
import re
import shlex
from pathlib import Path

import pytest

from tests.drift_support import add_code, commit_rename_on_branch

SNAPSHOT_PATHS = sorted((Path(__file__).parent / "snapshots").glob("*.txt"))


def normalize_output(text, repository_root):
    """Replace the paths, times and hashes that differ between runs."""
    text = text.replace(str(repository_root), "ROOT").replace("ROOT\\", "ROOT/")
    text = re.sub(r"\d{4}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d)?(?:Z|[+-]\d\d:\d\d))?", "DATE", text)
    return re.sub(r"\b(?:[0-9a-f]{40}|[0-9a-f]{7,8})\b", "HASH", text)


@pytest.mark.parametrize("path", SNAPSHOT_PATHS, ids=lambda path: path.stem)
def test_output_matches_snapshot(shell, repo, monkeypatch, path):
    monkeypatch.setenv("COLUMNS", "80")
    if path.stem == "check_code":
        add_code(repo)
        commit_rename_on_branch(repo)
    expected = path.read_text("utf-8")
    transcripts = []
    for command_line in re.findall(r"^\$ kb (.*)", expected, re.MULTILINE):
        exit_code, stdout, stderr = shell(*shlex.split(command_line))
        output = stdout + "".join(f"[stderr] {line}\n" for line in stderr.splitlines())
        output += f"[exit {exit_code}]\n" if exit_code else ""
        transcripts.append(f"$ kb {command_line}\n{normalize_output(output, repo)}")
    actual = "\n".join(transcripts)
    if os.environ.get("UPDATE_SNAPSHOTS"):
        path.write_text(actual, "utf-8", newline="\n")
    assert transcripts
    assert actual == path.read_text("utf-8")
