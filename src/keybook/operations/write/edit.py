"""The `edit` operation."""

from dataclasses import dataclass

from keybook.model import document
from keybook.model.credential_policy import get_header_fields_to_scan, reject_credentials
from keybook.model.document import ID_LENGTH
from keybook.model.errors import InvalidInputError
from keybook.model.fields import PER_VERSION_FIELDS, parse_known_fields, validate_field_values
from keybook.model.hints import suggest_command
from keybook.operations.scope import Scope
from keybook.operations.transaction import open_transaction
from keybook.operations.write.set import (
    SetResult,
    apply_single_write,
    plan_document,
    require_unchanged,
    validate_value,
)
from keybook.store.filesystem import read_bytes


@dataclass(frozen=True, kw_only=True)
class EditResult(SetResult):
    """The result of `edit`."""

    keys: tuple[str, ...]


def read_memory_file(scope: Scope, key: str) -> bytes:
    """Return the content of the file of `key`; empty for a new key."""
    record = scope.index.get_record(scope.resolve_key(key))
    return (record and read_bytes(scope.store.root, record.path)) or b""


def parse_edited_file(data: bytes) -> document.Document:
    """Parse `data`, or raise with the line at which it is malformed."""
    parsed = document.parse_document(data)
    if parsed.problem:
        raise InvalidInputError(
            f"Nothing was saved: line {parsed.line}: {parsed.problem}.",
            "Correct the file and retry.",
        )
    return parsed


def save_edited_file(
    scope: Scope, key: str, before: bytes, after: bytes, why: str | None, allow_secret: bool
) -> EditResult:
    """Save `after`, minus an outdated `why` or `source`; raise if the file is not `before`."""
    old, new = document.parse_document(before), parse_edited_file(after)
    if not before and not after.strip():
        raise InvalidInputError(
            "The edited file is empty, so no memory was created.",
            suggest_command("get") + " lists the existing keys.",
        )
    if new.value != old.value or not before:
        validate_value(new.value)
    fields = validate_field_values({"why": why})
    if new.value != old.value:
        old_fields, new_fields = parse_known_fields(old.fields), parse_known_fields(new.fields)
        outdated_fields = (
            name
            for name in PER_VERSION_FIELDS
            if getattr(new_fields, name) and getattr(new_fields, name) == getattr(old_fields, name)
        )
        fields = dict.fromkeys(outdated_fields) | fields
    is_unchanged = new[:3] == old[:3] and not fields
    text = before if is_unchanged else document.render_document(new.value, new.header, fields)
    if not allow_secret and not is_unchanged:
        reject_credentials(key, new.value, get_header_fields_to_scan(document.parse_document(text)))
    with open_transaction(scope) as transaction:
        key = scope.resolve_key(key)
        current = transaction.read_file(key)
        if (current or b"") != before:
            require_unchanged(
                transaction, key, document.hash_text(before)[:ID_LENGTH] if before else ""
            )
        why = parse_known_fields(document.parse_document(text).fields).why
        result = apply_single_write(
            transaction, plan_document(transaction, key, current, text, why), why
        )
    return EditResult(**vars(result), keys=(key,))
