"""The `kb sync` command."""

from typing import Annotated

import typer

from keybook.cli.options import CommandContext
from keybook.render.sync import render_sync


def run_sync(
    ctx: CommandContext,
    remote: Annotated[
        str | None,
        typer.Argument(metavar="[REMOTE]", help="Default: the branch's remote, or origin."),
    ] = None,
) -> None:
    """Exchange memories with a git remote. It fetches, merges, checks the changes, and pushes.

    It never force-pushes, and never pushes a commit that touches anything outside the store.

    Example: kb sync
    """
    ctx.print_result(ctx.kb.sync(remote), render_sync)
