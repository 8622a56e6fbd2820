"""Deciding from stat data alone that the few files beside a store still equal those of a commit.

A store of notes often shares its repository with just a README or some scripts. Its reads then need
neither the code checker nor a listing of the whole repository.
"""

import json
import os
from collections.abc import Collection

from keybook.git.worktree import has_changes_outside
from keybook.store.store import Store
from keybook.store.working_tree import compute_files_signature

MAX_ENTRIES = 64
"""With more files and directories, a read verifies only those that a memory refers to."""
_STATE_NAME = "unchanged_code"
_MAX_STORED_COMMITS = 500


def list_unchanged_code(store: Store, commits: Collection[str]) -> list[str] | None:
    """Return the files outside the store, if they are few and the same in all of `commits`."""
    paths = _list_code_files(store)
    if paths is None or not (signature := compute_files_signature(store.repository_root, paths)):
        return None
    state = json.loads(store.database.get_state(_STATE_NAME) or "{}")
    is_changed: dict[str, bool] = state.get(signature, {})
    if not is_changed.keys() >= set(commits):
        for commit in set(commits) - is_changed.keys():
            is_changed[commit] = has_changes_outside(store.repository_root, commit, store.directory)
        _save_state(store, signature, is_changed)
    return None if any(is_changed[commit] for commit in commits) else paths


def copy_commit_state(store: Store, commit: str, equal_commit: str) -> None:
    """Record for `equal_commit`, which has the same code, what is known of `commit`."""
    for signature, is_changed in json.loads(store.database.get_state(_STATE_NAME) or "{}").items():
        if commit in is_changed:
            _save_state(store, signature, is_changed | {equal_commit: is_changed[commit]})


def _save_state(store: Store, signature: str, is_changed: dict[str, bool]) -> None:
    """Store, for the newest commits, whether the files with `signature` differ from theirs."""
    newest = dict(list(is_changed.items())[-_MAX_STORED_COMMITS:])
    store.database.set_state(_STATE_NAME, json.dumps({signature: newest}))


def _list_code_files(store: Store) -> list[str] | None:
    """Return the sorted paths outside the store and `.git`; None beyond `MAX_ENTRIES`."""
    paths, directories, entry_count = [], [""], 0
    while directories:
        directory = directories.pop()
        with os.scandir(f"{store.repository_root}/{directory}") as entries:
            for entry in entries:
                if (entry_count := entry_count + 1) > MAX_ENTRIES:
                    return None
                if (path := directory + entry.name) in (".git", store.directory):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    directories.append(f"{path}/")
                else:
                    paths.append(path)
    return sorted(paths)
