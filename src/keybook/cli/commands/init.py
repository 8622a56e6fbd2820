"""The `kb init` command."""

from typing import Annotated

import typer

from keybook.cli.options import CommandContext, create_completer
from keybook.render import admin


def run_init(
    ctx: CommandContext,
    commit: Annotated[
        str | None,
        typer.Option(
            metavar="MODE",
            help="A write is staged (stage), committed (auto) or only saved (manual).",
            autocompletion=create_completer("stage auto manual"),
        ),
    ] = None,
    dir: Annotated[
        str | None, typer.Option("--dir", metavar="DIR", help="Use this directory instead of kb/.")
    ] = None,
    adopt: Annotated[
        bool, typer.Option("--adopt", help="Use a directory that already contains other files.")
    ] = False,
) -> None:
    """Create the store, kb/, at the root of this repository.

    The commit mode is stage if the repository tracks other files, and auto otherwise.

    Example: kb init --commit manual
    """
    result = ctx.opener.create_store(commit=commit, dir=dir, adopt=adopt).initialized
    assert result
    ctx.print_result(result, admin.render_init)
