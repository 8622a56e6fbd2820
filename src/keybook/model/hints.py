"""Hints as data: text that carries the commands it suggests, so each interface can format them.

    "See " + suggest_command("history", key, all=True) + "."

is a `str` equal to "See `kb history KEY --all`.". The MCP server formats the same parts as a tool
call. `+` and `join_hints` keep the parts; f-strings and `str` methods return plain text.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from keybook.model.shell import format_command, quote_argument

OptionValue = bool | str | Sequence[str] | None


class Suggestion(NamedTuple):
    """A suggested `kb` command."""

    command: str
    """The subcommand, such as "get" or "episode list". Empty if only options are suggested."""
    arguments: tuple[str, ...] = ()
    options: tuple[tuple[str, str | None], ...] = ()
    """Pairs of a name without its leading dashes and a value, which is None for a flag."""
    has_backticks: bool = True

    def format_command_line(self) -> str:
        """Return the command quoted for a POSIX shell, without backticks."""
        options = " ".join(
            f"--{name}" if value is None else f"--{name} {quote_argument(value)}"
            for name, value in self.options
        )
        if not self.command:
            return options
        return format_command("kb", *self.command.split(), *self.arguments, options=options)

    def __str__(self) -> str:
        command_line = self.format_command_line()
        return f"`{command_line}`" if self.has_backticks else command_line


class Hint(str):
    """The concatenation of `parts`, with each suggestion formatted for a shell."""

    parts: tuple[str | Suggestion, ...]

    def __new__(cls, *parts: str | Suggestion) -> Self:
        hint = super().__new__(cls, "".join(map(str, parts)))
        hint.parts = tuple(leaf for part in parts for leaf in get_hint_parts(part) if leaf)
        return hint

    def __add__(self, other: str) -> "Hint":
        return Hint(self, other)

    def __radd__(self, other: str) -> "Hint":
        return Hint(other, self)


def suggest_command(command: str, /, *arguments: str, **options: OptionValue) -> Hint:
    """Return `kb COMMAND ARGUMENTS OPTIONS` in backticks, for use in a sentence.

    In `options`, True is a flag, False and None are omitted, and a list repeats the option.
    `allow_secret` becomes `--allow-secret`, and `global_` becomes `--global`.
    """
    return Hint(Suggestion(command, arguments, _expand_options(options)))


def suggest_bare_command(command: str, /, *arguments: str, **options: OptionValue) -> Hint:
    """Like `suggest_command`, but without backticks, as in a finding's `fix`."""
    return Hint(Suggestion(command, arguments, _expand_options(options), has_backticks=False))


def suggest_option(**options: OptionValue) -> Hint:
    """Return `options` to add to the command that just ran, such as `--recursive`."""
    return suggest_bare_command("", **options)


def join_hints(separator: str, hints: Iterable[str]) -> Hint:
    """Like `separator.join(hints)`, but keep the suggestions."""
    return Hint(*[part for hint in hints for part in (separator, hint)][1:])


def get_hint_parts(hint: str | Suggestion) -> tuple[str | Suggestion, ...]:
    """Return the text and suggestions of `hint`. A plain string is a single text part."""
    return hint.parts if isinstance(hint, Hint) else (hint,)


def get_suggestions(hint: str) -> list[Suggestion]:
    return [part for part in get_hint_parts(hint) if isinstance(part, Suggestion)]


def deserialize_hint(data: Iterable[Any]) -> Hint:
    """Rebuild a hint from `get_hint_parts(hint)` after a round trip through JSON."""
    return Hint(*(x if isinstance(x, str) else _deserialize_suggestion(*x) for x in data))


def _deserialize_suggestion(
    command: str, arguments: list[str], options: list[list[Any]], has_backticks: bool
) -> Suggestion:
    pairs = tuple((name, value) for name, value in options)
    return Suggestion(command, tuple(arguments), pairs, has_backticks)


def _expand_options(options: dict[str, OptionValue]) -> tuple[tuple[str, str | None], ...]:
    pairs: list[tuple[str, str | None]] = []
    for keyword, value in options.items():
        name = keyword.rstrip("_").replace("_", "-")
        if value is True:
            pairs.append((name, None))
        elif isinstance(value, str):
            pairs.append((name, value))
        elif value:
            pairs.extend((name, item) for item in value)
    return tuple(pairs)
