"""Detecting a value that is the conflict markup of an unfinished git merge."""

import os

from keybook.git.discovery import find_repository
from keybook.model.document import find_merge_conflict_line
from keybook.model.errors import GitError


def has_merge_conflict(root: str, path: str, value: str) -> bool:
    """Return whether `value`, read from the repository path `path`, has conflict markers.

    A code block may quote markers, so there they count only while git lists `path` as unmerged.
    """
    if find_merge_conflict_line(value):
        return True
    if not path or not find_merge_conflict_line(value, in_code=True):
        return False
    from keybook.git.worktree import is_unmerged

    layout = find_repository(os.path.dirname(root))
    return bool(layout and is_unmerged(layout.root, path))


def reject_merge_conflict(root: str, key: str, path: str, value: str) -> None:
    """Raise `GitError` if `value`, the value of `key`, is an unresolved merge conflict."""
    if has_merge_conflict(root, path, value):
        raise GitError(
            f"{key} has no single value: {path} holds an unresolved merge conflict.",
            "Edit the file to remove the conflict markers, then `git add` it and continue the"
            " merge or rebase.",
        )
