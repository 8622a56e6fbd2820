"""Manifests of npm, pnpm and Deno."""

import re
from collections.abc import Iterator

from .declarations import TOOLCHAIN, Declaration, create_task
from .nodes import declare_package, declare_tasks, declare_versions, load_json, load_yaml

_SECTIONS = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_JSON_STRING = r'("(?:[^"\\]|\\.)*+"?)'


def parse_package_json(path: str, text: str) -> Iterator[Declaration]:
    root = load_json(text)
    yield (package := declare_package(root))
    yield from declare_tasks("npm", root.get_entries("scripts"))
    yield from declare_tasks("bin", root.get_entries("bin"))
    if (binary := root.get("bin")).text:
        yield create_task("bin", package.name.rpartition("/")[2], binary.text, binary.line)
    for section in _SECTIONS:
        yield from declare_versions(root.get_entries(section))
    tools = root.get_entries("engines") + root.get_entries("volta")
    yield from declare_versions([tool for tool in tools if tool.key != "extends"], TOOLCHAIN)
    manager = root.get("packageManager")
    name, _, version = manager.text.partition("@")
    yield Declaration(TOOLCHAIN, name, version.partition("+")[0], manager.line)


def parse_pnpm_workspace(path: str, text: str) -> Iterator[Declaration]:
    """Yield only the catalog entries, as dependencies."""
    root = load_yaml(text)
    for catalog in (root.get("catalog"), *root.get_entries("catalogs")):
        yield from declare_versions(catalog.get_entries())


def parse_deno_json(path: str, text: str) -> Iterator[Declaration]:
    """Yield only the tasks. `text` may have comments and trailing commas."""
    # Remove comments, then trailing commas. Strings and line numbers are preserved.
    for pattern in (r"//[^\n]*|/\*.*?(?:\*/|\Z)", r",(?=\s*+[}\]])"):
        text = re.sub(
            f"(?s){_JSON_STRING}|{pattern}",
            lambda match: match[1] or "\n" * match[0].count("\n"),
            text,
        )
    return declare_tasks("deno", load_json(text).get_entries("tasks"))
