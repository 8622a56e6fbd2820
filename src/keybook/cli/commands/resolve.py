"""The `kb resolve` command."""

from typing import Annotated

import typer

from keybook.cli.options import CommandContext, WhyOption, complete_key
from keybook.model.errors import InvalidInputError
from keybook.render import resolutions, write


def run_resolve(
    ctx: CommandContext,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="ID...", help="The findings' ids.")
    ] = None,
    keep: Annotated[
        str | None,
        typer.Option(
            metavar="KEY",
            help="Keep this memory, and archive the other if it has no other claim.",
            autocompletion=complete_key,
        ),
    ] = None,
    accept: Annotated[
        bool, typer.Option("--accept", help="Accept the findings without changing a memory.")
    ] = False,
    undo: Annotated[
        bool,
        typer.Option("--undo", help="Delete the resolutions, and activate what they archived."),
    ] = False,
    should_list: Annotated[bool, typer.Option("--list", help="List the resolutions.")] = False,
    why: WhyOption = None,
) -> None:
    """Resolve one or more findings, and record the decision in the repository.

    Example: kb resolve 3f62e88c --keep db.engine --why "MySQL was only a proposal"
    """
    if should_list:
        if ids or keep or accept or undo or why:
            raise InvalidInputError(
                "--list takes no ID, --keep, --accept, --undo or --why.", "Run `kb resolve --list`."
            )
        ctx.print_result(ctx.kb.list_resolutions(), resolutions.render_resolutions)
    elif undo:
        if keep or accept:
            raise InvalidInputError(
                "--undo cannot be combined with --keep or --accept.", "Run `kb resolve ID --undo`."
            )
        ctx.print_result(ctx.kb.undo_resolution(ids or (), why=why), resolutions.render_undo)
    else:
        result = ctx.kb.resolve(ids or (), keep=keep, accept=accept, why=why)
        ctx.print_result(result, write.render_resolve)
