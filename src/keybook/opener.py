"""Lazy opening and closing of the stores that a command or a server uses."""

from __future__ import annotations

import os
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from keybook.model.errors import NoStoreError
from keybook.store import discovery
from keybook.store.resolver import StoreLocation

if TYPE_CHECKING:
    # Imported on first use: `kb check` without a store does not need it.
    from keybook.knowledge_base import KnowledgeBase
    from keybook.search.embeddings.embedders import Embedder


class StoreOpener:
    """Opens the store at `location` on first use, with the embedder from `load_embedder`."""

    def __init__(
        self, location: StoreLocation, load_embedder: Callable[[], Embedder | Literal[False] | None]
    ) -> None:
        self.location = location
        self.wait_for_embeddings = True
        """A server sets this to False, so that a search does not block on embedding."""
        self._load_embedder = load_embedder
        self._personal_store: KnowledgeBase | None = None
        self._open_stores: list[KnowledgeBase] = []

    @cached_property
    def kb(self) -> KnowledgeBase:
        """The store and project at `location`."""
        if self.location.is_personal and not _has_store(self.location.directory):
            raise NoStoreError("You have no personal store yet.", "Run `kb init --global`.")
        return self.open_directory(self.location.directory).in_project(self.location.project)

    def open_for_write(self) -> KnowledgeBase:
        """Return `kb`. If it is the personal store and does not exist, create it first."""
        try:
            return self.kb
        except NoStoreError:
            if not self.location.is_personal:
                raise
            self.create_store().close()
            return self.kb

    def open_directory(self, directory: str) -> KnowledgeBase:
        """Open the store for `directory`. It stays open until `close`."""
        from keybook.knowledge_base import KnowledgeBase

        kb = KnowledgeBase.open(
            directory, embedder=self._load_embedder, wait=self.wait_for_embeddings
        )
        self._open_stores.append(kb)
        return kb.as_client(os.environ.get("KB_CLIENT") or "shell")

    def open_personal_layer(self) -> KnowledgeBase | None:
        """Return the personal store for `context`; None if it is missing or is `kb` itself."""
        directory = os.path.realpath(discovery.get_personal_directory())
        if self._personal_store is None and not self.location.is_personal and _has_store(directory):
            from keybook.knowledge_base import KnowledgeBase

            self._personal_store = KnowledgeBase.open(directory, embedder=False)
            self._open_stores.append(self._personal_store)
        return self._personal_store

    def create_store(self, **options: Any) -> KnowledgeBase:
        """Initialize a store at `location`. `options` are passed to `KnowledgeBase.init`."""
        from keybook.knowledge_base import KnowledgeBase

        directory, project, is_personal, _ = self.location
        project = "personal" if is_personal else project
        return KnowledgeBase.init(directory, project=project, alone=is_personal, **options)

    def close(self) -> None:
        """Close every store. That checkpoints SQLite's WAL, which would slow later commands."""
        for kb in self._open_stores:
            kb.close()


def _has_store(directory: str) -> bool:
    return discovery.is_store(discovery.get_store_directory(os.path.realpath(directory)))
