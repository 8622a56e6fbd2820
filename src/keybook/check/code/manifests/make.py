"""Makefile targets."""

import re
from collections.abc import Iterator

from .declarations import Declaration, create_task
from .lines import read_indented_body, split_logical_lines

_VARIABLE = re.compile(r"\$(?:\([^()]*+\)|\{[^{}]*+\}|[^({])")
_DEFINE = re.compile(r"(?:(?:export|override|private)\s+)*+define\s++(?![:?+]?=|:)")
_DIRECTIVE = re.compile(r"(?:ifn?eq|ifn?def|else|-?include|export|vpath)[\s(]")
_RULE = re.compile(r"([^:=]++):++(?!=)([^;]*)")
_SPECIAL_TARGET = re.compile(r"\.[A-Z_]+")
MAX_VARIABLE_DEPTH = 8


def parse_makefile(path: str, text: str) -> Iterator[Declaration]:
    """Yield a task per target, with `%` for variables; skip special targets and `define`s."""
    lines = list(split_logical_lines(text))
    define_depth = 0
    for index, (number, line) in enumerate(lines):
        if line.startswith("\t"):
            continue
        line = line.partition("#")[0].strip()
        if _DEFINE.match(line):
            define_depth += 1
        elif define_depth:
            define_depth -= line == "endef"
        elif not _DIRECTIVE.match(line):
            header = line
            for _ in range(MAX_VARIABLE_DEPTH):
                header = _VARIABLE.sub("%", header)
            rule = _RULE.match(header)
            if not rule or "=" in rule[2] or "$" in rule[1]:
                continue
            body = f"{line.partition(':')[2].lstrip(':')} {read_indented_body(lines, index)}"
            task = create_task("make", "", body, number)
            for target in re.sub("%+", "%", rule[1]).removesuffix("&").split():
                if not _SPECIAL_TARGET.fullmatch(target):
                    yield task._replace(name=target)
