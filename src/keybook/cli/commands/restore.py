"""The `kb restore` command."""

from typing import Annotated

import typer

from keybook.cli.options import CommandContext, KeyArgument, WhyOption
from keybook.render import write


def run_restore(
    ctx: CommandContext,
    key: KeyArgument,
    recursive: Annotated[
        bool, typer.Option("--recursive", help="Undo the last deletion at or under the key.")
    ] = False,
    why: WhyOption = None,
) -> None:
    """Restore a deleted memory, the previous value, or with KEY@N a version by number or id.

    Example: kb restore auth.method@1
    """
    ctx.print_result(ctx.kb.restore(key, recursive=recursive, why=why), write.render_changed_keys)
