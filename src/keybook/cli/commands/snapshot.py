"""The `kb snapshot` command."""

from typing import Annotated

import typer

from keybook.cli.options import CommandContext
from keybook.render import history


def run_snapshot(
    ctx: CommandContext,
    name: Annotated[str, typer.Argument(metavar="NAME", help="The snapshot's name.")],
) -> None:
    """Name the current state of the store, for `diff` and `--at`. Creates the git tag kb/NAME.

    Example: kb snapshot before-migration
    """
    ctx.print_result(ctx.kb.snapshot(name), history.render_snapshot)
