"""The context that every command receives, and the parameters that commands share."""

import inspect
import os
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from keybook.cli.help import COMMON_OPTIONS_HEADING, PlainHelpCommand
from keybook.cli.output import is_color_enabled, print_buffer, print_json
from keybook.cli.user_settings import load_user_embedder
from keybook.model.errors import InvalidInputError, KeybookError
from keybook.opener import StoreOpener
from keybook.render.buffer import TextBuffer
from keybook.store.resolver import StoreLocation, resolve_location

if TYPE_CHECKING:
    # Imported on first use: `kb check` without a store does not need it.
    from keybook.knowledge_base import KnowledgeBase

T = TypeVar("T")

# A value such as -5 or "- a list" is text, not an option.
_FREE_TEXT_COMMANDS = ("set", "replace", "remember", "search", "context")


class CommandContext:
    """The state of one invocation. The constructor declares the options of every command."""

    def __init__(
        self,
        invocation: typer.Context,
        as_json: Annotated[
            bool, typer.Option("--json", help="Print JSON.", rich_help_panel=COMMON_OPTIONS_HEADING)
        ] = False,
        root: Annotated[
            str | None,
            typer.Option(
                metavar="DIR",
                help="A repository or its store. Default: KB_ROOT.",
                rich_help_panel=COMMON_OPTIONS_HEADING,
            ),
        ] = None,
        project: Annotated[
            str | None,
            typer.Option(
                metavar="ID", help="Work in this project.", rich_help_panel=COMMON_OPTIONS_HEADING
            ),
        ] = None,
        personal: Annotated[
            bool,
            typer.Option(
                "--global", help="Use your personal store.", rich_help_panel=COMMON_OPTIONS_HEADING
            ),
        ] = False,
        verbose: Annotated[
            bool,
            typer.Option(
                "--verbose",
                help="Log each operation on stderr.",
                rich_help_panel=COMMON_OPTIONS_HEADING,
            ),
        ] = False,
    ) -> None:
        if verbose:
            import logging

            logging.basicConfig(format="%(name)s: %(message)s")
            logging.getLogger("keybook").setLevel(logging.DEBUG)
        self.as_json = as_json
        self.opener = StoreOpener(resolve_location(root, project, personal), load_user_embedder)
        self._arguments: Sequence[str] = invocation.obj or ()

    @property
    def kb(self) -> "KnowledgeBase":
        """The knowledge base, opened on first access."""
        return self.opener.kb

    @property
    def location(self) -> StoreLocation:
        return self.opener.location

    def close(self) -> None:
        self.opener.close()

    def validate_free_text(self, text: str) -> str:
        """Return `text`, or raise if it looks like an option and the command line has no `--`."""
        name = text.partition("=")[0]
        is_option = (
            name.startswith("--") and name[2:3].isalpha() and name[2:].replace("-", "").isalnum()
        )
        if is_option and "--" not in self._arguments:
            raise InvalidInputError(f"No such option: {name}", "If it is text, put -- before it.")
        return text

    def print_result(self, result: T, render: Callable[[TextBuffer, T], object]) -> None:
        """Print `result` as JSON with `--json`, and otherwise as the text from `render`."""
        if self.as_json:
            print_json(result)
        else:
            buffer = TextBuffer(is_styled=is_color_enabled())
            render(buffer, result)
            print_buffer(buffer)


def resolve_existing_paths(paths: Sequence[str]) -> list[str]:
    """Make the `paths` that exist absolute. The others stay relative to the repository root."""
    return [os.path.abspath(path) if os.path.exists(path) else path for path in paths]


def build_command(name: str, function: Callable[..., None]) -> Any:
    """Build the typer command `name` from `function`, which takes a `CommandContext` first."""
    command_parameters = list(inspect.signature(function).parameters.values())[1:]
    context, *common_parameters = inspect.signature(CommandContext).parameters.values()

    def invoke_command(**values: Any) -> None:
        options = {each.name: values.pop(each.name) for each in (context, *common_parameters)}
        with closing(CommandContext(**options)) as ctx:
            function(ctx, **values)

    parameters = [context, *command_parameters, *common_parameters]
    invoke_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    invoke_command.__annotations__ = {
        parameter.name: parameter.annotation for parameter in parameters
    }
    app = typer.Typer(add_completion=False)
    settings = {"ignore_unknown_options": name in _FREE_TEXT_COMMANDS}
    register = app.command(
        name, cls=PlainHelpCommand, help=inspect.getdoc(function), context_settings=settings
    )
    register(invoke_command)
    return typer.main.get_command(app)


def complete_key(context: typer.Context, incomplete: str) -> list[str]:
    """Return the shell completions for the key `incomplete`; none if the store is unreadable."""
    store_options = {name: context.params.get(name) for name in ("root", "project", "personal")}
    try:
        with closing(CommandContext(context, **store_options)) as ctx:  # type: ignore[arg-type]
            return list(ctx.kb.complete(incomplete).keys)
    except (KeybookError, OSError):
        return []


def create_completer(names: str) -> Callable[[str], list[str]]:
    """Return a shell completion callback for the space-separated `names`."""

    def complete_choice(incomplete: str) -> list[str]:
        return [name for name in names.split() if name.startswith(incomplete)]

    return complete_choice


KeyArgument = Annotated[
    str,
    typer.Argument(metavar="KEY", help="A key such as auth.method.", autocompletion=complete_key),
]
KeyPrefixArgument = Annotated[
    str | None,
    typer.Argument(metavar="[KEY]", help="A key or key prefix.", autocompletion=complete_key),
]
ExpectOption = Annotated[
    str | None, typer.Option(metavar="ID", help="Write only if the memory still has this id.")
]
WhyOption = Annotated[
    str | None, typer.Option(metavar="TEXT", help="The reason, kept in the history.")
]
AtOption = Annotated[
    str | None, typer.Option(metavar="REV", help="As of a revision, snapshot or date.")
]
_SESSION_OPTION = typer.Option(
    metavar="ID", help="A session id. Its memories are short-term and local."
)
SessionOption = Annotated[str | None, _SESSION_OPTION]
RequiredSessionOption = Annotated[str, _SESSION_OPTION]
AllProjectsOption = Annotated[bool, typer.Option("--all-projects", help="Include all projects.")]
AllowSecretOption = Annotated[
    bool, typer.Option("--allow-secret", help="Save it even if it looks like a credential.")
]
