"""Short-term memory: `set` and `delete` in a session."""

from collections.abc import Iterable, Mapping
from typing import Any

from keybook.model import document
from keybook.model.document import ID_LENGTH
from keybook.model.errors import ChangedError, InvalidInputError
from keybook.model.fields import parse_expiry_time, parse_known_fields
from keybook.model.hints import suggest_option
from keybook.model.keys import is_within
from keybook.model.line_edits import count_removed_lines
from keybook.operations.access_log import log_writes
from keybook.operations.scope import Scope
from keybook.operations.transaction import KeysResult
from keybook.operations.write.set import (
    SetResult,
    append_line,
    update_document,
    validate_input,
)
from keybook.store.local import sessions
from keybook.store.local.sessions import SessionEntry


def _compute_version_id(data: bytes) -> str:
    return document.hash_text(data)[:ID_LENGTH]


def get_entry_expiry(data: bytes) -> float | None:
    return parse_expiry_time(parse_known_fields(document.parse_document(data).fields).expires)


def set_session_memory(
    scope: Scope,
    key: str,
    value: str | None,
    field_values: Mapping[str, Any],
    unset: Iterable[str],
    expect: str | None,
    allow_secret: bool,
    append: bool = False,
) -> SetResult:
    """Write `value` and `field_values` to `key` in the scope's session, and clear `unset`.

    `expect` is the required current version id, or "" if the key must not exist. With `append`,
    `value` is added as a new line. A full session evicts its oldest memories.
    """
    value, fields = validate_input(scope, key, value, field_values, unset, allow_secret)
    key, session = scope.durable.resolve_key(key), scope.session
    local = scope.store.local
    with local.write_transaction():
        old = next(iter(sessions.list_entries(local, session, key)), None)
        if expect is not None and expect.lower() != (_compute_version_id(old.data) if old else ""):
            raise ChangedError(f"{key} has changed in this session.", "Read it again first.")
        if value is None and not old:
            raise scope.make_not_found_error(key)
        if append:
            value = append_line(key, old.data if old else None, value, allow_secret)
        data = update_document(key, old.data if old else None, value, fields)
        action = "created" if not old else "unchanged" if data == old.data else "updated"
        version = old.version + (action == "updated") if old else 1
        capacity = scope.store.settings.session.capacity
        evicted_keys = sessions.save_entry(
            local,
            session,
            SessionEntry(key, data, version, False, None),
            get_entry_expiry(data),
            capacity,
        )
    log_writes(scope, [key])
    old_value = old and document.parse_document(old.data).value
    new_value = document.parse_document(data).value
    return SetResult(
        key=key,
        action=action,
        version=version,
        id=_compute_version_id(data),
        previous=old_value if action == "updated" else None,
        removed_lines=count_removed_lines(old_value, new_value),
        added_lines=count_removed_lines(new_value, old_value),
        uncommitted=f"kept in session {session}",
        notices=(f"The session is full; evicted {', '.join(evicted_keys[:5])}.",)
        * bool(evicted_keys),
    )


def delete_session_memories(
    scope: Scope, requested_keys: list[str] | None, recursive: bool
) -> KeysResult:
    """Delete `requested_keys` from the session, with subtrees if `recursive`. None is the root."""
    prefixes = [""] if requested_keys is None else map(scope.durable.resolve_key, requested_keys)
    local = scope.store.local
    keys: dict[str, None] = {}
    with local.write_transaction():
        session_keys = [item.key for item in sessions.list_entries(local, scope.session)]
        for prefix in prefixes:
            subtree_keys = [item for item in session_keys if is_within(item, prefix)]
            if prefix and not subtree_keys:
                raise scope.make_not_found_error(prefix)
            if prefix and not recursive and prefix not in subtree_keys:
                raise InvalidInputError(
                    f"{prefix} is a key prefix, not a memory.",
                    "Add " + suggest_option(recursive=True) + " to delete every memory under it.",
                )
            keys |= dict.fromkeys(subtree_keys if recursive else [prefix])
        sessions.remove_entries(local, scope.session, list(keys))
    return KeysResult(action="deleted", keys=tuple(keys))
