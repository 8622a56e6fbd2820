"""Computation of per-key changes between two versions of memory files."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from keybook.model.credential_policy import redact_optional_value
from keybook.model.document import Document, parse_document
from keybook.model.fields import PER_VERSION_FIELDS, parse_known_fields
from keybook.model.findings import Change
from keybook.model.keys import path_to_key
from keybook.model.links import get_names


def compute_change(key: str, old: Document | None, new: Document | None) -> Change:
    """Return the change of `key` from `old` to `new`. None means that the file does not exist."""
    before, after = (old.fields if old else {}), (new.fields if new else {})
    why = parse_known_fields(after).why
    if old and new and why == parse_known_fields(before).why:
        why = None  # it was recorded for the old version
    changed_fields = tuple(
        name
        for name in {**before, **after}
        if before.get(name) != after.get(name) and name.lower() not in PER_VERSION_FIELDS
    )
    return Change(
        key=key,
        action="deleted" if not new else "updated" if old else "created",
        old=old.value if old else None,
        new=new.value if new else None,
        why=why,
        fields=changed_fields if old and new else (),
        removed_names=tuple(sorted(get_names(before) - get_names(after))) if before else (),
    )


def compute_changes(
    old: Mapping[str, bytes | None], new: Mapping[str, bytes | None]
) -> list[Change]:
    """Return the value or field changes between two path-to-content mappings, sorted by key."""
    before, after = (
        {
            path_to_key(path): parse_document(data)
            for path, data in files.items()
            if data is not None
        }
        for files in (old, new)
    )
    return [
        compute_change(key, before.get(key), after.get(key))
        for key in sorted((before.keys() | after.keys()) - {""})
        if key not in before or key not in after or before[key][:2] != after[key][:2]
    ]


def redact_changes(changes: Iterable[Change]) -> tuple[Change, ...]:
    """Return `changes` with credentials redacted, as check output goes into build logs."""
    return tuple(
        replace(
            change,
            old=redact_optional_value(change.key, change.old),
            new=redact_optional_value(change.key, change.new),
            why=redact_optional_value("", change.why),
        )
        for change in changes
    )
