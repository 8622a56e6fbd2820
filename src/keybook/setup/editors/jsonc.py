"""Parse and edit JSON with comments as text, since the json module would reformat the file."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from keybook.model.marked_blocks import detect_line_ending
from keybook.setup.editors.base import CannotEditError

_COMMENT = r"//[^\r\n]*|/\*.*?\*/"
_TRIVIA = re.compile(rf"(?:[ \t\r\n]+|{_COMMENT})*+", re.S)
_DECODER = json.JSONDecoder()


@dataclass
class Node:
    """A JSON value and its offsets in the text."""

    start: int
    end: int = 0
    value: Any = None
    children: list["Node"] = field(default_factory=list)
    key: str | None = None
    member_start: int = 0
    """The offset of its key, or of its value in an array."""
    comma_offset: int | None = None
    """The offset of the comma that follows it, if any."""

    def get_child(self, key: str) -> "Node | None":
        """Return the member named `key`, if any; raise CannotEditError if it is duplicated."""
        matches = [child for child in self.children if child.key == key]
        if len(matches) > 1:
            raise CannotEditError(f'it has a duplicate key "{key}"')
        return matches[0] if matches else None


def parse_document(text: str) -> Node:
    """Return the root node of `text`; raise CannotEditError if it is invalid."""
    try:
        root = _parse_node(text, _skip_trivia(text, 0))
        if (rest := _skip_trivia(text, root.end)) < len(text):
            raise json.JSONDecodeError("", text, rest)
    except json.JSONDecodeError as error:
        position = f"line {error.lineno}, column {error.colno}"
        raise CannotEditError(f"it is not valid JSON at {position}") from None
    except (RecursionError, ValueError):
        raise CannotEditError("it has a value too deep or too long to read") from None
    return root


def _skip_trivia(text: str, offset: int) -> int:
    """Return the offset after any whitespace and comments at `offset`."""
    trivia = _TRIVIA.match(text, offset)
    return trivia.end() if trivia else offset


def _parse_node(text: str, offset: int) -> Node:
    """Parse the value that starts at `offset`."""
    node = Node(offset, member_start=offset)
    closing_bracket = {"{": "}", "[": "]"}.get(text[offset : offset + 1])
    if not closing_bracket:
        node.value, node.end = _DECODER.raw_decode(text, offset)
        return node
    offset = _skip_trivia(text, offset + 1)
    while not text.startswith(closing_bracket, offset):
        member_start, key = offset, None
        if closing_bracket == "}":
            key, offset = _DECODER.raw_decode(text, offset)
            offset = _skip_trivia(text, offset)
            if not isinstance(key, str) or not text.startswith(":", offset):
                raise json.JSONDecodeError("", text, offset)
            offset = _skip_trivia(text, offset + 1)
        child = _parse_node(text, offset)
        child.key, child.member_start = key, member_start
        node.children.append(child)
        offset = _skip_trivia(text, child.end)
        if text.startswith(",", offset):
            child.comma_offset, offset = offset, _skip_trivia(text, offset + 1)
        elif not text.startswith(closing_bracket, offset):
            raise json.JSONDecodeError("", text, offset)
    node.end = offset + 1
    items = node.children
    node.value = (
        {c.key: c.value for c in items} if closing_bracket == "}" else [c.value for c in items]
    )
    return node


def _get_indentation(text: str, offset: int) -> str:
    """Return the leading whitespace of the line that contains `offset`."""
    line = text[max(text.rfind("\n", 0, offset), text.rfind("\r", 0, offset)) + 1 : offset]
    return line[: len(line) - len(line.lstrip(" \t"))]


def insert_child(text: str, parent: Node, key: str | None, value: object) -> str:
    """Append `value` to `parent`, formatted like its siblings. `key` is None in an array."""
    line_ending, close_offset = detect_line_ending(text), parent.end - 1
    label = "" if key is None else f"{json.dumps(key, ensure_ascii=False)}: "
    last = parent.children[-1] if parent.children else None
    offset = len(text[:close_offset].rstrip(" \t\r\n"))
    is_one_line = not re.search(r"[\r\n]", text[parent.start : close_offset])
    if last and is_one_line:
        inserted = " " + label + json.dumps(value, ensure_ascii=False)
    else:
        match = re.search(r'[\r\n]([ \t]+)"', text)
        unit, outer = match[1] if match else "  ", _get_indentation(text, parent.start)
        indentation = _get_indentation(text, last.member_start) if last else outer + unit
        lines = f"\n{label}{json.dumps(value, indent=unit, ensure_ascii=False)}"
        inserted = lines.replace("\n", line_ending + indentation) + (
            line_ending + outer if is_one_line else ""
        )
        # Spaces at the end of the line before belong to that line.
        offset = close_offset - len(text[offset:close_offset].lstrip(" \t"))
    if last and last.comma_offset is None:
        return f"{text[: last.end]},{text[last.end : offset]}{inserted}{text[offset:]}"
    return text[:offset] + inserted + ("," if last else "") + text[offset:]


def replace_value(text: str, node: Node, value: object) -> str:
    return text[: node.start] + json.dumps(value, ensure_ascii=False) + text[node.end :]


def has_comments(text: str, node: Node) -> bool:
    return "/" in re.sub(r'"(?:[^"\\]|\\.)*"', "", text[node.member_start : node.end])


def delete_child(text: str, parent: Node, node: Node) -> str:
    """Remove `node` and one adjacent comma from `parent`."""
    if has_comments(text, node):
        raise CannotEditError("a comment inside kb's entry would be lost")
    before, after = text[: node.member_start].rstrip(" \t"), text[node.end :]
    if node.comma_offset is not None:
        after = text[node.end : node.comma_offset] + text[node.comma_offset + 1 :]
    # Otherwise what follows on this line could end up inside a // comment.
    if after.lstrip(" \t").startswith(("\r", "\n")):
        before = before.removesuffix("\n").removesuffix("\r")
    if node.comma_offset is None and len(parent.children) > 1:
        comma = parent.children[-2].comma_offset
        assert comma is not None
        before = before[:comma] + before[comma + 1 :]
    if not before[parent.start + 1 :].strip() and after.lstrip().startswith(("}", "]")):
        return before.rstrip() + after.lstrip()
    return before + after
