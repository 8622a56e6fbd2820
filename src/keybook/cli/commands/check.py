"""The `kb check` command."""

from typing import Annotated

import typer

from keybook.cli.options import CommandContext, create_completer
from keybook.cli.output import print_buffer, print_json
from keybook.model.errors import InvalidInputError
from keybook.render import check
from keybook.render.buffer import TextBuffer
from keybook.store.discovery import find_repository_without_store

_CHECK_FORMATS = ("text", "json", "github", "gitlab", "markdown")


def run_check(
    ctx: CommandContext,
    base: Annotated[
        str | None, typer.Option(metavar="REV", help="Check the working tree merged with REV.")
    ] = None,
    all: Annotated[
        bool, typer.Option("--all", help="Check everything, against the whole history.")
    ] = False,
    staged: Annotated[
        bool, typer.Option("--staged", help="Check what is staged, not the working tree.")
    ] = False,
    document: Annotated[
        list[str] | None,
        typer.Option(metavar="GLOB", help="Check these files too; !GLOB excludes. Repeatable."),
    ] = None,
    fix: Annotated[
        bool, typer.Option("--fix", help="Apply the likely findings' replacements.")
    ] = False,
    format: Annotated[
        str,
        typer.Option(
            help="text, json, github (annotations), gitlab (Code Quality) or markdown (a summary).",
            autocompletion=create_completer(" ".join(_CHECK_FORMATS)),
        ),
    ] = "text",
) -> None:
    """Find the memories and instruction files that a change made wrong. Needs no store.

    Exits with 1 on a likely finding.

    Example: kb check --base HEAD~1
    """
    if format not in _CHECK_FORMATS:
        raise InvalidInputError(
            f"Invalid --format {format[:80]!r}.", f"Use one of {', '.join(_CHECK_FORMATS)}."
        )
    if ctx.as_json and format not in ("text", "json"):
        raise InvalidInputError(f"--json and --format {format} conflict.", "Pass only one.")
    ctx.as_json |= format == "json"
    directory, project, is_personal, _ = ctx.location
    if not (is_personal or project) and (staged or find_repository_without_store(directory)):
        from keybook.repository import check_repository

        result = check_repository(
            directory, base, all=all, documents=document or (), fix=fix, staged=staged
        )
    else:
        result = ctx.kb.check(base, all=all, documents=document or (), fix=fix, staged=staged)
    if format == "gitlab":
        from keybook.render.gitlab import build_report

        print_json(build_report(result))
    elif format in ("github", "markdown"):
        from keybook.render import github, markdown

        buffer = TextBuffer()
        render = (
            github.render_github_check if format == "github" else markdown.render_markdown_check
        )
        render(buffer, result)
        print_buffer(buffer)
    else:
        ctx.print_result(result, check.render_check)
    if result.exit_code:
        raise typer.Exit(result.exit_code)
