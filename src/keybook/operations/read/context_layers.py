"""The layers that `context` adds to the project's memories: the session and the personal store."""

from typing import NamedTuple

from keybook.operations.read.search import SearchRequest, rank_memories
from keybook.operations.scope import Scope
from keybook.store.index.files import Record
from keybook.store.index.full_text import SearchFilter

MAX_LAYER_RECORDS = 200


class Layer(NamedTuple):
    name: str
    records: list[Record]
    """In order of priority."""
    live_records: list[Record]

    @property
    def names(self) -> frozenset[str]:
        """Every live key, without its project prefix."""
        return frozenset(record.relative_key for record in self.live_records)


def load_layer(scope: Scope, name: str, query: str | None) -> Layer:
    """Load the top 10 live matches for `query`, then up to `MAX_LAYER_RECORDS` by importance."""
    live = scope.index.list_live_memories(SearchFilter(scope.project))
    ranked = rank_memories(scope, SearchRequest(query, 10, mode="lexical")).ranked if query else []
    # In a session, ids increase with time, and the newest entry comes first.
    by_importance = sorted(
        live, key=lambda r: (-(r.fields.importance or 0.5), -r.id if scope.session else 0)
    )
    records = [*(each.record for each in ranked), *by_importance[:MAX_LAYER_RECORDS]]
    return Layer(name, records, live)
