"""The `prune` operation."""

from dataclasses import dataclass

from keybook.operations.scope import Scope
from keybook.operations.transaction import WriteResult, describe_keys, open_transaction
from keybook.store.local import sessions


@dataclass(frozen=True, kw_only=True)
class PruneResult(WriteResult):
    """The result of `prune`."""

    keys: tuple[str, ...]
    short_term: int
    """The number of session memories and turns that expired or were in an idle session."""
    dry_run: bool


def prune_expired(scope: Scope, dry_run: bool) -> PruneResult:
    """Delete the expired memories of every project, and the expired session entries."""
    session_entry_count = sessions.prune_entries(scope.store.local, dry_run=dry_run)
    with open_transaction(scope) as transaction:
        keys = scope.index.list_expired_keys()
        for key in () if dry_run else keys:
            transaction.plan_file(key, transaction.read_file(key), None, "expired")
        write_result = (
            transaction.apply_changes(f"prune {describe_keys(keys)}", "expired")
            if transaction.edits
            else WriteResult()
        )
    return PruneResult(
        keys=tuple(keys), short_term=session_entry_count, dry_run=dry_run, **vars(write_result)
    )
