"""`kb index`: rebuild the index from the files."""

from dataclasses import dataclass

from keybook.operations.scope import Scope
from keybook.store.index.files import ProgressCallback
from keybook.store.index.full_text import SearchFilter


@dataclass(frozen=True)
class IndexResult:
    memories: int
    path: str | None
    """None if the store is not writable, in which case the index is in memory."""
    notices: tuple[str, ...]


def rebuild_index(scope: Scope, progress: ProgressCallback | None) -> IndexResult:
    """Rebuild the index, history cache and any embeddings, reporting to `progress`."""
    scope.store.delete_index()
    scope.store.refresh_index(progress)
    scope.store.load_history()
    is_enabled = scope.embeddings.is_enabled
    notices = (
        scope.embeddings.compute_similarity(
            scope.index, "index", SearchFilter(), progress, wait=True
        )[1]
        if is_enabled
        else ()
    )
    return IndexResult(len(scope.index.get_summaries()), scope.store.database.path, notices)
