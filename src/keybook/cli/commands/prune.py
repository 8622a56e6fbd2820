"""The `kb prune` command."""

from typing import Annotated

import typer

from keybook.cli.options import CommandContext
from keybook.render import sessions


def run_prune(
    ctx: CommandContext,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only list what would be deleted.")
    ] = False,
) -> None:
    """Delete expired memories, in every project and session. History keeps durable memories.

    Example: kb prune --dry-run
    """
    ctx.print_result(ctx.kb.prune(dry_run=dry_run), sessions.render_prune)
