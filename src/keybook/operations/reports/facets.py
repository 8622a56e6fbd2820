"""Memory counts by status, category, tag and source, for `browse` and `activity`."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain

from keybook.model.credential_policy import redact_fields
from keybook.model.credentials import redact_credentials
from keybook.model.fields import parse_known_fields
from keybook.model.tags import expand_nested_tags, list_tags
from keybook.operations.read.filters import get_display_status, parse_source
from keybook.store.index.files import Record
from keybook.store.index.full_text import Index

FACETS = ("status", "category", "tag", "source")

_MAX_FACET_VALUES = 8


@dataclass(frozen=True)
class Facet:
    """The values of one of `FACETS` among some memories."""

    name: str
    counts: tuple[tuple[str, int], ...]
    """The most frequent values, each with its number of memories."""
    omitted: int


class FacetIndex:
    """The memories of an index, without their values, and the facet values of each."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._headers: dict[int, Record] = {}
        self._labels: dict[str, dict[int, list[str]]] = {"category": {}, "tag": {}}

    def list_headers(self, project: str | None) -> list[Record]:
        """Return the current memories of `project` (None: of all) by key, without their values."""
        # A file gets a new, higher id with each change, so only new ids have to be read.
        ids, last_id = self._index.list_memory_ids(project), next(reversed(self._headers), 0)
        new_headers = self._index.list_headers_after(last_id)
        for kind, labels in self._labels.items():
            labels.update(self._index.get_labels(kind, last_id))
        self._headers.update((header.id, header) for header in new_headers)
        return list(filter(None, map(self._headers.get, ids)))

    def count_facet(self, name: str, records: Sequence[Record]) -> Facet:
        """Return the most frequent values of the facet `name` in `records`, except credentials."""
        values_by_record = self._list_values(name, records)
        counts = Counter(chain.from_iterable(values_by_record))
        top_values = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
        shown = []
        for value in top_values[:_MAX_FACET_VALUES]:
            pairs = zip(records, values_by_record, strict=True)
            key = next(record.key for record, values in pairs if value in values)
            if name == "status" or value in self._get_redacted_values(name, key):
                shown.append((value, counts[value]))
        return Facet(name, tuple(shown), len(counts) - len(shown))

    def _list_values(self, name: str, records: Iterable[Record]) -> list[Sequence[str]]:
        """Return the case-folded values of the facet `name` for each of `records`."""
        if name == "status":
            return [(get_display_status(record),) for record in records]
        if name == "source":
            sources = (parse_source(record.fields_json) for record in records)
            return [(source,) if source else () for source in sources]
        return [self._labels[name].get(record.id, ()) for record in records]

    def _get_redacted_values(self, name: str, key: str) -> set[str]:
        """Return the values of the facet `name` for `key`, redacted and then case-folded.

        A credential cannot be detected in the index's labels, which are already case-folded.
        """
        if not (record := self._index.get_record(key)):
            return set()
        raw_fields = redact_fields(record.raw_fields)
        if name == "tag":
            return expand_nested_tags(map(redact_credentials, list_tags(raw_fields, record.value)))
        return {(getattr(parse_known_fields(raw_fields), name) or "").casefold()}


@lru_cache(maxsize=3)  # the store, a past revision and the deleted memories
def get_facet_index(index: Index) -> FacetIndex:
    return FacetIndex(index)
