"""Clients for a real server: the SDK's client on either transport, and raw JSON-RPC."""

import json
import os
import re
import subprocess
from contextlib import asynccontextmanager, contextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation

from tests.support import KB_COMMAND

TOKEN = "only-for-these-tests"


class ToolClient:
    def __init__(self, client, prefix):
        self.client, self._prefix = client, prefix

    async def __call__(self, tool, *, fails=False, **arguments):
        reply = await self.client.call_tool(f"{self._prefix}_{tool}", arguments)
        (content,) = reply.content
        assert (reply.is_error, reply.structured_content) == (fails, None), content.text
        return content.text

    async def list_tools(self):
        return {tool.name: tool for tool in (await self.client.list_tools()).tools}


def build_environment(**extra):
    return {
        k: v for k, v in os.environ.items() if k not in ("CLAUDE_PROJECT_DIR", "KB_MCP_TOKEN")
    } | extra


@asynccontextmanager
async def connect_stdio(directory, *options, mode="auto", name="editor", prefix="kb", **variables):
    arguments = [*KB_COMMAND[1:], "mcp", "--prefix", prefix, *options]
    server = StdioServerParameters(
        command=KB_COMMAND[0], args=arguments, cwd=directory, env=build_environment(**variables)
    )
    async with Client(
        server, mode=mode, client_info=Implementation(name=name, version="1")
    ) as client:
        yield ToolClient(client, prefix)


@contextmanager
def start_http_server(directory, *options, token=TOKEN, **variables):
    """Yield the process, with a `url` attribute. It listens on a free loopback port."""
    env = build_environment(**variables, **({"KB_MCP_TOKEN": token} if token else {}))
    command = [*KB_COMMAND, "mcp", "--http", "--port", "0", *options]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=directory, env=env, text=True, **pipes) as process:
        try:
            process.url = re.search(r"http://127\.0\.0\.1:\d+/mcp", process.stdout.readline())[0]
            yield process
        finally:
            process.kill()


@asynccontextmanager
async def connect_http(url, *, mode="auto", name="editor", prefix="kb", token=TOKEN):
    headers, info = {"Authorization": f"Bearer {token}"}, Implementation(name=name, version="1")
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http,
        Client(
            streamable_http_client(url, http_client=http), mode=mode, client_info=info
        ) as client,
    ):
        yield ToolClient(client, prefix)


def send_message(process, **message):
    process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    process.stdin.flush()


def send_call(process, id, tool, **arguments):
    send_message(process, id=id, method="tools/call", params={"name": tool, "arguments": arguments})


@contextmanager
def start_raw_server(directory):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [*KB_COMMAND, "mcp"], cwd=directory, env=build_environment(), **pipes
    ) as process:
        client = {"name": "raw", "version": "1"}
        initialize_params = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": client,
        }
        send_message(process, id=0, method="initialize", params=initialize_params)
        assert "result" in json.loads(process.stdout.readline())
        send_message(process, method="notifications/initialized")
        yield process
