"""The `kb doctor` command."""

import typer

from keybook.cli.options import CommandContext
from keybook.render import admin


def run_doctor(ctx: CommandContext) -> None:
    """Diagnose the store, its index and the git configuration, and report what to fix.

    Exits with 1 if a check fails.

    Example: kb doctor
    """
    result = ctx.kb.doctor()
    ctx.print_result(result, admin.render_doctor)
    if not result.ok:
        raise typer.Exit(1)
