"""Differences between two front matter mappings."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from keybook.model.credential_policy import redact_optional_value
from keybook.model.fields import PER_VERSION_FIELDS


class FieldChange(NamedTuple):
    """The redacted values of a changed field; an absent field is an empty string."""

    name: str
    old: str
    new: str


def diff_fields(old: Mapping[str, Any], new: Mapping[str, Any]) -> tuple[FieldChange, ...]:
    """Return the fields that differ between `old` and `new`, except `why` and `source`."""
    return tuple(
        FieldChange(name, _format_field(name, old.get(name)), _format_field(name, new.get(name)))
        for name in {**old, **new}
        if name.lower() not in PER_VERSION_FIELDS and old.get(name) != new.get(name)
    )


def format_list(items: Any) -> str:
    """Join `items` with commas. An item that contains a comma or a quote is quoted as in CSV."""
    texts = (" ".join(str(item).splitlines()) for item in items)
    return ", ".join(
        '"' + text.replace('"', '""') + '"' if "," in text or '"' in text else text
        for text in texts
    )


def _format_field(name: str, value: Any) -> str:
    text = format_list(value) if isinstance(value, list) else "" if value is None else str(value)
    return redact_optional_value(name, text) or ""
