"""The `kb remember` command."""

import os
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from keybook.cli.input import read_text
from keybook.cli.options import AllowSecretOption, CommandContext
from keybook.git.ignore_rules import find_ignored_files
from keybook.model import limits
from keybook.model.errors import InvalidInputError
from keybook.model.shell import quote_argument
from keybook.operations.write.import_discovery import PERSONAL_FILE
from keybook.render import write

_MARKDOWN_SUFFIXES = (".md", ".mdc", ".mdx", ".markdown")


def run_remember(
    ctx: CommandContext,
    text: Annotated[
        str | None, typer.Argument(metavar="[TEXT]", help="Markdown or plain text, or - for stdin.")
    ] = None,
    file: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Read this file, or a directory's markdown. Repeatable."),
    ] = None,
    under: Annotated[
        str | None, typer.Option(metavar="KEY", help="The prefix for all new keys.")
    ] = None,
    context: Annotated[
        str | None, typer.Option(help="The context, recorded as the reason.")
    ] = None,
    source: Annotated[str | None, typer.Option(help="The origin of the information.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the plan only.")] = False,
    allow_secret: AllowSecretOption = False,
) -> None:
    """Split markdown into keyed memories, in one write. Headings and labels determine the keys.

    Example: kb remember --file docs/adr/0007-sessions.md --dry-run
    """
    if (file and text is not None) or (not file and text is None and sys.stdin.isatty()):
        raise InvalidInputError("Expected exactly one input.", "Pass TEXT, - or --file PATH.")
    notices: list[str] = []
    if file:
        documents = [_read_document(each) for path in file for each in _list_files(path, notices)]
    elif text is None or text == "-":
        documents = [(read_text(sys.stdin.buffer, limits.MAX_REMEMBER_BYTES), None)]
    elif re.fullmatch(r"\S+\.(?:md|markdown|txt)", ctx.validate_free_text(text)):
        raise InvalidInputError(
            f"TEXT {text[:200]!r} looks like a file name.", f"Use --file {quote_argument(text)}."
        )
    else:
        documents = [(text, None)]
    kb = ctx.kb if dry_run else ctx.opener.open_for_write()
    result = kb.remember_many(
        documents,
        under=under,
        context=context,
        source=source,
        dry_run=dry_run,
        allow_secret=allow_secret,
    )
    result = replace(result, notices=(*notices, *result.notices))
    ctx.print_result(result, write.render_remember)


def _list_files(path: Path, notices: list[str]) -> list[Path]:
    """Return `path`, or for a directory the markdown files below it, without symbolic links.

    A directory's git-ignored and personal files are omitted, and named in `notices`.
    """
    if not path.is_dir():
        return [path]
    files = [
        each
        for each in sorted(path.rglob("*"))
        if each.suffix.lower() in _MARKDOWN_SUFFIXES
        and each.is_file()
        and not each.is_symlink()
        and not any(
            part.startswith(".") or part == "node_modules" for part in each.relative_to(path).parts
        )
    ]
    names = [each.relative_to(path).as_posix() for each in files]
    private = {*find_ignored_files(str(path), names), *filter(PERSONAL_FILE.search, names)}
    notices += (f"Skipped {name}: it is git-ignored or personal." for name in sorted(private))
    if len(private) == len(names):
        raise InvalidInputError(
            f"The directory {path} contains no markdown files (git-ignored ones are skipped).",
            "Pass a file to --file.",
        )
    return [path / name for name in names if name not in private]


def _read_document(path: Path) -> tuple[str, str | None]:
    with path.open("rb") as stream:
        return read_text(stream, limits.MAX_REMEMBER_BYTES), os.path.abspath(path)
