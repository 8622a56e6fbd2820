"""The `kb promote` command."""

from keybook.cli.options import CommandContext, KeyArgument, RequiredSessionOption, WhyOption
from keybook.render import write


def run_promote(
    ctx: CommandContext, key: KeyArgument, session: RequiredSessionOption, why: WhyOption = None
) -> None:
    """Make a session's short-term memory durable.

    Example: kb promote build.flaky_test --session review-12
    """
    ctx.print_result(ctx.kb.promote(key, session=session, why=why), write.render_set)
