"""The `kb move` command."""

from typing import Annotated

import typer

from keybook.cli.options import CommandContext, KeyArgument, WhyOption
from keybook.render import write


def run_move(
    ctx: CommandContext,
    key: KeyArgument,
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its new key.")],
    why: WhyOption = None,
) -> None:
    """Rename a key and its subtree. History is kept, and links keep their targets.

    Example: kb move db database
    """
    ctx.print_result(ctx.kb.move(key, new, why=why), write.render_changed_keys)
