"""The `kb stats` command."""

from keybook.cli.options import CommandContext
from keybook.render import sessions


def run_stats(ctx: CommandContext) -> None:
    """Show size, growth, writers, the most and never read memories, and open findings.

    Example: kb stats
    """
    ctx.print_result(ctx.kb.stats(), sessions.render_stats)
