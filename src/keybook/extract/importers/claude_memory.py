"""Importer for Claude Code's memory directory: one memory per topic file."""

import json
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from keybook.extract.importers import markdown_directory
from keybook.extract.importers.base import ImportedMemory, ImportSource, make_item_error
from keybook.model import document
from keybook.model.errors import InvalidInputError
from keybook.model.keys import normalize_key
from keybook.model.links import find_links

NAME = "Claude Code"

_INDEX_FILE = "MEMORY.md"
_TYPES = ("user", "feedback", "project", "reference")
_SESSION_FIELDS = ("originSessionId", "node_type")
_INDEX_ENTRY = re.compile(r"[ \t]*[-*+] +\[.*?\]\((?:\./)?([^()]+)\)[ \t:—–-]*(.*)")
_UNQUOTED_FIELD = re.compile(r"^(name|description): +([^\s|>].*)", re.MULTILINE)


def find_memory_directory(repository_root: str) -> Path | None:
    """Return the default memory directory for `repository_root`, if it has a markdown file."""
    config_directory = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    project = re.sub(r"[^A-Za-z0-9]", "-", repository_root)
    directory = Path(config_directory, "projects", project, "memory")
    return directory if os.path.isdir(directory) and any(directory.glob("*.md")) else None


def is_recognized(directory: Path) -> bool:
    """Return whether `directory` is at the default location, or has an index and a typed topic."""
    if directory.match("projects/*-*/memory"):
        return True
    if not (directory / _INDEX_FILE).is_file():
        return False
    topics = _read_topics(directory, [path.name for path in directory.glob("*.md")])
    return any(_get_field(topic.fields, "type") in _TYPES for topic in topics.values())


def list_sources(root: Path, prefix: str) -> list[ImportSource]:
    """Return a source for each topic, and for the index if it has more than links and headings."""
    files = markdown_directory.list_files(root)
    topics = _read_topics(root, files.names)
    keys_by_name = {
        normalize_key(name): prefix + markdown_directory.derive_key(file_name)
        for file_name, topic in topics.items()
        if isinstance(name := topic.fields.get("name"), str)
    }
    names, summaries = list(files.names), {}
    if index := topics.get(_INDEX_FILE):
        lines = []
        for line in index.value.split("\n"):
            if (entry := _INDEX_ENTRY.fullmatch(line)) and entry[1] in topics:
                summaries[entry[1]] = entry[2]
            else:
                lines.append(line)
        topics[_INDEX_FILE] = index._replace(value=document.clean_value("\n".join(lines)))
        if not any(line.strip() and not line.startswith("#") for line in lines):
            names.remove(_INDEX_FILE)

    def read_memory(name: str) -> ImportedMemory:
        topic = topics.get(name) or _read_topic(root, name)
        value = _replace_link_names(topic.value, keys_by_name)
        changes = _convert_fields(topic.fields, summaries.get(name))
        data = document.render_document(value, topic.header, changes)
        return ImportedMemory(markdown_directory.require_key(name), data, value_line=topic.line)

    return [ImportSource(name, partial(read_memory, name)) for name in names] + files.skipped


def _read_topics(root: Path, names: list[str]) -> dict[str, document.Document]:
    """Return the valid files among `names`. The source of an invalid file reports the cause."""
    topics = {}
    for name in names:
        try:
            topics[name] = _read_topic(root, name)
        except (InvalidInputError, OSError):
            continue
    return topics


def _read_topic(root: Path, name: str) -> document.Document:
    """Parse the file `name`, in which `name` and `description` need not be valid YAML scalars."""
    data = markdown_directory.read_file(root, name)
    topic = document.parse_document(data)
    if topic.problem:
        text = data.decode(errors="surrogateescape").replace("\r\n", "\n")
        header, delimiter, body = text.partition("\n---")
        header = _UNQUOTED_FIELD.sub(
            lambda match: f"{match[1]}: {json.dumps(match[2], ensure_ascii=False)}", header
        )
        topic = document.parse_document(
            (header + delimiter + body).encode(errors="surrogateescape")
        )
    if topic.problem:
        raise make_item_error(f"line {topic.line}: {topic.problem}")
    return topic


def _get_field(fields: dict[str, Any], name: str) -> Any:
    """Return the field `name`, which is at the top level or under `metadata`."""
    metadata = fields.get("metadata")
    return fields.get(name) or (metadata.get(name) if isinstance(metadata, dict) else None)


def _convert_fields(fields: dict[str, Any], index_summary: str | None) -> dict[str, Any]:
    """Return the changes to the front matter `fields`. None removes a field."""
    changes: dict[str, Any] = {name: None for name in _SESSION_FIELDS if name in fields}
    defaults = {
        "summary": fields.get("description") or index_summary,
        "category": _get_field(fields, "type"),
        "source": NAME,
    }
    changes |= {n: x for n, x in defaults.items() if x and isinstance(x, str) and n not in fields}
    if "summary" in changes and "description" in fields:
        changes["description"] = None
    if isinstance(metadata := fields.get("metadata"), dict):
        changes["metadata"] = {
            n: x for n, x in metadata.items() if n not in _SESSION_FIELDS
        } or None
    return changes


def _replace_link_names(value: str, keys_by_name: dict[str, str]) -> str:
    """Replace each link target that is a topic's `name` with that topic's key."""
    for link in reversed(find_links(value)):
        target = next((each for each in link.targets if each.key in keys_by_name), None)
        if target and link.is_wiki:
            value = value[: target.start] + keys_by_name[target.key] + value[target.end :]
    return value
