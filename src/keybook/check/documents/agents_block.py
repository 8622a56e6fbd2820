"""kb's block in AGENTS.md: its text, which `kb setup` and `kb check` share, and its drift."""

import os
import re
from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

from keybook.check.documents.discovery import MAX_DOCUMENT_BYTES, decode_document
from keybook.check.documents.provenance import get_origin_path, list_imported_lines
from keybook.model.credential_policy import redact_value
from keybook.model.findings import LIKELY, POSSIBLE, Finding, Place, compute_finding_id
from keybook.model.hints import suggest_bare_command
from keybook.model.keys import parse_conflict_copy_key
from keybook.model.marked_blocks import (
    MarkerError,
    blank_generated_block,
    find_block_span,
    render_marked_block,
)
from keybook.model.sanitize import escape_control_characters
from keybook.store.discovery import find_project_root
from keybook.store.index.files import Record
from keybook.store.index.full_text import Index
from keybook.store.store import Store

FILE_NAME = "AGENTS.md"
INSTRUCTIONS = """\
## Project memory (kb)

Use the `kb_*` MCP tools, or the `kb` command.

- Before a task, read the briefing: `kb_context` (`kb context "the task" --for PATH`).
  Look up more with `kb_search` and `kb_get`.
- Record decisions, conventions and pitfalls, one fact per key. Reuse an existing key, or choose
  a predictable `area.topic`: `kb_set` (`kb set auth.method "Sessions in Redis" --why "Revocable"`).
  Write several facts in one `kb_set_many` call.
- If your change makes a memory wrong, correct it in the same change: set the same key, with the
  reason. `kb_check` (`kb check`) finds such memories.
- Act on each finding that a write reports: correct the wrong memory, or use `kb_resolve`.
- Pin only rules that apply to every task: `pinned: true` (`kb set KEY --pin`).
- Never store secrets. Do not edit this block: `kb check --fix` updates it."""

_PINNED_HEADING = "### Standing rules"
_ENTRY = re.compile(r"^- `([^`\n]+)`:(.*(?:\n  >.*)*)", re.MULTILINE)
_MAX_LISTED_KEYS = 5
_BULLET_OR_COMMENT = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)])[ \t]|<!--.*?(?:-->|\Z)", re.M | re.S)
_MIN_STATEMENT_WORDS = 3
"""A shorter value, such as "Python", means nothing without its key."""


class OutdatedBlock(NamedTuple):
    """A block that differs from the one that `render_block_body` gives."""

    finding: Finding
    keys: list[str]
    """The keys whose entries are missing, different, redundant or no longer pinned."""
    expected: str
    """The correct block, with its markers."""


def render_store_block_body(store: Store) -> str:
    """Return the body of the block for the AGENTS.md of `store`, which need not exist."""
    return render_block_body(store.index, *_read_agents_file(store))


def render_block_body(index: Index | None, path: str = "", text: str = "") -> str:
    """Return the instructions, and the root project's pinned memories that the file lacks.

    `index` is None without a store. `path` and `text` are those of the file that has the block.
    """
    records = index.list_pinned_memories("") if index else []
    own_text = _normalize_lines(blank_generated_block(text)) if records else ""
    records = [record for record in records if not _is_stated(record, path, own_text)]
    entries = [_format_entry(r) for r in records if not parse_conflict_copy_key(r.key)]
    return "\n".join([INSTRUCTIONS, "", _PINNED_HEADING, "", *entries]) if entries else INSTRUCTIONS


def _normalize_lines(text: str) -> str:
    """Return `text` without bullets, HTML comments, blank lines and repeated spaces."""
    lines = (" ".join(line.split()) for line in _BULLET_OR_COMMENT.sub("", text).split("\n"))
    return "\n".join(filter(None, lines))


def _is_stated(record: Record, path: str, own_text: str) -> bool:
    """Return whether the file `path`, whose normalized text is `own_text`, states `record`.

    A line imported from the file counts even after the file changed it: the file's is newer.
    """
    if path and get_origin_path(record) == path:
        imported_lines = list_imported_lines(record)
        return all(
            line in imported_lines or _contains_statement(own_text, _normalize_lines(line))
            for line in record.value.split("\n")
            if line.strip()
        )
    value = _normalize_lines(record.value)
    return len(value.split()) >= _MIN_STATEMENT_WORDS and _contains_statement(own_text, value)


