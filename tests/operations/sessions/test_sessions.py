import logging
import time

import pytest

from keybook import InvalidInputError, KnowledgeBase, NotFoundError, SecretError
from tests.support import get_value, run_git, run_kb_process, write_file

TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3


def advance_clock(monkeypatch, seconds):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + seconds)


def test_session_is_local_isolated_and_survives_reindexing(kb, repo):
    kb.set("plan.step", "durable")
    head = run_git(repo, "rev-parse", "HEAD")
    result = kb.set("plan.step", "try the cache", session="one", tags=["wip"])
    assert (result.action, result.commit) == ("created", None)
    assert kb.set("plan.step", "try the queue", session="one").previous == "try the cache"
    kb.index()
    assert (
        run_kb_process(repo, "get", "plan.step", "--raw", "--session", "one").out
        == "try the queue\n"
    )
    assert [hit.key for hit in kb.search("queue", session="one", tags=["wip"]).results] == [
        "plan.step"
    ]
    assert get_value(kb, "plan.step") == "durable"
    assert kb.search("queue").results == kb.search("queue", session="two").results == ()
    assert kb.in_project("other").list(session="one").keys == ()
    assert (run_git(repo, "rev-parse", "HEAD"), run_git(repo, "status", "--porcelain")) == (
        head,
        "",
    )
    with pytest.raises(SecretError):
        kb.set("token", TOKEN, session="one")


def test_expiry_and_capacity(kb, monkeypatch):
    write_file(kb.root / "kb.yaml", "format: 1\nsession: {capacity: 3, turns: 2}\n")
    for key in "abcd":
        kb.set(key, "x", session="s", ttl="30s" if key == "c" else None)
        kb.add_turn("s", "user", f"said {key} {TOKEN}", {"n": key})
    assert [key for key in kb.list(session="s").keys if "." not in key] == ["b", "c", "d"]
    assert [(t.text, t.data) for t in kb.turns("s").turns] == [
        (f"said {key} [redacted]", {"n": key}) for key in "cd"
    ]
    advance_clock(monkeypatch, 32)
    with pytest.raises(NotFoundError):
        kb.get("c", session="s")
    assert (kb.prune(dry_run=True).short_term, kb.prune().short_term, kb.prune().short_term) == (
        1,
        1,
        0,
    )
    kb.clear_session("s")
    assert kb.list(session="s").keys == ()


@pytest.mark.parametrize("ttl", ["soon", "-5s", "0s", "2", "1e9d", "999999999w"])
def test_invalid_ttl_is_rejected(kb, ttl):
    for session in (None, "s"):
        with pytest.raises(InvalidInputError, match="duration"):
            kb.set("a", "b", ttl=ttl, session=session)
        assert kb.list(session=session).keys == ()


def test_promote(kb):
    kb.set("db.engine", "Postgres")
    kb.set("database.engine", "MySQL", session="s", ttl="1h", tags=["db"])
    result = kb.promote("database.engine", session="s", why="confirmed")
    assert result.commit
    assert result.findings
    memory = kb.get("database.engine").memories[0]
    assert (memory.tags, memory.why, memory.expires) == (("db",), "confirmed", None)
    with pytest.raises(NotFoundError):
        kb.promote("database.engine", session="s")


def test_expired_memory_is_inactive_until_pruned(kb, shell, monkeypatch):
    kb.set_many({"freeze": "No deploys", "sale": "Half price"}, ttl="2h")
    assert kb.search("deploys").results
    advance_clock(monkeypatch, 7300)
    assert (kb.search("deploys").results, kb.context().keys) == ((), ())
    assert "(expired)" in shell("get", "freeze").out
    assert "No deploys [expired]" in shell("get").out
    kb.set("sale", "Full price")
    assert kb.prune(dry_run=True).keys == kb.prune().keys == ("freeze",)
    assert kb.list().keys == ("sale",)
    assert kb.history("freeze").versions[1].value == "No deploys"


