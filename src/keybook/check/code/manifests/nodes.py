"""Type-tolerant access to JSON, TOML, YAML and INI data, with approximate line numbers."""

import re
import warnings
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from .declarations import DEPENDENCY, PACKAGE, Declaration, create_task

# Limits the traversal to a multiple of the input size, which YAML aliases could otherwise exceed.
TRAVERSAL_BUDGET_FACTOR = 50

_WORD = re.compile(r"[\w@/-]+")
_KEY = re.compile(r"""\s*+(?:\[([^=]*)\]\s*$|["']?([^\s"'=]+)["']?\s*+[:=])""")
_DOCUMENTATION_KEYS = ("desc", "description", "summary", "help", "alias", "aliases")


class LineIndex:
    """Maps each word of a document to its line numbers, and holds the traversal budget."""

    def __init__(self, text: str) -> None:
        self.budget = TRAVERSAL_BUDGET_FACTOR * (len(text) + 1000)
        self.key_lines: dict[str, list[int]] = {}
        self.word_lines: dict[str, list[int]] = {}
        for number, line in enumerate(text.split("\n"), 1):
            if line.lstrip().startswith("#"):
                continue
            if match := _KEY.match(line):
                key = match[1] or match[2]
                for part in {key, *key.split(".")}:
                    self.key_lines.setdefault(part.strip("[]\"'"), []).append(number)
            for word in _WORD.findall(line):
                self.word_lines.setdefault(word, []).append(number)

    def find_line(self, text: str, start: int, is_key: bool) -> int:
        """The first line from `start` with the key `text` or its first word, else `start`."""
        word = _WORD.search(text)
        for numbers in (
            self.key_lines.get(text, []) if is_key else [],
            self.word_lines.get(word[0], []) if word else [],
        ):
            if (index := bisect_left(numbers, start)) < len(numbers):
                return numbers[index]
        return start


class Node(NamedTuple):
    """A value and its key. A missing value, or one of an unexpected type, reads as empty."""

    value: object
    key: str
    line: int
    line_index: LineIndex

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    def create_child(self, key: str, value: object) -> "Node":
        """Return a node for `value` and charge the traversal budget; raise if it is exceeded."""
        text = value if isinstance(value, str) else ""
        self.line_index.budget -= 1 + len(key) + len(text)
        if self.line_index.budget < 0:
            raise ValueError("Manifest data exceeds the traversal budget.")
        line = self.line_index.find_line(key or text, self.line, is_key=bool(key))
        return Node(value, key, line, self.line_index)

    def get(self, *keys: str) -> "Node":
        """Return the descendant at the key path `keys`."""
        node = self
        for key in keys:
            value = node.value.get(key) if isinstance(node.value, dict) else None
            node = node.create_child(key, value)
        return node

    def get_entries(self, *keys: str) -> list["Node"]:
        """Return the entries of the mapping at `keys`."""
        node = self.get(*keys)
        mapping = node.value if isinstance(node.value, dict) else {}
        return [node.create_child(k if isinstance(k, str) else "", v) for k, v in mapping.items()]

    def get_items(self, *keys: str) -> list["Node"]:
        """Return the items of the list at `keys`. A string is a list of one item."""
        node = self.get(*keys)
        if isinstance(node.value, list):
            return [node.create_child("", value) for value in node.value]
        return [node] if node.text else []

    def get_version(self) -> str:
        """Return the string value, or the `version` entry of a mapping."""
        return self.text or self.get("version").text

    def flatten_text(self) -> str:
        """Join all nested strings, except for descriptions and aliases."""
        if isinstance(self.value, str):
            return self.value
        children = self.get_entries() or self.get_items()
        return " ".join(c.flatten_text() for c in children if c.key not in _DOCUMENTATION_KEYS)


def declare_tasks(runner: str, nodes: list[Node], alias_key: str = "") -> Iterator[Declaration]:
    """Yield a task for each of `nodes`, and for each alias under its `alias_key`."""
    for node in nodes:
        yield create_task(runner, node.key, node.flatten_text(), node.line)
        for alias in node.get_items(alias_key) if alias_key else ():
            yield create_task(runner, alias.text, f"alias {node.key[:200]}", alias.line)


def declare_versions(nodes: list[Node], kind: str = DEPENDENCY) -> Iterator[Declaration]:
    """Yield a declaration for each of `nodes`, the entries of a name-to-version mapping."""
    return (Declaration(kind, node.key, node.get_version(), node.line) for node in nodes)


def declare_value(kind: str, name: str, node: Node) -> Iterator[Declaration]:
    """Yield `name` with the value of `node`, if that is a non-empty string."""
    if node.text:
        yield Declaration(kind, name, node.text, node.line)


def declare_package(table: Node) -> Declaration:
    """Return the declaration for the `name` and `version` entries of `table`."""
    name = table.get("name")
    return Declaration(PACKAGE, name.text, table.get("version").text, name.line)


def _create_root(value: object, text: str) -> Node:
    if not isinstance(value, dict):
        raise ValueError(f"Invalid manifest root {type(value).__name__}: expected a mapping.")
    return Node(value, "", 1, LineIndex(text))


def load_json(text: str) -> Node:
    import json

    return _create_root(json.loads(text), text)


def load_toml(text: str) -> Node:
    import tomllib

    # tomllib takes quadratic time in the number of segments of a dotted key.
    segment = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+\."""
    if re.search(rf"(?m)(?:^\[{{0,2}}|[{{,])(?:{segment}){{100}}", text):
        raise ValueError("TOML key has more than 100 segments.")
    return _create_root(tomllib.loads(text), text)


def load_yaml(text: str) -> Node:
    from ruamel.yaml import YAML

    # The scanner takes seconds to reach the recursion limit in nested flow collections.
    if re.search(r"(?:[\[{]\s*+){50}", text):
        raise ValueError("YAML has 50 or more consecutive opening brackets.")
    loader = YAML(typ="base", pure=True)
    loader.allow_duplicate_keys = True
    with warnings.catch_warnings(action="ignore"):
        return _create_root(loader.load(text), text)


def load_ini(text: str) -> Node:
    from configparser import RawConfigParser

    # configparser takes quadratic time in the length of a run of whitespace.
    text = re.sub(r"[^\S\n]{80,}", " " * 80, text)
    parser = RawConfigParser(strict=False, allow_no_value=True, default_section="")
    parser.optionxform = str  # type: ignore[assignment]
    parser.read_string(text)
    return _create_root({name: dict(parser[name]) for name in parser.sections()}, text)
