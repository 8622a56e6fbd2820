"""The `set` and `set_many` operations, and the validation and planning that other writes reuse."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple, Required

from keybook.model import document, limits
from keybook.model.credential_policy import redact_optional_value, reject_credentials
from keybook.model.document import ID_LENGTH, Document
from keybook.model.errors import ChangedError, InvalidInputError, KeybookError
from keybook.model.fields import (
    PER_VERSION_FIELDS,
    FieldValues,
    has_expired,
    parse_known_fields,
    shorten_text,
    validate_field_values,
)
from keybook.model.findings import Finding
from keybook.model.hints import suggest_command
from keybook.operations.scope import Scope
from keybook.operations.transaction import Transaction, WriteResult, describe_keys, open_transaction
from keybook.store.garbage_collection import defer_garbage_collection

_FIELD_ALIASES = {"ttl": "expires", "tag": "tags"}
MAX_NOTICES = 5
_COMMIT_VERBS = {"created": "create", "archived": "archive", "paused": "pause"}


@dataclass(frozen=True, kw_only=True)
class SetResult(WriteResult):
    """The result of writing one memory."""

    key: str
    action: str
    """`created`, `updated`, `archived`, `paused` or `unchanged`."""
    version: int
    id: str
    """The version id, which `expect` accepts."""
    previous: str | None
    """The replaced value, redacted; None if the key is new or its value did not change."""
    removed_lines: int = 0
    """The number of lines of `previous` that are not in the new value."""
    added_lines: int = 0


@dataclass(frozen=True, kw_only=True)
class BatchResult(WriteResult):
    """The result of writing several memories in one transaction."""

    writes: tuple[SetResult, ...]


class SetEntry(FieldValues, total=False):
    """One write of `set_many`. The items are the parameters of `KnowledgeBase.set`."""

    key: Required[str]
    value: Required[str]
    append: bool
    expect: str | None


class PlannedWrite(NamedTuple):
    """The fields of a `SetResult` that are known before the transaction is applied."""

    key: str
    action: str
    version: int
    id: str
    previous: str | None
    removed_lines: int = 0
    added_lines: int = 0


def validate_fields(scope: Scope, field_values: Mapping[str, Any]) -> dict[str, Any]:
    """Return `field_values` as front matter, with `about` relative to the repository root."""
    # The error for an invalid ttl, status or pinned quotes it, so scan those first.
    reject_credentials(
        "", "", {name: field_values.get(name) for name in ("ttl", "status", "pinned")}
    )
    fields = validate_field_values(field_values)
    if about := fields.get("about"):
        fields["about"] = tuple(map(scope.store.make_relative_to_repository, about))
    return fields


def validate_value(value: object) -> str:
    """Return `value` normalized. Raise unless it is nonempty text within the size limit."""
    if not isinstance(value, str):
        raise InvalidInputError(
            f"The value must be a str, not {type(value).__name__}.", "Pass a str."
        )
    value = document.clean_value(value)
    limits.validate_size(limits.MAX_VALUE_BYTES, value, "The value")
    document.validate_text(value, "The value")
    if not value:
        hint = "To remove a memory, use " + suggest_command("delete") + "."
        raise InvalidInputError("The value is empty.", hint)
    if line := document.find_merge_conflict_line(value):
        raise InvalidInputError(
            f"The value has a merge conflict marker on line {line}.",
            "To quote it, put it in a code block.",
        )
    return value


def validate_input(
    scope: Scope,
    key: str,
    value: str | None,
    field_values: Mapping[str, Any],
    unset: Iterable[str],
    allow_secret: bool,
) -> tuple[str | None, dict[str, Any]]:
    """Return the value and the fields as they will be stored. A field in `unset` maps to None."""
    names = map(str.lower, [unset] if isinstance(unset, str) else unset)
    fields = {_FIELD_ALIASES.get(name, name): None for name in names} | validate_fields(
        scope, field_values
    )
    if value is None and not fields:
        raise InvalidInputError(
            "Neither a value nor a field was given.", "Pass a value, or - to read it from stdin."
        )
    value = None if value is None else validate_value(value)
    if not allow_secret:
        reject_credentials(key, value or "", fields)
    return value, fields


def set_one(
    scope: Scope,
    key: str,
    value: str | None,
    field_values: Mapping[str, Any],
    unset: Iterable[str],
    expect: str | None,
    allow_secret: bool,
    append: bool = False,
) -> SetResult:
    """Write one memory to the store. The parameters are those of `KnowledgeBase.set`."""
    value, fields = validate_input(scope, key, value, field_values, unset, allow_secret)
    with open_transaction(scope, allow_secret) as transaction:
        key = scope.resolve_key(key)
        require_unchanged(transaction, key, expect)
        if append:
            value = append_line(key, transaction.read_file(key), value, allow_secret)
        plan = plan_value(transaction, key, value, fields)
        return apply_single_write(transaction, plan, fields.get("why"))


@defer_garbage_collection()
def set_many(
    scope: Scope,
    values: Mapping[str, str] | Iterable[SetEntry],
    field_values: Mapping[str, Any],
    allow_secret: bool,
) -> BatchResult:
    """Write `values` in one transaction. `field_values` are the defaults of each entry's fields."""
    shared_fields = validate_fields(scope, field_values)
    if not allow_secret:
        reject_credentials("", "", shared_fields)
    is_mapping = isinstance(values, Mapping)
    entries: list[Mapping[str, Any]] = (
        [{"key": key, "value": value} for key, value in values.items()]
        if isinstance(values, Mapping)
        else list(values)
    )
    inputs = []
    for index, entry in enumerate(entries):
        with name_entry_in_errors(None if is_mapping else index):
            inputs.append(_validate_entry(scope, entry, shared_fields, allow_secret))
    with open_transaction(scope, allow_secret) as transaction:
        input_keys: dict[str, str] = {}
        for index, entry in enumerate(entries):
            with name_entry_in_errors(None if is_mapping else index):
                if (key := scope.resolve_key(entry["key"])) in input_keys:
                    raise InvalidInputError(
                        f"{input_keys[key]} and {entry['key']} normalize to the same key.",
                        "Pass only one of them.",
                    )
                input_keys[key] = entry["key"]
        transaction.writer.preload_keys(input_keys)
        plans = []
        for index, key in enumerate(input_keys):
            entry, (value, fields) = entries[index], inputs[index]
            with name_entry_in_errors(None if is_mapping else index):
                require_unchanged(transaction, key, entry.get("expect"))
                if entry.get("append"):
                    value = append_line(key, transaction.read_file(key), value, allow_secret)
                plans.append(plan_value(transaction, key, value, fields))
        reasons = {fields.get("why") for _, fields in inputs}
        write_result = transaction.apply_changes(
            f"set {describe_keys([c.key for c in transaction.changes])}",
            reasons.pop() if len(reasons) == 1 else None,
        )
    return BatchResult(writes=build_set_results(plans, write_result), **vars(write_result))


