"""Editors for JSON settings files."""

import json
from dataclasses import dataclass
from typing import Any

from keybook.setup.editors import jsonc
from keybook.setup.editors.base import CannotEditError, CustomizedError
from keybook.setup.editors.jsonc import Node
from keybook.setup.server_entries import is_same_server

KeyPath = tuple[str, ...]


def _nest_value(keys: KeyPath, value: object) -> object:
    """Return `value` wrapped in one object for each of `keys`."""
    return {keys[0]: _nest_value(keys[1:], value)} if keys else value


def _get_path_nodes(text: str, keys: KeyPath) -> list[Node]:
    """Return the root node, followed by the nodes along `keys` that exist."""
    nodes = [jsonc.parse_document(text if text.strip() else "{}")]
    for key in keys:
        if not isinstance(nodes[-1].value, dict):
            name = f'"{nodes[-1].key}"' if nodes[-1].key else "its top level"
            raise CannotEditError(f"{name} is not an object")
        if not (child := nodes[-1].get_child(key)):
            break
        nodes.append(child)
    return nodes


def _find_node(text: str, keys: KeyPath) -> Node | None:
    nodes = _get_path_nodes(text, keys)
    return nodes[-1] if len(nodes) > len(keys) else None


def _create_value(text: str, keys: KeyPath, value: object, created_parts: set[str]) -> str:
    """Insert `value` at `keys`, recording each new container in `created_parts`."""
    if not text.strip():
        text = "{}" + (text or "\n")
        created_parts.add("{}")
    nodes = _get_path_nodes(text, keys)
    depth = len(nodes)
    created_parts.update(".".join(keys[:n]) for n in range(depth, len(keys) + 1))
    return jsonc.insert_child(text, nodes[-1], keys[depth - 1], _nest_value(keys[depth:], value))


def _prune_empty_containers(text: str, keys: KeyPath, created_parts: set[str]) -> str:
    """Remove the empty containers along `keys` that are in `created_parts`."""
    for depth in range(len(keys), 0, -1):
        nodes, name = _get_path_nodes(text, keys[:depth]), ".".join(keys[:depth])
        if len(nodes) <= depth:
            created_parts.discard(name)
        elif (
            name in created_parts
            and not nodes[-1].value
            and not jsonc.has_comments(text, nodes[-1])
        ):
            text = jsonc.delete_child(text, nodes[-2], nodes[-1])
            created_parts.discard(name)
    if "{}" in created_parts and text.strip() == "{}":
        created_parts.discard("{}")
        return ""
    return text


@dataclass(frozen=True)
class JsonServerEditor:
    """Sets the MCP server `entry` at the path `keys`."""

    keys: KeyPath
    entry: dict[str, Any]

    def render_snippet(self) -> str:
        return json.dumps(_nest_value(self.keys, self.entry), indent=2, ensure_ascii=False)

    def _find_entry(self, text: str) -> Node | None:
        """Return kb's entry, if any; raise CustomizedError if the user modified it."""
        node = _find_node(text, self.keys)
        if node and not is_same_server(node.value, self.entry):
            raise CustomizedError(f'its "{self.keys[-1]}" entry differs from the one kb writes')
        return node

    def add_entry(self, text: str, created_parts: set[str]) -> str:
        if not (node := self._find_entry(text)):
            return _create_value(text, self.keys, self.entry, created_parts)
        command = node.get_child("command")
        if command and command.value != self.entry["command"]:
            return jsonc.replace_value(text, command, self.entry["command"])
        return text

    def remove_entry(self, text: str, created_parts: set[str]) -> str:
        if not (node := self._find_entry(text)):
            return text
        return _prune_empty_containers(
            jsonc.delete_child(text, _get_path_nodes(text, self.keys)[-2], node),
            self.keys,
            created_parts,
        )


