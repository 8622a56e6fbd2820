"""`kb mcp --http`, as a real process on the loopback address."""

import re
import signal
import socket
import sys
import time

import anyio
import httpx2
import pytest
from mcp import MCPError

from keybook.mcp.auth import AccessPolicy, format_url_host
from keybook.mcp.http import MAX_BODY_BYTES
from tests.mcp.clients import TOKEN, connect_http, start_http_server
from tests.support import get_value, run_git

pytestmark = pytest.mark.anyio

BEARER = {"Authorization": f"Bearer {TOKEN}"}
INITIALIZE_REQUEST = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "raw", "version": "1"},
    },
}


@pytest.fixture
def http_client():
    accept = {"Accept": "application/json, text/event-stream"}
    with httpx2.Client(headers=accept, timeout=60, trust_env=False) as client:
        yield client


async def test_eight_clients_write_concurrently(kb, repo):
    names = [f"agent{number}" for number in range(8)]
    kb.set_many({f"brief.{name}": f"For {name}" for name in names})
    all_started, episodes = anyio.Event(), {}

    async def run_client(name, mode):
        async with connect_http(server.url, mode=mode, name=name) as call:
            assert (call.client.protocol_version >= "2026") == (mode == "auto")
            episodes[name] = (await call("episode_start", task=name)).split()[0]
            if len(episodes) == len(names):
                all_started.set()
            await all_started.wait()
            for number in range(5):
                await call("set", keypath=f"{name}.k{number}", value=f"{name} {number}")
                await call("set", keypath="shared", value=f"{name} {number}")
            await call("get", keypath=f"brief.{name}")

    with start_http_server(repo, "--tools", "all") as server:
        async with anyio.create_task_group() as tasks:
            for name, mode in zip(names, ["auto", "legacy"] * 4, strict=True):
                tasks.start_soon(run_client, name, mode)

    written = {(name, f"{name} {number}") for name in names for number in range(5)}
    assert {(v.source, v.value) for v in kb.history("shared", limit=99).versions} == written
    assert run_git(repo, "status", "--short") == ""
    for name in names:
        own = {f"{name}.k{number}" for number in range(5)}
        episode = kb.episode_show(episodes[name])
        assert (episode.read, set(episode.written)) == ((f"brief.{name}",), own | {"shared"})
        assert [reader.client for reader in kb.readers(f"brief.{name}")] == [name]
        assert {(v.key, v.source) for v in kb.history(name).versions} == {(k, name) for k in own}


def test_invalid_token_host_and_origin_are_rejected(kb, repo, http_client):
    with start_http_server(repo, "--allow-host", "kb.example.com") as server:
        url, site = server.url, server.url.removesuffix("/mcp")
        opened = http_client.post(url, json=INITIALIZE_REQUEST, headers=BEARER)
        session = {"Mcp-Session-Id": opened.headers["mcp-session-id"]}
        for method in ("GET", "POST", "DELETE", "OPTIONS", "PUT"):
            for path in ("/mcp", "/mcp/", "/", "/.well-known/oauth-protected-resource"):
                reply = http_client.request(
                    method, site + path, json=INITIALIZE_REQUEST, headers=session
                )
                assert (reply.status_code, reply.text) == (401, "Unauthorized")
        for invalid_header in (
            "Bearer",
            TOKEN,
            f"Basic {TOKEN}",
            f"Bearer {TOKEN[:-1]}",
            "Bearer é",
        ):
            headers = {"Authorization": invalid_header.encode()}
            assert (
                http_client.post(url, json=INITIALIZE_REQUEST, headers=headers).status_code == 401
            )
        assert (
            http_client.post(f"{url}?access_token={TOKEN}", json=INITIALIZE_REQUEST).status_code
            == 401
        )

        for headers, status in [
            ({"Origin": site}, 200),
            ({"Host": "localhost:9"}, 200),
            ({"Host": "kb.example.com", "Origin": "https://kb.example.com"}, 200),
            ({"Host": "other.example.com"}, 421),
            ({"Host": "localhost.example.com", "MCP-Protocol-Version": "2026-07-28"}, 421),
            ({"Origin": "https://other.example.com"}, 403),
            ({"Origin": "http://127.0.0.1:9"}, 403),
            ({"Origin": "null", "MCP-Protocol-Version": "2026-07-28"}, 403),
        ]:
            assert (
                http_client.post(url, json=INITIALIZE_REQUEST, headers=BEARER | headers).status_code
                == status
            )
        assert http_client.get(site, headers=BEARER).status_code == 404

        as_json = BEARER | {"Content-Type": "application/json"}
        assert http_client.post(url, content=b"{", headers=as_json).status_code == 400
        huge = b" " * (MAX_BODY_BYTES + 1)
        for body in (huge, iter([huge])):  # with a length, and in chunks
            assert http_client.post(url, content=body, headers=as_json).status_code == 413
        server.terminate()
        assert TOKEN not in "".join(server.communicate())


