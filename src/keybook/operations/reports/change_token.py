"""Cache validation for callers that keep results, such as the dashboard."""

from collections.abc import Collection, Hashable, Iterable

from keybook.check.open_findings import filter_open_findings
from keybook.model.document import ID_LENGTH
from keybook.model.findings import Finding
from keybook.operations.scope import Scope


def get_change_token(scope: Scope) -> Hashable:
    """Return a value that changes whenever the files, HEAD or the settings do."""
    store = scope.store
    index_token = store.index.get_change_token()
    return store.database.path, index_token, store.load_history().commits.head, store.settings


def get_version_ids(scope: Scope, keys: Iterable[str]) -> dict[str, str]:
    """Map each of `keys` to the id of its current version, or to "" if it does not exist."""
    records = {key: scope.index.get_record(scope.resolve_key(key)) for key in keys}
    return {key: record.hash[:ID_LENGTH] if record else "" for key, record in records.items()}


def select_still_open(scope: Scope, findings: Collection[Finding]) -> tuple[Finding, ...]:
    """Return the `findings` that are unresolved and whose memories are unchanged."""
    # The cache drops a finding when one of its memories changes.
    cached_ids = scope.index.findings.get_finding_ids()
    return filter_open_findings(
        scope.store, scope.index, [f for f in findings if f.id in cached_ids or not f.keys]
    )
