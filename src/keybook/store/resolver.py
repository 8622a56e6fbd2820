"""Resolution of the directory that a command or an MCP call addresses."""

import os
from typing import NamedTuple

from keybook.git.discovery import RepositoryLayout, find_repository, read_small_file
from keybook.model.errors import InvalidInputError
from keybook.store.discovery import get_personal_directory


class StoreLocation(NamedTuple):
    """Where to look for a store, and which of its projects to use."""

    directory: str
    project: str | None
    is_personal: bool
    is_explicit: bool
    """False if `directory` is only the default, the current directory."""


def resolve_location(root: str | None, project: str | None, is_personal: bool) -> StoreLocation:
    """Select the personal store, `root`, `KB_ROOT` or the current directory, in that order."""
    if is_personal and root:
        raise InvalidInputError(
            f"--root {root[:200]!r} and --global select different stores.", "Pass only one."
        )
    directory = get_personal_directory() if is_personal else root or os.environ.get("KB_ROOT")
    return StoreLocation(directory or ".", project, is_personal, is_explicit=bool(directory))


def resolve_worktree_directory(served_directory: str, root: str) -> str | None:
    """Return the counterpart of `served_directory` in the git worktree that contains `root`.

    Returns None if both are in the same worktree. Raises `InvalidInputError` if `root` is not in
    a worktree of the same repository.
    """
    directory = os.path.realpath(served_directory)
    path = os.path.join(directory, root)
    # Discovery from a removed worktree could find the main worktree in a parent directory.
    requested = find_repository(os.path.realpath(path)) if os.path.isdir(path) else None
    served = find_repository(directory)
    if served and requested == served:
        return None
    if not served or not requested or not _is_linked_worktree(requested, served):
        raise InvalidInputError(
            f"root {root[:200]!r} is not a worktree of the served repository.",
            "Omit root, or pass a directory that `git worktree list` shows.",
        )
    relative_path = os.path.relpath(directory, served.root)
    counterpart = os.path.realpath(os.path.join(requested.root, relative_path))
    exists = os.path.isdir(counterpart) and find_repository(counterpart) == requested
    return counterpart if exists else requested.root


def _is_linked_worktree(worktree: RepositoryLayout, repository: RepositoryLayout) -> bool:
    """Check both links: a copy of a worktree points to `repository`, but is not registered."""
    registered_path = os.path.join(worktree.git_dir, read_small_file(worktree.git_dir, "gitdir"))
    if os.path.realpath(registered_path) != os.path.join(worktree.root, ".git"):
        return False
    return os.path.realpath(worktree.common_dir) == os.path.realpath(repository.common_dir)
