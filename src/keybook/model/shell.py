"""Formatting of suggested commands for a POSIX shell."""

import re
import shlex

# `shlex.quote` also quotes non-ASCII letters and a `~` inside a word, which shells read literally.
_LITERAL_ARGUMENT = r"[\w@%+:,./-][\w@%+=:,./~-]*"


def quote_argument(argument: str) -> str:
    """Return `argument` as one shell word, on one line and without unprintable characters."""
    if re.fullmatch(_LITERAL_ARGUMENT, argument):
        return argument
    if argument.isprintable():
        return shlex.quote(argument)
    return "$'" + "".join(map(_escape_character, argument)) + "'"


def format_command(*arguments: str, options: str = "") -> str:
    """Return a command line that passes each of `arguments` literally.

    `arguments` are the program, its subcommand and the positional arguments. `options` is appended
    verbatim, so pass its values through `quote_argument`. If an argument starts with a dash,
    `options` and `--` are inserted after the subcommand instead:

        format_command("kb", "get", "a;b", options="--raw")       kb get 'a;b' --raw
        format_command("kb", "get", "--global", options="--raw")  kb get --raw -- --global
    """
    words = [quote_argument(argument) for argument in arguments]
    option_words = [options] if options else []
    if any(argument.startswith("-") for argument in arguments[2:]):
        return " ".join([*words[:2], *option_words, "--", *words[2:]])
    return " ".join([*words, *option_words])


def _escape_character(character: str) -> str:
    """Escape `character` for a `$'...'` string."""
    if character in "\\'":
        return "\\" + character
    if character.isprintable():
        return character
    return "".join(f"\\{byte:03o}" for byte in character.encode(errors="surrogateescape"))
