"""The Composer manifest."""

from collections.abc import Iterator

from .declarations import DEPENDENCY, TOOLCHAIN, Declaration
from .nodes import declare_package, declare_tasks, declare_versions, load_json


def parse_composer_json(path: str, text: str) -> Iterator[Declaration]:
    root = load_json(text)
    yield declare_package(root)
    yield from declare_tasks("composer", root.get_entries("scripts"))
    for node in root.get_entries("require") + root.get_entries("require-dev"):
        yield from declare_versions([node], TOOLCHAIN if node.key == "php" else DEPENDENCY)
