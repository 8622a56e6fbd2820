"""The sync conflicts that are still open in a store."""

from dataclasses import dataclass

from keybook.model.credential_policy import redact_optional_value
from keybook.model.keys import CONFLICT_COPY_PREFIX, parse_conflict_copy_key
from keybook.model.shell import format_command
from keybook.store.index.full_text import Index


@dataclass(frozen=True)
class Conflict:
    """A key that two clones changed differently, and whose conflict copy still exists."""

    key: str
    value: str | None
    other_key: str
    """The key of the conflict copy, which holds the text that was pushed second."""
    other_value: str | None
    keep: str
    """The command that keeps `value`."""
    take_other: str
    """The command that replaces `value` with `other_value`."""


def list_open_conflicts(index: Index, options: str) -> tuple[Conflict, ...]:
    """Return a `Conflict` for each unresolved conflict copy in `index`.

    `options` are appended to the suggested commands to select the store.
    """
    conflicts = []
    for conflict_copy in index.list_by_leaf_prefix(CONFLICT_COPY_PREFIX):
        if not (match := parse_conflict_copy_key(conflict_copy.key)):
            continue
        key, version_id = match
        if _was_resolved(index, {key, conflict_copy.key}):
            continue
        record = index.get_record(key)
        keep = format_command("kb", "delete", conflict_copy.key, options=options.strip())
        values = (
            redact_optional_value(key, record.value if record else None),
            redact_optional_value(key, conflict_copy.value),
        )
        restore = format_command("kb", "restore", f"{key}@{version_id}", options=options.strip())
        take_other = f"{restore} && {keep}"
        conflicts.append(Conflict(key, values[0], conflict_copy.key, values[1], keep, take_other))
    return tuple(conflicts)


def _was_resolved(index: Index, keys: set[str]) -> bool:
    """Return whether a checker finding on exactly these `keys` has been resolved."""
    resolutions = index.list_resolution_files()
    return any(keys == set(map(str, record.raw_fields.get("keys") or ())) for record in resolutions)
