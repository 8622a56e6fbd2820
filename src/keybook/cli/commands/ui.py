"""The `kb ui` command."""

import threading
from typing import Annotated, NamedTuple

import typer

from keybook.cli.options import CommandContext
from keybook.render.buffer import KEY, TextBuffer


class _DashboardInfo(NamedTuple):
    url: str


def run_ui(
    ctx: CommandContext,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 picks a free one.")
    ] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the URL.")] = False,
) -> None:
    """Browse, correct and review the store in a browser.

    It listens on localhost, and accepts only a browser that has opened the printed URL.

    Example: kb ui --port 8420 --no-browser
    """
    import webbrowser

    from keybook.web.server import DashboardServer

    ctx.opener.wait_for_embeddings = False
    with ctx.kb as kb, DashboardServer(kb, port) as server:
        ctx.print_result(_DashboardInfo(server.url), _render_dashboard_info)
        if not no_browser:
            # Use a thread, because a terminal browser blocks until it exits.
            threading.Thread(target=webbrowser.open, args=(server.launch_url,), daemon=True).start()
        server.serve_forever()


def _render_dashboard_info(buffer: TextBuffer, result: _DashboardInfo) -> None:
    buffer.add_line("The dashboard is at ", (result.url, KEY))
    buffer.add_note("Ctrl-C stops it.")
