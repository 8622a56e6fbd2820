"""The `kb get` command."""

from dataclasses import replace
from typing import Annotated

import typer

from keybook.cli.options import (
    AllProjectsOption,
    AtOption,
    CommandContext,
    KeyPrefixArgument,
    SessionOption,
)
from keybook.cli.output import print_verbatim
from keybook.model.errors import NotFoundError
from keybook.render import read


def run_get(
    ctx: CommandContext,
    key: KeyPrefixArgument = None,
    full: Annotated[
        bool, typer.Option("--full", help="Show full values instead of an outline.")
    ] = False,
    raw: Annotated[
        bool, typer.Option("--raw", help="Print only the value, unredacted, for scripts.")
    ] = False,
    at: AtOption = None,
    budget: Annotated[
        int | None,
        typer.Option(metavar="TOKENS", help="Token limit. Default for an outline: 1,500."),
    ] = None,
    all_projects: AllProjectsOption = False,
    session: SessionOption = None,
) -> None:
    """Show a memory, and an outline of the keys under it.

    Example: kb get auth --at "2 days ago"
    """
    result = ctx.kb.get(
        key,
        full=full,
        at=at,
        budget=None if raw else budget,
        all_projects=all_projects,
        session=session,
    )
    if raw:
        memories = (m if m.truncated else replace(m, value=m.raw_value) for m in result.memories)
        result = replace(result, memories=tuple(memories))
    if not raw or ctx.as_json:
        ctx.print_result(result, read.render_memories)
    elif result.memories and result.memories[0].key == result.key:
        from keybook.operations.read.merge_markers import reject_merge_conflict

        memory = result.memories[0]
        reject_merge_conflict(str(ctx.kb.root), memory.key, memory.path, memory.value)
        print_verbatim(f"{memory.value}\n")
    else:
        raise NotFoundError(
            f"{result.key or 'The root'} is a key prefix and has no value.", "Omit --raw."
        )