@dataclass(frozen=True)
class HooksEditor:
    """Adds each of `entries` to the list `hooks.EVENT`. Every entry runs `command`."""

    command: str
    entries: dict[str, dict[str, Any]]
    version: int | None = None
    """The top-level `version` that the file requires, if any."""
    legacy_command: str | None = None
    """The SessionStart command that an earlier version of kb installed instead."""

    def render_snippet(self) -> str:
        version = {"version": self.version} if self.version else {}
        hooks = {event: [entry] for event, entry in self.entries.items()}
        return json.dumps({**version, "hooks": hooks}, indent=2, ensure_ascii=False)

    def _find_entries(self, text: str, event: str) -> Node | None:
        entries = _find_node(text, ("hooks", event))
        if entries and not isinstance(entries.value, list):
            raise CannotEditError(f'"{event}" is not a list')
        return entries

    def _has_command(self, text: str, event: str, command: str | None) -> bool:
        """Return whether a hook of `event` runs `command`, possibly by path or with options."""
        entries = self._find_entries(text, event)
        return bool(
            command and entries and command in json.dumps(entries.value, ensure_ascii=False)
        )

    def _has_legacy_command(self, text: str, event: str) -> bool:
        return event == "SessionStart" and self._has_command(text, event, self.legacy_command)

    def _delete_entry(self, text: str, event: str, value: object) -> str:
        if not (entries := self._find_entries(text, event)):
            return text
        entry = next((child for child in entries.children if child.value == value), None)
        return jsonc.delete_child(text, entries, entry) if entry else text

    def _delete_legacy_entry(self, text: str) -> str:
        entry = {"matcher": "", "hooks": [{"type": "command", "command": self.legacy_command}]}
        return self._delete_entry(text, "SessionStart", entry) if self.legacy_command else text

    def add_entry(self, text: str, created_parts: set[str]) -> str:
        if self.version and not _find_node(text, ("version",)):
            text = _create_value(text, ("version",), self.version, created_parts)
        text = self._delete_legacy_entry(text)
        for event, entry in self.entries.items():
            # The user may have customized the hook; do not add a second one.
            if self._has_command(text, event, self.command) or self._has_legacy_command(
                text, event
            ):
                continue
            if entries := self._find_entries(text, event):
                text = jsonc.insert_child(text, entries, None, entry)
            else:
                text = _create_value(text, ("hooks", event), [entry], created_parts)
        return text

    def remove_entry(self, text: str, created_parts: set[str]) -> str:
        new_text = self._delete_legacy_entry(text)
        for event, entry in self.entries.items():
            new_text = self._delete_entry(new_text, event, entry)
            if self._has_command(new_text, event, self.command):
                raise CustomizedError(f"its {event} hook differs from the one kb writes")
        if new_text == text:
            if self._has_legacy_command(text, "SessionStart"):
                raise CustomizedError("its SessionStart hook differs from the one kb writes")
            return text
        for event in reversed(self.entries):
            new_text = _prune_empty_containers(new_text, ("hooks", event), created_parts)
        root = _get_path_nodes(new_text, ())[0]
        if "version" in created_parts and root.value == {"version": self.version}:
            new_text = jsonc.delete_child(new_text, root, root.children[0])
            new_text = _prune_empty_containers(new_text, ("version",), created_parts)
        return new_text


class GeminiContextEditor:
    """Adds AGENTS.md to Gemini CLI's context files."""

    keys = ("context", "fileName")
    # Setting the list replaces Gemini's default, so the default is named too.
    file_names = ("GEMINI.md", "AGENTS.md")

    def render_snippet(self) -> str:
        return json.dumps(_nest_value(self.keys, self.file_names), indent=2)

    def add_entry(self, text: str, created_parts: set[str]) -> str:
        if not (node := _find_node(text, self.keys)):
            created_parts.add("listed")
            return _create_value(text, self.keys, self.file_names, created_parts)
        if not isinstance(node.value, str | list):
            raise CannotEditError('"fileName" is neither a string nor a list')
        if "AGENTS.md" in (node.value if isinstance(node.value, list) else [node.value]):
            return text
        created_parts.add("listed")
        if isinstance(node.value, list):
            return jsonc.insert_child(text, node, None, "AGENTS.md")
        created_parts.add("was one name")
        return jsonc.replace_value(text, node, [node.value, "AGENTS.md"])

    def remove_entry(self, text: str, created_parts: set[str]) -> str:
        if "listed" not in created_parts or not (node := _find_node(text, self.keys)):
            return text
        if "context.fileName" in created_parts and node.value == list(self.file_names):
            text = _prune_empty_containers(
                jsonc.delete_child(text, _get_path_nodes(text, self.keys)[-2], node),
                self.keys,
                created_parts,
            )
        elif "was one name" in created_parts and [c.value for c in node.children[1:]] == [
            "AGENTS.md"
        ]:
            text = jsonc.replace_value(text, node, node.value[0])
        elif item := next((c for c in node.children if c.value == "AGENTS.md"), None):
            text = jsonc.delete_child(text, node, item)
        created_parts -= {"listed", "was one name"}
        return text
