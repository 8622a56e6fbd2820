"""`kb promote`: move a memory from a session to the store."""

from keybook.model import document
from keybook.model.credential_policy import reject_credentials
from keybook.model.fields import parse_known_fields, validate_field_values
from keybook.operations.scope import Scope
from keybook.operations.transaction import open_transaction
from keybook.operations.write.set import (
    SetResult,
    apply_single_write,
    plan_value,
)
from keybook.store.local import sessions


def promote_memory(scope: Scope, key: str, why: str | None) -> SetResult:
    """Move `key` from the session to the store, dropping its expiry. `why` is the reason."""
    local = scope.store.local
    with open_transaction(scope.durable) as transaction:
        key = scope.durable.resolve_key(key)
        entries = sessions.list_entries(local, scope.session, key)
        if not entries:
            raise scope.make_not_found_error(key)
        parsed = document.parse_document(entries[0].data)
        field_values = {
            name: value
            for name, value in parse_known_fields(parsed.fields)._asdict().items()
            if name in parsed.fields
        }
        fields = field_values | validate_field_values({"why": why}) | {"expires": None}
        reject_credentials(key, parsed.value, fields)
        result = apply_single_write(
            transaction, plan_value(transaction, key, parsed.value, fields), fields.get("why")
        )
    sessions.remove_entries(local, scope.session, [key])
    return result
