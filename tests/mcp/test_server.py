"""End-to-end tests of the stdio server. Start-up takes a second, so each test covers an area."""

import json
import re
import shutil
import signal
import sys
import time

import pytest
from mcp import MCPError, types

from keybook import KnowledgeBase
from keybook.model.token_count import count_tokens
from tests.mcp.clients import build_environment, connect_stdio, send_call, start_raw_server
from tests.support import get_value, make_repository, run_git, run_kb_process, write_file

pytestmark = pytest.mark.anyio

PAGINATION_FOOTER = re.compile(
    r"\n\[[\d,]+ more characters: repeat this call with offset=(\d+)\]\Z"
)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_every_tool_in_both_revisions(kb, repo, mode):
    async with connect_stdio(repo, "--tools", "all", mode=mode) as call:
        assert (call.client.protocol_version >= "2026") == (mode == "auto")
        assert "kb_context" in call.client.instructions
        tools = await call.list_tools()
        dumped = {n: t.model_dump_json(by_alias=True, exclude_none=True) for n, t in tools.items()}
        assert not re.search(r'\$ref|\$defs|anyOf|"type":\[|outputSchema', "".join(dumped.values()))
        destructive = {name for name, tool in tools.items() if tool.annotations.destructive_hint}
        assert destructive == {"kb_delete", "kb_delete_project"}

        assert "\n" not in await call("set", keypath="db.engine", value="MySQL")
        assert "was: MySQL" in await call("set", keypath="db.engine", value="Postgres", why="JSONB")
        assert "past value: MySQL" in await call("search", query="db engine")
        assert "via editor" in await call("history", keypath="project.shop.db.engine")
        assert "MySQL" in await call("get", keypath="db.engine", at_revision="HEAD~1")
        assert "auth.provider" in await call("remember", content="## Auth\n- Provider: Okta")
        assert "Okta" in await call("get", keypath=".")
        assert "Okta" in await call("context", query="auth provider", path="app.py")
        assert "Checked" in await call("check", all=True)
        await call("move", keypath="auth", new_keypath="login")
        assert "recursive=true" in await call("delete", keypath="login", fails=True)
        await call("delete", keypath="login", recursive=True)
        hint = await call("get", keypath="login.provider", fails=True)
        assert 'kb_restore(keypath="login.provider")' in hint
        await call("restore", keypath="login.provider")
        assert get_value(kb, "login.provider") == "Okta"
        await call("set", keypath="colour", value="Blue", project_id="My-App")
        assert "Blue" in await call("get", keypath="project.my_app.colour")
        await call("delete_project", project_id="my_app")
        assert len(kb.projects().projects) == 1


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_unknown_tool_is_a_protocol_error(kb, repo, mode):
    async with connect_stdio(repo, mode=mode) as call:
        for tool in ("no_such_tool", "restore"):
            with pytest.raises(MCPError, match=f"Unknown tool 'kb_{tool}'.*kb_move") as raised:
                await call(tool)
            assert raised.value.code == types.INVALID_PARAMS
        assert "created" in await call("set", keypath="a", value="b")


@pytest.mark.parametrize("prefix", ["kb", "memstate"])
async def test_default_tools_are_small(kb, repo, prefix):
    async with connect_stdio(repo, prefix=prefix) as call:
        listed = await call.client.list_tools()
        assert len(listed.model_dump_json(by_alias=True, exclude_none=True)) < 7000
        assert "Unknown argument" in await call("get", session="s", fails=True)


async def test_argument_coercion_errors_and_hints(kb, repo):
    async with connect_stdio(repo, prefix="memstate") as call:
        for index, argument in enumerate([8080, '{"retries": 2}', "-", "see `kb get x`"]):
            await call(
                "set", keypath=f"port.p{index}", value=argument, topics='["db","ops"]', why=""
            )
            (memory,) = kb.get(f"port.p{index}").memories
            assert (memory.value, memory.tags) == (str(argument), ("db", "ops"))
        assert (await call("search", query="port", limit="3")).count("port.p") == 3
        for tool, arguments in [("get", {}), ("context", {}), ("search", {"query": "see"})]:
            assert "see `kb get x`" in await call(tool, **arguments)

        for tool, arguments, expected in [
            ("set", {"keypath": "a", "value": "b", "allow_secret": True}, "Unknown argument"),
            ("delete", {"keypath": "port.p0", "purge": True}, "Unknown argument"),
            ("set", {"keypath": "a"}, "value is missing"),
            ("set", {"keypath": "port.p0", "value": "1", "expect": "abcdef12"}, "has changed"),
            ("search", {"query": "a", "limit": "many"}, "Invalid limit 'many'"),
            ("delete", {"keypath": "zzzzzzzzzz"}, "memstate_search"),
            ("get", {"offset": 99999}, "smaller offset"),
        ]:
            assert expected in await call(tool, fails=True, **arguments)
        token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
        assert token not in await call("set", keypath="ci", value=token, fails=True)

        reply = await call("set", keypath="guide", value="Read [[no.such.key]]")
        reply += await call("check", all=True)
        assert 'memstate_replace(keypath="guide"' in reply
        finding_id = re.search(r'memstate_resolve\(id="(\w+)"', reply)[1]
        assert "accepted" in await call("resolve", id=finding_id)


