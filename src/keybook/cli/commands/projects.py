"""The `kb projects` command."""

from typing import Annotated

import typer

from keybook.cli.options import CommandContext, WhyOption
from keybook.model.errors import InvalidInputError
from keybook.render import admin, write


def run_projects(
    ctx: CommandContext,
    action: Annotated[
        str | None, typer.Argument(metavar="[delete]", help="Delete a sub-project.")
    ] = None,
    name: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="The project to delete.")
    ] = None,
    why: WhyOption = None,
) -> None:
    """List the store's projects, or delete a sub-project with its memories.

    Example: kb projects
    """
    if action is None:
        ctx.print_result(ctx.kb.projects(), admin.render_projects)
    elif action == "delete" and name:
        ctx.print_result(ctx.kb.delete_project(name, why=why), write.render_changed_keys)
    else:
        raise InvalidInputError(
            "Missing ID." if action == "delete" else f"Invalid action {action[:80]!r}.",
            "Use `kb projects delete ID`.",
        )