def test_layers_share_one_budget_and_the_narrowest_scope_takes_precedence(kb, repo, tmp_path):
    personal = KnowledgeBase.init(tmp_path / "me", alone=True)
    personal.set_many({"style.indent": "tabs", "editor": "Helix", "mode": "careful"})
    kb.set_many({"style.indent": "four spaces", "mode": "normal"})
    kb.set("mode", "debugging", session="s")
    text = kb.context(session="s", personal=personal).text
    assert [line for line in text.split("\n") if line.startswith("- ")] == [
        "- [session] mode: debugging",
        "- [project] style.indent: four spaces",
        "- [personal] editor: Helix",
    ]
    assert kb.context(session="s", personal=personal, budget=25).tokens <= 25
    write_file(kb.root / "kb.yaml", "format: 1\ncontext: {personal: 0}\n")
    assert "Helix" not in kb.context(personal=personal).text
    assert "Helix" not in run_git(repo, "log", "-p", "--all")


def test_an_episode_from_the_shell(kb, shell):
    kb.set("login.limit", "none")
    id = shell("episode", "start", "Throttle the login", "--json").json["id"]
    shell("get", "login.limit")
    shell("set", "login.window", "1 minute")
    assert shell("episode", "event", id, f"Added a bucket with {TOKEN}").code == 0
    ended = shell("episode", "end", id, "Shipped", "--keep", "--json").json
    assert (ended["read"], ended["written"][0]) == (["login.limit"], "login.window")
    assert ended["commit"]
    assert "Added a bucket with [redacted]" in get_value(kb, ended["key"])
    kb.episode_start("Something else")
    assert [episode.id for episode in kb.episode_list("buckets").episodes] == [id]
    assert "Shipped" in shell("episode", "show", id).out
    assert (shell("episode", "event", id, "late").code, shell("episode", "show", "nope").code) == (
        2,
        3,
    )


def test_concurrent_episodes_record_keys_separately(kb):
    first, second = (kb.episode_start(task).id for task in ("one", "two"))
    kb.in_episode(first).set("a", "1")
    kb.in_episode(second).get("a")
    assert (kb.episode_show(first).written, kb.episode_show(first).read) == (("a",), ())
    assert (kb.episode_show(second).written, kb.episode_show(second).read) == ((), ("a",))


def test_stats_and_readers(kb, shell):
    kb.set_many({"db.engine": "Postgres", "database.engine": "MySQL", "idle": "x"}, source="cursor")
    kb.set("idle", "y")
    kb.as_client("zed").search("postgres")
    shell("get", "db.engine")
    assert [reader.client for reader in kb.readers("db.engine")] == ["shell", "zed"]
    stats = kb.stats()
    assert (stats.memories, stats.most_read, stats.findings["likely"]) == (3, {"db.engine": 2}, 1)
    assert stats.never_read == ("database.engine", "idle")
    assert (stats.writers, stats.sources) == ({"Tester": 4}, {"cursor": 2})
    assert sum(day.created for day in stats.growth) == 3
    assert "never read: database.engine, idle" in shell("stats").out


def test_operations_are_traced(kb, repo, caplog):
    with caplog.at_level(logging.DEBUG, "keybook"):
        kb.set("a", "b")
    assert caplog.messages[-1].startswith("set took ")
    assert "keybook: get took " in run_kb_process(repo, "get", "--verbose").err


def test_corrupt_local_database_does_not_block_reads_or_writes(kb, repo):
    kb.set("a", "b")
    kb.close()
    write_file(repo / kb._store.local.path, b"garbage!" * 900)
    assert kb.set("a", "c").commit
    assert kb.search("a").results[0].value == "c"


def test_a_turn_needs_a_role(kb):
    with pytest.raises(InvalidInputError):
        kb.add_turn("s", "", "Hello")
    assert kb.turns("s").turns == ()


def test_prune_removes_sessions_that_are_idle_for_30_days(kb, monkeypatch):
    start = time.time()
    for session in ("abandoned", "read", "written"):
        kb.set("note", "Temporary", session=session)
    monkeypatch.setattr(time, "time", lambda: start + 29 * 86400)
    assert kb.prune().short_term == 0
    kb.get("note", session="read")
    kb.set("other", "Temporary", session="written")
    monkeypatch.setattr(time, "time", lambda: start + 31 * 86400)
    assert kb.prune(dry_run=True).short_term == kb.prune().short_term == 1
    key_counts = [len(kb.list(session=name).keys) for name in ("abandoned", "read", "written")]
    assert key_counts == [0, 1, 2]


def test_kept_episode_is_named_without_a_commit(kb, shell):
    assert shell("init", "--commit", "stage").code == 0
    episode = kb.episode_start("Rotate certificates")
    assert "kept as episodes.rotate_" in shell("episode", "end", episode.id, "--keep").out
    assert "kept as" not in shell("episode", "list").out
