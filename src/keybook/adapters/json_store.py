"""A store of JSON objects at paths of arbitrary strings, kept as memories under one key prefix."""

import logging
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from math import inf
from typing import Any, NamedTuple

from keybook.adapters import key_encoding, serialization
from keybook.adapters.key_encoding import ItemPath
from keybook.adapters.serialization import JsonObject
from keybook.adapters.store_proxy import StoreProxy
from keybook.knowledge_base import KnowledgeBase
from keybook.model.credential_policy import reject_credentials
from keybook.model.errors import NotFoundError
from keybook.model.fields import parse_duration, parse_expiry_time
from keybook.operations.write.set import validate_value

_logger = logging.getLogger("keybook")


class Entry(NamedTuple):
    """One stored object: its memory key, its path, its serialized text and adapter metadata."""

    key: str
    path: ItemPath
    text: str
    metadata: JsonObject

    def parse_data(self) -> JsonObject:
        return serialization.parse_data(self.key, self.text)


class JsonStore:
    """Stores entries in `kb` below the key `under`, recording `client` as the reader and writer.

    A path is a namespace followed by a name.
    """

    def __init__(self, kb: KnowledgeBase, under: str, client: str) -> None:
        self._proxy, self._root = StoreProxy(kb, client), kb.full_key(under)

    @property
    def kb(self) -> KnowledgeBase:
        return self._proxy.kb

    def get_key_prefix(self, namespace: ItemPath) -> str:
        return key_encoding.encode_namespace(self._root, namespace)

    def _parse_entry(self, key: str, text: str) -> Entry | None:
        """Return the entry for a memory, or None if no path encodes to `key`."""
        metadata = serialization.parse_metadata(key, text)
        # A moved or copied file still has its old path in its metadata.
        for path in (tuple(metadata.get("path", ())), key_encoding.decode_key(self._root, key)):
            if path and key_encoding.encode_path(self._root, path) == key:
                return Entry(key, path, text, metadata)
        return None

    def get_entry(self, path: ItemPath) -> Entry | None:
        """Return the live entry at `path`, or None. Records a read; logs a malformed memory."""
        key = key_encoding.encode_path(self._root, path)
        with suppress(NotFoundError):
            for memory in self.kb.get(key).memories[:1]:
                if memory.key == key and memory.problem:
                    _logger.warning("Skipped malformed memory %s: %s.", memory.path, memory.problem)
                elif memory.key == key and memory.is_live:
                    return self._parse_entry(key, memory.raw_value)
        return None

    def _export_memories(self, key_prefix: str) -> Sequence[dict[str, Any]]:
        """Return the well-formed memories under `key_prefix`, logging the malformed ones."""
        # Unlike `get`, `export` does not record a read of each scanned memory.
        try:
            exported = self.kb.export(key_prefix)
        except NotFoundError:
            return ()
        for memory in exported.memories:
            if "malformed" in memory:
                _logger.warning(
                    "Skipped malformed memory %s: %s.", memory["key"], memory["malformed"]
                )
        return tuple(memory for memory in exported.memories if "malformed" not in memory)

    def list_entries(self, namespace: ItemPath = ()) -> list[Entry]:
        """Return the live entries in `namespace` and below, sorted by path."""
        parsed = (
            self._parse_entry(memory["key"], memory["value"])
            for memory in self._export_memories(self.get_key_prefix(namespace))
            if "status" not in memory
            and (parse_expiry_time(memory.get("expires")) or inf) > time.time()
        )
        matches = (e for e in parsed if e and e.path[:-1][: len(namespace)] == namespace)
        return sorted(matches, key=lambda entry: (entry.path[:-1], entry.path[-1]))

    def get_timestamps(self, entry: Entry) -> tuple[datetime, datetime]:
        """Return when `entry` was created and when its value last changed, from its history."""
        dates = []
        for version in self.kb.history(entry.key).versions:
            if version.value != version.previous:
                dates.append(version.date)
            if version.action == "created":
                break
        timestamps = [datetime.fromisoformat(date) if date else datetime.now(UTC) for date in dates]
        return min(timestamps).astimezone(UTC), max(timestamps).astimezone(UTC)

    def prepare_entry(self, path: ItemPath, data: JsonObject, metadata: JsonObject) -> Entry:
        """Validate and serialize an entry, so that an invalid batch fails before any write."""
        key, data = key_encoding.encode_path(self._root, path), serialization.convert_to_json(data)
        # Scan the raw data too, since escaping in the file could hide a credential.
        reject_credentials("", "", {"": [path, data]})
        if key_encoding.decode_key(self._root, key) != path:
            metadata = {"path": path, **metadata}
        if "ttl" in metadata:
            parse_duration(metadata["ttl"])
        text = validate_value(serialization.serialize_entry(data, metadata))
        reject_credentials(key, text, {})
        return Entry(key, path, text, metadata)

    def put_entries(self, entries: Iterable[Entry]) -> None:
        """Write the last entry per key, clearing its old status and expiry; batched by `ttl`."""
        latest = {entry.key: entry for entry in entries}
        # An old expiry or status must be cleared, which `set` can do and `set_many` cannot.
        individual_keys = set(latest) if len(latest) < 2 else self._find_keys_to_reset(latest)
        groups: dict[str | None, dict[str, str]] = {}
        for key, entry in latest.items():
            ttl = entry.metadata.get("ttl")
            if key in individual_keys:
                self.kb.set(key, entry.text, ttl=ttl, unset=("ttl", "status"))
            else:
                groups.setdefault(ttl, {})[key] = entry.text
        for ttl, texts in groups.items():
            self.kb.set_many(texts, ttl=ttl)

    def _find_keys_to_reset(self, new: dict[str, Entry]) -> set[str]:
        """Return the keys of `new` whose stored memory has a status or expiry to clear."""
        return {
            old["key"]
            for old in self._export_memories(self._root)
            if old["key"] in new
            and ("status" in old or ("expires" in old and "ttl" not in new[old["key"]].metadata))
        }

    def renew_ttl(self, entry: Entry) -> None:
        """Restart the `ttl` of `entry`, if it has one."""
        if "ttl" in entry.metadata:
            with suppress(NotFoundError):
                self.kb.set(entry.key, ttl=entry.metadata["ttl"])

    def remove_entry(self, path: ItemPath) -> None:
        """Delete the memory at `path` if it exists, keeping the memories below it."""
        key = key_encoding.encode_path(self._root, path)
        with suppress(NotFoundError):
            if key in self.kb.list(key).keys:
                self.kb.delete(key)

    def clear_namespace(self, namespace: ItemPath) -> int:
        """Remove and count the entries in `namespace`; one commit if the subtree has no others."""
        entries, key_prefix = self.list_entries(namespace), self.get_key_prefix(namespace)
        if entries and {entry.key for entry in entries} == set(self.kb.list(key_prefix).keys):
            self.kb.delete(key_prefix, recursive=True)
        else:
            for entry in entries:
                self.remove_entry(entry.path)
        return len(entries)
