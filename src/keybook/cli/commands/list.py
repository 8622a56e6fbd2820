"""The `kb list` command."""

from typing import Annotated

import typer

from keybook.cli.options import (
    AllProjectsOption,
    AtOption,
    CommandContext,
    KeyPrefixArgument,
    SessionOption,
    create_completer,
)
from keybook.cli.output import print_buffer
from keybook.operations.read.filters import FILTER_STATUSES
from keybook.render import read
from keybook.render.buffer import TextBuffer


def run_list(
    ctx: CommandContext,
    key: KeyPrefixArgument = None,
    status: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help=f"Any of {', '.join(FILTER_STATUSES)}. Repeatable.",
            autocompletion=create_completer(" ".join(FILTER_STATUSES)),
        ),
    ] = None,
    tag: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only with this tag. Repeatable.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only with this source.")
    ] = None,
    category: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only of this category.")
    ] = None,
    older_than: Annotated[
        str | None, typer.Option(metavar="AGE", help="Last changed before: 90d, or a date.")
    ] = None,
    newer_than: Annotated[
        str | None, typer.Option(metavar="AGE", help="Last changed since: 7d, or a date.")
    ] = None,
    at: AtOption = None,
    all_projects: AllProjectsOption = False,
    session: SessionOption = None,
) -> None:
    """List keys, one per line, for scripts.

    Example: kb list auth
    """
    result = ctx.kb.list(
        key,
        status=status or (),
        tags=tag or (),
        source=source,
        category=category,
        older_than=older_than,
        newer_than=newer_than,
        at=at,
        all_projects=all_projects,
        session=session,
    )
    ctx.print_result(
        result, lambda buffer, _: result.keys and buffer.add_line("\n".join(result.keys))
    )
    if not result.keys and not ctx.as_json:
        print_buffer(
            read.render_other_projects(TextBuffer(), result.other_projects), to_stderr=True
        )
