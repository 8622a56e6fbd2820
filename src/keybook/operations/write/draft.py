"""Open a memory as a draft for a form, and save the draft unless it is out of date."""

import csv
from dataclasses import dataclass, replace
from typing import Any

from keybook.model import document, limits
from keybook.model.credential_policy import get_header_fields_to_scan, reject_credentials
from keybook.model.document import ID_LENGTH, Document
from keybook.model.errors import ChangedError, InvalidInputError, NotFoundError
from keybook.model.field_diff import FieldChange, diff_fields, format_list
from keybook.model.fields import Fields, has_expired, parse_known_fields
from keybook.operations.scope import Scope
from keybook.operations.transaction import Transaction, open_transaction
from keybook.operations.write.edit import parse_edited_file, read_memory_file
from keybook.operations.write.set import (
    SetResult,
    apply_single_write,
    plan_document,
    plan_value,
    require_well_formed,
    update_document,
    validate_fields,
    validate_value,
)


@dataclass(frozen=True)
class Draft:
    """The text of an editor's inputs, and the version on which they are based."""

    key: str = ""
    value: str = ""
    category: str = ""
    tags: str = ""
    """Comma-separated; a tag that contains a comma is in double quotes."""
    why: str = ""
    expect: str = ""
    """The version that the user saw; empty for a new memory."""
    expect_key: str = ""
    """The key that `expect` belongs to. With another `key`, the draft is a new memory."""
    old_category: str = ""
    old_tags: str = ""
    is_whole_file: bool = False
    """Whether `value` includes the front matter, because the file is malformed."""


class DraftConflictError(ChangedError):
    """A draft is out of date. The attributes describe what saving `rebased` would change."""

    cause: str
    """`changed`, `exists`, `deleted` or `moved`."""
    rebased: Draft
    """The draft on the current version and key, with concurrent changes to fields merged in."""
    current_value: str
    new_value: str
    field_changes: tuple[FieldChange, ...]
    concurrent_changes: tuple[FieldChange, ...]
    """The fields that others changed since the draft's version."""


def open_draft(scope: Scope, key: str) -> Draft:
    """Return the unredacted draft of the current version of `key`."""
    key = scope.resolve_key(key)
    if not scope.index.get_record(key):
        history = scope.store.load_history()
        versions = history.get_timeline(key).versions
        target = versions and history.get_move_target(versions[-1])
        hint = f"It was moved to {target}." if target else "Restore it, or write a new one."
        raise NotFoundError(f"There is no memory at {key}.", hint)
    data = read_memory_file(scope, key)
    parsed = document.parse_document(data)
    if not parsed.value:
        require_well_formed(key, parsed)  # An oversized file has no text to show.
    category, tags = _format_labels(parse_known_fields(parsed.fields))
    return Draft(
        key=key,
        value=parsed.value,
        category=category,
        tags=tags,
        expect=document.hash_text(data)[:ID_LENGTH],
        expect_key=key,
        old_category=category,
        old_tags=tags,
        is_whole_file=bool(parsed.problem),
    )


def save_draft(scope: Scope, draft: Draft, source: str | None) -> SetResult:
    """Save `draft`. Raise `DraftConflictError` if that would change a version it has not seen."""
    with open_transaction(scope) as transaction:
        draft_key = scope.resolve_key(draft.key.strip())
        if draft_key != draft.expect_key:
            draft = replace(draft, expect="", old_category="", old_tags="")
        key = _follow_moves(transaction, draft_key) if draft.expect else draft_key
        current = transaction.read_file(key)
        base, version_id = _read_base(transaction, key, current, bool(draft.expect))
        old = document.parse_document(base or b"")
        value = document.clean_value(draft.value)
        fields = _merge_fields(scope, draft, parse_known_fields(old.fields), source)
        data = _render_draft(key, draft, base, fields)
        new = document.parse_document(data)
        if (key, version_id) != (draft_key, draft.expect):
            if current is not None and old.value == new.value and not _diff_headers(old, new):
                # A repeated submission: the store already has this draft.
                plan = plan_document(transaction, key, current, current)
                return apply_single_write(transaction, plan, None)
            error = _create_conflict(draft, key, version_id, old, new)
            error.cause = "changed" if draft.expect else "exists"
            if current is None or key != draft_key:
                error.cause = "deleted" if current is None else "moved"
            seen = _find_seen_document(transaction, key, draft.expect)
            error.concurrent_changes = _diff_headers(seen, old) if seen else ()
            raise error
        if draft.is_whole_file or base != current:
            transaction.reject_unscanned_credentials(key, data)
            plan = plan_document(transaction, key, current, data, fields.get("why"))
        else:
            plan = plan_value(transaction, key, value, fields)
        return apply_single_write(transaction, plan, fields.get("why"))


