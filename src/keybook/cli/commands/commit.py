"""The `kb commit` command."""

from keybook.cli.options import AllowSecretOption, CommandContext, WhyOption
from keybook.render import admin


def run_commit(
    ctx: CommandContext, why: WhyOption = None, allow_secret: AllowSecretOption = False
) -> None:
    """Commit the store's uncommitted memories, including manual edits, and nothing else.

    Example: kb commit --why "Notes from the review"
    """
    ctx.print_result(ctx.kb.commit(why=why, allow_secret=allow_secret), admin.render_commit)
