"""The `kb history` command."""

from typing import Annotated

import typer

from keybook.cli.options import AllProjectsOption, CommandContext, KeyPrefixArgument
from keybook.render import history


def run_history(
    ctx: CommandContext,
    key: KeyPrefixArgument = None,
    all: Annotated[
        bool, typer.Option("--all", help="Include versions that are not on this git branch.")
    ] = False,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", help="Maximum number of versions. Default for a prefix: 100."),
    ] = None,
    all_projects: AllProjectsOption = False,
) -> None:
    """Show a memory's versions, newest first, with who changed what and why.

    Example: kb history auth.method
    """
    ctx.print_result(
        ctx.kb.history(key, all=all, limit=limit, all_projects=all_projects), history.render_history
    )
