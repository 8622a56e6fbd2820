"""The `kb delete` command."""

from typing import Annotated

import typer

from keybook.cli.options import CommandContext, SessionOption, WhyOption, complete_key
from keybook.render import write


def run_delete(
    ctx: CommandContext,
    keys: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="KEY...", help="Keys such as auth.method.", autocompletion=complete_key
        ),
    ] = None,
    recursive: Annotated[
        bool, typer.Option("--recursive", help="Also delete all keys under it.")
    ] = False,
    why: WhyOption = None,
    purge: Annotated[
        bool, typer.Option("--purge", help="Also erase it from the journal and the index.")
    ] = False,
    session: SessionOption = None,
) -> None:
    """Delete memories. Their history stays, and `kb restore` recovers them.

    Example: kb delete cache.ttl --why "The cache is gone"
    """
    ctx.print_result(
        ctx.kb.delete(keys or (), recursive=recursive, why=why, purge=purge, session=session),
        write.render_changed_keys,
    )
