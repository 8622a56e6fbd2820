"""The `kb index` command."""

from keybook.cli.options import CommandContext
from keybook.cli.output import show_progress
from keybook.render import admin


def run_index(ctx: CommandContext) -> None:
    """Rebuild the index. It is only a cache, which kb updates automatically.

    Example: kb index
    """
    with show_progress("Indexing") as progress:
        result = ctx.kb.index(progress=progress)
    ctx.print_result(result, admin.render_index)
