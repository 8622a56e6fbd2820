"""`kb_set_many`, the fields of `kb_set`, and the size of replies."""

import json
import re

import pytest

from tests.mcp.clients import connect_stdio
from tests.support import get_value, run_git

pytestmark = pytest.mark.anyio


async def test_entries_are_one_write_with_their_own_fields(kb, repo):
    version_id = kb.set("db.engine", "MySQL").id
    kb.set("todo", "- first")
    head = run_git(repo, "rev-parse", "HEAD").strip()
    entries = [
        {"keypath": "db.engine", "value": "Postgres", "why": "JSONB", "expect": version_id},
        {"keypath": "todo", "value": "- second", "append": True},
        {"keypath": "rule", "value": "Use uv", "pinned": True, "importance": "0.9", "expect": ""},
        {"keypath": "port", "value": 8080, "topics": ["ops"], "source": "operator"},
    ]
    async with connect_stdio(repo) as call:
        reply = await call("set_many", entries=entries, why="Review")
        assert reply.startswith("2 updated, 2 created (commit ")
        assert "was: MySQL" in reply
        assert run_git(repo, "rev-list", "--count", f"{head}..HEAD").strip() == "1"
        assert await call("set_many", entries=json.dumps([entries[3]])) == "1 unchanged"
        engine, rule, port = (kb.get(key).memories[0] for key in ("db.engine", "rule", "port"))
        assert (engine.why, engine.source, rule.why) == ("JSONB", "editor", "Review")
        assert (rule.pinned, rule.importance) == (True, 0.9)
        assert (port.value, port.tags, port.source) == ("8080", ("ops",), "operator")
        assert get_value(kb, "todo") == "- first\n- second"

        await call("set", keypath="rule", value="Use uv", pinned=False, importance=0)
        (rule,) = kb.get("rule").memories
        assert (rule.pinned, rule.importance) == (False, 0)
        await call("move", keypath="rule", new_keypath="tools.installer")
        assert get_value(kb, "tools.installer") == "Use uv"


async def test_an_invalid_entry_is_named_and_nothing_is_saved(kb, repo):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    async with connect_stdio(repo) as call:
        for entry, expected in [
            ({"keypath": "b"}, "value is missing"),
            ({"keypath": "b", "value": ""}, "value is empty"),
            ({"keypath": "b c", "value": "x"}, "not a valid key"),
            ({"keypath": "A", "value": "x"}, "same key"),
            ({"keypath": "b", "value": "x", "expect": "abcdef12"}, "does not exist"),
            ({"keypath": "b", "value": "x", "importance": 7}, "Invalid importance"),
            ({"keypath": "b", "value": "x", "importance": "high"}, "Invalid importance 'high'"),
            ({"keypath": "b", "value": "x", "allow_secret": True}, "Unknown argument"),
            ({"keypath": "b", "value": token}, "Nothing was saved"),
            ({"keypath": "b", "value": "x", "why": token}, "Nothing was saved"),
        ]:
            entries = [{"keypath": "a", "value": "valid"}, entry]
            reply = await call("set_many", entries=entries, fails=True)
            assert re.search(rf"entries\[1\]: .*{expected}", reply), reply
            assert token not in reply
        for entries in ([], "text", ["a"], [[]]):
            assert "Invalid entries" in await call("set_many", entries=entries, fails=True)
    assert kb.list().keys == ()


async def test_remember_follows_the_example_in_its_description(kb, repo):
    async with connect_stdio(repo) as call:
        description = (await call.list_tools())["kb_remember"].description
        example, key = re.search(r": (`#.*?`) is ([\w.]+\w)", description).groups()
        await call("remember", content="\n".join(re.findall(r"`(.*?)`", example)))
    assert kb.list().keys == (key,)


async def test_commit_state_is_reported_when_it_changes(kb, repo):
    async with connect_stdio(repo) as call:
        assert "(commit " in await call("set", keypath="a", value="1")
        assert "(" not in await call("set", keypath="b", value="2")
        settings = kb.root / "kb.yaml"
        settings.write_text(settings.read_text().replace("commit: auto", "commit: stage"))
        assert "(staged)" in await call("set", keypath="c", value="3")
        assert "(" not in await call("set", keypath="d", value="4")


async def test_overview_lists_every_key_if_the_values_do_not_fit(kb, repo):
    kb.set("db.engine", "Postgres")
    async with connect_stdio(repo) as call:
        assert await call("get") == "db.engine: Postgres"
        kb.set_many(
            {
                f"service.{name}.{leaf}": f"The {leaf} of {name} is in the manual, on page {index}."
                for index, name in enumerate(f"s{number}" for number in range(12))
                for leaf in ("owner", "port", "region")
            }
        )
        kb.set("db.pool", "20", status="paused")
        kb.set("old", "Removed", status="archived")
        lines = (await call("get")).splitlines()
        assert lines[:3] == ["db.{engine, pool [paused]}", "service", "  s0.{owner, port, region}"]
        assert lines[-2:] == ["old [archived]", "Keys only: get a keypath for its values."]
        assert len(lines) == 16
        assert "on page 3" in await call("get", keypath="service.s3")
        assert "on page 3" in await call("get", budget=2000)
