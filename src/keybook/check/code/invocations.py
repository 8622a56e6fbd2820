"""Extracting the tasks and entry points that a line tells its reader to run."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from keybook.check.code.lines import COMMENT_MARKER, Line
from keybook.check.code.path_references import get_working_directory

_RUNNERS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun", "turbo", "nr", "lerna"), "npm"),
    **dict.fromkeys(("make", "gmake"), "make"),
    **dict.fromkeys(("gradle", "gradlew"), "gradle"),
    **{name: name for name in ("just", "task", "mise", "poe", "rake", "cargo", "deno")},
    **{name: name for name in ("composer", "pdm", "hatch", "tox", "nox", "uv", "mvn")},
    "rails": "rake",
}
_PROGRAM = re.compile(rf"(?<![\w.-])({'|'.join(_RUNNERS)})(?= )")
_ARGUMENT = re.compile(r" +([\"']?)((?:[\w@./:*^+,=-]|\$\(\w+\))+)\1(?![\w<{$])")
_RUN_SUBCOMMANDS = {
    "npm": ("run", "run-script", "exec"),
    "mise": ("run", "r"),
    "deno": ("task",),
    "composer": ("run", "run-script"),
    "pdm": ("run",),
    "hatch": ("run",),
}
_SCOPE_OPTIONS = (
    *("-C", "--directory", "--dir", "--prefix", "--cwd", "--filter", "-F", "--workspace"),
    *("workspace", "--manifest-path", "--scope"),
)
_NAMING_OPTIONS = {
    "cargo": {
        **{f"--{kind}": f"cargo-{kind}" for kind in ("bin", "example", "bench", "test")},
        **{"--features": "cargo-feature", "-F": "cargo-feature"},
        **{"-p": "package", "--package": "package"},
    },
    "uv": {"--extra": "python-extra", "--group": "python-group", "--package": "package"},
    "tox": {"-e": "tox"},
    "nox": {"-s": "nox", "--session": "nox"},
    "mvn": {"-P": "maven-profile"},
}
_MULTIPLE_TASKS = ("make", "rake", "gradle", "task")


class Invocation(NamedTuple):
    line: Line
    start: int
    name: str
    runner: str
    """A `Declaration.runner`, or "package" for the name of a workspace member."""
    program: str
    scope: str | None
    """The directory or package that the command selects, if any."""


def extract_invocations(line: Line) -> Iterator[Invocation]:
    """Yield the tasks that `line` runs; in prose or a comment, at most one per command."""
    for program in _PROGRAM.finditer(line.text):
        span = line.get_code_span(program.start())
        invocations = list(_parse_arguments(line, program))
        if span is not None and not re.search(COMMENT_MARKER, line.text[: program.start()]):
            yield from invocations
        elif invocations and _is_command_in_prose(line, program, invocations[0]):
            yield invocations[0]


def _is_command_in_prose(line: Line, program: re.Match[str], first: Invocation) -> bool:
    """Whether `program` is a command here, not the English word `make`, `just` or `task`."""
    if program[1] not in ("make", "just", "task") or re.search(r"\w[:_-]\w", first.name):
        return True
    cue = r"(?:^\W*|\b(?:run|running|runs|with|via|use|using|then|and|is|by) |[:(\"'] ?)$"
    return re.search(cue, line.text[: program.start()], re.IGNORECASE) is not None


def _split_arguments(text: str, position: int) -> list[tuple[int, str]]:
    """(offset, text) pairs up to shell syntax; splits `--a=b`, drops `A=b` and final `.,:`."""
    arguments = []
    while match := _ARGUMENT.match(text, position):
        position, start, argument = match.end(), match.start(2), match[2]
        option, separator, value = argument.partition("=")
        if separator and option.startswith("-"):
            arguments += [(start, option), (start + len(option) + 1, value)]
        elif not separator:
            arguments.append((start, argument.rstrip(".,:") or argument))
    return arguments


def _parse_arguments(line: Line, program: re.Match[str]) -> Iterator[Invocation]:
    """Yield the tasks, targets and packages named after `program`, except built-in commands."""
    runner = _RUNNERS[program[1]]
    scope = get_working_directory(line, program.start())
    naming_options = _NAMING_OPTIONS.get(runner, {})
    names: list[tuple[int, str, str]] = []
    positional: list[tuple[int, str]] = []
    arguments = iter(_split_arguments(line.text, program.end()))
    for start, argument in arguments:
        if argument == "--":
            break
        if argument in naming_options:
            start, values = next(arguments, (0, ""))
            names += (
                (start + x.start(), x[0], naming_options[argument])
                for x in re.finditer("[^,]+", values)
            )
        elif argument in _SCOPE_OPTIONS or (argument, program[1]) == ("-w", "npm"):
            start, scope = next(arguments, (0, ""))
            names += [(start, scope, "package")] if runner == "npm" else []
        elif argument in ("-r", "--recursive", "--workspaces", "-ws") or program[1] in (
            "turbo",
            "lerna",
        ):
            scope = scope or "*"
            positional += [] if argument.startswith("-") else [(start, argument)]
        elif not argument.startswith("-"):
            positional.append((start, argument))
    if positional and positional[0][1] in _RUN_SUBCOMMANDS.get(runner, ()):
        positional = positional[1:]
    elif positional and _is_builtin(program[1], positional[0][1]):
        positional = []
    for start, name in positional[: None if runner in _MULTIPLE_TASKS else 1]:
        if runner == "gradle":
            start, name = start + name.rfind(":") + 1, name.rpartition(":")[2]
        names.append((start, name, runner))
    for start, name, kind in names:
        yield Invocation(line, start, name, kind, program[1], scope)


def _is_builtin(program: str, subcommand: str) -> bool:
    """Whether `program` has a command of this name, so that no script is needed."""
    if program == "npm":
        return subcommand not in ("test", "start", "stop", "restart")
    if program == "bun" and subcommand in ("test", "build"):
        return True
    return program in ("pnpm", "yarn", "bun", "mise", "composer", "pdm", "deno") and subcommand in (
        *("install", "add", "remove", "update", "upgrade", "publish", "pack", "link", "init"),
        *("audit", "outdated", "version", "create", "exec", "use", "list", "dedupe", "prune"),
    )
