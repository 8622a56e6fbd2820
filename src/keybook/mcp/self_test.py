"""`kb mcp --test`: start a server as a client would, and list its tools."""

import os
import sys
from collections.abc import Sequence

import anyio
from mcp import Client, StdioServerParameters

from keybook.model.errors import KeybookError

_TIMEOUT_SECONDS = 30


def list_tools(options: Sequence[str]) -> list[str]:
    """Start `kb mcp` with `options` in a subprocess, and return the names of its tools."""
    # -P: a directory named keybook or mcp in the project must not shadow the package.
    arguments = ["-P", "-m", "keybook", "mcp", *options]
    server = StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ))

    async def request_tool_names() -> list[str]:
        with anyio.fail_after(_TIMEOUT_SECONDS):
            async with Client(server) as client:
                return [tool.name for tool in (await client.list_tools()).tools]

    try:
        return anyio.run(request_tool_names)
    except Exception as error:
        raise KeybookError("The server did not respond.", "Run `kb mcp` to see why.") from error
