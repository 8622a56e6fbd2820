"""Replies in a sub-project, and in an empty project next to one."""

import pytest

from keybook.model.token_count import count_tokens
from tests.mcp.clients import connect_stdio

pytestmark = pytest.mark.anyio


async def test_read_of_an_empty_project_starts_with_the_other_projects(kb, repo):
    kb.in_project("api").set_many({"db.engine": "Postgres", "port": "8080"})
    kb.in_project("web").set("colour", "Blue")
    async with connect_stdio(repo) as call:
        assert await call("context") == (
            'The project api has 2 memories: call kb_context(project_id="api").\n'
            'The project web has 1 memory: call kb_context(project_id="web").'
        )
        for tool, arguments in [
            ("get", {}),
            ("get", {"keypath": "port", "fails": True}),
            ("search", {"query": "port"}),
            ("history", {}),
            ("context", {"project_id": "mistyped"}),
        ]:
            reply = await call(tool, **arguments)
            assert reply.startswith(
                f'The project api has 2 memories: call kb_{tool}(project_id="api"'
            )
        assert "The project" not in await call("get", keypath="project.api.port")
        assert "Postgres" in await call("context", project_id="api")
        kb.set("name", "Shop")
        assert "The project" not in await call("context")
        tools = await call.list_tools()
        for name in ("kb_set", "kb_set_many", "kb_remember"):
            assert "Omit" in tools[name].input_schema["properties"]["project_id"]["description"]


async def test_keys_are_short_and_values_are_unchanged(kb, repo):
    async with connect_stdio(repo) as call:

        async def call_in_project(tool, **arguments):
            reply = await call(tool, project_id="api", **arguments)
            assert "project.api" not in reply, reply
            return reply

        await call("set", keypath="db.engine", value="MySQL", project_id="api")
        assert "updated db.engine" in await call_in_project("set", keypath="db.engine", value="Pg")
        reply = await call_in_project("set", keypath="guide", value="See [[db.engine]], [[no.key]]")
        assert 'kb_replace(keypath="guide", old=…, new=…, project_id="api")' in reply + (
            await call_in_project("check", all=True)
        )
        await call_in_project("set_many", entries=[{"keypath": "db.engine", "value": "SQLite"}])
        await call_in_project("remember", content="## Auth\n- Provider: Okta")
        assert "links: db.engine" in await call_in_project("get", keypath="guide")
        for tool, arguments in [
            ("get", {}),
            ("get", {"include_content": True}),
            ("search", {"query": "db engine"}),
            ("history", {}),
            ("context", {}),
        ]:
            assert "db.engine" in await call_in_project(tool, **arguments)
        assert count_tokens(await call_in_project("context", budget=40)) <= 40
        await call_in_project("delete", keypath="guide")
        await call_in_project("move", keypath="db", new_keypath="data")
        await call_in_project("history", keypath="data.engine")
        await call_in_project("delete", keypath="data.engine")
        reply = await call("get", keypath="data.engine", project_id="api", fails=True)
        assert "no memory at data.engine" in reply
        assert "`kb restore project.api.data.engine` in a shell" in reply
        assert 'kb_history(keypath="data.engine", project_id="api")' in reply

        value = "project.api.port is the key\n- project.api.host too"
        await call_in_project("set", keypath="note", value=value)
        for tool, arguments in [("get", {"keypath": "note"}), ("search", {"query": "key host"})]:
            assert (await call(tool, project_id="api", **arguments)).count("project.api.") == 2
        assert "- note: project.api.port is" in await call("context", project_id="api")
        assert (await call("get", keypath="project.api.note")).startswith("project.api.note")
