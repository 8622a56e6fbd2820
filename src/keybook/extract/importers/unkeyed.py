"""Conversion of memories that have text and metadata but no key, as in Remembrane and mem0."""

import unicodedata
from collections.abc import Collection
from typing import Any

from keybook.extract.importers.base import (
    ImportedMemory,
    JsonItem,
    describe_invalid_field,
    extract_key_words,
    make_item_error,
    make_key_segment,
    render_memory_file,
)
from keybook.model.fields import OWNER_FIELD, parse_known_fields
from keybook.model.keys import parse_project_id
from keybook.text.tokenizer import load_stop_words

TIME_FIELDS = ("created_at", "updated_at")

_MAX_KEY_WORDS = 4


def make_unkeyed_memory(
    text: str, fields: dict[str, Any], owner: str = "", name: str = ""
) -> ImportedMemory:
    """Return a memory whose key is derived from the first words of `text`.

    `owner` is the full name of the originating user or namespace, and `name` the basis of its
    project id.
    """
    owner = unicodedata.normalize("NFC", owner)
    data = render_memory_file(
        text, {n: x for n, x in (fields | {OWNER_FIELD: owner}).items() if _is_nonempty(x)}
    )
    words = extract_key_words(text)
    content_words = [word for word in words if word not in load_stop_words()] or words
    content_words = content_words[:_MAX_KEY_WORDS]
    # Omit trailing numbers, so that the key remains valid when the value changes.
    while len(content_words) > 2 and content_words[-1].isdigit():
        content_words.pop()
    key = make_key_segment(content_words) or "note"
    project = owner and parse_project_id(make_key_segment(extract_key_words(name)) or "imported")
    return ImportedMemory(key, data, project, owner, has_generated_key=True)


def convert_fields(item: JsonItem, source: str, excluded: Collection[str]) -> dict[str, Any]:
    """Map the fields of `item` to kb's fields, and nest all others under `metadata`.

    `source` is the default of the `source` field. The names in `excluded` are dropped.
    """
    item_metadata = item.record.get("metadata") or {}
    if not isinstance(item_metadata, dict):
        raise make_item_error(describe_invalid_field("metadata", item_metadata, "an object"))
    remaining = {
        n: x for n, x in item.record.items() if n not in (*excluded, "metadata") and _is_nonempty(x)
    }
    if not _is_valid_field("importance", importance := remaining.get("importance", 0)):
        raise make_item_error(
            describe_invalid_field("importance", importance, "a number from 0 to 1")
        )
    metadata = dict(item_metadata)
    fields: dict[str, Any] = {}
    for name in ("category", "tags", "source", "summary", "importance"):
        for mapping in (remaining, metadata):
            if name not in fields and _is_valid_field(name, mapping.get(name)):
                fields[name] = mapping.pop(name)
    fields.setdefault("source", source)
    for name in ("agent_id", "run_id", *TIME_FIELDS):
        if name in remaining:
            fields[name] = remaining.pop(name)
    # Nesting prevents another tool's `status` or `expires` from hiding the memory.
    clashing = {
        f"_{name}": remaining.pop(name) for name in sorted(remaining.keys() & metadata.keys())
    }
    return fields | {"metadata": metadata | remaining | clashing}


def _is_nonempty(value: Any) -> bool:
    return value not in (None, "", [], {})


def _is_valid_field(name: str, value: Any) -> bool:
    """Return whether `value` is valid for kb's field `name`."""
    if name == "importance":
        is_scalar = isinstance(value, int | float | str)
        return is_scalar and parse_known_fields({name: str(value)}).importance is not None
    if name == "tags" and isinstance(value, list):
        return all(isinstance(tag, str) for tag in value)
    return isinstance(value, str)
