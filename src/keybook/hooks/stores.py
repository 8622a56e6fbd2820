"""Opening a store for a hook, which loads no embedder and does not wait for other processes."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from keybook.operations.scope import Scope
from keybook.search.embeddings.provider import EmbeddingProvider
from keybook.store.index.database import busy_timeout_seconds
from keybook.store.store import Store

BUSY_TIMEOUT_SECONDS = 1.0


@contextmanager
def open_scope(root: str) -> Iterator[Scope]:
    """Yield a scope for the store directory `root`. Its index is not refreshed."""
    token = busy_timeout_seconds.set(BUSY_TIMEOUT_SECONDS)
    try:
        with closing(Store(root)) as store:
            yield Scope(store, EmbeddingProvider(store, False, True))
    finally:
        busy_timeout_seconds.reset(token)
