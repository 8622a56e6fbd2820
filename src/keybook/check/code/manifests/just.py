"""Recipes, aliases and modules of a justfile."""

import re
from collections.abc import Iterator

from .declarations import Declaration, create_task
from .lines import read_indented_body, split_logical_lines

_STRING = re.compile(r"""'[^']*+'|"[^"]*+"|`[^`]*+`""")
_MULTILINE_STRING = re.compile(r"('''|\"\"\"|```).*?\1", re.DOTALL)
_RECIPE = re.compile(r"@?([A-Za-z_][\w-]*+)(?:\s[^:#]*+)?:(?!=)([^#]*)")


def parse_justfile(path: str, text: str) -> Iterator[Declaration]:
    text = _MULTILINE_STRING.sub(lambda match: "''" + "\n " * match[0].count("\n"), text)
    lines = list(split_logical_lines(text))
    for index, (number, line) in enumerate(lines):
        if match := re.match(r"alias\s+([\w-]+)\s*:=\s*(\S+)", line):
            yield create_task("just", match[1], f"alias {match[2]}", number)
        elif match := _RECIPE.match(_STRING.sub("", line)):
            body = f"{match[2]} {read_indented_body(lines, index)}"
            yield create_task("just", match[1], body, number)
        elif match := re.match(r"mod\??\s+([\w-]+)", line):
            yield create_task("just", match[1], "", number)
