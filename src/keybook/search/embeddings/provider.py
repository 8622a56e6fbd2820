"""Selection of a store's embedder, with a fallback to lexical search."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from keybook.store.index.files import ProgressCallback
from keybook.store.index.full_text import Index, SearchFilter
from keybook.store.store import Store

if TYPE_CHECKING:
    from keybook.search.embeddings.embedders import Embedder
    from keybook.search.embeddings.vector_index import VectorIndex
    from keybook.search.relevance import Similarity

    EmbedderChoice = Embedder | str | Literal[False] | None


class EmbeddingProvider:
    """Computes semantic similarity for one store, opening its vector index on first use."""

    def __init__(
        self, store: Store, embedder: EmbedderChoice | Callable[[], EmbedderChoice], blocking: bool
    ) -> None:
        """`embedder` is an embedder, its name, False for none, or None for the store's setting.

        It may also be a function that returns one of those, called on first use. Unless `blocking`,
        memories are embedded in a background thread.
        """
        self._store, self._choice, self._blocking = store, embedder, blocking
        self._vector_index: VectorIndex | None = None
        self._active_choice: object = None

    @cached_property
    def _resolved_choice(self) -> EmbedderChoice:
        choice = self._choice
        return choice() if callable(choice) and not hasattr(choice, "embed") else choice

    @property
    def is_enabled(self) -> bool:
        return (
            bool(self._store.settings.embedder)
            if self._resolved_choice is None
            else self._resolved_choice is not False
        )

    def _open_vector_index(self) -> VectorIndex | str:
        """Return the vector index, or a message that says why it is unavailable."""
        choice = (
            self._store.settings.embedder
            if self._resolved_choice is None
            else self._resolved_choice
        )
        if not choice:
            return "no embedder is set up"
        if self._vector_index and self._active_choice == choice:
            return self._vector_index
        from keybook.search.embeddings import embedders

        if self._resolved_choice is None and choice != embedders.DEFAULT_MODEL:
            # An untrusted kb.yaml must not make kb download or run anything.
            return f"kb.yaml names {str(choice)[:60]}, which only your own settings can turn on"
        if choice == embedders.DEFAULT_MODEL and not embedders.has_semantic_extra():
            return "keybook's `semantic` extra is not installed"
        try:
            from keybook.search.embeddings.vector_index import VectorIndex
        except ImportError:
            return "an embedder needs numpy"
        embedder = embedders.create_embedder(choice) if isinstance(choice, str) else choice
        if not embedder:
            return "no embedder is set up"
        self.close()
        self._vector_index, self._active_choice = VectorIndex(embedder, self._store), choice
        return self._vector_index

    def compute_similarity(
        self,
        index: Index,
        text: str,
        search_filter: SearchFilter,
        progress: ProgressCallback | None = None,
        *,
        wait: bool = False,
    ) -> tuple[Similarity | None, tuple[str, ...]]:
        """Embed and cache new memories; return similarity to `text` (or None), and notices.

        `wait` embeds all pending memories first, even if the provider is not blocking, and retries
        a model download that failed recently.
        """
        vector_index = self._open_vector_index()
        if isinstance(vector_index, str):
            return None, (f"This search is lexical: {vector_index}.",)
        from keybook.search.embeddings.vector_index import NotReadyError

        try:
            similarity = vector_index.compute_similarity(
                index, text, search_filter, wait or self._blocking, progress, fail_fast=not wait
            )
        except NotReadyError as error:
            return None, (f"This search is lexical: the embedder is not ready ({error}).",)
        pending_count = vector_index.pending_count
        notice = f"{pending_count:,} memories are still being embedded, and match by words only."
        return similarity, (notice,) if pending_count else ()

    def diagnose_embedder(self) -> tuple[bool, str]:
        """Load the model, and return whether nothing failed, with a description of its state."""
        vector_index = self._open_vector_index()
        if isinstance(vector_index, str):
            return True, f"lexical: {vector_index}"
        from keybook.search.embeddings.vector_index import NotReadyError

        try:
            vector_index.calibrate_model(fail_fast=True)
        except NotReadyError as error:
            return False, f"lexical, because the embedder failed: {error}"
        return True, "hybrid"

    def close(self) -> None:
        if self._vector_index:
            self._vector_index.close()
        self._vector_index = None
