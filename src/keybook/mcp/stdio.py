"""The SDK's stdio transport, with EOF deferred until every tool call has a response.

The SDK cancels pending requests at EOF, which would drop the last writes of a client
that sends them and disconnects.
"""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import types
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage

_Streams = tuple[
    MemoryObjectReceiveStream[SessionMessage | Exception], MemoryObjectSendStream[SessionMessage]
]


@asynccontextmanager
async def open_stdio_streams() -> AsyncIterator[_Streams]:
    """Yield the incoming and outgoing message streams of the server."""
    to_server, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, from_server = anyio.create_memory_object_stream[SessionMessage]()
    pending: set[str] = set()

    async with stdio_server() as (from_client, to_client), anyio.create_task_group() as tasks:

        async def relay_requests() -> None:
            async with from_client, to_server:
                async for item in from_client:
                    if isinstance(item, SessionMessage):
                        _update_pending_requests(pending, item.message)
                    await to_server.send(item)
                while pending:
                    await anyio.sleep(0.005)

        async def relay_replies() -> None:
            async with from_server, to_client:
                async for item in from_server:
                    await to_client.send(item)
                    if isinstance(item.message, types.JSONRPCResponse | types.JSONRPCError):
                        pending.discard(str(item.message.id))

        tasks.start_soon(relay_requests)
        tasks.start_soon(relay_replies)
        yield incoming, outgoing


def _update_pending_requests(pending: set[str], message: types.JSONRPCMessage) -> None:
    """Add the id of a `tools/` request to `pending`, or remove a cancelled id; ignore others."""
    if isinstance(message, types.JSONRPCRequest) and message.method.startswith("tools/"):
        pending.add(str(message.id))
    elif (
        isinstance(message, types.JSONRPCNotification)
        and message.method == "notifications/cancelled"
    ):
        pending.discard(str((message.params or {}).get("requestId")))  # it gets no response
