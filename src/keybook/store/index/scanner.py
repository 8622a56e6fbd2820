"""Scanning the store for changed files. An unchanged directory costs no index query."""

import os
import stat
import zlib
from collections.abc import Callable, Iterable
from typing import NamedTuple

from keybook.store import filesystem
from keybook.store.index.files import ProgressCallback
from keybook.store.index.full_text import Index

_SUPPORTS_DIRECTORY_DESCRIPTORS = os.stat in os.supports_dir_fd  # false on Windows


class _ChangedDirectory(NamedTuple):
    path: str
    """Relative to the store: empty for its root, and otherwise with a trailing slash."""
    digest: int
    """A hash of the names and stat signatures of the directory and its entries."""
    subdirectories: str
    """The concatenated names of its subdirectories, each with a trailing slash."""
    is_racy: bool
    """True if it changed so recently that another change could leave its timestamps the same."""
    file_signatures: dict[str, int]
    """The stat signature of each indexable file in it, by path."""


def scan_directory_tree(
    index: Index,
    root: str,
    progress: ProgressCallback | None = None,
    on_directory: Callable[[str], None] | None = None,
) -> None:
    """Stat every file under the store `root`, and reindex those that changed.

    `on_directory` is called with each directory's relative path before it is listed.
    """
    unvisited = index.get_directory_states()
    changed = []
    stack = [""]
    while stack:
        path = stack.pop()
        if on_directory:
            on_directory(path)
        indexed_digest, subdirectories = unvisited.get(path, (None, ""))
        try:
            status, names, statuses = _list_directory(f"{root}/{path}")
        except (FileNotFoundError, NotADirectoryError):
            continue
        names_checksum = zlib.crc32(os.fsencode("/".join(names)))
        entry_fields = map(filesystem.get_signature_fields, statuses)
        digest = hash((filesystem.get_stat_signature(status), names_checksum, *entry_fields))
        if digest != indexed_digest:
            subdirectories, signatures = _partition_entries(path, zip(names, statuses, strict=True))
            is_racy = filesystem.get_stable_signature(status) == filesystem.RACY_SIGNATURE
            changed.append(_ChangedDirectory(path, digest, subdirectories, is_racy, signatures))
        unvisited.pop(path, None)
        if subdirectories:
            stack += [f"{path}{name}/" for name in subdirectories[:-1].split("/")]
    if changed or unvisited:
        _reindex_directories(index, root, changed, list(unvisited), progress)


def _list_directory(directory: str) -> tuple[os.stat_result, list[str], list[os.stat_result]]:
    """Return the status of `directory`, its scanned names, and their `lstat` results in order."""
    # With a descriptor, the kernel resolves the directory's path once and not for each entry.
    descriptor = os.open(directory, os.O_RDONLY) if _SUPPORTS_DIRECTORY_DESCRIPTORS else None
    target, prefix = (directory, directory) if descriptor is None else (descriptor, "")
    names, statuses = [], []
    try:
        status = os.stat(target)
        for name in os.listdir(target):
            if name[0] != "." or filesystem.is_scanned_name(name):
                try:
                    statuses.append(os.lstat(prefix + name, dir_fd=descriptor))
                except FileNotFoundError:  # deleted since the listing
                    continue
                names.append(name)
    finally:
        if descriptor is not None:
            os.close(descriptor)
    return status, names, statuses


def _partition_entries(
    directory: str, entries: Iterable[tuple[str, os.stat_result]]
) -> tuple[str, dict[str, int]]:
    """Return subdirectory names, joined by "/", and the signatures of indexable files only."""
    subdirectories, signatures = "", {}
    for name, status in entries:
        if not filesystem.is_utf8_name(name):
            continue
        if stat.S_ISDIR(status.st_mode):
            subdirectories += f"{name}/"
        elif stat.S_ISREG(status.st_mode) and filesystem.is_indexed_path(directory + name):
            signatures[directory + name] = filesystem.get_stat_signature(status)
    return subdirectories, signatures


def _reindex_directories(
    index: Index,
    root: str,
    changed: list[_ChangedDirectory],
    deleted: list[str],
    progress: ProgressCallback | None,
) -> None:
    """Reindex the differing files of the `changed` and `deleted` directories."""
    with index.begin_transaction():
        paths = {path for directory in deleted for path in index.get_file_signatures(directory)}
        for directory in changed:
            indexed = index.get_file_signatures(directory.path)
            paths.update(path for path, _ in indexed.items() ^ directory.file_signatures.items())
        index.reindex_paths(root, sorted(paths), progress)
        for path, digest, subdirectories, is_racy, signatures in changed:
            # The digest is valid only if no file changed between the scan and the read.
            if not is_racy and index.get_file_signatures(path) == signatures:
                index.save_directory_state(path, digest, subdirectories)
        for path in deleted:
            if not index.get_file_signatures(path):
                index.delete_directory_state(path)
