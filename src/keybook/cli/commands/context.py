"""The `kb context` command."""

from typing import Annotated

import typer

from keybook.cli.options import (
    CommandContext,
    SessionOption,
    resolve_existing_paths,
)
from keybook.cli.output import show_progress
from keybook.model.errors import NoStoreError
from keybook.render import read


def run_context(
    ctx: CommandContext,
    query: Annotated[list[str] | None, typer.Argument(metavar="[QUERY]", help="The task.")] = None,
    paths: Annotated[
        list[str] | None,
        typer.Option("--for", metavar="PATH", help="A file or directory to work on."),
    ] = None,
    budget: Annotated[
        int | None,
        typer.Option(
            metavar="TOKENS", help="Token limit. Default: 1,500 plus the pinned memories."
        ),
    ] = None,
    session: SessionOption = None,
) -> None:
    """Print the memories relevant to a task, within a token budget. Exits with 0 without a store.

    Example: kb context "add rate limiting" --for src/api/login.py
    """
    from keybook.model.token_count import count_tokens
    from keybook.operations.read.context import NO_STORE, ContextResult
    from keybook.store.discovery import SparseCheckoutError

    task = " ".join(map(ctx.validate_free_text, query or ()))
    try:
        with show_progress("Embedding") as progress:
            result = ctx.kb.context(
                task,
                paths=resolve_existing_paths(paths or ()),
                budget=budget,
                progress=progress,
                session=session,
                personal=ctx.opener.open_personal_layer(),
            )
    except NoStoreError:
        result = NO_STORE
    except SparseCheckoutError as error:  # a session start hook must not fail
        result = ContextResult(str(error), count_tokens(str(error)), (), 0)
    ctx.print_result(result, read.render_context)
