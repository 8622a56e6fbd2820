import io
import json
import sys

import pytest

from tests.support import CliRunner, run_git, write_file


@pytest.fixture
def run_hook(capsys, monkeypatch):
    """Runs `kb hook CLIENT` on a payload, and returns the parsed output; None if there is none."""

    def run_with_input(client, payload, *options):
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        result = CliRunner(capsys)("hook", client, *options)
        assert (result.code, result.err) == (0, "")
        return result.json if result.out else None

    return run_with_input


@pytest.fixture
def project(staging_kb, repo):
    """A committed store with a memory for each kind of event."""
    write_file(repo / "src/billing/tax.py", "def compute_tax():\n    return 1\n")
    write_file(repo / "scripts/release.sh", "echo release\n")
    staging_kb.set("billing.rounding", "Round half to even.", about=["src/billing"])
    staging_kb.set("auth.session_timeout", "Sessions expire after 30 minutes.")
    staging_kb.set("release.script", "Publish with `scripts/release.sh`.")
    staging_kb.set("tooling.installer", "Never use pip.", pinned=True)
    run_git(repo, "add", "-A")
    run_git(repo, "commit", "-qm", "Add the code and the memories")
    return staging_kb
