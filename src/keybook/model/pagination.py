"""Pagination of sequences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

T = TypeVar("T", covariant=True)
U = TypeVar("U")


@dataclass(frozen=True)
class Paged(Generic[T]):
    """One page of items. `pages` is the page count."""

    items: tuple[T, ...]
    number: int
    """The page number, starting at 1."""
    pages: int
    total: int
    """The number of items on all pages."""

    def with_items(self, items: Iterable[U]) -> "Paged[U]":
        """Return a copy of this page with its items replaced by `items`."""
        return Paged(tuple(items), self.number, self.pages, self.total)


def paginate_items(items: Sequence[T], number: int, size: int) -> Paged[T]:
    """Return page `number` of `items`, with `size` items per page. `number` is clamped."""
    total = len(items)
    page_count = max(-(-total // size), 1)
    number = min(max(number, 1), page_count)
    return Paged(tuple(items[(number - 1) * size : number * size]), number, page_count, total)
