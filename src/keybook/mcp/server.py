"""Construction of the MCP SDK's server, and its stdio entry point."""

import signal
from importlib.metadata import version
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from keybook.mcp.arguments import build_input_schema
from keybook.mcp.dispatcher import ToolDispatcher, UnknownToolError
from keybook.mcp.stdio import open_stdio_streams
from keybook.mcp.tools import Tool
from keybook.model.fields import shorten_text


def _describe_tool(name: str, tool: Tool) -> types.Tool:
    # The protocol's default is not read-only, and `destructive_hint` applies only then.
    annotations = types.ToolAnnotations(open_world_hint=False)
    if tool.effect == "reads":
        annotations.read_only_hint = True
    else:
        annotations.destructive_hint = tool.effect == "removes"
    return types.Tool(
        name=name,
        description=tool.description,
        input_schema=build_input_schema(tool.arguments),
        annotations=annotations,
    )


def build_server(dispatcher: ToolDispatcher) -> Server[Any]:
    async def list_tools(_: ServerRequestContext[Any], __: object) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[_describe_tool(*item) for item in dispatcher.tools.items()]
        )

    async def call_tool(
        context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        client = context.session.client_params
        name = shorten_text(client.client_info.name, 60) if client else None
        # On the main thread, with no await: calls run in the order sent, and a write can defer
        # signals.
        try:
            reply = dispatcher.call_tool(params.name, params.arguments or {}, name or None)
        except UnknownToolError as error:
            raise MCPError(types.INVALID_PARAMS, str(error)) from None
        text = reply.text.encode(errors="replace").decode()  # a file's name may not be UTF-8
        content = types.TextContent(type="text", text=text)
        return types.CallToolResult(content=[content], is_error=reply.is_error)

    server = Server(
        "keybook",
        version=version("keybook"),
        instructions=dispatcher.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.clear()  # the SDK's tracing: kb sends no telemetry
    return server


def serve_stdio(dispatcher: ToolDispatcher) -> None:
    """Serve on stdio until the client closes standard input."""
    server = build_server(dispatcher)

    async def run_server() -> None:
        async with open_stdio_streams() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    # Python's own handler would wait for the thread that reads standard input.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    anyio.run(run_server)