async def test_store_created_after_server_start(tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    async with connect_stdio(home, "--root", "${workspaceFolder}", HOME=str(home)) as call:
        assert len(await call.list_tools()) == 13
        assert "--root DIR" in await call("set", keypath="a", value="b", fails=True)
    async with connect_stdio(home, HOME=str(home)) as call:
        assert len(await call.list_tools()) == 13
        assert "kb init" in await call("set", keypath="a", value="b", fails=True)
        assert "kb init" in await call("context")
        assert list(home.iterdir()) == []
        KnowledgeBase.init(home).close()
        assert "created" in await call("set", keypath="a", value="b")


async def test_first_write_creates_personal_store(kb, repo, tmp_path):
    async with connect_stdio(repo, "--global", "--project", "notes", HOME=str(tmp_path)) as call:
        await call("get", fails=True)
        assert "created shell" in await call("set", keypath="shell", value="fish")
        assert "fish" in await call("get")
    assert kb.list(all_projects=True).keys == ()


async def test_two_servers_and_the_shell_share_a_store(kb, repo, shell, tmp_path):
    async with (
        connect_stdio(tmp_path, name="one", CLAUDE_PROJECT_DIR=str(repo)) as one,
        connect_stdio(repo, "--root", ".", mode="legacy", CLAUDE_PROJECT_DIR=str(tmp_path)) as two,
    ):
        for index in range(4):  # enough for both to be watching the files
            await one("set", keypath="turn", value=f"first {index}")
            assert f"first {index}" in await two("get", keypath="turn")
            await two("set", keypath="turn", value=f"second {index}")
            assert shell("get", "turn", "--raw").out == f"second {index}\n"
            shell("set", "turn", f"third {index}")
            assert f"turn: third {index}" in await one("search", query="turn")
    assert [v.source for v in kb.history("turn").versions[:3]] == [None, "editor", "one"]


async def test_root_takes_only_worktrees(kb, repo, tmp_path):
    worktree, other = repo / "trees" / "task", make_repository(tmp_path / "other")
    run_git(repo, "worktree", "add", "-q", str(worktree))
    KnowledgeBase.init(other, commit="auto").close()
    copy = shutil.copytree(worktree, tmp_path / "copy")
    async with connect_stdio(repo) as call:
        await call("set", keypath="here", value="In the worktree", root=str(worktree))
        await call("set", keypath="there", value="In the main one", root=str(repo))
        for root in (other, copy, tmp_path, repo / "trees" / "gone"):
            reply = await call("set", keypath="a", value="b", root=str(root), fails=True)
            assert "not a worktree" in reply
    assert (worktree / "kb/here.md").exists()
    assert kb.list().keys == ("there",)


async def test_large_store_read_only(kb, repo):
    huge = "\n".join(f"Line {index} of the widget manual, at length." for index in range(7500))
    for index in range(3000):
        write_file(
            repo / f"kb/area{index % 30}/item{index}.md", f"Widget w{index} [[gone.k{index}]]"
        )
    write_file(repo / "kb/manual.md", huge)
    async with connect_stdio(repo, "--read-only", prefix="memstate") as call:
        assert all(tool.annotations.read_only_hint for tool in (await call.list_tools()).values())
        with pytest.raises(MCPError, match="read-only"):
            await call("set", keypath="a", value="b")
        for tool, arguments, continuation_pattern in [
            ("get", {}, "budget|offset|\\d+"),
            ("get", {"include_content": True}, "budget|offset"),
            ("get", {"keypath": "manual", "include_content": True}, "offset"),
            ("search", {"query": "widget manual"}, "manual"),
            ("search", {"query": "widget", "limit": 900}, "offset"),
            ("history", {}, "offset|limit"),
            ("check", {}, "offset"),
            ("context", {}, "memstate_search"),
        ]:
            reply = await call(tool, **arguments)
            assert count_tokens(reply) <= 2000
            assert re.search(continuation_pattern, reply), reply[-300:]
        assert count_tokens(await call("context", budget=200)) <= 200
        full_text, offset = "", 0
        while offset is not None:
            reply = await call("get", keypath="manual", offset=offset, budget=9000)
            offset = (footer := PAGINATION_FOOTER.search(reply)) and int(footer[1])
            full_text += PAGINATION_FOOTER.sub("", reply)
        assert huge in full_text


def test_pipelined_calls_run_in_order(kb, repo):
    write_file(repo / "kb/bad.md", b"---\n: [\n---\n\xff")
    values = ["one", "-", "three", "four", "five"]
    with start_raw_server(repo) as server:
        send_call(server, 1, "kb_get", keypath="missing")
        send_call(server, 2, "kb_get", keypath="bad")
        for id, text in enumerate(values, 3):
            send_call(server, id, "kb_set", keypath="count", value=text)
        lines = server.communicate()[0].splitlines()
    replies = [json.loads(line) for line in lines]
    assert {reply["jsonrpc"] for reply in replies} == {"2.0"}
    assert [reply["id"] for reply in replies if "result" in reply] == list(range(1, 8))
    assert [version.value for version in kb.history("count").versions] == values[::-1]
    assert server.returncode == 0


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
def test_sigterm_waits_for_the_write(kb, repo):
    lock = repo / ".git/index.lock"
    lock.touch()  # blocks the write between saving the file and committing
    with start_raw_server(repo) as server:
        send_call(server, 1, "kb_set", keypath="last", value="words")
        while not (repo / "kb/last.md").exists():
            assert server.poll() is None
            time.sleep(0.005)
        server.terminate()
        lock.unlink()
        assert server.wait() == -signal.SIGTERM
    assert run_git(repo, "status", "--short") == ""
    assert not lock.exists()


def test_self_test_and_bad_options(kb, repo, shell):
    reply = run_kb_process(
        repo, "mcp", "--test", "--read-only", "--json", env=build_environment()
    ).json
    assert (reply["root"], len(reply["tools"])) == (str(kb.root), 5)
    assert shell("mcp", "--tools", "some").code == shell("mcp", "--prefix", "a b").code == 2
