"""The `kb diff` command."""

from typing import Annotated

import typer

from keybook.cli.options import AllProjectsOption, CommandContext
from keybook.render import history


def run_diff(
    ctx: CommandContext,
    old: Annotated[
        str | None, typer.Argument(metavar="[REV]", help="The old revision. Default: HEAD.")
    ] = None,
    new: Annotated[
        str | None,
        typer.Argument(metavar="[REV2]", help="The new revision. Default: the working tree."),
    ] = None,
    all_projects: AllProjectsOption = False,
) -> None:
    """Show what changed between revisions, snapshots or dates, key by key.

    Example: kb diff HEAD~1
    """
    ctx.print_result(ctx.kb.diff(old, new, all_projects=all_projects), history.render_diff)
