"""The `kb mcp` command."""

import gc
import ipaddress
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from keybook.cli.options import CommandContext
from keybook.model.errors import InvalidInputError
from keybook.render.buffer import KEY, TextBuffer
from keybook.store.discovery import get_personal_directory

if TYPE_CHECKING:
    from keybook.mcp.dispatcher import ToolDispatcher
    from keybook.mcp.store_pool import StorePool

_DEFAULT_HOST, _DEFAULT_PORT = "127.0.0.1", 7467


class _HttpServerInfo(NamedTuple):
    url: str
    token: str | None
    """Set only if it was generated for this run."""
    is_loopback: bool
    root: str
    project: str


class _SelfTestResult(NamedTuple):
    tools: list[str]
    root: str
    project: str


def run_mcp(
    ctx: CommandContext,
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Offer only read-only tools.")
    ] = False,
    prefix: Annotated[
        str, typer.Option(metavar="NAME", help="The prefix of the tool names.")
    ] = "kb",
    tools: Annotated[
        str, typer.Option(metavar="SET", help="default, or all to add the extended tools.")
    ] = "default",
    test: Annotated[
        bool, typer.Option("--test", help="Start a server, list its tools and name the store.")
    ] = False,
    http: Annotated[
        bool,
        typer.Option("--http", help="Serve HTTP, authenticated by KB_MCP_TOKEN or a random token."),
    ] = False,
    host: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help=f"For --http: the bind address. Default: {_DEFAULT_HOST}."
        ),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N", help=f"For --http: 0 picks a free port. Default: {_DEFAULT_PORT}."
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="For --http: a host name that clients use. Repeatable."),
    ] = None,
) -> None:
    """Serve the store over MCP, to one client on stdio or to several over HTTP.

    Example: kb mcp --test
    """
    if tools not in ("default", "all"):
        raise InvalidInputError(f"Invalid --tools {tools[:80]!r}.", "Use default or all.")
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,39}", prefix):
        raise InvalidInputError(
            f"Invalid --prefix {prefix[:80]!r}.",
            "Use up to 40 letters, digits, _ and -, starting with a letter.",
        )
    if not http and (host is not None or port is not None or allow_host):
        raise InvalidInputError("--host, --port and --allow-host require --http.", "Add --http.")
    if http and test:
        raise InvalidInputError("--test supports only stdio.", "Omit --http.")
    directory = ctx.location.directory
    if not ctx.location.is_explicit:
        directory = os.environ.get("CLAUDE_PROJECT_DIR") or "."
    # A client starts kb without a shell, so `~` is not expanded yet.
    ctx.opener.location = ctx.location._replace(directory=os.path.expanduser(directory))

    # Importing the SDK allocates many objects and no garbage, so collection only slows start-up.
    gc.disable()
    try:
        from keybook.mcp import dispatcher, server, store_pool
        from keybook.mcp.tools import select_tools
    finally:
        gc.freeze()
        gc.enable()

    stores = store_pool.StorePool(ctx.opener, is_shared=http)
    tool_dispatcher = dispatcher.ToolDispatcher(
        stores, prefix, select_tools(read_only=read_only, extended=tools == "all")
    )
    if http:
        address = (
            _DEFAULT_HOST if host is None else host.strip("[]"),
            _DEFAULT_PORT if port is None else port,
        )
        _serve_http(ctx, stores, tool_dispatcher, *address, allow_host or [])
        return
    if not test:
        server.serve_stdio(tool_dispatcher)
        return
    from keybook.mcp.self_test import list_tools

    kb = stores.open_store()
    options = ["--global" if ctx.location.is_personal else f"--root={ctx.location.directory}"]
    options += [f"--prefix={prefix}", f"--tools={tools}", *["--read-only"] * read_only]
    ctx.print_result(
        _SelfTestResult(list_tools(options), str(kb.root), kb.project), _render_self_test
    )


def _serve_http(
    ctx: CommandContext,
    stores: "StorePool",
    dispatcher: "ToolDispatcher",
    host: str,
    port: int,
    allowed_hosts: list[str],
) -> None:
    from keybook.mcp import http
    from keybook.mcp.auth import TOKEN_VARIABLE, AccessPolicy

    personal_directory = Path(get_personal_directory()).resolve()
    if Path(ctx.location.directory).resolve().is_relative_to(personal_directory):
        raise InvalidInputError(
            "Your personal store is never served over HTTP.", "Serve a project, or omit --http."
        )
    # Remove the variable, so that git and its filters do not inherit it.
    configured_token = os.environ.pop(TOKEN_VARIABLE, None)
    access = AccessPolicy(configured_token, allowed_hosts)
    kb = stores.open_store()
    with http.create_listener(host, port) as listener:
        generated_token = access.token if configured_token is None else None
        is_loopback = ipaddress.ip_address(listener.getsockname()[0]).is_loopback

        def print_url(url: str) -> None:
            ctx.print_result(
                _HttpServerInfo(url, generated_token, is_loopback, str(kb.root), kb.project),
                _render_http_server_info,
            )

        http.serve_http(dispatcher, listener, host, access, print_url)


def _render_http_server_info(buffer: TextBuffer, result: _HttpServerInfo) -> None:
    buffer.add_line("Listening on ", (result.url, KEY))
    buffer.add_line(
        f"Clients send the header Authorization: Bearer {result.token or '$KB_MCP_TOKEN'}"
    )
    if result.token:
        buffer.add_note("That token lasts for this run. Set KB_MCP_TOKEN to keep one.")
    if not result.is_loopback:
        buffer.add_note(
            "Other machines can connect, unencrypted, by this address or an --allow-host."
        )
    _render_served_store(buffer, result)


def _render_self_test(buffer: TextBuffer, result: _SelfTestResult) -> None:
    buffer.add_line(f"The server answers with {len(result.tools)} tools: {', '.join(result.tools)}")
    _render_served_store(buffer, result)


def _render_served_store(buffer: TextBuffer, result: _HttpServerInfo | _SelfTestResult) -> None:
    buffer.add_line("It serves the store of ", (result.project, KEY), f" in {result.root}")
