"""The `kb feedback` command."""

from typing import Annotated

import typer

from keybook.cli.options import (
    CommandContext,
    KeyArgument,
)
from keybook.model.errors import InvalidInputError
from keybook.render import read


def run_feedback(
    ctx: CommandContext,
    key: KeyArgument,
    useful: Annotated[bool, typer.Option("--useful", help="It helped.")] = False,
    useless: Annotated[bool, typer.Option("--useless", help="It did not help.")] = False,
) -> None:
    """Record in this clone whether a memory helped. Search uses it to break near-ties.

    Example: kb feedback auth.method --useful
    """
    if useful == useless:
        raise InvalidInputError("Expected exactly one of --useful and --useless.", "Pass one.")
    ctx.print_result(ctx.kb.feedback(key, useful=useful), read.render_feedback)
