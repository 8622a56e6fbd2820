"""`inspect`: one key's value, history, links and readers, paginated. Not logged as a read."""

from dataclasses import dataclass, field
from typing import Any

from keybook.model.document import ID_LENGTH
from keybook.model.errors import NotFoundError
from keybook.model.field_diff import FieldChange, diff_fields
from keybook.model.fields import Fields, get_custom_fields
from keybook.model.keys import get_project_of_key
from keybook.model.links import ResolvedLink, find_links
from keybook.model.pagination import Paged, paginate_items
from keybook.model.tags import list_tags
from keybook.operations.read.filters import get_display_status
from keybook.operations.read.get import get_index_at
from keybook.operations.read.history import Version, build_version, redact_version
from keybook.operations.read.redaction import redact_record
from keybook.operations.reports.stats import Reader, list_readers
from keybook.operations.scope import Scope
from keybook.store.index.files import Record
from keybook.store.index.full_text import Index

_VERSIONS_PER_PAGE, _BACKLINKS_PER_PAGE = 10, 30
_MAX_PART_LENGTH = 12_000


@dataclass(frozen=True)
class MemoryDetails:
    id: str
    path: str
    status: str
    """As in `browse`."""
    problem: str | None
    value: str = field(repr=False)
    """The stored value, unredacted. Display `part` instead."""
    part: Paged[str]
    """One page of the redacted value; a short value has only one."""
    fields: Fields
    """Redacted. Its `tags` include those inline in the value."""
    other_fields: dict[str, Any] = field(hash=False)
    links: dict[str, str | None] = field(hash=False)
    """Maps each `[[link]]` in `part`, as written, to its key, or None if it is broken."""
    resolved_links: dict[str, ResolvedLink]
    """Maps each link in `links` to its target's name and the keys that it may refer to."""
    backlinks: Paged[str]


@dataclass(frozen=True)
class InspectResult:
    key: str
    project: str
    """The sub-project that contains the key; empty for the store's own project."""
    memory: MemoryDetails | None
    """None if the key is only a prefix, or was deleted or moved."""
    below: int
    """The number of memories under the key."""
    versions: Paged[Version]
    """Newest first."""
    current: Version | None
    moved_to: str | None
    readers: tuple[Reader, ...]
    field_changes: dict[int, tuple[FieldChange, ...]] = field(hash=False)
    """Maps the number of each of `versions` to the fields that it changed."""


def inspect_key(
    scope: Scope, key: str, page: int, part: int, backlinks_page: int, at: str | None
) -> InspectResult:
    """Return the details of `key` as of the revision `at`, or now if None.

    `page`, `part` and `backlinks_page` are the 1-based pages of its versions, value and backlinks.
    """
    key = scope.resolve_key(key)
    index, history = get_index_at(scope, at)[0], scope.store.load_history()
    record, timeline = index.get_record(key), history.get_timeline(key)
    below = index.count_descendants(key)
    if not record and not below:
        if at is not None:
            raise NotFoundError(
                f"There was no memory at {key} as of {at[:80]}.", "Try another revision."
            )
        if not timeline.versions:
            raise scope.make_not_found_error(key)
    total = len(timeline.versions)
    numbers = paginate_items(range(total, 0, -1), page, _VERSIONS_PER_PAGE)

    def get_version(number: int) -> Version:
        return redact_version(
            build_version(history, timeline.versions[number - 1], timeline, number)
        )

    def get_field_changes(number: int) -> tuple[FieldChange, ...]:
        old = history.read_document(timeline.versions[number - 2]) if number > 1 else None
        new = history.read_document(timeline.versions[number - 1])
        return diff_fields(old.fields, new.fields) if old and new else ()

    return InspectResult(
        key=key,
        project=get_project_of_key(key, index.get_project_ids()),
        memory=_build_details(scope, index, record, part, backlinks_page) if record else None,
        below=below,
        versions=numbers.with_items(map(get_version, numbers.items)),
        current=get_version(timeline.current_number)
        if record and timeline.current_number
        else None,
        moved_to=history.get_move_target(timeline.versions[-1]) if total else None,
        readers=list_readers(scope, key),
        field_changes={number: get_field_changes(number) for number in numbers.items},
    )


def _build_details(
    scope: Scope, index: Index, record: Record, part: int, backlinks_page: int
) -> MemoryDetails:
    redacted = redact_record(record)
    part_page = paginate_items(_split_value(redacted.value), part, 1)
    header_links = [link for link in index.links.get_links(record.id) if link.header_line]
    links = index.links.create_resolver().resolve_memory_links(
        header_links + find_links(part_page.items[0]), record.link_source
    )
    return MemoryDetails(
        id=record.hash[:ID_LENGTH],
        path=scope.store.get_repository_path(record.path),
        status=get_display_status(record),
        problem=record.problem,
        value=record.value,
        part=part_page,
        fields=redacted.fields._replace(tags=list_tags(redacted.raw_fields, redacted.value)),
        other_fields=get_custom_fields(redacted.raw_fields),
        links={text: link.key for text, link in links.items()},
        resolved_links=links,
        backlinks=paginate_items(index.list_backlinks(record), backlinks_page, _BACKLINKS_PER_PAGE),
    )


def _split_value(value: str) -> list[str]:
    """Split `value` into parts of bounded length, at a heading, paragraph, line or word."""
    parts, start = [], 0
    while len(value) - start > _MAX_PART_LENGTH:
        end = start + _MAX_PART_LENGTH
        separators = ("\n## ", "\n\n", "\n", " ")
        offsets = (
            value.rfind(separator, start + _MAX_PART_LENGTH // 2, end) for separator in separators
        )
        split_offset = next((offset + 1 for offset in offsets if offset > 0), end)
        parts.append(value[start:split_offset])
        start = split_offset
    return _reopen_code_fences([*parts, value[start:]])


def _reopen_code_fences(parts: list[str]) -> list[str]:
    """Prefix an opening fence to each of `parts` that starts inside a code block."""
    reopened, is_in_code = [], False
    for part in parts:
        reopened.append("```\n" * is_in_code + part)
        is_in_code ^= f"\n{part}".count("\n```") % 2 == 1
    return reopened