def _diff_headers(old: Document, new: Document) -> tuple[FieldChange, ...]:
    return diff_fields(old.fields, new.fields)


def _follow_moves(transaction: Transaction, key: str) -> str:
    """Return the key that the memory at `key` was last moved to; `key` if it was not moved."""
    visited = set()
    while key not in visited and not transaction.scope.index.get_record(key):
        visited.add(key)
        if versions := transaction.writer.get_timeline(key).versions:
            key = transaction.writer.history.get_move_target(versions[-1]) or key
    return key


def _read_base(
    transaction: Transaction, key: str, current: bytes | None, has_existed: bool
) -> tuple[bytes | None, str]:
    """Return the file that a draft applies to, and the `expect` that permits saving it.

    If `has_existed`, a deleted memory's last file is returned, so that its fields are kept.
    """
    if current is not None:
        return current, document.hash_text(current)[:ID_LENGTH]
    if not has_existed:
        return None, ""
    versions = transaction.writer.get_timeline(key).versions
    last = next((version for version in reversed(versions) if not version.is_deletion), None)
    data = transaction.writer.history.read_data(last) if last else None
    return data, f"deleted-{len(versions)}"


def _find_seen_document(transaction: Transaction, key: str, version_id: str) -> Document | None:
    """Return the version of `key` with the id `version_id`, if the history has it."""
    history = transaction.writer.history
    for version in reversed(transaction.writer.get_timeline(key).versions):
        if version_id and (history.get_hash(version) or "").startswith(version_id):
            return history.read_document(version)
    return None


def _format_labels(fields: Fields) -> tuple[str, str]:
    """Return the category and the tags of `fields`, each as one line."""
    return " ".join((fields.category or "").splitlines()), format_list(fields.tags)


def _parse_tags(text: str) -> list[str]:
    limits.validate_size(limits.MAX_FRONT_MATTER_BYTES, text, "The field tags")
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [tag.strip() for row in rows for tag in row if tag.strip()]


def _merge_fields(
    scope: Scope, draft: Draft, current: Fields, source: str | None
) -> dict[str, Any]:
    """Return the front matter changes that apply the edits in `draft` to the fields `current`."""
    values: dict[str, Any] = {"why": draft.why.strip() or None, "source": source}
    if draft.category != draft.old_category:
        values["category"] = draft.category.strip()
    old_tags, tags = _parse_tags(draft.old_tags), _parse_tags(draft.tags)
    if tags != old_tags:
        kept = [tag for tag in tags if tag in current.tags or tag not in old_tags]
        values["tags"] = kept + [tag for tag in current.tags if tag not in old_tags]
    fields = validate_fields(scope, values)
    reject_credentials(draft.key, "", fields)
    # A new value would reset these two fields, which the form does not show.
    if current.status != "active" and not draft.is_whole_file:
        fields["status"] = current.status
    if current.expires and not has_expired(current.expires) and not draft.is_whole_file:
        fields["expires"] = current.expires
    return fields


def _render_draft(key: str, draft: Draft, base: bytes | None, fields: dict[str, Any]) -> bytes:
    """Return the file `base` with the value of `draft` and `fields`, validated and scanned."""
    value = document.clean_value(draft.value)
    if draft.is_whole_file:
        parsed = parse_edited_file(validate_value(value).encode())
        reject_credentials(key, parsed.value, get_header_fields_to_scan(parsed))
        return document.render_document(parsed.value, parsed.header, fields)
    if base is None or value != document.parse_document(base).value:
        if not value:
            raise InvalidInputError("The value is empty.", "Enter a value, or delete the memory.")
        reject_credentials(key, validate_value(value), {})
    return update_document(key, base, value, fields)


def _create_conflict(
    draft: Draft, key: str, version_id: str, old: Document, new: Document
) -> DraftConflictError:
    """Build the error for `draft`, which would turn version `version_id` from `old` into `new`."""
    error = DraftConflictError(
        f"The draft is not based on the current version of {key}.",
        "Review the difference, then save the rebased draft.",
    )
    error.rebased = replace(draft, key=key, expect=version_id, expect_key=key)
    # A new memory may get another key next, which must not inherit the fields of this one.
    if draft.expect and not draft.is_whole_file:
        old_category, old_tags = _format_labels(parse_known_fields(old.fields))
        category, tags = _format_labels(parse_known_fields(new.fields))
        error.rebased = replace(
            error.rebased,
            category=category,
            tags=tags,
            old_category=old_category,
            old_tags=old_tags,
        )
    error.current_value, error.new_value = old.value, new.value
    error.field_changes = _diff_headers(old, new)
    return error
