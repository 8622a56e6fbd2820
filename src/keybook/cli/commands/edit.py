"""The `kb edit` command."""

from keybook.cli.options import AllowSecretOption, CommandContext, KeyArgument, WhyOption
from keybook.render import write


def run_edit(
    ctx: CommandContext,
    key: KeyArgument,
    why: WhyOption = None,
    allow_secret: AllowSecretOption = False,
) -> None:
    """Open a memory in $VISUAL or $EDITOR, and save it like any other write.

    Example: kb edit deploy.steps --why "The smoke test moved"
    """
    from keybook.cli.editor import create_edit_callback

    with create_edit_callback(key) as open_in_editor:
        result = ctx.opener.open_for_write().edit(
            key, open_in_editor, why=why, allow_secret=allow_secret
        )
    ctx.print_result(result, write.render_set)
