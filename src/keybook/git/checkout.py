"""Crash-safe fast-forward of the working tree, the index and the branch.

Git checks the changed files out into a temporary directory, so it validates their paths and runs
its filters. Each is then renamed into the working tree, so none is ever partly written. A marker
file records the update while it runs, and the next writer that finds it finishes the update.
"""

import glob
import os
import shutil
import tempfile
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import NamedTuple

from keybook.git import trees
from keybook.git.backends.base import Blob, Head
from keybook.git.discovery import RepositoryLayout, read_small_file, write_small_file
from keybook.git.locks import LOCK_TIMEOUT_SECONDS, IndexLock, defer_signals
from keybook.git.process import FULL_INDEX_OPTIONS, join_records, run_git_text, update_index
from keybook.git.repository import Repository
from keybook.model.errors import BusyError, GitError

_TEMPORARY_PREFIX = "arriving-"
_REFRESH_OPTIONS = ("-q", "--ignore-submodules", "--refresh")


class BranchUpdate(NamedTuple):
    """A move of `ref` from commit `old` (None for an unborn branch) to commit `new`."""

    ref: str
    old: str | None
    new: str


def fast_forward(repository: Repository, update: BranchUpdate, local_directory: str) -> list[str]:
    """Apply `update`, or change nothing and return the uncommitted paths that conflict with it.

    `local_directory` is ignored by git, and on the working tree's file system.
    """
    with defer_signals(), IndexLock(repository.layout) as lock:
        if not _can_start(repository, update):
            raise _create_busy_error()
        with _prepare_checkout(
            repository.layout, update.old, update.new, local_directory
        ) as checkout:
            if checkout.conflicting_paths:
                return sorted(checkout.conflicting_paths)
            write_small_file(
                repository.layout.checkout_marker_path,
                f"{update.ref} {update.old or ''} {update.new} .",
            )
            checkout.apply_changes()
        _move_branch(repository, update, local_directory, lock)
    return []


def finish_interrupted_checkout(repository: Repository, local_directory: str) -> None:
    """Finish the `fast_forward` of a killed process. Files edited since are left unchanged."""
    layout = repository.layout
    parts = read_small_file(layout.checkout_marker_path).split(" ")
    with suppress(BusyError), defer_signals(), IndexLock(layout) as lock:
        # A failure here must not block the write that found the marker file.
        with suppress(GitError, OSError):
            update = BranchUpdate(parts[0], parts[1] or None, parts[2]) if len(parts) == 4 else None
            if update and _can_start(repository, update):
                with _prepare_checkout(layout, update.old, update.new, local_directory) as checkout:
                    checkout.apply_changes()
                _move_branch(repository, update, local_directory, lock)
        with suppress(FileNotFoundError):
            os.unlink(layout.checkout_marker_path)


def _can_start(repository: Repository, update: BranchUpdate) -> bool:
    """Return whether HEAD is still at `update.old`, with no git operation in progress."""
    head = repository.run_with_fallback(lambda git: git.get_head())
    return (
        head == Head(update.ref, update.old) and not repository.layout.get_operation_in_progress()
    )


def _create_busy_error() -> BusyError:
    return BusyError(
        "Another git process is changing the current branch.", "Sync again when it is done."
    )


def _move_branch(
    repository: Repository, update: BranchUpdate, local_directory: str, lock: IndexLock
) -> None:
    """Move the ref and delete the checkout marker; on a timeout, roll back and raise."""
    layout, deadline = repository.layout, time.monotonic() + LOCK_TIMEOUT_SECONDS
    while repository.resolve_commit(update.ref) != update.new:
        if time.monotonic() > deadline:
            with _prepare_checkout(
                layout, update.new, trees.get_tree_ish(layout.root, update.old), local_directory
            ) as rollback:
                rollback.apply_changes()
            os.unlink(layout.checkout_marker_path)
            raise _create_busy_error()
        lock.record_ref_update(update.ref, update.new)
        if not repository.run_write(lambda git: git.move_ref(*update, "kb sync"), ()):
            time.sleep(0.01)
    os.unlink(layout.checkout_marker_path)


