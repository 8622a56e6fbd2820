"""The per-file policy for merging two clones' stores. No working file is touched.

The text that was pushed first keeps its key, and the other becomes a conflict copy. Both are in the
merge commit, so every clone converges on the same store and the same open conflicts.
"""

import os
import shlex
import stat
from collections.abc import Mapping
from typing import Any

from keybook.git import trees
from keybook.git.backends.base import Blob
from keybook.git.merge import PathConflict, TreeMerge
from keybook.git.remote import RemoteBranch
from keybook.model import document
from keybook.model.changes import compute_change
from keybook.model.document import ID_LENGTH
from keybook.model.errors import GitError, InvalidInputError
from keybook.model.keys import CONFLICT_COPY_PREFIX, path_to_key
from keybook.model.settings import FILE_NAME, parse_settings_fields
from keybook.model.shell import format_command
from keybook.model.yaml_mapping import edit_mapping
from keybook.operations.sync.memory_merge import merge_memory
from keybook.operations.sync.validation import (
    get_store_path,
    reject_paths_outside_store,
    summarize_names,
)
from keybook.store import filesystem
from keybook.store.history import commit_messages
from keybook.store.store import Store


class StoreMerge:
    """One merge with `target`. `options` select the store in the commands of `notices`."""

    def __init__(self, store: Store, target: RemoteBranch, options: str) -> None:
        self._store, self._target, self._options = store, target, options
        self._repository = store.require_repository()
        self._entries: dict[str, Blob | None] = {}
        self._conflict_copies: dict[str, Blob] = {}
        self._conflicting_keys: list[str] = []
        self.notices: list[str] = []

    def create_commit(self, ours: str, theirs: str, bases: list[str]) -> str:
        """Merge commits `ours` and `theirs`, whose merge bases are `bases`; return the new id.

        `theirs` is the first parent, so the remote's versions keep their numbers.
        """
        store = self._store
        tree_merge = TreeMerge(self._repository, ours, theirs, bases)
        self._entries = tree_merge.entries
        for conflict in tree_merge.conflicts:
            self._resolve_conflict(conflict)
        # Last, because this clone may have deleted a conflict copy that is needed again.
        self._entries |= self._conflict_copies
        reject_paths_outside_store(store, self._target, self._entries)
        body_lines = [f"Both texts of {key} are kept." for key in self._conflicting_keys]
        subject = f"{store.settings.commit_prefix} sync with {self._target.name}"
        message = commit_messages.compose_message(subject, "\n".join(body_lines), {}, ())
        merged = tree_merge.write_commit(message)
        if displaced_paths := tree_merge.find_displaced_paths(merged):
            raise self._create_unmergeable_error(summarize_names(displaced_paths))
        return merged

    def _create_unmergeable_error(self, paths: str) -> GitError:
        return GitError(
            f"Nothing was synced: cannot merge {paths} with {self._target.name}.",
            "Merge them with `git pull --no-rebase`, then sync.",
        )

    def _resolve_conflict(self, conflict: PathConflict) -> None:
        """Merge the file in `conflict`, or keep theirs and save ours as a conflict copy."""
        path, base, our_blob, their_blob, moved_to = conflict
        store_path = get_store_path(self._store, path)
        key = path_to_key(store_path)
        if not our_blob or not their_blob:
            self._entries[path] = our_blob or their_blob
            self.notices.append(self._describe_modify_delete(path, moved_to))
            return
        if not store_path or not all(stat.S_ISREG(blob.mode) for blob in (our_blob, their_blob)):
            raise self._create_unmergeable_error(path)
        our_text, their_text = self._repository.read_blobs(
            [(path, our_blob.id), (path, their_blob.id)]
        )
        if filesystem.is_resolution_path(store_path) or _are_equivalent(key, our_text, their_text):
            return
        base_text = self._repository.read_blobs([(path, base.id)])[0] if base else b""
        if store_path == FILE_NAME or filesystem.get_marker_project(store_path):
            text = self._merge_settings(path, base_text, our_text, their_text)
        else:
            text = merge_memory(base_text, our_text, their_text) if key and base else None
        if text:
            blob_id = trees.write_blob(self._store.repository_root, path, text)
            self._entries[path] = Blob(blob_id, their_blob.mode)
            return
        version_id = document.hash_text(our_text)[:ID_LENGTH]
        stem, extension = os.path.splitext(path)
        copy_path = f"{stem}/{CONFLICT_COPY_PREFIX}{version_id}.md"
        if key and path_to_key(get_store_path(self._store, copy_path)):
            self._conflicting_keys.append(key)
        else:
            copy_path = f"{stem}{extension}.{CONFLICT_COPY_PREFIX}{version_id}"
            self.notices.append(
                f"Two clones changed {path}. This clone's text is in {copy_path}: merge it by hand,"
                " then `git rm` it."
            )
        self._conflict_copies[copy_path] = our_blob

    def _format_delete(self, key: str) -> str:
        return format_command("kb", "delete", key, options=self._options.strip())

    def _describe_modify_delete(self, path: str, moved_to: str | None) -> str:
        """Return the notice for a `path` that one side edited and the other deleted or moved."""
        key, new_key = (
            path_to_key(get_store_path(self._store, item)) for item in (path, moved_to or "")
        )
        if key and new_key:
            return (
                f"{key} was changed in one clone and moved to {new_key} in another. Both are kept;"
                f" to move the changed text too: {self._format_delete(new_key)}"
                f" && {format_command('kb', 'move', key, new_key)}"
                f"{self._options}"
            )
        delete_command = self._format_delete(key) if key else f"git rm -- {shlex.quote(path)}"
        return (
            f"{key or path} was changed in one clone and deleted in another. The changed text"
            f" is kept; if it should go: {delete_command}"
        )

    def _merge_settings(self, path: str, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
        """Return the settings file `theirs` with our changes and comments; None if one is invalid.

        Where both sides changed a setting, theirs wins and ours becomes a comment.
        """
        try:
            base_fields, our_fields, their_fields = map(parse_settings_fields, (base, ours, theirs))
        except InvalidInputError:
            return None
        merged, overridden = _merge_fields(base_fields, our_fields, their_fields)
        base_lines, our_lines, their_lines = (
            data.decode("utf-8-sig").splitlines() for data in (base, ours, theirs)
        )
        comments = [
            line
            for line in our_lines
            if line.lstrip().startswith("#") and line not in base_lines and line not in their_lines
        ]
        for name, value in overridden.items():
            setting = edit_mapping("", {name: value}).strip() or f"no {name}"
            comments.append(f"# Another clone had instead: {setting}")
            self.notices.append(
                f"Two clones set {name} in {path}. The value from {self._target.name} holds, and"
                f" this clone's is a comment there. To choose, edit it and run: kb commit"
                f"{self._options}"
            )
        changes = {name: value for name, value in merged.items() if value != their_fields.get(name)}
        text = edit_mapping("\n".join([*their_lines, ""]), changes)
        return "".join([text, *(f"{line.lstrip()}\n" for line in comments)]).encode()


def _are_equivalent(key: str, ours: bytes, theirs: bytes) -> bool:
    """Return whether two files differ only in encoding, line ends or per-version fields."""
    if document.hash_text(ours) == document.hash_text(theirs):
        return True
    our_document, their_document = document.parse_document(ours), document.parse_document(theirs)
    if not key or our_document.problem or their_document.problem:
        return False
    return (
        our_document.value == their_document.value
        and not compute_change(key, our_document, their_document).fields
    )


def _merge_fields(
    base: Mapping[str, Any], ours: Mapping[str, Any], theirs: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Merge nested mappings three ways. Returns the result, and our overridden values."""
    merged: dict[str, Any] = {}
    overridden: dict[str, Any] = {}
    for name in {**theirs, **ours}:
        base_value, our_value, their_value = base.get(name), ours.get(name), theirs.get(name)
        merged[name] = our_value if their_value == base_value else their_value
        if isinstance(our_value, dict) and isinstance(their_value, dict):
            nested, nested_overridden = _merge_fields(
                base_value if isinstance(base_value, dict) else {}, our_value, their_value
            )
            merged[name] = {part: value for part, value in nested.items() if value is not None}
            overridden |= {name: nested_overridden} if nested_overridden else {}
        elif our_value not in (base_value, merged[name]):
            overridden[name] = our_value
    return merged, overridden
