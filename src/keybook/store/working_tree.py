"""Signatures that change whenever the repository's uncommitted files do."""

import hashlib
import os
from collections.abc import Iterable

from keybook.git.worktree import list_uncommitted_paths
from keybook.store import filesystem
from keybook.store.store import Store


def compute_uncommitted_signature(store: Store, *, exclude_store: bool = False) -> str | None:
    """Return `compute_files_signature` of the files that differ from HEAD; "" if none does."""
    paths = list_uncommitted_paths(store.repository_root, store.directory if exclude_store else "")
    return compute_files_signature(store.repository_root, paths) if paths else ""


def compute_files_signature(root: str, paths: Iterable[str]) -> str | None:
    """Return a hash of the names and stat data of `paths` in `root`.

    Returns None if a file changed so recently that another change could leave its stat data equal.
    """
    signatures: dict[str, int | None] = {}
    for path in paths:
        try:
            signatures[path] = filesystem.get_stable_signature(os.lstat(f"{root}/{path}"))
        except OSError:
            signatures[path] = None
    if filesystem.RACY_SIGNATURE in signatures.values():
        return None
    return hashlib.sha256(ascii(signatures).encode()).hexdigest()
