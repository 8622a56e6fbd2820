"""Three-way merge of one memory file, field by field."""

from typing import Any

from keybook.model import document
from keybook.model.document import Document
from keybook.model.errors import InvalidInputError
from keybook.model.fields import PER_VERSION_FIELDS, parse_known_fields

_SET_FIELDS = ("tags", "about")
_VISIBILITY_FIELDS = ("status", "expires")


def merge_memory(base_data: bytes, our_data: bytes, their_data: bytes) -> bytes | None:
    """Return a memory file with the changes of both sides, or None if they conflict.

    The side that changed the value supplies `why`, `source` and the front matter's layout.
    """
    base, ours, theirs = map(document.parse_document, (base_data, our_data, their_data))
    if base.problem or ours.problem or theirs.problem:
        return None
    if len({base.value, ours.value, theirs.value}) == 3:
        return None
    primary, secondary = (
        (theirs, ours) if ours.value in (base.value, theirs.value) else (ours, theirs)
    )
    if _find_comments(secondary) - _find_comments(base) - _find_comments(primary):
        return None
    base_fields, primary_fields, secondary_fields = map(_get_fields, (base, primary, secondary))
    spellings = {name.lower(): name for name in secondary.fields}
    changes: dict[str, Any] = {}
    for name in {**base_fields, **secondary_fields}:
        old, current = base_fields.get(name), primary_fields.get(name)
        incoming = secondary_fields.get(name)
        if incoming in (old, current) or (
            name in PER_VERSION_FIELDS and primary.value != base.value
        ):
            continue
        if name in _VISIBILITY_FIELDS and primary.value != secondary.value:
            return None  # it was set for the old value, and could hide the new one
        if name in _SET_FIELDS:
            removed = set(old or ()) - (set(current or ()) & set(incoming or ()))
            items = dict.fromkeys((*(current or ()), *(incoming or ())))
            incoming = [item for item in items if item not in removed] or None
        elif current != old:
            if name in PER_VERSION_FIELDS:
                continue
            return None
        changes[spellings.get(name, name)] = incoming
    try:
        merged = document.render_document(primary.value, primary.header, changes)
    except InvalidInputError:
        return None
    return None if document.parse_document(merged).problem else merged


def _get_fields(file: Document) -> dict[str, Any]:
    """Return the fields by lower-case name, with `_SET_FIELDS` as tuples."""
    known = parse_known_fields(file.fields)
    fields = {name.lower(): value for name, value in file.fields.items()}
    return fields | {name: getattr(known, name) for name in _SET_FIELDS}


def _find_comments(file: Document) -> set[str]:
    """Return the header's text after each `#` that is not part of a field's value."""
    candidates = {line.partition("#")[2].strip() for line in file.header.split("\n")}
    values = str(file.fields)
    return {text for text in candidates if text.rstrip("\"']") not in values}
