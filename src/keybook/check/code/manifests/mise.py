"""Tasks and tools of mise."""

import re
from collections.abc import Iterator

from .declarations import TOOLCHAIN, Declaration, create_task
from .nodes import declare_tasks, load_toml
from .toolchains import normalize_toolchain


def parse_config(path: str, text: str) -> Iterator[Declaration]:
    root = load_toml(text)
    yield from declare_tasks("mise", root.get_entries("tasks"), "alias")
    for tool in root.get_entries("tools"):
        name = normalize_toolchain(tool.key)
        for version in tool.get_items() or [tool]:
            yield Declaration(TOOLCHAIN, name, version.get_version(), tool.line)


def parse_file_task(path: str, text: str) -> Iterator[Declaration]:
    relative_path = re.split(r"(?:^|/)\.?mise[-/]tasks/", path)[-1]
    name = re.sub(r"\.\w+$", "", relative_path).removesuffix("/_default").replace("/", ":")
    lines = text.split("\n")
    yield create_task("mise", name, " ".join(line for line in lines if line[:1] != "#"), 1)
    for number, line in enumerate(lines, 1):
        if match := re.match(r"(?:#|//) ?\[?(?:MISE|mise)\]? alias(?:es)? ?=(.*)", line):
            for alias in re.findall(r"[\w:.-]+", match[1]):
                yield create_task("mise", alias, f"alias {name}", number)
