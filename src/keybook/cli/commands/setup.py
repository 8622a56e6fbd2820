"""The `kb setup` command."""

from typing import Annotated

import typer

from keybook.cli.options import CommandContext


def _complete_client(incomplete: str) -> list[str]:
    from keybook.setup.clients import CLIENTS
    from keybook.setup.targets import NON_CLIENT_TARGETS

    names = (*(client.name for client in CLIENTS), *NON_CLIENT_TARGETS)
    return [name for name in names if name.startswith(incomplete)]


def run_setup(
    ctx: CommandContext,
    client: Annotated[
        str | None,
        typer.Argument(
            metavar="[CLIENT]",
            help="claude-code, claude-desktop, cursor, vscode, windsurf, cline, roo, kilo, codex,"
            " gemini or zed; agents for AGENTS.md alone; github or pre-commit to run `kb check`."
            " Default: all detected clients.",
            autocompletion=_complete_client,
        ),
    ] = None,
    hook: Annotated[
        bool, typer.Option("--hook", help="Also install hooks that deliver memories to the agent.")
    ] = False,
    print_only: Annotated[
        bool, typer.Option("--print", help="Print the changes without applying them.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Remove what kb setup added.")] = False,
    user: Annotated[
        bool, typer.Option("--user", help="Register this repository in your user settings.")
    ] = False,
    source: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="REQUIREMENT", help="For github: the URL to install kb from."
        ),
    ] = None,
) -> None:
    """Connect coding agents to the store. Registers the MCP server and documents it in AGENTS.md.

    Example: kb setup claude --hook
    """
    from keybook.render import setup as render
    from keybook.setup.runner import run_setup

    result = run_setup(
        ctx.location.directory,
        client,
        project=ctx.location.project,
        personal=ctx.location.is_personal,
        user=user,
        hook=hook,
        remove=remove,
        print_only=print_only,
        source=source,
    )
    ctx.print_result(result, render.render_setup)
    if any(change.action == "failed" for change in result.changes):
        raise typer.Exit(2)
