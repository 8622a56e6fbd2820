"""Calls written for Memstate, under `--prefix memstate`."""

import pytest

from tests.mcp.clients import connect_stdio

pytestmark = pytest.mark.anyio


async def test_memory_id_is_a_version_id_or_a_key(kb, repo):
    api = kb.in_project("api")
    old_id, new_id = (api.set("db.engine", value).id for value in ("MySQL", "Postgres"))
    shared_id = kb.set_many({"a": "true", "b": "true"}).writes[0].id
    async with connect_stdio(repo, prefix="memstate") as call:
        assert "Postgres" in await call("get", memory_id=new_id)
        assert "Postgres" in await call("get", memory_id="db.engine", project_id="api")
        reply = await call("get", memory_id=old_id, project_id="api")
        assert reply == f"db.engine v1 id {old_id} (past value): MySQL"
        for memory_id in (old_id, new_id, "project.api.db.engine"):
            reply = await call("history", memory_id=memory_id)
            assert "MySQL" in reply and "Postgres" in reply
        assert "a, b have it" in await call("get", memory_id=shared_id, fails=True)
        for memory_id in ("00000000", "mem abc"):
            assert repr(memory_id) in await call("get", memory_id=memory_id, fails=True)


async def test_numeric_revision_and_missing_key(kb, repo):
    for value in ("MySQL", "Postgres", "SQLite"):
        kb.set("db.engine", value)
    kb.set("db.pool", "20")
    async with connect_stdio(repo, prefix="memstate") as call:
        assert (await call("get", keypath="db.engine", at_revision=1)).endswith(": MySQL")
        assert (await call("get", keypath="db.engine", at_revision="9")).endswith(": SQLite")
        kb.set("db", "The database")
        for keypath in ("db", None):
            lines = (await call("get", keypath=keypath, at_revision=2)).splitlines()
            assert [line.split(": ")[1] for line in lines] == ["The database", "Postgres", "20"]
        assert "Postgres" in await call("get", keypath="db.engine", at_revision="HEAD~3")
        assert "not a revision" in await call("get", at_revision="mian", fails=True)
        for tool in ("get", "history"):
            assert (await call(tool, keypath="deploy")).startswith("There is no memory at deploy.")
        await call("delete", keypath="deploy", fails=True)
