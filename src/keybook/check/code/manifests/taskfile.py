"""Tasks of a Taskfile."""

from collections.abc import Iterator

from .declarations import Declaration
from .nodes import declare_tasks, load_yaml


def parse_taskfile(path: str, text: str) -> Iterator[Declaration]:
    return declare_tasks("task", load_yaml(text).get_entries("tasks"), "aliases")
