"""Importer for Remembrane's export: one sub-project per namespace."""

from functools import partial
from typing import Any

from keybook.extract.importers.base import (
    ImportedMemory,
    ImportSource,
    JsonItem,
    describe_invalid_field,
    get_string_field,
    make_item_error,
)
from keybook.extract.importers.unkeyed import convert_fields, make_unkeyed_memory
from keybook.model.fields import format_timestamp

NAME = "Remembrane"
REQUIRED_FIELD = "namespace"

_DISCARDED_FIELDS = ("id", "last_accessed_at", "access_count", "usefulness")


def is_recognized(record: dict[str, Any]) -> bool:
    return REQUIRED_FIELD in record


def list_sources(items: list[JsonItem], prefix: str) -> list[ImportSource]:
    return [ImportSource(item.name, partial(_read_memory, item)) for item in items]


def _read_memory(item: JsonItem) -> ImportedMemory:
    text, namespace = get_string_field(item, "content"), get_string_field(item, "namespace")
    fields = convert_fields(item, NAME, ("content", "namespace", *_DISCARDED_FIELDS))
    if isinstance(seconds := fields.get("created_at"), int | float):
        try:
            fields["created_at"] = format_timestamp(seconds)
        except (ValueError, OverflowError, OSError):
            cause = describe_invalid_field("created_at", seconds, "a Unix timestamp")
            raise make_item_error(cause) from None
    owner = "" if namespace in ("default", "") else f"{NAME} namespace {namespace}"
    return make_unkeyed_memory(text, fields, owner, namespace)