def _contains_statement(text: str, statement: str) -> bool:
    """Return whether `text` has `statement` as whole lines or sentences, however it is wrapped."""
    words = statement.removesuffix(".").split()
    if not (words and all(word in text for word in words)):
        return False
    pattern = r"\s".join(map(re.escape, words))
    return bool(re.search(rf"(?:^|[.!?] ){pattern}(?:\.?$|\. |(?<=[!?]) )", text, re.MULTILINE))


def _format_entry(record: Record) -> str:
    """Format `record` as a list item, in which no text is a marker or opens a top-level fence."""
    value = escape_control_characters(redact_value(record.key, record.value))
    value = re.sub(r"<(?=!--\s*kb\b)", "&lt;", value)
    if "\n" not in value:
        return f"- `{record.key}`: {value.strip()}".rstrip()
    # A code fence ends with the block quote that contains it, even if it is not closed.
    return "\n".join(
        [f"- `{record.key}`:", *(f"  > {line}".rstrip() for line in value.split("\n"))]
    )


def find_outdated_block(store: Store) -> OutdatedBlock | None:
    """Compare the block in AGENTS.md with the working tree's memories. None if there is no block.

    Other instructions are only a `possible` finding, because they change with kb's version.
    """
    path, text = _read_agents_file(store)
    try:
        span = find_block_span(text)
    except MarkerError:
        return None
    if not span:
        return None
    actual = text[span[0] : span[1]]
    expected = render_marked_block(render_block_body(store.index, path, text))
    if actual.split() == expected.split():  # A formatter may change the whitespace.
        return None
    old, new = _parse_entries(actual), _parse_entries(expected)
    keys = [key for key in new | old if old.get(key) != new.get(key)]
    place = Place("", path, text.count("\n", 0, span[0]) + 1, actual.partition("\n")[0].strip())
    finding_id = compute_finding_id(f"drift\0{actual}\0{expected}", [place])
    if keys:
        confidence, fix = LIKELY, suggest_bare_command("check", fix=True)
        pinned_keys = {record.key for record in store.index.list_pinned_memories("")}
        message = f"kb's block in {path} is outdated: {_describe_keys(keys, old, new, pinned_keys)}"
    else:
        confidence, fix = POSSIBLE, suggest_bare_command("setup", "agents")
        message = f"kb's block in {path} differs from the text that this version of kb writes"
    finding = Finding(finding_id, "drift", confidence, (), message, (place,), fix)
    return OutdatedBlock(finding, keys, expected)


def _read_agents_file(store: Store) -> tuple[str, str]:
    """Return the repository path and the text of the store's AGENTS.md; empty if it has none."""
    if not (path := _find_agents_file(store)):
        return "", ""
    with open(os.path.join(store.repository_root, path), "rb") as file:
        return path, decode_document(file.read(MAX_DOCUMENT_BYTES))


def _find_agents_file(store: Store) -> str | None:
    """Return the repository path of the store's AGENTS.md, or of the file that it links to."""
    if not (project_root := find_project_root(store.repository_root, store.root)):
        return None
    path = Path(os.path.realpath(os.path.join(project_root, FILE_NAME)))
    if not path.is_relative_to(store.repository_root) or not path.is_file():
        return None
    path = path.relative_to(store.repository_root)
    return None if ".git" in map(str.lower, path.parts) else path.as_posix()


def _parse_entries(block: str) -> dict[str, list[str]]:
    """Return the words of each pinned memory in `block`, by key."""
    entries = _ENTRY.findall(block.partition(_PINNED_HEADING)[2])
    return {key: text.split() for key, text in entries}


def _describe_keys(
    keys: list[str], old_keys: Container[str], new_keys: Container[str], pinned_keys: Container[str]
) -> str:
    descriptions = [
        f"{key} is missing"
        if key not in old_keys
        else f"{key} differs"
        if key in new_keys
        else f"{key} repeats the file"
        if key in pinned_keys
        else f"{key} is not pinned"
        for key in keys[:_MAX_LISTED_KEYS]
    ]
    omitted_count = len(keys) - len(descriptions)
    return ", ".join(descriptions) + (f" and {omitted_count} more" if omitted_count else "")
