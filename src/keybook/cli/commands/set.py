"""The `kb set` command."""

import os
import sys
from typing import Annotated

import typer

from keybook.cli.input import read_text
from keybook.cli.options import (
    AllowSecretOption,
    CommandContext,
    ExpectOption,
    KeyArgument,
    SessionOption,
    WhyOption,
    create_completer,
    resolve_existing_paths,
)
from keybook.model import limits
from keybook.render import write


def run_set(
    ctx: CommandContext,
    key: KeyArgument,
    value: Annotated[
        str | None,
        typer.Argument(
            metavar="[VALUE]", help="The text, or - for stdin. Without it, only fields change."
        ),
    ] = None,
    append: Annotated[bool, typer.Option("--append", help="Add VALUE as a new last line.")] = False,
    why: WhyOption = None,
    category: Annotated[
        str | None, typer.Option(help="A category, such as decision or convention.")
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(help="A tag; repeat for more.")] = None,
    source: Annotated[str | None, typer.Option(help="The origin of the information.")] = None,
    summary: Annotated[str | None, typer.Option(help="A one-line summary for outlines.")] = None,
    importance: Annotated[float | None, typer.Option(metavar="NUMBER", help="From 0 to 1.")] = None,
    about: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="A path or glob that it describes.")
    ] = None,
    pinned: Annotated[
        bool | None,
        typer.Option("--pin/--unpin", help="Include it in every briefing; --unpin reverts this."),
    ] = None,
    status: Annotated[
        str | None,
        typer.Option(
            help="active, paused or archived.",
            autocompletion=create_completer("active paused archived"),
        ),
    ] = None,
    ttl: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Time to live, such as 30s, 2h or 7d.")
    ] = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="Remove a field.")
    ] = None,
    expect: ExpectOption = None,
    allow_secret: AllowSecretOption = False,
    session: SessionOption = None,
) -> None:
    """Write one memory, and report what it contradicts.

    Example: kb set auth.method "Sessions in Redis" --why "JWTs could not be revoked"
    """
    text = (
        read_text(sys.stdin.buffer, limits.MAX_VALUE_BYTES)
        if value == "-"
        else value and ctx.validate_free_text(value)
    )
    if about and not ctx.location.is_explicit and not os.path.exists(".git"):  # in a subdirectory
        about = resolve_existing_paths(about)
    result = ctx.opener.open_for_write().set(
        ctx.validate_free_text(key),
        text,
        append=append,
        why=why,
        category=category,
        tags=",".join(tag) if tag else None,
        source=source,
        summary=summary,
        importance=importance,
        about=about or None,
        pinned=pinned,
        status=status,
        ttl=ttl,
        unset=unset or (),
        expect=expect,
        session=session,
        allow_secret=allow_secret,
    )
    ctx.print_result(result, write.render_set)
