"""Importer for the knowledge graph of the reference MCP memory server: one memory per entity."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from keybook.extract.importers.base import (
    ImportedMemory,
    ImportSource,
    JsonItem,
    MalformedImportError,
    describe_invalid_field,
    extract_key_words,
    get_string_field,
    make_key_segment,
    render_memory_file,
)
from keybook.extract.key_naming import iter_numbered_keys
from keybook.model.document import clean_value

NAME = "MCP memory server"
REQUIRED_FIELD = "entityType"

_STANDARD_FIELDS = ("type", "name", "entityType", "observations", "from", "to", "relationType")


@dataclass
class _Entity:
    location: str
    types: list[str] = field(default_factory=list)
    observations: list[str] = field(default_factory=list)
    relations: list[tuple[str, str]] = field(default_factory=list)
    metadata: list[dict[str, Any]] = field(default_factory=list)
    """The non-standard fields, which forks of the server add."""


def is_recognized(record: dict[str, Any]) -> bool:
    return (
        record.get("type") in ("entity", "relation")
        or REQUIRED_FIELD in record
        or "relationType" in record
    )


def list_sources(items: list[JsonItem], prefix: str) -> list[ImportSource]:
    entities: dict[str, _Entity] = {}
    for item in sorted(items, key=_is_relation):
        name = _get_entity_name(item, "from" if _is_relation(item) else "name")
        entity = entities.setdefault(name, _Entity(item.name))
        if _is_relation(item):
            # The server lets a relation name an entity that it does not have.
            entities.setdefault(target := _get_entity_name(item, "to"), _Entity(item.name))
            entity.relations.append((get_string_field(item, "relationType"), target))
        else:
            entity.types.append(get_string_field(item, "entityType", ""))
            entity.observations += _get_observations(item)
        if extra_fields := {
            name: value for name, value in item.record.items() if name not in _STANDARD_FIELDS
        }:
            entity.metadata.append(extra_fields)
    keys = _assign_keys(entities)
    return [
        ImportSource(entity.location, partial(_read_entity, name, entity, keys, prefix))
        for name, entity in entities.items()
    ]


def _get_entity_name(item: JsonItem, field: str) -> str:
    """Return the name in `field`, normalized so that relations match their entities."""
    return " ".join(unicodedata.normalize("NFC", get_string_field(item, field)).split())


def _is_relation(item: JsonItem) -> bool:
    return item.record.get("type") == "relation" or "relationType" in item.record


def _get_observations(item: JsonItem) -> list[str]:
    texts = item.record.get("observations")
    if not isinstance(texts, list) or not all(isinstance(text, str) for text in texts):
        cause = describe_invalid_field("observations", texts, "a list of strings")
        raise MalformedImportError(item.name, cause)
    return [clean_value(text) for text in texts if text.strip()]


def _assign_keys(names: Iterable[str]) -> dict[str, str]:
    """Return a unique key for each entity name. Links need the keys before the import."""
    preferred_keys = {name: make_key_segment(extract_key_words(name)) or "entity" for name in names}
    reserved_keys, keys = set(preferred_keys.values()), {}
    candidates_by_key: dict[str, Iterator[str]] = {}
    # Use file order: the server appends, so a new entity never takes an older entity's key.
    for name, key in preferred_keys.items():
        candidates = candidates_by_key.setdefault(key, iter_numbered_keys(key))
        keys[name] = next(
            candidate
            for candidate in candidates
            if candidate == key or candidate not in reserved_keys
        )
    return keys


def _read_entity(name: str, entity: _Entity, keys: dict[str, str], prefix: str) -> ImportedMemory:
    observations = list(dict.fromkeys(entity.observations))
    links = [f"- {kind} [[{prefix}{keys[to]}]]" for kind, to in dict.fromkeys(entity.relations)]
    if len(observations) > 1 and not any("\n" in text for text in observations):
        observations = ["\n".join(f"- {text}" for text in observations)]
    value = "\n\n".join(filter(None, [*observations, "\n".join(links)]))
    category, *tags = list(dict.fromkeys(filter(None, entity.types))) or [""]
    fields = {
        "title": name,
        "category": category,
        "tags": tags,
        "source": NAME,
        "metadata": entity.metadata,
    }
    data = render_memory_file(value or name, {name: x for name, x in fields.items() if x})
    return ImportedMemory(keys[name], data, is_stub=not (value or entity.types))
