"""The redacted text of the memories that a prompt or a file event delivers."""

from collections.abc import Mapping, Sequence

from keybook.model.credentials import redact_credentials
from keybook.model.keys import CONFLICT_COPY_PREFIX
from keybook.model.sanitize import escape_control_characters
from keybook.operations.read.merge_markers import has_merge_conflict
from keybook.operations.scope import Scope
from keybook.store.index.files import Record

MAX_MEMORY_LENGTH = 700
"""In characters. Ten memories then fit the output limits of Claude Code and Codex."""


def format_memories(
    scope: Scope, records: Sequence[Record], query: str, annotations: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """Return a list item for each key of `records`, with the findings in `annotations`."""
    unresolved_keys, store = _list_sync_conflict_keys(scope), scope.store
    items = {}
    for record in records:
        path = store.get_repository_path(record.path)
        is_unresolved = record.key in unresolved_keys or has_merge_conflict(
            store.root, path, record.value
        )
        value = "has an unresolved conflict; see `kb status`" if is_unresolved else record.value
        # Redact before truncating, because a partial credential is not detected.
        text = redact_credentials(f"{record.key}: {value}")
        if len(text) > MAX_MEMORY_LENGTH:
            text = _truncate_memory(text, query)
        warnings = [f"(likely {redact_credentials(a)})" for a in annotations.get(record.key, ())]
        item = escape_control_characters("\n".join([f"- {text}", *warnings[:2]]))
        items[record.key] = item.replace("\n", "\n  ")
    return items


def _list_sync_conflict_keys(scope: Scope) -> set[str]:
    if not scope.index.list_by_leaf_prefix(CONFLICT_COPY_PREFIX):
        return set()
    from keybook.operations.sync.conflicts import list_open_conflicts

    return {key for c in list_open_conflicts(scope.index, "") for key in (c.key, c.other_key)}


def _truncate_memory(text: str, query: str) -> str:
    """Shorten the value in `text`, which is `KEY: VALUE`, to the part that best matches `query`."""
    from keybook.text.excerpts import extract_excerpt
    from keybook.text.tokenizer import extract_query_terms

    key, _, value = text.partition(": ")
    excerpt = extract_excerpt(value, extract_query_terms(query[:2000]), MAX_MEMORY_LENGTH)
    return f"{key}: {excerpt}\n(excerpt; `kb get` has the full text)"
