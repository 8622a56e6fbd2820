"""Serialize a JSON object as a memory's text, and parse it back.

Its `content` is the prose, and the other fields follow in a YAML block. A trailing HTML comment
holds the adapter's metadata.
"""

import io
import json
import re
from collections.abc import Mapping
from copy import deepcopy
from functools import lru_cache
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.representer import SafeRepresenter

from keybook.model.document import clean_value, find_merge_conflict_line
from keybook.model.errors import InvalidInputError
from keybook.model.sanitize import CONTROL_CHARACTER
from keybook.model.shell import format_command

JsonObject = dict[str, Any]

_METADATA_COMMENT = re.compile(r"^<!-- kb (\{.*\}) -->\Z", re.MULTILINE)
_YAML_BLOCK = re.compile(r"^(`{3,})yaml value\n((?:(?!`)[^\n]*\n)*)\1\Z", re.MULTILINE)


def convert_to_json(value: Any) -> Any:
    """Return a copy of `value` in JSON types. Tuples become lists; other types are rejected."""
    if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
        return {convert_to_json(name): convert_to_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [convert_to_json(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return json.loads(json.dumps(value))  # an enum, or numpy's float, becomes a plain one
    description = "a non-string key" if isinstance(value, Mapping) else type(value).__name__
    raise InvalidInputError(
        f"Nothing was saved: the value contains {description}, which is not valid in JSON.",
        "Pass dicts with string keys, lists, strings, numbers, booleans and None.",
    )


class _Representer(SafeRepresenter):
    def represent_text(self, text: str) -> Any:
        # Use block style for multiline text, so that it stays readable, diffable and searchable.
        style = None
        if not text.isprintable():
            is_multiline = text.replace("\n", "").isprintable() and re.fullmatch(
                r"(?s)\S.*\S\n?", text
            )
            style = "|" if is_multiline else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)


_Representer.add_representer(str, _Representer.represent_text)


def _render_yaml_block(data: JsonObject) -> str:
    yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
    yaml.Representer, yaml.default_flow_style, yaml.width = _Representer, False, 2**31
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.dump(data, stream)
    text = stream.getvalue()
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}yaml value\n{text}{fence}"


def _is_prose(text: Any) -> bool:
    """Return whether `text` round-trips unchanged as the body of a memory file."""
    return (
        isinstance(text, str)
        and "" != text == clean_value(text)
        and not (
            CONTROL_CHARACTER.search(text)
            or _METADATA_COMMENT.search(text)
            or _YAML_BLOCK.search(text)
        )
        and not find_merge_conflict_line(text)
    )


def serialize_entry(data: JsonObject, metadata: JsonObject) -> str:
    rest = dict(data)
    parts = [rest.pop("content")] if _is_prose(data.get("content")) else []
    if rest or not parts:
        parts.append(_render_yaml_block(rest))
    if metadata:
        encoded = json.dumps(metadata, ensure_ascii=False).replace(">", "\\u003e")
        parts.append(
            f"<!-- kb {CONTROL_CHARACTER.sub(lambda m: json.dumps(m[0])[1:-1], encoded)} -->"
        )
    return "\n\n".join(parts)


def strip_metadata(text: str) -> str:
    return _METADATA_COMMENT.sub("", text).rstrip("\n")


def parse_metadata(key: str, text: str) -> JsonObject:
    """Return the metadata in the trailing comment of `text`. `key` is for error messages."""
    try:
        return dict(json.loads(match[1])) if (match := _METADATA_COMMENT.search(text)) else {}
    except ValueError:
        raise _build_parse_error(key, "closing comment is not JSON") from None


def parse_data(key: str, text: str) -> JsonObject:
    """Return the object serialized in `text`. `key` is for error messages."""
    text = strip_metadata(text)
    if not (match := _YAML_BLOCK.search(text)):
        return {"content": text}
    fields, prose = _load_yaml(match[2]), clean_value(text[: match.start()])
    if not isinstance(fields, dict):
        raise _build_parse_error(key, "YAML block is not a plain mapping")
    return ({"content": prose} if prose else {}) | deepcopy(fields)


@lru_cache(maxsize=20_000)
def _load_yaml(block: str) -> object:
    """Return the parsed `block`, or None if it is invalid or uses aliases."""
    yaml = YAML(typ="safe", pure=True)
    try:
        # Aliases let a small file expand to an exponentially large value.
        if "&" in block and any(isinstance(event, AliasEvent) for event in [*yaml.parse(block)]):
            return None
        return yaml.load(block)
    except (YAMLError, ValueError, RecursionError):
        return None


def _build_parse_error(key: str, cause: str) -> InvalidInputError:
    command = format_command("kb", "edit", key)
    return InvalidInputError(f"{key} cannot be read: its {cause}.", f"Use `{command}`.")
