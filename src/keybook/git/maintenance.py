"""Packing loose objects with the git command, as libgit2 never does.

Unlike `git gc`, this changes no ref, runs no hook, drops no object and starts no background
process.
"""

import os
import time
from contextlib import suppress

from keybook.git.backends.base import is_config_true
from keybook.git.discovery import RepositoryLayout
from keybook.git.repository import Repository
from keybook.model.errors import GitError

_SAMPLED_DIRECTORY = "17"  # the one that `git gc --auto` samples
_FANOUT_DIRECTORY_COUNT = 256
_RETRY_SECONDS = 3600
# More than this was not written by kb and would take too long, so it is left to `git gc`.
_MAX_OBJECT_COUNT = 100_000
_MAX_TOTAL_BYTES = 256 * 2**20
_MAX_OBJECT_BYTES = 2**20


def pack_if_due(repository: Repository) -> None:
    """Pack objects if git's `gc.auto` limits are exceeded. Needs no lock; ignores failures."""
    layout = repository.layout
    marker_path = os.path.join(layout.common_dir, "kb", "packing")
    with suppress(GitError, OSError):
        if _is_due(repository) and _try_create_marker(marker_path):
            if _has_many_loose_objects(repository):
                _pack_loose_objects(layout)
            if _has_many_packs(repository):
                _combine_packs(layout)
            # If packing did not help, the marker stays and delays the next attempt.
            if not _is_due(repository):
                os.unlink(marker_path)


def _try_create_marker(marker_path: str) -> bool:
    """Create `marker_path`. Returns False if one newer than `_RETRY_SECONDS` exists."""
    with suppress(FileNotFoundError):
        if abs(time.time() - os.stat(marker_path).st_mtime) < _RETRY_SECONDS:
            return False
        os.unlink(marker_path)
    open(marker_path, "x").close()
    return True


def _is_due(repository: Repository) -> bool:
    """Return whether a packing threshold is exceeded and automatic maintenance is enabled."""
    return (
        (_has_many_loose_objects(repository) or _has_many_packs(repository))
        and _get_integer_config(repository, "gc.auto", 1) > 0
        and is_config_true(repository.get_config("maintenance.auto") or "true")
    )


def _get_integer_config(repository: Repository, name: str, default: int) -> int:
    """Return the git setting `name`, which may end in k, m or g; 0 if it is invalid."""
    text = (repository.get_config(name) or str(default)).lower()
    try:
        return int(text.rstrip("kmg")) << 10 * (" kmg".find(text[-1]) if text[-1] in "kmg" else 0)
    except ValueError:
        return 0


def _list_object_directory(layout: RepositoryLayout, directory: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(os.path.join(layout.common_dir, "objects", directory)))
    except FileNotFoundError:
        return []


def _list_loose_objects(layout: RepositoryLayout, directory: str) -> list[os.DirEntry[str]]:
    return [entry for entry in _list_object_directory(layout, directory) if entry.name.isalnum()]


def _list_packs(layout: RepositoryLayout) -> list[os.DirEntry[str]]:
    return [
        entry for entry in _list_object_directory(layout, "pack") if entry.name.endswith(".pack")
    ]


def _has_many_loose_objects(repository: Repository) -> bool:
    """Return whether loose objects exceed `gc.auto`, estimated from one directory."""
    count = len(_list_loose_objects(repository.layout, _SAMPLED_DIRECTORY))
    return count > 1 and (count - 1) * _FANOUT_DIRECTORY_COUNT >= _get_integer_config(
        repository, "gc.auto", 6700
    )


def _has_many_packs(repository: Repository) -> bool:
    count = len(_list_packs(repository.layout))
    return count > 1 and 0 < _get_integer_config(repository, "gc.autopacklimit", 50) < count


def _has_free_space(layout: RepositoryLayout, size: int) -> bool:
    """Return whether the disk can hold a pack of `size` bytes; a partial pack would remain."""
    import shutil

    return shutil.disk_usage(layout.common_dir).free > 2 * size + 2**20


def _pack_loose_objects(layout: RepositoryLayout) -> None:
    """Pack and prune loose objects up to size and count limits, if disk space allows."""
    from keybook.git.process import join_records, run_git_text

    object_ids, total_bytes = list[str](), 0
    for directory in (f"{number:02x}" for number in range(_FANOUT_DIRECTORY_COUNT)):
        for entry in _list_loose_objects(layout, directory):
            size = entry.stat().st_size
            if (
                size <= _MAX_OBJECT_BYTES
                and total_bytes < _MAX_TOTAL_BYTES
                and len(object_ids) < _MAX_OBJECT_COUNT
            ):
                object_ids.append(directory + entry.name)
                total_bytes += size
    if object_ids and _has_free_space(layout, total_bytes):
        pack_prefix = os.path.join(layout.common_dir, "objects", "pack", "pack")
        run_git_text(
            layout.root,
            "pack-objects",
            "-q",
            "--delta-base-offset",
            pack_prefix,
            data=join_records(object_ids, "\n"),
        )
        run_git_text(layout.root, "prune-packed", "-q")


def _combine_packs(layout: RepositoryLayout) -> None:
    """Repack geometrically, unless the packs reach `_MAX_TOTAL_BYTES` or disk space is low."""
    from keybook.git.process import run_git_text

    total_bytes = sum(pack.stat().st_size for pack in _list_packs(layout))
    if total_bytes < _MAX_TOTAL_BYTES and _has_free_space(layout, total_bytes):
        run_git_text(layout.root, "repack", "-dlnq", "--geometric=2", "--no-write-bitmap-index")
