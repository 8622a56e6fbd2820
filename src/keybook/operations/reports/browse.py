"""`browse`: one page of the memories under a key prefix, with the key tree and facet counts."""

import re
from bisect import bisect_left
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from keybook.model.errors import InvalidInputError
from keybook.model.fields import strip_markup, summarize_memory
from keybook.model.keys import get_project_prefix, get_project_root_key
from keybook.model.pagination import Paged, paginate_items
from keybook.model.tags import list_tags, normalize_tag
from keybook.operations.read.filters import (
    MemoryFilter,
    filter_records,
    get_display_status,
    parse_filter,
)
from keybook.operations.read.get import get_index_at
from keybook.operations.read.list import find_deletions, index_deletions
from keybook.operations.read.redaction import redact_record
from keybook.operations.read.search import SearchRequest, extract_record_excerpt, rank_memories
from keybook.operations.reports.change_token import get_change_token
from keybook.operations.reports.facets import FACETS, Facet, get_facet_index
from keybook.operations.scope import Scope
from keybook.search.ranking import RankedRecord
from keybook.store.index.files import Record
from keybook.store.index.full_text import Index, make_label
from keybook.text.tokenizer import extract_terms

_ROWS_PER_PAGE, _MAX_SEARCH_RESULTS, _SUBTREES_PER_PAGE = 40, 20, 20
_EXCERPT_LENGTH, _MAX_EXCERPT_SOURCE_LENGTH = 240, 12_000


@dataclass(frozen=True)
class Row:
    key: str
    text: str
    """A summary or excerpt of the value, or why the file is malformed."""
    status: str
    """`active`, `paused`, `archived`, `expired`, `malformed` or `deleted`."""
    category: str | None
    tags: tuple[str, ...]
    pinned: bool = False
    score: float | None = None
    explain: dict[str, float] | None = field(default=None, hash=False)
    words: tuple[str, ...] = ()
    """The words of `text` that match the query."""


@dataclass(frozen=True)
class TreeNode:
    """A key prefix and the number of memories at or below it."""

    key: str
    memories: int
    branches: "Paged[TreeNode] | None"
    """Its child prefixes; None unless it is the browsed key or one of its ancestors."""


@dataclass(frozen=True)
class BrowseResult:
    key: str
    rows: Paged[Row]
    tree: TreeNode
    """Rooted at the project's root key."""
    facets: tuple[Facet, ...]
    notices: tuple[str, ...]


def browse_memories(
    scope: Scope,
    key: str | None,
    query: str,
    filters: Mapping[str, str],
    page: int,
    tree_page: int,
    at: str | None,
) -> BrowseResult:
    """Return the memories under `key` that match `query` and `filters`, as of `at`.

    `filters` maps names in `FACETS` to values. `page` and `tree_page` are the 1-based pages of the
    rows and of the tree's child prefixes.
    """
    memory_filter = _parse_filters(filters)
    under, project = scope.resolve_subtree(key)
    root_key = get_project_root_key(project or "")
    is_searchable = memory_filter.statuses <= {"active"}
    lists_deleted = "deleted" in memory_filter.statuses
    if lists_deleted:
        if at is not None or len(memory_filter.statuses) > 1:
            raise InvalidInputError(
                "Cannot combine the status 'deleted' with a past revision or another status.",
                "Omit one of them.",
            )
        index, project = _index_deleted_memories(scope, root_key, project), None
        memory_filter = memory_filter._replace(statuses=frozenset())
    else:
        index, project = get_index_at(scope, at)[0], project or ""
    facet_index = get_facet_index(index)
    headers = facet_index.list_headers(project)
    matching = {each.key: each for each in filter_records(index, headers, memory_filter)}
    keys = _select_subtree_keys(list(matching), under)
    typed_key = query.strip().lower()
    key_set, typed_keys = set(keys), (get_project_prefix(scope.project) + typed_key, typed_key)
    exact_keys = [each for each in typed_keys if each in key_set]
    notices: tuple[str, ...] = ()
    if typed_key and is_searchable:
        rows, notices = _search_rows(scope, query, under, filters, key_set, at)
        inactive_keys = [each.key for each in index.get_records(exact_keys) if not each.is_live]
        items = [*_list_rows(index, inactive_keys, 1).items, *rows.items]
        items.sort(key=lambda row: row.key not in exact_keys)
        rows = paginate_items(items[:_MAX_SEARCH_RESULTS], 1, _MAX_SEARCH_RESULTS)
    else:
        # Search ranks only live memories, so for other statuses match by substring.
        row_keys = [*exact_keys, *_filter_by_words(index, keys, query)] if typed_key else keys
        rows = _list_rows(index, list(dict.fromkeys(row_keys)), page)
    records = [matching[each] for each in keys]
    facets = {name: facet_index.count_facet(name, records) for name in FACETS}
    if lists_deleted:
        rows = rows.with_items(replace(row, status="deleted") for row in rows.items)
        facets["status"] = Facet("status", (("deleted", len(keys)),), 0)
    tree = _build_tree(root_key, list(matching), under, tree_page)
    return BrowseResult(under, rows, tree, tuple(facets.values()), notices)


def _parse_filters(filters: Mapping[str, str]) -> MemoryFilter:
    if unknown := filters.keys() - set(FACETS):
        raise InvalidInputError(
            f"Unknown filter {min(unknown)[:40]!r}.", f"Use {', '.join(FACETS)}."
        )
    parsed = parse_filter(
        status=filters.get("status", ()),
        source=filters.get("source"),
        category=filters.get("category"),
    )
    # `parse_filter` would split the tag at commas, but a facet value is always one tag.
    tags = [make_label("tag", normalize_tag(filters["tag"]))] if "tag" in filters else []
    return parsed._replace(labels=(*parsed.labels, *tags))


