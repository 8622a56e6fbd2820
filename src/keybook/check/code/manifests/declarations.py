"""The result type of every manifest parser."""

from typing import NamedTuple

TASK = "task"
DEPENDENCY = "dependency"
TOOLCHAIN = "toolchain"
PACKAGE = "package"

MAX_BODY_LENGTH = 2000


class Declaration(NamedTuple):
    """A name that a manifest declares at the 1-based `line` (best effort).

    `value` is a task's normalized body, the version constraint of a dependency or toolchain,
    or a package's own version. `runner` is the tool that runs a task.
    """

    kind: str
    name: str
    value: str = ""
    line: int = 1
    runner: str = ""


def create_task(runner: str, name: str, body: str, line: int) -> Declaration:
    """Return a task with `body` truncated to `MAX_BODY_LENGTH` and its whitespace collapsed."""
    return Declaration(TASK, name, " ".join(body[:MAX_BODY_LENGTH].split()), line, runner)
