"""Parsing of the `kb` commands in plain text: the inverse of `model.shell`.

Text that is still a `Hint` needs no parsing: use `model.hints.get_suggestions`.
"""

import re
import shlex

_WORD = r"""(?:\$'(?:[^'\\]|\\.)*'|(?:'[^']*'|"[^"]*"|[^\s,;`'"]|,(?=[^\s`]))+)"""
_CONJUNCTION = r"(?:or|and|then|if|to) "
# The arguments of `replace` are stored text, so one may be a conjunction or end with a comma.
_ARGUMENT = r"""(?:\$'(?:[^'\\]|\\.)*'|(?:'[^']*'|"[^"]*"|[^\s`'"])+)"""
COMMAND_PATTERN = (
    rf"kb (?:replace(?: --)? {_ARGUMENT} {_ARGUMENT} {_WORD}"
    rf"|[a-z]+(?: (?!{_CONJUNCTION}){_WORD})*)"
)


def split_at_commands(text: str) -> list[str]:
    """Return `text` in parts, of which those at odd indexes are commands."""
    return re.split(rf"(?<![\w`./-])({COMMAND_PATTERN})", text)


def parse_arguments(command: str) -> list[str]:
    """Return the unquoted words of `command` that follow `kb`."""
    return [_unquote_word(word) for word in re.findall(_ARGUMENT, command)[1:]]


def _unquote_word(word: str) -> str:
    if not word.startswith("$'"):
        return "".join(shlex.split(word)) if re.search("['\"]", word) else word
    data = re.sub(
        rb"\\([0-3][0-7]{2})|\\(.)",
        lambda match: bytes([int(match[1], 8)]) if match[1] else match[2],
        word[2:-1].encode(),
    )
    return data.decode(errors="surrogateescape")
