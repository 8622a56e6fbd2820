"""The filters of `list`, deletion of its output, and the display of custom fields."""

import os

import pytest

from keybook import InvalidInputError, NotFoundError
from tests.support import run_git, write_file


@pytest.fixture
def populated_kb(kb, repo):
    kb.set("live", "Page the lead. #Ops/oncall", source="Wiki", category="runbook")
    kb.set("old", "First", status="archived", tags=["#infra", "ops"])
    kb.set("old.child", "Second", status="paused")
    kb.set("gone", "Third #infra")
    kb.delete("gone")
    kb.set("before", "Fourth")
    kb.move("before", "after")
    write_file(repo / "kb/lapsed.md", "---\nexpires: 2001-01-01\n---\nFifth\n")
    write_file(repo / "kb/broken.md", "---\ntags: [a\n---\nSixth\n")
    return kb


def test_filters(populated_kb):
    for filters, expected in [
        ({"status": "active"}, ("after", "live")),
        ({"status": ["archived", "paused"]}, ("old", "old.child")),
        ({"status": "expired,malformed"}, ("broken", "lapsed")),
        ({"status": "deleted"}, ("gone",)),
        ({"status": "deleted", "tags": "infra"}, ("gone",)),
        ({"status": "deleted", "tags": "ops"}, ()),
        ({"tags": "ops"}, ("live", "old")),
        ({"tags": ["#OPS", "infra"]}, ("old",)),
        ({"source": "wiki", "category": "Runbook"}, ("live",)),
        ({"key": "old", "status": "active"}, ()),
    ]:
        assert populated_kb.list(**filters).keys == expected, filters


def test_age_ignores_modification_time(kb, repo):
    write_file(repo / "kb/old.md", "First\n")
    run_git(repo, "add", "kb")
    run_git(repo, "commit", "-qm", "Add a memory", "--date=2020-03-04T12:00:00")
    kb.set("new", "Second")
    write_file(repo / "kb/edited.md", "Third\n")
    for name in ("new", "edited"):
        os.utime(repo / f"kb/{name}.md", (1e9, 1e9))
    assert kb.list(older_than="90d").keys == ("old",)
    assert kb.list(newer_than="1h").keys == ("edited", "new")
    assert kb.list(newer_than="2020-03-04", older_than="2020-03-05").keys == ("old",)


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"status": "done"}, "status 'done'"),
        ({"tags": ""}, "tag ''"),
        ({"source": ""}, "source ''"),
        ({"older_than": "6m"}, "older-than '6m'"),
        ({"newer_than": "2031-13-01"}, "newer-than '2031-13-01'"),
        ({"older_than": "9d", "newer_than": "1d"}, "No memory can be"),
        ({"older_than": "9d", "session": "a"}, "in a session"),
    ],
)
def test_invalid_filter(kb, filters, message):
    with pytest.raises(InvalidInputError, match=message):
        kb.list(**filters)


def test_delete_listed_keys_in_one_commit(populated_kb, shell, repo):
    head = run_git(repo, "rev-parse", "HEAD").strip()
    assert shell("delete")[0] == 0
    keys = shell("list", "--status", "archived", "--status", "paused,malformed")[1].split()
    assert shell("delete", *keys)[0] == 0
    assert run_git(repo, "rev-list", "--count", f"{head}..").strip() == "1"
    assert populated_kb.list().keys == ("after", "lapsed", "live")


@pytest.mark.parametrize("session", [None, "a"])
def test_delete_is_atomic(kb, session):
    kb.set("first", "One", session=session)
    kb.set("second", "Two", session=session)
    with pytest.raises(NotFoundError):
        kb.delete(["first", "missing"], session=session)
    assert kb.delete(["first", "second", "first"], session=session).keys == ("first", "second")


@pytest.mark.parametrize(
    "command", [["get", "vendor"], ["get"], ["get", "--full"], ["context"], ["get", "--json"]]
)
def test_custom_fields_are_shown_redacted(shell, repo, command):
    fields = "contact: Marigold Finch\naliases: [Acme]\ndb: {password: swordfish91}"
    write_file(repo / "kb/vendor.md", f"---\n{fields}\n---\n")
    output = shell(*command)[1]
    assert "contact: Marigold Finch" in output and "aliases: Acme" in output
    assert "swordfish91" not in output
