"""Conversation turns, stored as entries of a session."""

import json
from dataclasses import dataclass, field
from typing import Any

from keybook.model import document
from keybook.model.credentials import redact_credentials
from keybook.model.errors import InvalidInputError
from keybook.model.fields import parse_known_fields, validate_field_values
from keybook.model.keys import is_within
from keybook.model.limits import MAX_VALUE_BYTES, validate_size
from keybook.operations.scope import Scope
from keybook.operations.sessions.sessions import get_entry_expiry
from keybook.store.local import sessions
from keybook.store.local.sessions import SessionEntry

TURNS_PREFIX = "turns"
"""The key prefix under which a session's turns are read and searched."""


@dataclass(frozen=True)
class Turn:
    """One message of a conversation. `data` is any JSON value that the caller attached."""

    role: str
    text: str
    data: Any = field(default=None, hash=False)


@dataclass(frozen=True)
class TurnsResult:
    session: str
    turns: tuple[Turn, ...]


def add_turn(scope: Scope, role: str, text: str, data: Any, ttl: str | None) -> TurnsResult:
    """Append a redacted turn, evicting the oldest if the session is full; return only that turn."""
    if not role.strip():
        raise InvalidInputError(
            f"Invalid role {role[:40]!r}: it is empty.", "Use a role such as user."
        )
    extra = json.dumps(_redact_json([text, data]))
    validate_size(MAX_VALUE_BYTES, extra, "The turn")
    fields = validate_field_values({"source": redact_credentials(role)[:100], "ttl": ttl})
    display_text = redact_credentials(text).replace("\0", " ").encode(errors="replace").decode()
    content = document.render_document(
        document.clean_value(f"{fields['source']}: {display_text}"), "", fields
    )
    local = scope.store.local
    with local.write_transaction():
        number = sessions.get_next_entry_number(local)
        turn = SessionEntry(
            scope.durable.resolve_key(f"{TURNS_PREFIX}.t{number:07}"), content, 1, True, extra
        )
        sessions.save_entry(
            local,
            scope.session,
            turn,
            get_entry_expiry(content),
            scope.store.settings.session.turns,
        )
    return TurnsResult(scope.session, (_parse_turn(turn),))


def _redact_json(value: Any) -> Any:
    """Return a copy of the JSON `value` with the credentials in its strings redacted."""
    if isinstance(value, dict):
        return {name: _redact_json(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_redact_json(item) for item in value]
    if value is None or isinstance(value, int | float):
        return value
    if not isinstance(value, str):
        raise InvalidInputError(
            f"Invalid data: type {type(value).__name__} is not JSON.",
            "Pass lists, dicts, strings and numbers.",
        )
    return redact_credentials(value)


def _parse_turn(entry: SessionEntry) -> Turn:
    role = parse_known_fields(document.parse_document(entry.data).fields).source
    return Turn(role or "", *json.loads(entry.extra or "[]"))


def list_turns(scope: Scope) -> TurnsResult:
    """Return the session's turns in the scope's project, oldest first."""
    prefix = scope.durable.resolve_key(TURNS_PREFIX)
    entries = sessions.list_entries(scope.store.local, scope.session)
    turn_entries = (item for item in entries if item.is_turn and is_within(item.key, prefix))
    return TurnsResult(scope.session, tuple(map(_parse_turn, turn_entries)))