@contextmanager
def _create_temporary_directory(parent: str) -> Iterator[str]:
    """Yield a new directory in `parent`, after deleting those that killed processes left.

    The name is unique, because a killed process's git child may still be writing to the old one.
    """
    for stale_directory in glob.glob(os.path.join(glob.escape(parent), f"{_TEMPORARY_PREFIX}*")):
        shutil.rmtree(stale_directory, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=_TEMPORARY_PREFIX, dir=parent) as directory:
        yield directory


@contextmanager
def _prepare_checkout(
    layout: RepositoryLayout, old: str | None, new: str, local_directory: str
) -> Iterator["_Checkout"]:
    """Yield a `_Checkout` from `old` to `new`, and delete its temporary files afterwards."""
    with (
        _create_temporary_directory(local_directory) as files_directory,
        _create_temporary_directory(os.path.join(layout.git_dir, "kb")) as indexes_directory,
    ):
        yield _Checkout(
            layout, trees.get_tree_ish(layout.root, old), new, files_directory, indexes_directory
        )


class _Checkout:
    """The files and index for a checkout from `old` to `new`, in temporary directories.

    `conflicting_paths` have uncommitted changes that the checkout would overwrite.
    """

    def __init__(
        self,
        layout: RepositoryLayout,
        old: str,
        new: str,
        files_directory: str,
        indexes_directory: str,
    ) -> None:
        self._layout, self._root = layout, layout.root
        self._files_directory, self._indexes_directory = files_directory, indexes_directory
        self._index = os.path.join(layout.git_dir, "index")
        self._index_copy = os.path.join(indexes_directory, "index")
        self._changed = changed = trees.diff_trees(layout.root, old, new)
        self.conflicting_paths = (
            changed.keys() & self._list_staged_changes(old) & self._list_staged_changes(new)
        )
        self._is_ready = not self.conflicting_paths
        if not self._is_ready:
            return
        self._check_out(old, new)
        before = {p: blob for p, (blob, _) in changed.items() if blob and not _is_submodule(blob)}
        after = {p: blob for p, (_, blob) in changed.items() if blob and not _is_submodule(blob)}
        unmodified = self._find_matching_files(before, "before")
        deleted = before.keys() - after.keys()
        self._removed = deleted & unmodified
        incoming = set(_iterate_files(files_directory, "")) - self._find_matching_files(
            after, "after"
        )
        self.conflicting_paths = {
            path for path in deleted - unmodified if os.path.lexists(self._get_absolute_path(path))
        }
        self.conflicting_paths |= {
            path
            for path in incoming
            if (path not in unmodified if path in before else self._is_path_occupied(path))
        }
        self._written = incoming - self.conflicting_paths
        for path in self._removed | self._written:
            self._require_writable(os.path.dirname(self._get_absolute_path(path)))

    def apply_changes(self) -> None:
        """Update the working tree, except for `conflicting_paths`, and then the index."""
        if not self._is_ready:
            raise _create_busy_error()
        for path in self._removed:
            os.unlink(self._get_absolute_path(path))
        for path, (old, new) in self._changed.items():
            if (
                old
                and (not new or path in self._removed)
                and self._is_symlink_free(os.path.dirname(path))
            ):
                self._remove_empty_directories(path)
        for path in sorted(self._written):
            # On a case-insensitive file system, a new symbolic link may alias this directory.
            if not self._is_symlink_free(directory := os.path.dirname(path)):
                raise GitError(
                    f"Cannot check out {path}: {directory} is a symbolic link.", "Use `git pull`."
                )
            os.makedirs(self._get_absolute_path(directory), exist_ok=True)
            os.replace(os.path.join(self._files_directory, path), self._get_absolute_path(path))
        for path, (_, new) in self._changed.items():
            if new and _is_submodule(new) and self._is_symlink_free(path):
                with suppress(OSError):
                    os.makedirs(self._get_absolute_path(path))
        update_index(self._root, self._index_copy, *_REFRESH_OPTIONS)
        os.replace(self._index_copy, self._index)

    def _get_absolute_path(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._root, path))

    def _is_symlink_free(self, directory: str) -> bool:
        return os.path.realpath(self._get_absolute_path(directory)) == self._get_absolute_path(
            directory
        )

    def _remove_empty_directories(self, path: str) -> None:
        """Remove the empty directories at and above the deleted `path`."""
        while path:
            with suppress(OSError):
                os.rmdir(self._get_absolute_path(path))
            path = os.path.dirname(path)

    def _require_writable(self, directory: str) -> None:
        """Raise PermissionError unless `directory`, or its nearest ancestor, is writable."""
        while not os.path.isdir(directory):
            directory = os.path.dirname(directory)
        if not os.access(directory, os.W_OK):
            raise PermissionError(13, "Permission denied", directory)

    def _list_staged_changes(self, tree: str) -> set[str]:
        """Return the paths whose index entries differ from `tree`."""
        names = run_git_text(self._root, "diff-index", "--cached", "--name-only", "-z", tree, "--")
        return set(names.split("\0"))

    def _check_out(self, old: str, new: str) -> None:
        """Write the files that differ between `old` and `new`, and update the index copy."""
        with suppress(FileNotFoundError):
            shutil.copy2(self._index, self._index_copy)
        run_git_text(
            self._files_directory,
            # With `true`, git would discard the cache because the working tree differs.
            *("-c", "core.untrackedCache=keep"),
            *("read-tree", "-m", "-u", "--no-recurse-submodules", old, new),
            GIT_DIR=self._layout.git_dir,
            GIT_WORK_TREE=self._files_directory,
            GIT_INDEX_FILE=self._index_copy,
        )
        with suppress(FileNotFoundError):  # a later mtime would hide an edit just after staging
            shutil.copystat(self._index, self._index_copy)

    def _find_matching_files(self, blobs: Mapping[str, Blob], name: str) -> set[str]:
        """Return the paths in `blobs` whose working file equals the blob.

        This uses a new temporary index called `name`, so `assume-unchanged` cannot hide an edit.
        """
        present = {
            path: blob
            for path, blob in blobs.items()
            if os.path.lexists(self._get_absolute_path(path))
        }
        if not present:
            return set()
        index = os.path.join(self._indexes_directory, name)
        options = (*FULL_INDEX_OPTIONS, "-c", "core.ignoreStat=false")
        rows = join_records(f"{blob.mode:o} {blob.id}\t{path}" for path, blob in present.items())
        update = ("update-index", "-z", "--index-info")
        run_git_text(self._root, *options, *update, data=rows, GIT_INDEX_FILE=index)
        refresh = ("update-index", *_REFRESH_OPTIONS)
        run_git_text(self._root, *options, *refresh, may_fail=True, GIT_INDEX_FILE=index)
        modified = run_git_text(self._root, "diff-files", "--name-only", "-z", GIT_INDEX_FILE=index)
        return present.keys() - modified.split("\0")

    def _is_path_occupied(self, path: str) -> bool:
        """Return whether a remaining file, even an ignored one, blocks creating `path`."""
        if _is_real_directory(self._get_absolute_path(path)):
            nested_paths: Collection[str] = set(_iterate_files(self._root, f"{path}/"))
            if not nested_paths or not self._removed.issuperset(nested_paths):
                return True
            path = os.path.dirname(path)
        is_occupied = False
        while path and path not in self._removed:
            absolute_path = self._get_absolute_path(path)
            is_occupied |= os.path.lexists(absolute_path) and not _is_real_directory(absolute_path)
            path = os.path.dirname(path)
        return is_occupied and not path


def _is_submodule(blob: Blob) -> bool:
    return blob.mode == trees.SUBMODULE_MODE


def _is_real_directory(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _iterate_files(root: str, directory: str) -> Iterator[str]:
    """Yield each file under `directory` (empty, or ending in "/"), relative to `root`."""
    with os.scandir(os.path.join(root, directory)) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                yield from _iterate_files(root, f"{directory}{entry.name}/")
            else:
                yield directory + entry.name
