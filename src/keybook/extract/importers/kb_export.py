"""Importer for the output of `kb export`."""

from functools import partial
from typing import Any

from keybook.extract.importers.base import (
    ImportedMemory,
    ImportSource,
    JsonItem,
    describe_invalid_field,
    get_string_field,
    make_item_error,
    render_memory_file,
)
from keybook.model.fields import Fields, parse_known_fields, validate_field_values
from keybook.model.keys import get_project_prefix, parse_project_id
from keybook.model.limits import MAX_FRONT_MATTER_BYTES, validate_size
from keybook.model.yaml_mapping import MappingError, read_mapping

NAME = "kb export"
REQUIRED_FIELD = "key"


def is_recognized(record: dict[str, Any]) -> bool:
    return REQUIRED_FIELD in record


def list_sources(items: list[JsonItem], prefix: str) -> list[ImportSource]:
    return [ImportSource(item.name, partial(_read_memory, item)) for item in items]


def _read_memory(item: JsonItem) -> ImportedMemory:
    key, value = get_string_field(item, "key"), get_string_field(item, "value")
    header, project = (
        get_string_field(item, "front_matter", ""),
        get_string_field(item, "project", ""),
    )
    validate_size(MAX_FRONT_MATTER_BYTES, header, "`front_matter`")
    header = header and header.rstrip("\n") + "\n"
    data = render_memory_file(value, _get_changed_fields(item, header), header)
    project = project and parse_project_id(project)
    return ImportedMemory(key.removeprefix(get_project_prefix(project)), data, project)


def _get_changed_fields(item: JsonItem, header: str) -> dict[str, Any]:
    """Return the fields of `item` that differ from those in its front matter `header`."""
    try:
        header_fields = parse_known_fields(read_mapping(header))._asdict()
    except MappingError as error:
        raise make_item_error(f"invalid `front_matter`: {error}") from None
    item_fields = {name: item.record.get(name) for name in Fields._fields}
    for name, value in item_fields.items():
        if name in ("tags", "about"):
            entries = value if isinstance(value, list) else [value]
            if not all(isinstance(entry, str | None) for entry in entries):
                raise make_item_error(describe_invalid_field(name, value, "a list of strings"))
        elif name == "importance" and isinstance(value, int):
            item_fields[name] = str(value)  # The integer may be too large for a float.
        elif name == "pinned":
            item_fields[name] = value if isinstance(value, bool) else None
        elif name != "importance":
            get_string_field(item, name, "")
    expires = item_fields.pop("expires")
    fields = validate_field_values(item_fields) | ({"expires": expires} if expires else {})
    reserved_names = (*Fields._fields, "key", "value", "front_matter", "project", "malformed")
    custom_fields = {
        name: value for name, value in item.record.items() if name not in reserved_names
    }
    if not isinstance(pinned := item.record.get("pinned"), bool | None):
        custom_fields["pinned"] = pinned  # Another tool's field, such as a date.
    elif pinned is False and not header_fields["pinned"]:
        del fields["pinned"]
    return {
        name: value for name, value in fields.items() if value != header_fields[name]
    } | custom_fields
