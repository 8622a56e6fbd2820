"""Listing the recorded resolutions, and undoing them."""

from collections.abc import Iterable
from dataclasses import dataclass

from keybook.check.resolutions import get_resolution_path
from keybook.model.errors import InvalidInputError, NotFoundError
from keybook.model.hints import suggest_command
from keybook.model.keys import get_project_of_key
from keybook.operations.read.redaction import redact_record
from keybook.operations.scope import Scope
from keybook.operations.transaction import WriteResult, open_transaction, validate_reason
from keybook.operations.write.set import plan_value
from keybook.store.filesystem import RESOLVED_DIRECTORY
from keybook.store.index.files import Record
from keybook.store.writer import FileEdit

_LIST_RESOLUTIONS_HINT = suggest_command("resolve", list=True) + " lists the resolutions."


@dataclass(frozen=True)
class Resolution:
    """The recorded decision on one finding."""

    id: str
    """The id of the finding."""
    rule: str
    keys: tuple[str, ...]
    project: str | None
    """The sub-project of the first key; empty for the store's own, None if there is no key."""
    message: str
    claims: tuple[str, ...]
    """The disputed claims, each as `KEY: TEXT`."""
    kept: str | None
    """None if the finding was accepted."""
    archived: tuple[str, ...]
    """The current keys of the memories that it archived and that are still archived."""
    why: str | None


@dataclass(frozen=True)
class ResolutionsResult:
    """The result of `list_resolutions`."""

    resolutions: tuple[Resolution, ...]


@dataclass(frozen=True, kw_only=True)
class UndoResolutionResult(WriteResult):
    """The result of `undo_resolution`."""

    ids: tuple[str, ...]
    activated: tuple[str, ...]
    """The keys of the archived memories that are active again."""


def list_resolutions(scope: Scope) -> ResolutionsResult:
    """Return the redacted resolutions of the whole store, sorted by their keys."""
    resolutions = (
        _parse_resolution(scope, redact_record(record)) for record in scope.index.list_resolutions()
    )
    return ResolutionsResult(tuple(sorted(resolutions, key=lambda each: (each.keys, each.id))))


def undo_resolutions(
    scope: Scope, finding_ids: Iterable[str], why: str | None
) -> UndoResolutionResult:
    """Delete the resolutions of `finding_ids` and activate what they archived, all or none."""
    ids = tuple(dict.fromkeys(each.strip().lower() for each in finding_ids))
    why = validate_reason(why)
    if not ids:
        raise InvalidInputError("No finding id was given.", _LIST_RESOLUTIONS_HINT)
    with open_transaction(scope) as transaction:
        remaining = {each.id: each for each in list_resolutions(scope).resolutions}
        if missing := [each for each in ids if each not in remaining]:
            raise NotFoundError(
                f"There is no resolution {missing[0][:40]!r}.", _LIST_RESOLUTIONS_HINT
            )
        undone = [remaining.pop(each) for each in ids]
        archiving_ids = {key: each.id for each in remaining.values() for key in each.archived}
        activated = []
        for key in dict.fromkeys(key for each in undone for key in each.archived):
            if key in archiving_ids:
                transaction.notices.append(
                    f"{key} stays archived by resolution {archiving_ids[key]}."
                )
                continue
            plan_value(
                transaction, key, None, {"status": "active"}, why or "Its resolution was undone"
            )
            activated.append(key)
        transaction.edits += [FileEdit(get_resolution_path(each), None, why) for each in ids]
        subject = ids[0] if len(ids) == 1 else f"{len(ids)} findings"
        write_result = transaction.apply_changes(f"resolve --undo {subject}", why)
    return UndoResolutionResult(ids=ids, activated=tuple(activated), **vars(write_result))


def _parse_resolution(scope: Scope, record: Record) -> Resolution:
    fields = record.raw_fields
    raw_keys, kept = fields.get("keys"), fields.get("kept")
    keys = tuple(map(str, raw_keys)) if isinstance(raw_keys, list) else ()
    others = (_find_current_record(scope, key) for key in keys if kept and key != kept)
    message, *lines = record.value.split("\n")
    return Resolution(
        id=record.path.removeprefix(f"{RESOLVED_DIRECTORY}/").removesuffix(".md"),
        rule=fields["rule"],
        keys=keys,
        project=get_project_of_key(keys[0], scope.get_projects()) if keys else None,
        message=message,
        claims=tuple(line.removeprefix("- ") for line in lines if line),
        kept=str(kept) if kept else None,
        archived=tuple(each.key for each in others if each and each.fields.status == "archived"),
        why=record.fields.why,
    )


def _find_current_record(scope: Scope, key: str) -> Record | None:
    """Return the record of the memory that was at `key`, following moves; None if deleted."""
    visited_keys = set()
    while not (record := scope.index.get_record(key)) and key not in visited_keys:
        visited_keys.add(key)
        history = scope.store.load_history()
        if versions := history.get_timeline(key).versions:
            key = history.get_move_target(versions[-1]) or key
    return record
