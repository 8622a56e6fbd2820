"""The `export` operation."""

import json
import shlex
from dataclasses import dataclass, field
from typing import Any

from keybook.model import document
from keybook.model.fields import Fields
from keybook.model.sanitize import format_count
from keybook.operations.scope import Scope
from keybook.store import discovery, filesystem
from keybook.store.index.files import Record


@dataclass(frozen=True)
class ExportResult:
    """The result of `export`."""

    memories: tuple[dict[str, Any], ...] = field(hash=False)
    """Each has `key`, `value` and the known fields; `front_matter` is the verbatim header."""
    other_projects: tuple[str, ...]
    notices: tuple[str, ...] = ()
    """Names each file that shares its key with another, and each malformed file.

    The `value` of a malformed file is its whole text, and `malformed` is the cause.
    """

    def json_lines(self) -> str:
        """Return `memories` in JSON Lines format."""
        return "".join(f"{json.dumps(memory, ensure_ascii=False)}\n" for memory in self.memories)


def export_memories(scope: Scope, key: str | None, all_projects: bool) -> ExportResult:
    """Return the subtree at `key` unredacted, including malformed and duplicate-key files."""
    root_key, project = scope.resolve_subtree(key, all_projects)
    records = scope.index.list_memories(root_key, project)
    if not records and root_key != scope.get_root_key(all_projects):
        raise scope.make_not_found_error(root_key)
    memories, notices = [], []
    duplicates: dict[str, list[Record]] = {}
    for record in scope.index.list_duplicate_key_files():
        duplicates.setdefault(record.key, []).append(record)
    for record in records:
        notices += [
            f"{duplicate.path} and {record.path} both have the key {record.key}. Both are"
            f" exported, but kb reads only {record.path}: rename or delete one."
            for duplicate in duplicates.get(record.key, ())
        ]
    if omitted_paths := discovery.list_omitted_paths(scope.store.root):
        notices.append(
            f"The export lacks {format_count(len(omitted_paths), 'file')} outside this sparse"
            f" checkout. Run `git sparse-checkout add {shlex.quote(scope.store.directory)}`."
        )
    for record in (
        file for primary in records for file in (primary, *duplicates.get(primary.key, ()))
    ):
        data = filesystem.read_bytes(scope.store.root, record.path) or b""
        memory: dict[str, Any] = {"key": record.key, "value": record.value}
        if record.project:
            memory["project"] = record.project
        if record.problem:
            notices.append(f"{record.path} is exported as plain text: {record.problem}.")
            text = data.decode("utf-8-sig", errors="backslashreplace")
            memories.append(memory | {"value": text, "malformed": record.problem})
            continue
        fields = zip(Fields._fields, record.fields, Fields(), strict=True)
        memory |= {name: value for name, value, default in fields if value != default}
        if header := document.parse_document(data).header:
            memory["front_matter"] = header
        memories.append(memory)
    return ExportResult(tuple(memories), scope.list_other_projects(project), tuple(notices))
