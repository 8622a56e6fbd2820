"""The `kb replace` command."""

from typing import Annotated

import typer

from keybook.cli.options import (
    AllowSecretOption,
    CommandContext,
    ExpectOption,
    KeyArgument,
    WhyOption,
)
from keybook.render import write


def run_replace(
    ctx: CommandContext,
    key: KeyArgument,
    old: Annotated[str, typer.Argument(metavar="OLD", help="Text that occurs exactly once.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="Its replacement; '' removes it.")],
    why: WhyOption = None,
    source: Annotated[str | None, typer.Option(help="The origin of the information.")] = None,
    expect: ExpectOption = None,
    allow_secret: AllowSecretOption = False,
) -> None:
    """Change part of a memory, and keep the rest.

    Example: kb replace deploy.steps "make release" "make publish" --why "The target was renamed"
    """
    result = ctx.kb.replace(
        key, old, new, why=why, source=source, expect=expect, allow_secret=allow_secret
    )
    ctx.print_result(result, write.render_set)
