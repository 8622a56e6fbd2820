"""The `kb episode` command."""

from typing import Annotated

import typer

from keybook.cli.options import CommandContext, create_completer
from keybook.model.errors import InvalidInputError
from keybook.render import sessions


def run_episode(
    ctx: CommandContext,
    action: Annotated[
        str,
        typer.Argument(
            metavar="ACTION",
            help="start, event, end, list or show.",
            autocompletion=create_completer("start event end list show"),
        ),
    ],
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ID] [TEXT]",
            help="start TASK; event ID TEXT; end ID [OUTCOME]; list [QUERY]; show ID.",
        ),
    ] = None,
    outcome: Annotated[str | None, typer.Option(help="For end: the outcome.")] = None,
    keep: Annotated[
        bool, typer.Option("--keep", help="For end: commit a summary as a memory.")
    ] = False,
    limit: Annotated[
        int, typer.Option(metavar="N", help="For list: maximum number of episodes.")
    ] = 20,
) -> None:
    """Record a task: its description, events and outcome, and the memories that it read and wrote.

    Example: kb episode start "Add rate limiting to the login"
    """
    all_text = " ".join(words or ())
    id, text = (words[0], " ".join(words[1:])) if words else ("", "")
    if action == "start":
        ctx.print_result(ctx.kb.episode_start(all_text), sessions.render_episode_summary)
    elif action == "list":
        ctx.print_result(ctx.kb.episode_list(all_text, limit=limit), sessions.render_episodes)
    elif action == "event" and id:
        ctx.print_result(ctx.kb.episode_event(id, text), sessions.render_episode_summary)
    elif action == "end" and id:
        ctx.print_result(
            ctx.kb.episode_end(id, outcome or text or None, keep=keep),
            sessions.render_episode_summary,
        )
    elif action == "show" and id:
        ctx.print_result(ctx.kb.episode_show(id), sessions.render_episode)
    else:
        raise InvalidInputError(
            f"Missing ID after {action}."
            if action in ("event", "end", "show")
            else f"Invalid ACTION {action[:80]!r}.",
            "Use start TASK, event ID TEXT, end ID [OUTCOME], list [QUERY] or show ID.",
        )
