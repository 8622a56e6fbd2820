"""Finding the store directory. A missing store is an error; there is no fallback to another."""

import os
import shlex
import stat
from collections.abc import Iterable, Iterator
from io import FileIO
from pathlib import PurePath

from keybook.git.discovery import RepositoryLayout, find_repository, read_small_file
from keybook.git.worktree import list_omitted_files
from keybook.model import settings
from keybook.model.errors import GitError, InvalidInputError, NoStoreError
from keybook.model.hints import suggest_command
from keybook.model.keys import is_within, path_to_key

DEFAULT_DIRECTORY = "kb"
POINTER_FILE = ".kb"


class SparseCheckoutError(GitError):
    """The store, or a memory that the operation needs, is outside the sparse checkout."""


def read_settings_file(directory: str) -> bytes | None:
    """Return the first 1 MB of `kb.yaml` in `directory`, or None if not a regular file."""
    path = os.path.join(directory, settings.FILE_NAME)
    try:
        status = os.lstat(path)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    with FileIO(path) as file:
        return file.read(1_000_000) if status.st_size > 1_000_000 else file.readall()


def is_store(directory: str) -> bool:
    """Return whether `directory` has a `kb.yaml` with a `format` field."""
    data = read_settings_file(directory)
    return data is not None and "format" in settings.parse_settings_fields(data)


def get_store_directory(parent: str, name: str | None = None) -> str:
    """Return the store directory of `parent`, whether or not it exists.

    It is `name`, or else the name in the `.kb` pointer file, or else `kb`. A directory that
    resolves to outside `parent` is rejected.
    """
    pointer = os.path.join(parent, POINTER_FILE)
    if name is None and not os.path.islink(pointer):
        name = read_small_file(pointer).removeprefix("\ufeff")
    name = (name or DEFAULT_DIRECTORY).replace("\\", "/")
    directory = os.path.realpath(os.path.join(parent, name.replace("\0", "")))
    is_inside = directory.startswith(os.path.join(parent, ""))
    if (
        not is_inside
        or not name.isprintable()
        or ".git" in directory[len(parent) :].lower().split(os.sep)
    ):
        raise InvalidInputError(
            f"Invalid store directory {name[:80]!r}: expected a subdirectory of {parent}.",
            f"It cannot be in .git, and no symbolic link or {POINTER_FILE} file may point outside.",
        )
    _reject_omitted_store(parent, directory)
    return directory


def _reject_omitted_store(parent: str, root: str) -> None:
    """Raise if a sparse checkout omits the settings, `.gitignore` or pointer of the store."""
    if not (layout := find_repository(parent)):
        return
    required_files = [os.path.join(root, name) for name in (settings.FILE_NAME, ".gitignore")]
    if all(map(os.path.lexists, required_files)):
        return
    pointer = _get_repository_path(layout, os.path.join(parent, POINTER_FILE))
    paths = (_get_repository_path(layout, path) for path in required_files)
    omitted_paths = list_omitted_files(layout, pointer, *paths)
    if pointer in omitted_paths:
        raise _create_sparse_error(f"The store's pointer {pointer}", f"/{pointer}")
    if omitted_paths:
        directory = _get_repository_path(layout, root)
        raise _create_sparse_error(f"The store in {directory}/", directory)


def list_omitted_paths(root: str) -> set[str]:
    """Return the paths, relative to the store `root`, that a sparse checkout omits."""
    if not (layout := find_repository(os.path.dirname(root))):
        return set()
    directory = _get_repository_path(layout, root)
    return {path.removeprefix(f"{directory}/") for path in list_omitted_files(layout, directory)}


def reject_omitted_keys(root: str, keys: Iterable[str], *, recursive: bool = False) -> None:
    """Raise if a sparse checkout omits one of `keys`, or with `recursive` a key under one."""
    omitted_keys = set(map(path_to_key, list_omitted_paths(root))) - {""}
    if not omitted_keys or not (layout := find_repository(os.path.dirname(root))):
        return
    for key in keys:
        if key in omitted_keys or (
            recursive and any(is_within(omitted_key, key) for omitted_key in omitted_keys)
        ):
            raise _create_sparse_error(f"The key {key}", _get_repository_path(layout, root))


