"""Listing and undoing resolutions."""

import json
import subprocess

import pytest

from keybook import NotFoundError
from tests.support import KB_COMMAND


@pytest.fixture
def finding(kb):
    kb.set("api.a", "The request timeout is 30 seconds.")
    return kb.set("api.b", "The request timeout is 60 seconds.").findings[0]


def test_undo_is_all_or_none(kb, finding):
    kb.resolve(finding.id, accept=True)
    with pytest.raises(NotFoundError, match="no resolution '0000'"):
        kb.undo_resolution([finding.id, "0000"])
    assert not kb.check(all=True).findings
    kb.undo_resolution(finding.id)
    assert [each.id for each in kb.check(all=True).findings] == [finding.id]


def test_undo_activates_a_moved_memory(kb, finding):
    kb.resolve(finding.id, keep="api.a")
    kb.move("api.b", "old.b")
    assert kb.undo_resolution(finding.id).activated == ("old.b",)
    assert kb.inspect("old.b").memory.status == "active"


def test_undo_keeps_a_later_status(kb, finding):
    kb.resolve(finding.id, keep="api.a")
    kb.set("api.b", status="paused")
    assert kb.undo_resolution(finding.id).activated == ()
    assert kb.inspect("api.b").memory.status == "paused"


def test_list_and_undo_in_the_shell(kb, repo, finding):
    def run_resolve(*arguments):
        return subprocess.check_output([*KB_COMMAND, "resolve", *arguments], cwd=repo, text=True)

    kb.resolve(finding.id, keep="api.a", why="Measured")
    assert f"{finding.id} conflict: kept api.a, archived api.b" in run_resolve("--list")
    assert f"undid {finding.id}: activated api.b" in run_resolve(finding.id, "--undo")
    assert json.loads(run_resolve("--list", "--json"))["resolutions"] == []
