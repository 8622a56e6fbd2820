"""The `kb import` command."""

from pathlib import Path
from typing import Annotated

import typer

from keybook.cli.options import AllowSecretOption, CommandContext
from keybook.cli.output import show_progress
from keybook.render import imports


def run_import(
    ctx: CommandContext,
    path: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="A directory, a store or a JSON file.")
    ] = None,
    under: Annotated[
        str | None, typer.Option(metavar="KEY", help="The prefix for all new keys.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the keys only.")] = False,
    allow_secret: AllowSecretOption = False,
) -> None:
    """Import instruction files, markdown, a store or another tool's memories.

    Without PATH, it splits this repository's instruction files, rule files and ADRs into memories.
    PATH is a markdown directory (Dendron, Obsidian), Claude Code's or Serena's memory directory, a
    store, or the JSON of `kb export`, the MCP memory server, Remembrane or mem0. It makes one
    write, and never edits the originals.

    Example: kb import --dry-run
    """
    with show_progress("Importing") as progress:
        kb = ctx.kb if dry_run or path is None else ctx.opener.open_for_write()
        result = kb.import_(
            path, under=under, dry_run=dry_run, allow_secret=allow_secret, progress=progress
        )
    ctx.print_result(result, imports.render_import)
