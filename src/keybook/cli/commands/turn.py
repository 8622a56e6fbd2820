"""The `kb turn` command."""

from typing import Annotated

import typer

from keybook.cli.options import CommandContext, RequiredSessionOption
from keybook.model.errors import InvalidInputError
from keybook.render import sessions


def run_turn(
    ctx: CommandContext,
    session: RequiredSessionOption,
    role: Annotated[
        str | None, typer.Argument(metavar="[ROLE]", help="The speaker, such as user.")
    ] = None,
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="The message.")] = None,
    ttl: Annotated[
        str | None, typer.Option(metavar="DURATION", help="Time to live, such as 2h.")
    ] = None,
) -> None:
    """Add a turn to a session's conversation, or with no text show its last turns.

    Example: kb turn user "Why is the build red?" --session review-12
    """
    if role is None:
        ctx.print_result(ctx.kb.turns(session), sessions.render_turns)
    elif text is None:
        raise InvalidInputError(
            f"Missing TEXT after ROLE {role[:80]!r}.", 'Try `kb turn user "Hello"`.'
        )
    else:
        ctx.print_result(ctx.kb.add_turn(session, role, text, ttl=ttl), sessions.render_turns)
