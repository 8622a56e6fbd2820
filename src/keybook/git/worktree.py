"""Listing the files of the working tree and of git's index.

Paths are relative to the repository root.
"""

import os

from keybook.git.discovery import RepositoryLayout
from keybook.git.repository import Repository


def _list_records(repository_root: str, *arguments: str) -> list[str]:
    # Every command imports this module, and most never start a subprocess.
    from keybook.git.process import run_git, split_records

    return split_records(run_git(repository_root, *arguments))


def list_changed_files(repository_root: str, commit: str, *pathspecs: str) -> list[str]:
    """Return the tracked files that differ from `commit`. Git is far faster here than libgit2."""
    options = ("--name-only", "--no-renames", "--no-ext-diff", "-z")
    return _list_records(repository_root, "diff", *options, commit, "--", *pathspecs)


def has_changes_outside(repository_root: str, commit: str, directory: str) -> bool:
    """Return whether a tracked file outside `directory` differs from `commit`."""
    return bool(list_changed_files(repository_root, commit, f":(exclude,literal){directory}"))


def list_uncommitted_paths(repository_root: str, excluded_directory: str = "") -> list[str]:
    """Return the files that are staged, modified, deleted, or untracked and not ignored."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=all", "--")
    pathspecs = [f":(exclude,literal){excluded_directory}"] if excluded_directory else []
    return [
        row[3:]
        for row in _list_records(
            repository_root, "--no-optional-locks", "status", *options, *pathspecs
        )
    ]


def list_config_entries(repository_root: str) -> list[str]:
    """Return each git setting that applies to the working tree, with its value."""
    return _list_records(repository_root, "config", "--list", "-z")


def is_unmerged(repository_root: str, path: str) -> bool:
    """Return whether the index has conflict stages for `path`."""
    arguments = ("--literal-pathspecs", "ls-files", "-z", "--unmerged", "--", path)
    return bool(_list_records(repository_root, *arguments))


def list_existing_files(repository_root: str) -> list[str]:
    """Return the files on disk that are tracked, or untracked and not ignored."""
    options = ("--cached", "--others", "--exclude-standard")
    paths = _list_records(repository_root, "ls-files", "-z", *options)
    return sorted(set(paths) - set(_list_records(repository_root, "ls-files", "-z", "--deleted")))


def list_ignored_paths(repository_root: str) -> list[str]:
    """Return the ignored files. A wholly ignored directory is one entry, with a trailing slash."""
    options = ("--others", "--ignored", "--exclude-standard", "--directory")
    return _list_records(repository_root, "ls-files", "-z", *options)


def list_tracked_paths(repository: Repository) -> list[str]:
    """Return every path in git's index, including those outside a sparse checkout."""
    return repository.run_with_fallback(lambda git: git.list_tracked_paths())


def list_omitted_files(layout: RepositoryLayout, *paths: str) -> set[str]:
    """Return the tracked files at or under `paths` that a sparse checkout omits from disk."""
    if not os.path.exists(os.path.join(layout.git_dir, "info", "sparse-checkout")):
        return set()
    rows = _list_records(layout.root, "--literal-pathspecs", "ls-files", "-t", "-z", "--", *paths)
    skipped = (row[2:] for row in rows if row.startswith("S "))
    return {path for path in skipped if not os.path.lexists(os.path.join(layout.root, path))}