def _get_repository_path(layout: RepositoryLayout, path: str) -> str:
    return os.path.relpath(path, layout.root).replace(os.sep, "/")


def _create_sparse_error(subject: str, pattern: str) -> SparseCheckoutError:
    separator = "-- " if pattern.startswith("-") else ""
    return SparseCheckoutError(
        f"{subject} is tracked by git, but outside this sparse checkout.",
        f"Run `git sparse-checkout add {separator}{shlex.quote(pattern)}` in the repository root.",
    )


def find_store(start: str) -> str:
    """Return the nearest store directory, searching from `start` up to the repository root."""
    start = os.path.realpath(start)
    if not os.path.isdir(start):
        raise NoStoreError(
            f"Invalid path {start[:200]!r}: not a directory.",
            "Pass a repository in which " + suggest_command("init") + " has run.",
        )
    layout = find_repository(start)
    directory = start
    while True:
        for candidate in _iter_candidate_directories(directory):
            if is_store(candidate) and not _is_sub_project(candidate):
                return candidate
        if not layout or directory == layout.root:
            raise NoStoreError(
                f"There is no store in {start}.",
                "Run " + suggest_command("init") + " to create one.",
            )
        directory = os.path.dirname(directory)


def find_store_or_none(start: str) -> str | None:
    try:
        return find_store(start)
    except NoStoreError:
        return None


def find_project_root(repository_root: str, store_root: str) -> str | None:
    """Return the directory whose agents use the store `store_root`, or None if there is none.

    It is `repository_root`, or for a nested store the nearest ancestor that discovers it.
    """
    ancestors = (str(p) for p in PurePath(store_root).parents if p.is_relative_to(repository_root))
    candidates = (repository_root, *ancestors)
    return next((path for path in candidates if find_store_or_none(path) == store_root), None)


def find_repository_without_store(start: str) -> RepositoryLayout | None:
    """Return the repository of `start` if it has no store, and None if there is a store.

    A store that is present but unusable is an error, so that its memories are never skipped.
    """
    try:
        find_store(start)
    except NoStoreError:
        if not os.path.isdir(start := os.path.realpath(start)):
            raise
        if not (layout := find_repository(start)):
            raise NoStoreError(
                f"{start} is not in a git repository and has no store.",
                "Run this in a git repository, or name one with --root.",
            ) from None
        if read_small_file(layout.root, POINTER_FILE):
            raise
        if (data := read_settings_file(os.path.join(layout.root, DEFAULT_DIRECTORY))) is not None:
            settings.parse_settings(data, DEFAULT_DIRECTORY)  # raises: `format` is missing
        return layout
    return None


def _iter_candidate_directories(directory: str) -> Iterator[str]:
    """Yield `directory` itself, and then the store directory inside it if there is one."""
    if is_store(directory):
        _reject_omitted_store(os.path.dirname(directory), directory)
    yield directory
    # A symbolic link named kb that is not a store, such as bin/kb, is not an error.
    if read_small_file(directory, POINTER_FILE) or is_store(
        os.path.join(directory, DEFAULT_DIRECTORY)
    ):
        yield get_store_directory(directory)
    else:
        _reject_omitted_store(directory, os.path.join(directory, DEFAULT_DIRECTORY))


def _is_sub_project(directory: str) -> bool:
    """Return whether `directory` is `project/ID` inside another store."""
    parent = os.path.dirname(directory)
    return os.path.basename(parent) == "project" and is_store(os.path.dirname(parent))


def get_personal_directory() -> str:
    """Return the repository directory of the personal store."""
    from platformdirs import user_data_dir

    return user_data_dir("keybook", appauthor=False)