async def test_generated_token_and_tool_options(kb, repo):
    kb.set("db.engine", "Postgres")
    with (kb.root / "kb.yaml").open("a") as settings:
        settings.write(f"token: {TOKEN}\nmcp: {{token: {TOKEN}}}\n")
    with start_http_server(repo, "--read-only", "--prefix=m", "--tools=all", token=None) as server:
        token = re.search(r"Bearer (\S{43})\n", server.stdout.readline())[1]
        assert httpx2.get(server.url, headers=BEARER, trust_env=False).status_code == 401
        async with connect_http(server.url, prefix="m", token=token) as call:
            tools = await call.list_tools()
            assert all(tool.annotations.read_only_hint for tool in tools.values())
            assert {"m_stats", "m_episode_list"} < tools.keys()
            assert "Postgres" in await call("get", keypath="db.engine")
            with pytest.raises(MCPError, match="read-only"):
                await call("set", keypath="a", value="b")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
async def test_signal_lets_the_write_finish(kb, repo, number):
    lock = repo / ".git/index.lock"
    lock.touch()  # blocks the write between saving the file and committing

    def interrupt_write():
        while not (repo / "kb/last.md").exists():
            assert server.poll() is None
            time.sleep(0.005)
        server.send_signal(number)
        lock.unlink()

    with start_http_server(repo) as server:
        async with connect_http(server.url, mode="legacy") as call:
            await call.list_tools()
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(anyio.to_thread.run_sync, interrupt_write)
                assert "created" in await call("set", keypath="last", value="words")
            assert (server.communicate()[1], server.returncode) == ("", 0)
    assert (get_value(kb, "last"), run_git(repo, "status", "--short")) == ("words", "")


def test_invalid_startup_options(shell, monkeypatch, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as occupied_socket:
        busy = ["--http", "--port", occupied_socket.getsockname()[1]]
        for token, options, expected in [
            (TOKEN, busy, "is in use"),
            ("", busy, "under 16"),
            ("short", busy, "under 16"),
            ("long enough, but spaced", busy, "has a space"),
            (TOKEN, [*busy, "--allow-host", "*"], "Invalid --allow-host"),
            (TOKEN, [*busy, "--host", ""], "is empty"),
            (TOKEN, [*busy, "--root", tmp_path], "no store"),
            (TOKEN, [*busy, "--test"], "Omit --http"),
            (TOKEN, ["--http", "--port", 65536], "Invalid --port 65536"),
            (TOKEN, ["--port", 0], "Add --http"),
        ]:
            monkeypatch.setenv("KB_MCP_TOKEN", token)
            reply = shell("mcp", *options)
            assert (reply.code, reply.out, expected in reply.err) == (2, "", True), reply.err


def test_wildcard_bind_address_does_not_allow_all_hosts():
    access = AccessPolicy(f"{TOKEN}\r\n", ["kb.example.com:8443"])
    assert access.is_authorized([f"bearer {TOKEN}"])
    assert not access.is_authorized([f"Bearer {TOKEN}", "Bearer other"])
    names = {"127.0.0.1", "localhost", "[::1]", "kb.example.com"}
    for bound, own in [("0.0.0.0", []), ("::", []), ("2001:db8::7", ["[2001:db8::7]"])]:
        hosts = access.get_allowed_hosts(format_url_host(bound))
        assert {host.removesuffix(":*") for host in hosts} == names.union(own)
    assert "https://kb.example.com:8443" in access.get_allowed_origins("127.0.0.1", 7467)