_deleted_index_cache: dict[Hashable, Index] = {}


def _index_deleted_memories(scope: Scope, root_key: str, project: str | None) -> Index:
    """Return an index of the last texts of the deleted memories. The last one is cached."""
    cache_key = (project, get_change_token(scope))
    if (index := _deleted_index_cache.get(cache_key)) is None:
        index = index_deletions(scope, find_deletions(scope, root_key, project))
        _deleted_index_cache.clear()
        _deleted_index_cache[cache_key] = index
    return index


def _select_subtree_keys(keys: Sequence[str], prefix: str) -> list[str]:
    """Return the items of the sorted `keys` that are at or below `prefix`."""
    if not prefix:
        return list(keys)
    # "/" is the character after ".", so it bounds the descendants.
    exact, start, end = (bisect_left(keys, prefix + suffix) for suffix in ("", ".", "/"))
    return [key for key in keys[exact : exact + 1] if key == prefix] + list(keys[start:end])


def _build_tree(key: str, keys: Sequence[str], selected_key: str, page: int) -> TreeNode:
    """Return one page of the prefix tree under `key`, expanded to `selected_key`; omit leaves."""
    start = len(key) + 1 if key else 0
    names = sorted({item[:dot] for item in keys if (dot := item.find(".", start)) > 0})
    segment, has_descendant, _ = selected_key[start:].partition(".")
    next_prefix = selected_key[:start] + segment
    if next_prefix in names:
        # Hide the siblings of ancestors, which would push the selected key out of view.
        names = [next_prefix] if has_descendant else names
        page_number = names.index(next_prefix) // _SUBTREES_PER_PAGE + 1
    else:
        page_number = page
    current_page = paginate_items(names, page_number, _SUBTREES_PER_PAGE)
    branches = tuple(
        _build_tree(name, _select_subtree_keys(keys, name), selected_key, page)
        if name == next_prefix
        else TreeNode(name, len(_select_subtree_keys(keys, name)), None)
        for name in current_page.items
    )
    return TreeNode(key, len(keys), current_page.with_items(branches))


def _build_row(record: Record, text: str) -> Row:
    fields, status = record.fields, get_display_status(record)
    tags = list_tags(record.raw_fields, record.value)
    return Row(record.key, text, status, fields.category, tags, fields.pinned)


def _list_rows(index: Index, keys: Sequence[str], page: int) -> Paged[Row]:
    """Return the 1-based `page` of `keys` as rows with redacted summaries."""
    current_page = paginate_items(keys, page, _ROWS_PER_PAGE)
    rows = (
        _build_row(
            record, record.problem or summarize_memory(record.value, record.raw_fields, record.key)
        )
        for record in map(redact_record, index.get_records(current_page.items))
    )
    return current_page.with_items(rows)


def _filter_by_words(index: Index, keys: Sequence[str], query: str) -> list[str]:
    """Return the `keys` whose key or value contains every word of `query`, ignoring case."""
    words = query.casefold().split()
    texts = ((r.key, f"{r.key} {r.value}".casefold()) for r in index.get_records(keys))
    return [key for key, text in texts if all(word in text for word in words)]


def _search_rows(
    scope: Scope, query: str, under: str, filters: Mapping[str, str], keys: set[str], at: str | None
) -> tuple[Paged[Row], tuple[str, ...]]:
    """Return the best search results among `keys`, and the search's notices.

    Search cannot filter by source, so the limit grows until enough results are in `keys`.
    """
    tags = [normalize_tag(filters["tag"])] if "tag" in filters else []
    category = filters.get("category")
    request = SearchRequest(
        query, _MAX_SEARCH_RESULTS, under, tags, category, at=at, prefix=True, explain=True
    )
    while True:
        ranked, query_terms, _, notices = rank_memories(scope, request)
        hits = [item for item in ranked if item.record.key in keys][:_MAX_SEARCH_RESULTS]
        if len(hits) == min(_MAX_SEARCH_RESULTS, len(keys)) or len(ranked) < request.limit:
            break
        request = request._replace(limit=request.limit * 10)
    rows = [_build_search_row(scope.index, hit, query_terms) for hit in hits]
    return paginate_items(rows, 1, _MAX_SEARCH_RESULTS), notices


def _build_search_row(index: Index, hit: RankedRecord, query_terms: list[str]) -> Row:
    """Return `hit` as a row with a redacted plain-text excerpt of its fields and value."""
    # Scanning all of a long value for its best passage would take longer than the search.
    record = redact_record(hit.record)
    value = record.value[:_MAX_EXCERPT_SOURCE_LENGTH]
    plain_text = re.sub(r"(?m)^#+ ", "", strip_markup(value)).strip() or value
    plain_record = record._replace(value=plain_text)
    text = extract_record_excerpt(plain_record, query_terms, _EXCERPT_LENGTH, index.language)
    text = text or summarize_memory(value, record.raw_fields, record.key)
    words = {
        word
        for word in re.findall(r"\w+", text)
        if not set(extract_terms(word, index.language)).isdisjoint(query_terms)
    }
    return replace(_build_row(record, text), score=hit.score, explain=hit.parts, words=tuple(words))
