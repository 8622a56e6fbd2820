"""The `kb search` command."""

from typing import Annotated, Any

import typer

from keybook.cli.options import (
    AllProjectsOption,
    AtOption,
    CommandContext,
    SessionOption,
    complete_key,
    create_completer,
)
from keybook.cli.output import show_progress
from keybook.render import read


def run_search(
    ctx: CommandContext,
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="A question or keywords.")],
    limit: Annotated[int, typer.Option(metavar="N", help="Maximum number of results.")] = 10,
    under: Annotated[
        str | None,
        typer.Option(
            metavar="KEY", help="Only under this key prefix.", autocompletion=complete_key
        ),
    ] = None,
    tag: Annotated[list[str] | None, typer.Option(help="Only with this tag.")] = None,
    category: Annotated[str | None, typer.Option(help="Only in this category.")] = None,
    mode: Annotated[
        str | None,
        typer.Option(
            help="lexical, or hybrid to add semantic search.",
            autocompletion=create_completer("lexical hybrid"),
        ),
    ] = None,
    prefix: Annotated[
        bool, typer.Option("--prefix", help="Also match words that start with the last word.")
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the components of each score.")
    ] = False,
    weight: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=NUMBER", help="A ranking weight, such as recency=0."),
    ] = None,
    at: AtOption = None,
    all_projects: AllProjectsOption = False,
    session: SessionOption = None,
) -> None:
    """Find the memories that best match a question. Only current values are ranked.

    Example: kb search "how do users sign in?"
    """
    weights: dict[str, Any] = dict(each.partition("=")[::2] for each in weight or ())
    with show_progress("Embedding") as progress:
        result = ctx.kb.search(
            " ".join(map(ctx.validate_free_text, query)),
            limit=limit,
            under=under,
            tags=tag or (),
            category=category,
            mode=mode,
            at=at,
            all_projects=all_projects,
            prefix=prefix,
            explain=explain,
            weights=weights,
            session=session,
            progress=progress,
        )
    ctx.print_result(result, read.render_search_results)