def _validate_entry(
    scope: Scope, entry: Mapping[str, Any], shared_fields: Mapping[str, Any], allow_secret: bool
) -> tuple[str, dict[str, Any]]:
    """Return the value of `entry`, and `shared_fields` overridden by its own fields."""
    if not isinstance(entry, Mapping) or not isinstance(entry.get("key"), str):
        raise InvalidInputError("The key is missing.", 'Pass {"key": ..., "value": ...}.')
    value = validate_value(entry.get("value"))
    own_values = {name: entry[name] for name in entry.keys() - {"key", "value", "append", "expect"}}
    fields = validate_fields(scope, own_values) if own_values else {}
    if not allow_secret:
        reject_credentials(entry["key"], value, fields)
    return value, {**shared_fields, **fields}


@contextmanager
def name_entry_in_errors(index: int | None) -> Iterator[None]:
    """Prefix the message of a `KeybookError` with the entry's zero-based `index`, unless None."""
    try:
        yield
    except KeybookError as error:
        if index is not None:
            error.message = f"entries[{index}]: {error.message}"
            error.hint += " No entry was saved."
        raise


def build_set_results(
    plans: Sequence[PlannedWrite], write_result: WriteResult
) -> tuple[SetResult, ...]:
    """Return a result for each of `plans`, with the commit and the findings on its key."""
    findings_by_key: dict[str, list[Finding]] = {}
    for finding in write_result.findings:
        for key in finding.keys:
            findings_by_key.setdefault(key, []).append(finding)
    return tuple(
        SetResult(
            **plan._asdict(),
            commit=None if plan.action == "unchanged" else write_result.commit,
            staged=plan.action != "unchanged" and write_result.staged,
            findings=tuple(findings_by_key.get(plan.key, ())),
        )
        for plan in plans
    )


def require_well_formed(key: str, parsed: Document) -> Document:
    """Return `parsed`, the file of `key`, unless it is malformed."""
    if parsed.problem:
        raise InvalidInputError(
            f"{key} is malformed: {parsed.problem}.",
            "Repair its file, or use " + suggest_command("edit", key) + " in a terminal.",
        )
    return parsed


def append_line(key: str, data: bytes | None, line: str | None, allow_secret: bool) -> str:
    """Return the value in `data` plus `line`, validated and, unless `allow_secret`, scanned."""
    if line is None:
        raise InvalidInputError("append needs a value.", "Pass the line to add.")
    current = require_well_formed(key, document.parse_document(data or b"")).value
    value = validate_value(f"{current}\n{line}")
    if not allow_secret and redact_optional_value(key, current) == current:
        reject_credentials(key, value, {})  # A credential's label may be on an earlier line.
    return value


