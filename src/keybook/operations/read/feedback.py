"""The `feedback` operation."""

from dataclasses import dataclass

from keybook.operations.scope import Scope
from keybook.store.local import usage


@dataclass(frozen=True)
class FeedbackResult:
    """The total feedback counts of a memory in this clone."""

    key: str
    useful: int
    useless: int


def record_feedback(scope: Scope, key: str, useful: bool) -> FeedbackResult:
    """Store one `useful` or useless vote for `key` locally, and return its total counts."""
    key = scope.resolve_key(key)
    if not scope.index.get_record(key):
        raise scope.make_not_found_error(key)
    return FeedbackResult(key, *usage.add_feedback(scope.store.local, key, useful))
