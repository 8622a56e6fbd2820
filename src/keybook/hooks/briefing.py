"""The briefing at the start of a session, without what the client's instruction files say."""

import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache

from keybook.check.documents.agents_block import find_outdated_block
from keybook.check.documents.provenance import get_origin_path
from keybook.hooks.events import ClientFormat
from keybook.hooks.instruction_files import read_files
from keybook.hooks.stores import open_scope
from keybook.model.errors import KeybookError
from keybook.model.fields import MERGE_BASE_FIELD
from keybook.model.marked_blocks import MarkerError, find_block_span
from keybook.operations.read.context import ContextResult, build_context
from keybook.operations.read.context_layers import Layer, load_layer
from keybook.operations.scope import Scope
from keybook.store import discovery
from keybook.store.index.files import Record
from keybook.text.line_merge import hash_lines

_MIN_DISTINCTIVE_LENGTH = 25
_LINK_DIRECTORY_PATTERN = r"\][(:][ \t]*<?[^\s():]{0,500}/"


def list_loaded_keys(scope: Scope, client: ClientFormat) -> list[str]:
    """Return the keys whose current value `client` reads in its instruction files."""
    project_root = discovery.find_project_root(scope.store.repository_root, scope.store.root)
    try:
        files = client.read_instructions(project_root) if project_root else {}
        if not project_root or not files:
            return []
        agents_text = _get_loaded_text(files, project_root, "AGENTS.md")
        return [*_list_block_keys(scope, agents_text), *_list_imported_keys(scope, files)]
    except OSError:
        return []


def _get_loaded_text(files: Mapping[str, str], root: str, name: str) -> str:
    """Return the part of the file `name`, or of a copy of it, that is in the loaded `files`."""
    for path, text in read_files(root, [name]).items():
        return files.get(path, text if text in files.values() else "")
    return ""


def _list_block_keys(scope: Scope, agents_text: str) -> list[str]:
    """Return the pinned keys that are up to date in kb's block in `agents_text`."""
    try:
        if not find_block_span(agents_text):
            return []
    except MarkerError:
        return []
    outdated_block = find_outdated_block(scope.store)
    outdated_keys = outdated_block.keys if outdated_block else []
    return [r.key for r in scope.index.list_pinned_memories("") if r.key not in outdated_keys]


def _list_imported_keys(scope: Scope, files: Mapping[str, str]) -> list[str]:
    """Return the keys that came from one of the loaded `files`, and whose value is still in it."""

    @cache
    def load_comparable_text(name: str) -> str:
        is_path = name and "\0" not in name and not os.path.isabs(name)
        text = _get_loaded_text(files, scope.store.repository_root, name) if is_path else ""
        return _normalize_text(text)

    keys = []
    for record in scope.index.list_with_field_text(".md"):
        text = load_comparable_text(get_origin_path(record) or record.fields.source or "")
        if text and _is_value_in_text(record, text):
            keys.append(record.key)
    return keys


def _is_value_in_text(record: Record, text: str) -> bool:
    """Return whether the normalized `text` states the value of `record`.

    A short value such as `80` may occur by coincidence, so it must also equal its merge base.
    """
    merge_base = str(record.raw_fields.get(MERGE_BASE_FIELD, ""))
    is_unedited = merge_base.endswith("".join(hash_lines(record.value)))
    is_legacy_import = not merge_base and record.fields.source
    if len(record.value) < _MIN_DISTINCTIVE_LENGTH and not (is_unedited or is_legacy_import):
        return False
    # An import moves the remark in `Label (remark): value` behind the value.
    lines = re.split(r"\n| (?=\()" if is_unedited else r"\n", record.value)
    return all(part in text for part in map(_normalize_text, lines) if part.strip())


def _normalize_text(text: str) -> str:
    """Return the words of `text` between spaces, without the directories of link destinations."""
    words = re.findall(r"\w+", re.sub(_LINK_DIRECTORY_PATTERN, " ", text))
    return f" {' '.join(words)} "


def build_briefing(scope: Scope, excluded_keys: Collection[str]) -> ContextResult:
    personal = _load_personal_layer(scope.store.root)
    return build_context(
        scope,
        None,
        (),
        None,
        None,
        personal,
        excluded_keys=excluded_keys,
        include_scoped_rules=False,
    )


def _load_personal_layer(project_store_root: str) -> Layer | None:
    """Return the personal memories; None if their store is unusable or is `project_store_root`."""
    with suppress(KeybookError):
        root = discovery.get_store_directory(os.path.realpath(discovery.get_personal_directory()))
        if root != project_store_root and discovery.is_store(root):
            with open_scope(root) as scope:
                scope.store.run_with_recovery(scope.store.refresh_index)
                return load_layer(scope, "personal", None)
    return None