def update_document(
    key: str,
    data: bytes | None,
    value: str | None,
    fields: Mapping[str, Any],
    *,
    is_reason_outdated: bool = False,
) -> bytes:
    """Return the file `data` with `value` and `fields` applied; `data` itself if nothing changes.

    A new value resets `why`, `source`, `status` and `expires`, unless `fields` sets them.
    `is_reason_outdated` means that the file's `why` and `source` belong to an earlier value.
    """
    old = Document("", {}) if data is None else document.parse_document(data)
    old_fields, present = parse_known_fields(old.fields), {name.lower() for name in old.fields}
    is_new_value = value not in (None, old.value)
    if is_new_value and old_fields.status != "active":
        fields = {"status": None, **fields}
    if is_new_value or (value is not None and has_expired(old_fields.expires)):
        fields = {"expires": None, **fields}
    current_fields = {
        name: field_value for name, field_value in old_fields._asdict().items() if name in present
    }
    changed_fields = {
        name: new
        for name, new in fields.items()
        if (name in present if new is None else current_fields.get(name) != new)
    }
    new_value = require_well_formed(key, old).value if value is None else value
    has_field_change = any(name != "source" or new is None for name, new in changed_fields.items())
    if data is not None and not is_new_value and not has_field_change:
        return data
    if is_new_value or is_reason_outdated:
        changed_fields |= {
            name: None for name in PER_VERSION_FIELDS if name in present and name not in fields
        }
    elif (
        value is not None
        and old_fields.source
        and fields.get("source")
        and "why" not in changed_fields
    ):
        changed_fields.pop("source", None)  # Repeating a value keeps its original source.
    return document.render_document(new_value, old.header, changed_fields)


def plan_value(
    transaction: Transaction,
    key: str,
    value: str | None,
    fields: Mapping[str, Any],
    why: str | None = None,
) -> PlannedWrite:
    """Plan a new `value`, or with None new `fields` alone. `why` goes into the history only."""
    data = transaction.read_file(key)
    if data is None and value is None:
        raise transaction.scope.make_not_found_error(key)
    record = transaction.writer.get_record(key)
    is_outdated = False
    if record and value in (None, record.value) and (record.fields.why or record.fields.source):
        versions, current, _ = transaction.writer.get_timeline(key)
        is_outdated = transaction.writer.history.has_inherited_reason(versions, current)
    new = update_document(key, data, value, fields, is_reason_outdated=is_outdated)
    if data not in (None, new):
        transaction.reject_unscanned_credentials(key, new)
    plan = plan_document(transaction, key, data, new, why or fields.get("why"))
    old_status, new_status = record.fields.status if record else "active", fields.get("status")
    if record and new_status not in (None, "active", old_status):
        return plan._replace(action=str(new_status))
    is_still_inactive = record and value == record.value and old_status != "active"
    if is_still_inactive and "status" not in fields and len(transaction.notices) < MAX_NOTICES:
        command = suggest_command("set", key, status="active")
        transaction.notices.append(
            f"{key} has the same value and is still {old_status}: " + command
        )
    return plan


def plan_document(
    transaction: Transaction, key: str, old: bytes | None, new: bytes, why: str | None = None
) -> PlannedWrite:
    """Plan to replace the file `old` of `key` with `new`, unless their hashes are equal."""
    timeline, digest = transaction.writer.get_timeline(key), document.hash_text(new)
    if old is not None and document.hash_text(old) == digest:
        return PlannedWrite(key, "unchanged", timeline.current_number, digest[:ID_LENGTH], None)
    change = transaction.plan_file(key, old, new, why)
    previous = None if change.old == change.new else redact_optional_value(key, change.old)
    version, line_counts = len(timeline.versions) + 1, (change.removed_lines, change.added_lines)
    return PlannedWrite(key, change.action, version, digest[:ID_LENGTH], previous, *line_counts)


def apply_single_write(transaction: Transaction, plan: PlannedWrite, why: str | None) -> SetResult:
    """Apply a transaction whose only write is `plan`."""
    verb = _COMMIT_VERBS.get(plan.action, "update")
    write_result = transaction.apply_changes(f"{verb} {plan.key}", why)
    return SetResult(**plan._asdict(), **vars(write_result))


def require_unchanged(transaction: Transaction, key: str, expect: str | None) -> None:
    """Raise `ChangedError` unless `key` has the version id `expect`.

    None skips the check, and an empty string requires that `key` does not exist.
    """
    record = transaction.writer.get_record(key)
    if expect is None or expect.lower() == (record.hash[:ID_LENGTH] if record else ""):
        return
    if not record:
        raise ChangedError(f"{key} does not exist, but expect is set.", "Omit expect to create it.")
    current, value = record.hash[:ID_LENGTH], redact_optional_value(key, record.value) or ""
    cause = "has changed" if expect else "exists already"
    raise ChangedError(
        f"{key} {cause}. It is now, with id {current}: {shorten_text(value, 500)}",
        f"Review the current value, then retry with expect {current}.",
    )
