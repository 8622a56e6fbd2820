"""Importer for the result of mem0's `get_all`: one sub-project per user."""

from datetime import date
from functools import partial
from typing import Any

from keybook.extract.importers.base import (
    ImportedMemory,
    ImportSource,
    JsonItem,
    describe_invalid_field,
    get_string_field,
    make_item_error,
)
from keybook.extract.importers.unkeyed import convert_fields, make_unkeyed_memory

NAME = "mem0"
REQUIRED_FIELD = "memory"

_DISCARDED_FIELDS = ("id", "hash", "score")


def is_recognized(record: dict[str, Any]) -> bool:
    return REQUIRED_FIELD in record or "relationship" in record


def list_sources(items: list[JsonItem], prefix: str) -> list[ImportSource]:
    owners = {_get_owner(item) for item in items if "memory" in item.record}
    # A relation names no user, so it gets an owner only if the file has exactly one.
    graph_owner = owners.pop() if len(owners) == 1 else (f"{NAME} graph", "graph")
    return [
        ImportSource(
            i.name,
            partial(_read_memory, i)
            if "memory" in i.record
            else partial(_read_relation, i, *graph_owner),
        )
        for i in items
    ]


def describe_missing_pages(items: list[JsonItem]) -> list[str]:
    """Return a notice for each paginated result of which `items` has only a part.

    The pages of one result have the same `count`, and the last one has no `next`.
    """
    items_by_count: dict[int | None, list[JsonItem]] = {}
    for item in items:
        if item.wrapper and "memory" in item.record:
            count = item.wrapper.get("count")
            items_by_count.setdefault(count if type(count) is int else None, []).append(item)
    notices = []
    for count, group in items_by_count.items():
        found_count = len({str(item.record.get("id") or item.name) for item in group})
        has_last_page = any(item.wrapper and not item.wrapper.get("next") for item in group)
        if found_count < count if count else not has_last_page:
            total = f"of {count:,} memories" if count else "memories and a `next` page"
            notices.append(
                f"Pages are missing: the input has {found_count:,} {total}."
                " Save the other pages of get_all(page=N) and import them too."
            )
    return notices


def _get_owner(item: JsonItem) -> tuple[str, str]:
    """Return (full owner name, project name) of `item`; both are "" if it has no owner."""
    for kind in ("user", "agent", "run"):
        owner_id = item.record.get(f"{kind}_id")
        if (
            name := str(owner_id)
            if type(owner_id) is int
            else get_string_field(item, f"{kind}_id", "")
        ):
            return f"{NAME} {kind} {name}", name if kind == "user" else f"{kind} {name}"
    return "", ""


def _read_memory(item: JsonItem) -> ImportedMemory:
    fields = convert_fields(
        item, NAME, ("memory", "user_id", "expiration_date", *_DISCARDED_FIELDS)
    )
    if fields.get("updated_at") == fields.get("created_at"):
        fields.pop("updated_at", None)
    categories = fields["metadata"].get("categories")
    if isinstance(categories, list) and "tags" not in fields:
        fields["tags"] = fields["metadata"].pop("categories")
    if last_day := get_string_field(item, "expiration_date", ""):
        try:
            # mem0 keeps a memory through that day.
            fields["expires"] = f"{date.fromisoformat(last_day[:10])}T23:59:59Z"
        except ValueError:
            cause = describe_invalid_field("expiration_date", last_day, "a date such as 2030-01-31")
            raise make_item_error(cause) from None
    return make_unkeyed_memory(get_string_field(item, "memory"), fields, *_get_owner(item))


def _read_relation(item: JsonItem, owner: str, name: str) -> ImportedMemory:
    target_field = "destination" if "destination" in item.record else "target"
    text = " ".join(
        get_string_field(item, field) for field in ("source", "relationship", target_field)
    )
    return make_unkeyed_memory(text, {"source": NAME}, owner, name)
