"""Sessions, episodes, the access log and the personal store, through MCP."""

import shutil

import pytest

from keybook.model.token_count import count_tokens
from tests.mcp.clients import build_environment, connect_http, connect_stdio, start_http_server
from tests.support import get_value, run_git, run_kb_process

pytestmark = pytest.mark.anyio


async def test_session_stays_local_until_it_is_promoted(kb, repo):
    head = run_git(repo, "rev-parse", "HEAD")
    async with connect_stdio(repo, "--tools", "all") as call:
        await call("set", keypath="build.suspect", value="The cache key", session="ci")
        await call("set", keypath="scratch", value="word " * 9000, session="ci")
        for tool, arguments in [
            ("get", {"keypath": "build.suspect"}),
            ("search", {"query": "cache"}),
            ("context", {"query": "cache"}),
        ]:
            assert "The cache key" in await call(tool, session="ci", **arguments)
            assert "The cache key" not in await call(tool, fails=tool == "get", **arguments)
        assert "offset=" in await call("get", keypath="scratch", include_content=True, session="ci")
        await call("delete", keypath="scratch", session="ci")
        assert "no memory" in await call("promote", keypath="scratch", session="ci", fails=True)
        assert run_git(repo, "rev-parse", "HEAD") == head
        await call("promote", keypath="build.suspect", session="ci", why="Confirmed")
    (version,) = kb.history("build.suspect").versions
    assert (version.value, version.why, version.source) == ("The cache key", "Confirmed", "editor")


async def test_episode_and_the_access_log(kb, repo, shell):
    kb.set_many({"auth.method": "Sessions in Redis", "db.engine": "Postgres"})
    async with connect_stdio(repo, "--tools", "all", name="cursor") as call:
        id = (await call("episode_start", task="Add rate limiting")).split()[0]
        await call("get", keypath="auth.method")
        await call("set", keypath="login.limit", value="5 a minute")
        await call("episode_event", id=id, text="Added a token bucket. " * 900)
        await call("feedback", keypath="auth.method", useful=True)
        reply = await call("episode_show", id=id)
        assert count_tokens(reply) <= 2000
        assert "offset=" in reply
        assert "kept as episodes." in await call("episode_end", id=id, outcome="Done", keep=True)
        assert id in await call("episode_list", query="bucket")
        assert "See kb_episode_list." in await call("episode_show", id="nope", fails=True)
        assert "readers: cursor 1\n" in await call("stats")
    assert shell("stats", "--json").json["readers"] == {"cursor": 1}
    episode = kb.episode_show(id)
    assert (episode.client, episode.read) == ("cursor", ("auth.method",))
    assert episode.written == ("login.limit", episode.key)
    assert "Outcome: Done" in get_value(kb, episode.key)


async def test_personal_store_is_merged_on_stdio_only(kb, repo, tmp_path):
    home = {"HOME": str(tmp_path)}
    env = build_environment(**home)
    kb.set("db.engine", "Postgres")
    async with connect_stdio(repo, **home) as call:
        assert "[personal]" not in await call("context")
        run_kb_process(repo, "set", "style.indent", "Tabs, always", "--global", env=env)
        context_text = await call("context", query="indent")
    assert "[personal] style.indent: Tabs, always" in context_text
    assert (
        run_kb_process(repo, "context", "indent", "--json", env=env)
        .json["text"]
        .replace("kb search and kb get", "kb_search and kb_get")
        == context_text
    )

    personal = run_kb_process(repo, "mcp", "--test", "--global", "--json", env=env).json["root"]
    with start_http_server(repo, **home) as server:
        async with connect_http(server.url) as call:
            assert "Tabs" not in await call("context", query="indent")
            assert "not a worktree" in await call("get", root=personal, fails=True)
    for option in ("--global", f"--root={personal}"):
        result = run_kb_process(repo, "mcp", "--http", "--port=0", option, env=env, timeout=60)
        assert (result.code, "never served" in result.err) == (2, True)

    async with connect_stdio(repo, **home) as call:
        assert "Tabs" in await call("context")
        shutil.rmtree(personal)
        assert "Postgres" in await call("context")
