"""What searches read from an index, kept in memory until a file changes or a memory expires."""

import time
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from typing import Any, Generic, TypeVar
from weakref import proxy

from keybook.store.index.full_text import Index, IndexEntry, IndexTotals, SearchFilter

K = TypeVar("K")
V = TypeVar("V")
T = TypeVar("T")

_MAX_CACHED_BYTES = 32 * 2**20
_BYTES_PER_ITEM = 400
"""An estimate, for an item that holds no text."""


class BatchTable(dict[K, V], Generic[K, V]):
    """A mapping whose missing items are loaded together, with one call to `load_items`."""

    def __init__(self, load_items: Callable[[list[K]], Mapping[K, V]], default: V) -> None:
        """`default` is the value of a key that `load_items` omits."""
        self._load_items, self._default = load_items, default

    def load_missing(self, keys: Iterable[K]) -> None:
        if missing := [key for key in keys if key not in self]:
            loaded = self._load_items(list(dict.fromkeys(missing)))
            self.update(dict.fromkeys(missing, self._default))
            self.update(loaded)


class SearchCache:
    """Values derived from one revision of `index`. `get_search_cache` creates it."""

    def __init__(self, index: Index, totals: IndexTotals) -> None:
        self.index, self.totals = index, totals
        self.text_bytes = 0
        """The estimated size of the cached texts and postings, which each loader adds to."""
        self._expiry_time = index.get_next_expiry_time()
        self._values: dict[Hashable, Any] = {}
        self._item_count = 0

    def is_valid(self, totals: IndexTotals) -> bool:
        """Return whether the index with `totals` is unchanged, and the cache within its limit."""
        size = self.text_bytes + _BYTES_PER_ITEM * self._item_count
        return (
            totals == self.totals and time.time() < self._expiry_time and size < _MAX_CACHED_BYTES
        )

    def get_value(self, create: Callable[..., T], *arguments: Hashable) -> T:
        """Return `create(self, *arguments)`, which is called once for equal `arguments`."""
        key = (create, arguments)
        value: T | None = self._values.get(key)
        if value is None:
            value = self._values[key] = create(self, *arguments)
            self._item_count += 1
        return value

    def create_table(
        self, load_items: Callable[[list[K]], Mapping[K, V]], default: V
    ) -> BatchTable[K, V]:
        """Return a `BatchTable` whose items count toward the size of this cache."""

        def load_and_count(keys: list[K]) -> Mapping[K, V]:
            self._item_count += len(keys)
            return load_items(keys)

        return BatchTable(load_and_count, default)

    def load_entries(
        self, ids: Collection[int], search_filter: SearchFilter
    ) -> dict[int, IndexEntry]:
        """Return the entries of those `ids` that pass `search_filter`, in the order of `ids`."""
        table = self.get_value(_create_entry_table, search_filter)
        table.load_missing(ids)
        return {memory_id: entry for memory_id in ids if (entry := table[memory_id])}


def _create_entry_table(
    cache: SearchCache, search_filter: SearchFilter
) -> BatchTable[int, IndexEntry | None]:
    return cache.create_table(lambda ids: cache.index.get_entries(ids, search_filter), None)


def get_search_cache(index: Index) -> SearchCache:
    """Return the cache of `index`, or an empty one if that is no longer valid."""
    totals, cache = index.get_totals(), index.search_cache
    if not isinstance(cache, SearchCache) or not cache.is_valid(totals):
        # With a strong reference, an overlay's database would wait for the garbage collector.
        cache = index.search_cache = SearchCache(proxy(index), totals)
    return cache
