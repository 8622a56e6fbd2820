"""The `kb status` command."""

from keybook.cli.options import CommandContext
from keybook.render import check


def run_status(ctx: CommandContext) -> None:
    """Show uncommitted memories and open findings.

    Example: kb status
    """
    ctx.print_result(ctx.kb.status(), check.render_status)
