"""`kb setup github` and `kb setup pre-commit`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from ruamel.yaml import YAML

from keybook.setup import install_source
from tests.support import clone_repository, run_git, write_file

WORKFLOW, CONFIG = ".github/workflows/kb.yml", ".pre-commit-config.yaml"
URL = "git+https://example.com/o/keybook@abc"


def run_step(repo, name, directory, **variables):
    steps = YAML(typ="safe").load(repo / WORKFLOW)["jobs"]["check"]["steps"]
    script = next(step["run"] for step in steps if step.get("name") == name)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = {**os.environ, "PATH": path, **variables}
    return subprocess.run(
        ["bash", "-ec", script], cwd=directory, env=env, capture_output=True, text=True
    )


@pytest.mark.parametrize(("target", "name"), [("github", WORKFLOW), ("pre-commit", CONFIG)])
def test_setup_is_idempotent_and_reversible(shell, repo, target, name):
    before = sorted(repo.iterdir())
    assert "kb check" in shell("setup", target, "--print").out
    assert not (repo / name).exists()
    for options, action in [((), "created"), ((), "unchanged"), (["--remove"], "removed")]:
        assert shell("setup", target, "--json", *options).json["changes"][0]["action"] == action
    assert shell("setup", target, "--remove").code == 0
    assert sorted(repo.iterdir()) == before
    assert (repo / ".git/kb/setup.json").exists()
    shell("setup", target)
    write_file(
        repo / name, customized := (repo / name).read_text().replace("name: kb check", "name: mine")
    )
    for options in (), ("--remove",):
        shell("setup", target, *options)
        assert (repo / name).read_text() == customized


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint")
@pytest.mark.parametrize("options", [(), ("--from", f"keybook @ {URL}#subdirectory=a")])
def test_actionlint(shell, repo, options):
    assert shell("setup", "github", *options).code == 0
    subprocess.run(["actionlint", WORKFLOW], cwd=repo, check=True)


def test_the_check_step_in_a_clone(shell, repo, tmp_path):
    shell("setup", "github")
    shell("set", "queue.broker", "RabbitMQ")
    shell("set", "runbooks.stuck-orders", "When orders stall, restart the RabbitMQ consumers.")
    run_git(repo, "switch", "-qc", "sqs")
    shell("set", "queue.broker", "Amazon SQS")
    runner, summary = clone_repository(repo, tmp_path / "runner"), tmp_path / "summary"

    def run_check_step(base="origin/main"):
        variables = {"BASE": base, "GITHUB_STEP_SUMMARY": str(summary)}
        return run_step(repo, "Check the memories", runner, **variables)

    run_git(runner, "checkout", "-q", "--detach", "origin/main")
    run_git(runner, "merge", "-q", "--no-ff", "-m", "Merge", "origin/sqs")
    failed = run_check_step()
    assert (failed.returncode, failed.stdout[:12]) == (1, "::error file")
    assert "kb check failed" in summary.read_text()
    base_sha = run_git(runner, "rev-parse", "origin/main").strip()
    queued = run_check_step(base_sha)  # as in a merge queue
    assert (queued.returncode, queued.stdout[:12]) == (1, "::error file")
    write_file(runner / "kb/runbooks/stuck-orders.md", "When orders stall, redrive them.\n")
    assert run_check_step().returncode == 0
    assert run_check_step("missing").returncode != 0


def test_the_workflow_runs_in_a_merge_queue(shell, repo):
    shell("setup", "github")
    workflow = YAML(typ="safe").load(repo / WORKFLOW)
    assert workflow["on"] == ["pull_request", "merge_group"]
    assert "merge_group.base_sha ||" in workflow["jobs"]["check"]["steps"][-1]["env"]["BASE"]


@pytest.mark.parametrize(
    "source", ["git+ssh://git@example.com/k", "keybook @ hg+ssh://example.com/k"]
)
def test_ssh_source_is_rejected_with_the_reason(shell, repo, source):
    result = shell("setup", "github", "--from", source)
    assert result.code == 2 and "no SSH key" in result.err
    assert not (repo / WORKFLOW).exists()


@pytest.mark.parametrize("source", [URL, "git+ssh://git@example.com/k"])
def test_released_workflow_is_removed_or_upgraded(shell, repo, source):
    released = (Path(__file__).parent / "released_workflow.yml").read_text().replace(URL, source)
    write_file(repo / WORKFLOW, released)
    shell("setup", "github", "--remove")
    assert not (repo / WORKFLOW).exists()
    write_file(repo / WORKFLOW, released)
    shell("setup", "github")
    text = (repo / WORKFLOW).read_text()
    assert "merge_group" in text and (source in text) == (source == URL)


def test_the_job_fails_without_a_source(shell, repo, monkeypatch):
    monkeypatch.setattr(install_source, "get_installed_source", lambda: None)
    assert "KEYBOOK_SOURCE" in shell("setup", "github").out
    for source in "", "keybook":
        result = run_step(repo, "Install kb", repo, SOURCE=source, PIP_NO_INDEX="1")
        assert result.returncode == 1 and "KEYBOOK_SOURCE" in result.stdout


def test_only_from_replaces_the_source(shell, repo):
    for options in ("--from", f"{URL}1"), ("--from", f"{URL}2"), ():
        assert shell("setup", "github", *options).code == 0
    assert f"'{URL}2'" in (repo / WORKFLOW).read_text()


@pytest.mark.parametrize(
    "source", ["", "keybook==1", ".", "git+https://hush@example.com/k", URL + "?hush", URL + "'}}"]
)
def test_invalid_source_is_rejected(shell, repo, source):
    result = shell("setup", "github", "--from", source)
    assert result.code == 2 and "hush" not in result.err
    assert not (repo / WORKFLOW).exists()


@pytest.mark.parametrize(
    ("url", "source"),
    [
        ("https://example.com/o/keybook", URL),
        ("https://a:b@example.com/k", None),
        ("https://localhost/k", None),
        ("ssh://git@example.com/k", None),
        ("file:///src/keybook", None),
    ],
)
def test_the_installed_source(monkeypatch, url, source):
    origin = json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}})
    distribution = SimpleNamespace(read_text=lambda name: origin)
    monkeypatch.setattr(install_source.metadata, "distribution", lambda name: distribution)
    assert install_source.get_installed_source() == source


@pytest.mark.parametrize(
    "text",
    [
        "repos: []  # none\n",
        "# Later\nfail_fast: true",
        "repos:\n# Theirs\n-   repo: meta\n    hooks: [{id: identity}]\nci: {}\n",
        "---\r\nrepos: # all\r\n    - repo: meta\r\n      hooks:\r\n        - id: identity",
    ],
)
def test_existing_config_round_trips(shell, repo, text):
    write_file(repo / CONFIG, text)
    assert shell("setup", "pre-commit").code == 0
    assert (
        YAML(typ="safe").load(repo / CONFIG)["repos"][0]["hooks"][0]["entry"] == "kb check --staged"
    )
    shell("setup", "pre-commit", "--remove")
    assert (repo / CONFIG).read_bytes().decode() == text


@pytest.mark.parametrize("text", ["repos: [", "- a", "repos: 3", "repos: [{repo: meta}]"])
def test_a_config_that_cannot_be_edited(shell, repo, text):
    write_file(repo / CONFIG, text)
    assert shell("setup", "pre-commit").code == 2
    assert (repo / CONFIG).read_text() == text
