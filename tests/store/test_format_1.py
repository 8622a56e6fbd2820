"""A format 1 store, kept as a fixture. Every later version must read it; never regenerate it."""

import shutil
from pathlib import Path

import pytest

from keybook import KnowledgeBase
from tests.git.tools import get_git_status, list_commit_files, list_version_values
from tests.support import configure_git_identity, get_value, run_git

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "fixtures/format1"


@pytest.fixture
def format1_kb(side, tmp_path):
    run_git(tmp_path, "clone", "-q", "-b", "main", str(FIXTURE_DIRECTORY / "shop.bundle"), "shop")
    configure_git_identity(repo := tmp_path / "shop")
    shutil.copytree(FIXTURE_DIRECTORY / "git-kb", repo / ".git/kb")
    shutil.copytree(FIXTURE_DIRECTORY / "uncommitted", repo / "kb", dirs_exist_ok=True)
    with KnowledgeBase.open(repo) as kb:
        yield kb


def test_memories_and_projects_are_read(format1_kb):
    assert {
        memory["key"]: memory["value"] for memory in format1_kb.export(all_projects=True).memories
    } == {
        "auth.method": "Sessions, kept in [[db.engine]]",
        "cache.ttl": "The cache TTL is 15 minutes",
        "db.engine": "PostgreSQL",
        "draft": "Second thought",
        "greeting": "Grüße, Welt",
        "project.mobile.db.engine": "SQLite",
        "redis.ttl": "The cache TTL is 60 minutes",
    }
    (engine,) = format1_kb.export("db.engine").memories
    fields = [engine[name] for name in ("category", "source", "why", "importance")]
    assert fields == ["decision", "editor", "It has JSONB", 0.8]
    assert (*engine["tags"], *engine["about"]) == ("storage", "app.py")
    assert format1_kb.project_ids() == ("shop", "mobile")
    assert get_value(format1_kb.in_project("mobile"), "db.engine") == "SQLite"
    assert format1_kb.search("postgresql").results[0].key == "db.engine"


def test_resolved_finding_stays_resolved(format1_kb):
    assert not [
        finding for finding in format1_kb.check(all=True).findings if "cache.ttl" in finding.keys
    ]
    shutil.rmtree(format1_kb.root / ".resolved")
    assert "29b5a163" in [finding.id for finding in format1_kb.check(all=True).findings]


def test_history_snapshots_and_journal_are_read(format1_kb):
    def list_actions(key):
        return [(v.key, v.action, v.why) for v in format1_kb.history(key).versions]

    assert [v.id for v in format1_kb.history("db.engine").versions] == ["32c6afc7", "4546ff97"]
    assert list_actions("auth.method") == [
        ("auth.method", "moved", "One name for it"),
        ("login.method", "created", None),
    ]
    assert list_actions("deploy.host")[0] == ("deploy.host", "deleted", "Shut down")
    assert get_value(format1_kb, "db.engine", at="start") == "MySQL"
    assert get_value(format1_kb, "draft", at="drafted") == "Second thought"
    assert list_version_values(format1_kb, "greeting") == [
        "Grüße, Welt",
        "Typed by hand",
        "Grüße, 世界",
    ]
    assert list_version_values(format1_kb, "draft") == ["Second thought", "First thought"]
    (reset,) = format1_kb.history("queue", all=True).versions
    assert (reset.value, reset.why) == ("RabbitMQ", "Tried it")
    format1_kb.restore(f"queue@{reset.id}")
    repo = format1_kb.root.parent
    assert (list_commit_files(repo), get_git_status(repo)) == (["kb/draft.md", "kb/queue.md"], "")
    format1_kb.restore("deploy.host")
    assert get_value(format1_kb, "deploy.host") == "A rented server"


def test_local_data_is_read(format1_kb):
    assert [(reader.client, reader.count) for reader in format1_kb.readers("db.engine")] == [
        ("editor", 1)
    ]
    assert get_value(format1_kb, "suspect", session="fix-ci") == "The lock file"
    assert [(turn.role, turn.text, turn.data) for turn in format1_kb.turns("fix-ci").turns] == [
        ("user", "Why is the build red?", None),
        ("assistant", "The lock file is stale.", {"tool": "grep"}),
    ]
    (listed,) = format1_kb.episode_list("engines").episodes
    episode = format1_kb.episode_show(listed.id)
    assert (episode.task, episode.outcome) == ("Choose a database", "Chose PostgreSQL")
    assert [event.text for event in episode.events] == ["Compared two engines"]
    assert (episode.client, episode.read, episode.written) == ("editor", ("db.engine",), ("note",))
    votes = format1_kb.feedback("db.engine")
    assert (votes.useful, votes.useless) == (3, 1)
