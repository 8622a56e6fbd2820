"""Selection of memories by status, tag, source, category and age."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from keybook.model.errors import InvalidInputError
from keybook.model.fields import STATUSES, parse_duration, parse_known_fields
from keybook.model.sanitize import quote_value
from keybook.model.tags import normalize_tag
from keybook.store.index.files import Record
from keybook.store.index.full_text import Index, make_label

FILTER_STATUSES = (*STATUSES, "expired", "malformed", "deleted")


class MemoryFilter(NamedTuple):
    """Normalized conditions, all of which a memory must meet. `parse_filter` creates it."""

    statuses: frozenset[str] = frozenset()
    """A memory must have one of them; empty for any status except `deleted`."""
    labels: tuple[str, ...] = ()
    source: str | None = None
    changed_before: float | None = None
    changed_since: float | None = None

    @property
    def has_age(self) -> bool:
        return self.changed_before is not None or self.changed_since is not None

    def matches_time(self, timestamp: float) -> bool:
        """Return whether a last change at the Unix time `timestamp` is within the age limits."""
        return (self.changed_before is None or timestamp < self.changed_before) and (
            self.changed_since is None or timestamp >= self.changed_since
        )


def parse_filter(
    *,
    status: str | Iterable[str] = (),
    tags: str | Iterable[str] = (),
    source: str | None = None,
    category: str | None = None,
    older_than: str | None = None,
    newer_than: str | None = None,
) -> MemoryFilter:
    """Validate the filter parameters of `KnowledgeBase.list`."""
    statuses = frozenset(name.strip().lower() for name in _split_items(status))
    if unknown := statuses.difference(FILTER_STATUSES):
        raise InvalidInputError(
            f"Invalid status {quote_value(min(unknown))}.",
            f"Use one of {', '.join(FILTER_STATUSES)}.",
        )
    labels = [
        make_label("tag", _require_text("tag", normalize_tag(tag))) for tag in _split_items(tags)
    ]
    if category is not None:
        labels.append(make_label("category", _require_text("category", category)))
    before, since = _parse_age("older-than", older_than), _parse_age("newer-than", newer_than)
    if before is not None and since is not None and since >= before:
        raise InvalidInputError(
            f"No memory can be older than {quote_value(older_than)}"
            f" and newer than {quote_value(newer_than)}.",
            "Swap the two values.",
        )
    source = None if source is None else _require_text("source", source).casefold()
    return MemoryFilter(statuses, tuple(dict.fromkeys(labels)), source, before, since)


def get_display_status(record: Record) -> str:
    """Return `malformed`, `expired` or else the stored status of `record`."""
    if record.problem:
        return "malformed"
    if record.active:
        return "active" if record.is_live else "expired"
    return record.fields.status


@lru_cache(maxsize=2**16)
def parse_source(fields_json: str) -> str:
    """Return the case-folded `source` in the front matter `fields_json`; empty if it has none."""
    if '"source"' not in fields_json.lower():
        return ""
    return (parse_known_fields(json.loads(fields_json)).source or "").casefold()


def filter_records(
    index: Index, records: Iterable[Record], memory_filter: MemoryFilter
) -> list[Record]:
    """Return those `records` of `index` that match `memory_filter`. Their values are not used.

    Age and the status `deleted` need the history, so only `list_keys` applies them.
    """
    statuses, labels, source = memory_filter.statuses, memory_filter.labels, memory_filter.source
    labelled_ids = index.list_ids_with_labels(labels) if labels else None
    return [
        record
        for record in records
        if (labelled_ids is None or record.id in labelled_ids)
        and (not statuses or get_display_status(record) in statuses)
        and (source is None or parse_source(record.fields_json) == source)
    ]


def _split_items(items: str | Iterable[str]) -> list[str]:
    """Return the comma-separated parts of a string, or of each string in `items`."""
    texts = [items] if isinstance(items, str) else items or ()
    return [part for text in texts for part in text.split(",")]


def _require_text(name: str, text: str) -> str:
    """Return `text` stripped. An empty one, as from an unset shell variable, must not match all."""
    if not text.strip() or not text.isprintable():
        raise InvalidInputError(
            f"Invalid {name} {quote_value(text)}: expected non-empty, printable text.",
            f"Omit the {name} to include every memory.",
        )
    return text.strip()


def _parse_age(name: str, text: str | None) -> float | None:
    """Return the Unix time for `text`: a duration before now, or an ISO date or time."""
    if text is None:
        return None
    text = str(text).strip()
    with suppress(InvalidInputError, ValueError, OverflowError, OSError):
        if "-" in text:
            return datetime.fromisoformat(text).timestamp()
        # Read as minutes, a `6m` that means months would select nearly every memory.
        if not text.lower().endswith("m"):
            return time.time() - parse_duration(text)
    raise InvalidInputError(
        f"Invalid {name} {quote_value(text)}: expected a duration or a date.",
        "Use seconds, hours, days or weeks (30s, 12h, 90d, 4w), or a date such as 2031-02-03.",
    )
