"""The `kb hook` command."""

import sys
from typing import Annotated

import typer

from keybook.cli.options import CommandContext, create_completer
from keybook.hooks import CLIENT_NAMES
from keybook.model.errors import InvalidInputError


def run_hook(
    ctx: CommandContext,
    client: Annotated[
        str,
        typer.Argument(
            metavar="CLIENT",
            help="claude, codex, gemini or cursor.",
            autocompletion=create_completer(" ".join(CLIENT_NAMES)),
        ),
    ],
) -> None:
    """Answer a coding agent's hook event. Reads and prints the client's JSON; always exits with 0.

    `kb setup CLIENT --hook` installs it. With --verbose, a failure is logged on stderr.

    Example: kb hook claude < event.json
    """
    if client not in CLIENT_NAMES:
        raise InvalidInputError(
            f"Unknown client {client[:80]!r}.", f"Choose from {', '.join(CLIENT_NAMES)}."
        )
    if sys.stdin and sys.stdin.isatty():
        raise InvalidInputError(
            "Expected a JSON hook event on standard input, which is a terminal.",
            f"`kb setup {client} --hook` makes the client run this command.",
        )
    try:
        from keybook.hooks.runner import process_event

        if response := process_event(client, sys.stdin.buffer.read(), ctx.location):
            print(response, flush=True)
    except Exception:  # No failure of kb may interrupt the agent.
        if logging := sys.modules.get("logging"):  # --verbose imports and configures it
            logging.getLogger("keybook").debug("hook %s failed", client, exc_info=True)
