"""The command table, command dispatch and the top-level error handler."""

import os
from collections.abc import Sequence
from importlib import import_module
from keyword import iskeyword
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from keybook.cli.help import describe_parameters, write_help
from keybook.cli.output import print_error
from keybook.model.errors import InvalidInputError, KeybookError

# The commands under each help heading. Command NAME is `run_NAME` in `commands/NAME.py`.
COMMANDS_BY_HEADING = {
    "Writing": ("set", "replace", "remember", "edit", "delete", "restore", "move"),
    "Reading": ("get", "list", "search", "context", "feedback"),
    "Reviewing": ("history", "diff", "snapshot", "status", "check", "resolve"),
    "Managing": ("init", "commit", "projects", "import", "export", "index", "doctor"),
    "Tracking": ("promote", "turn", "episode", "prune", "stats"),
    "Sharing": ("sync",),
    "Browsing": ("ui",),
    "Serving": ("mcp",),
    "Connecting": ("setup", "hook"),
}
_COMMON_OPTIONS = ("--json", "--root", "--project", "--global", "--verbose")


class _LazyGroup(TyperGroup):
    """Builds only the invoked command, because building all of them is slower than `kb get`."""

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for names in COMMANDS_BY_HEADING.values() for name in names]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.list_commands(ctx):
            return None
        from keybook.cli.options import build_command

        module_name = f"{cmd_name}_" if iskeyword(cmd_name) else cmd_name
        module = import_module(f"keybook.cli.commands.{module_name}")
        return build_command(cmd_name, getattr(module, f"run_{cmd_name}"))

    def format_help(self, ctx: Any, formatter: Any) -> None:
        def get_summary(name: str) -> str:
            first_paragraph = self.get_command(ctx, name).help.partition("\n\n")[0]
            return f"{first_paragraph.partition('. ')[0].removesuffix('.')}."

        sections = {
            heading: [(name, get_summary(name)) for name in names]
            for heading, names in COMMANDS_BY_HEADING.items()
        } | describe_parameters(self)
        sections["Options"].append(("-h, --help", "Show this help, or a command's help."))
        write_help(formatter, "kb COMMAND [OPTIONS]", self.help, sections.items())

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in (names := self.list_commands(ctx)) and not ctx.resilient_parsing:
            from keybook.text.suggestions import find_similar_keys

            similar = find_similar_keys(args[0], names)
            hint = f"Did you mean {' or '.join(similar)}?" if similar else "See `kb --help`."
            raise InvalidInputError(f"Unknown command {args[0][:80]!r}.", hint)
        return super().resolve_command(ctx, args)


app = typer.Typer(cls=_LazyGroup, add_completion=False, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def _handle_root_options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Memory for coding agents: markdown files at dotted keys, with git as their history.

    Example: kb set auth.method "Sessions in Redis" --why "JWTs could not be revoked"
    """
    if version:
        from importlib.metadata import version as get_version

        typer.echo(f"kb {get_version('keybook')}")
        raise typer.Exit
    if not context.invoked_subcommand:
        typer.echo(context.get_help())


def _find_mistyped_option(command: Any, arguments: Sequence[str]) -> KeybookError | None:
    """Return an error for the first of `arguments` that resembles an option of `command`.

    A command that accepts free text parses an unknown option as an extra argument.
    """
    from keybook.text.suggestions import find_similar_keys

    known_options = [
        name for parameter in command.params for name in parameter.opts if name[0] == "-"
    ]
    for name in (each.partition("=")[0] for each in arguments if each.startswith("--")):
        if name not in known_options and (similar := find_similar_keys(name[:80], known_options)):
            return InvalidInputError(f"No such option: {name}", f"Did you mean {similar[0]}?")
    return None


def run_cli(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit code. Expected errors are printed, not raised."""
    if "_KB_COMPLETE" in os.environ:
        from typer.completion import completion_init  # type: ignore[attr-defined]

        completion_init()
    # At any later index, -h may be a value.
    if arguments and arguments[0] in ("help", "-h"):
        arguments = [*arguments[1:2], "--help"]
    elif list(arguments[1:]) == ["-h"]:
        arguments = [arguments[0], "--help"]
    options = arguments[: arguments.index("--")] if "--" in arguments else arguments
    try:
        command = typer.main.get_command(app)
        code = command.main(list(arguments), "kb", standalone_mode=False, obj=arguments)
        return code if isinstance(code, int) else 0
    except typer.TyperException as usage_error:
        context = getattr(usage_error, "ctx", None)
        hint = f"See `{context.command_path if context else 'kb'} --help`."
        if arguments and arguments[0].partition("=")[0] in _COMMON_OPTIONS:
            hint = "Options go after the command's name, as in `kb get --json`."
        error: KeybookError = InvalidInputError(usage_error.format_message(), hint)
        if (
            context
            and context.ignore_unknown_options
            and not isinstance(usage_error, typer.BadParameter)
        ):
            error = _find_mistyped_option(context.command, options) or error
    except typer.Abort:
        return 130
    except OSError as cause:
        error = KeybookError(f"{cause}.", "Check the path and its permissions.")
    except UnicodeEncodeError as cause:
        unencodable = cause.object[cause.start : cause.end][:40]
        error = InvalidInputError(
            f"{unencodable!a} cannot be encoded in this locale's encoding, {cause.encoding}.",
            "Use a UTF-8 locale, such as LC_ALL=C.UTF-8, or set PYTHONUTF8=1.",
        )
    except KeybookError as keybook_error:
        error = keybook_error
    if arguments and arguments[0] == "hook":  # A client reads exit code 2 as "block the agent".
        print_error(error, as_json=False)
        return 0
    print_error(error, as_json="--json" in options)
    return error.exit_code
