"""Reading and writing the store's files. Paths are relative to it; symlinks are not followed."""

import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from io import FileIO
from operator import attrgetter

from keybook.model.errors import InvalidInputError
from keybook.model.keys import is_memory_path, path_to_key, segment_to_file_name, slugify_segment
from keybook.model.settings import FILE_NAME
from keybook.store.discovery import reject_omitted_keys

RESOLVED_DIRECTORY = ".resolved"
RACY_SIGNATURE = 0
"""The signature of a file so recent that another edit could leave its timestamps unchanged."""

_SMALL_DIRECTORY_BYTES = 4096

get_signature_fields = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns", "st_ino")
NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)


def is_indexed_path(path: str) -> bool:
    """Return whether `path` is a memory, a project marker or a resolution file."""
    return is_memory_path(path) or bool(get_marker_project(path)) or is_resolution_path(path)


def is_resolution_path(path: str) -> bool:
    return path.startswith(f"{RESOLVED_DIRECTORY}/") and path.endswith(".md")


def get_marker_project(path: str) -> str:
    """Return the project id if `path` is `project/ID/kb.yaml`, or else an empty string."""
    parts = path.split("/")
    return (
        slugify_segment(parts[1])
        if len(parts) == 3 and parts[::2] == ["project", FILE_NAME]
        else ""
    )


def is_scanned_name(name: str) -> bool:
    """Return whether a scan includes the entry `name`: it is not hidden, or is `.resolved`."""
    return not name.startswith(".") or name == RESOLVED_DIRECTORY


def get_stat_signature(status: os.stat_result) -> int:
    """Return a hash of the size, timestamps and inode in `status`; never `RACY_SIGNATURE`."""
    return hash(get_signature_fields(status)) or 1


def get_stable_signature(status: os.stat_result) -> int:
    """Return the stat signature, or `RACY_SIGNATURE` within a clock tick of the last change."""
    has_coarse_timestamps = status.st_ctime_ns % 10**9 == 0
    tick_ns = 2 * 10**9 if has_coarse_timestamps else 20 * 10**6
    return (
        RACY_SIGNATURE
        if 0 <= time.time_ns() - status.st_ctime_ns < tick_ns
        else get_stat_signature(status)
    )


def is_utf8_name(name: str) -> bool:
    """Return whether the bytes of the file name `name` are valid UTF-8."""
    return name.isascii() or name.encode(errors="replace").decode() == name


def read_file(root: str, path: str, limit: int = -1) -> tuple[bytes, os.stat_result] | None:
    """Return up to `limit` bytes of `path` and its prior status; None if not a regular file."""
    absolute_path = f"{root}/{path}"
    try:
        status = os.lstat(absolute_path)
        if not stat.S_ISREG(status.st_mode):
            return None
        descriptor = os.open(absolute_path, os.O_RDONLY | NO_FOLLOW)
    except (FileNotFoundError, NotADirectoryError):
        return None
    try:
        if 0 <= limit < status.st_size:
            return os.read(descriptor, limit), status
        data = os.read(descriptor, status.st_size + 1)
        if len(data) != status.st_size:  # a short read, or a concurrent write
            data += FileIO(descriptor, closefd=False).readall()
        return data, status
    finally:
        os.close(descriptor)


def read_bytes(root: str, path: str) -> bytes | None:
    """Return the content of `path` in the store `root`, or None if it is not a regular file."""
    file = read_file(root, path)
    return file[0] if file else None


class PathResolver:
    """Chooses paths for new keys. It reuses directories, so that none differ only by case."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._directories = {"": ""}

    def get_path(self, key: str) -> str:
        """Return the path of the memory file for `key`."""
        parent, _, leaf = key.rpartition(".")
        return f"{self.get_directory(parent)}{segment_to_file_name(leaf)}.md"

    def get_directory(self, key: str) -> str:
        """Return the directory for the keys below `key`, with a trailing slash."""
        if key not in self._directories:
            parent, _, leaf = key.rpartition(".")
            parent_directory, name = self.get_directory(parent), segment_to_file_name(leaf)
            with suppress(FileNotFoundError, NotADirectoryError):
                absolute_path = os.path.join(self._root, parent_directory)
                if name not in (names := os.listdir(absolute_path)):
                    matching_names = (
                        entry
                        for entry in sorted(names)
                        if "." not in entry and _matches_segment(entry, leaf)
                    )
                    name = next(
                        (
                            entry
                            for entry in matching_names
                            if os.path.isdir(f"{absolute_path}/{entry}")
                        ),
                        name,
                    )
            self._directories[key] = f"{parent_directory}{name}/"
        return self._directories[key]


def _matches_segment(name: str, segment: str) -> bool:
    """Return whether the directory name `name` normalizes to the key segment `segment`."""
    return (name.lower() if name.isascii() and name.isalnum() else slugify_segment(name)) == segment


def _get_validated_mode(path: str, is_expected: Callable[[int], bool]) -> int | None:
    """Return the permissions of `path`, or None if it is missing. Raise if it has another type."""
    try:
        mode = os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if not is_expected(mode):
        expected = "a regular file" if is_expected is stat.S_ISREG else "a directory"
        cause = "is a symbolic link" if stat.S_ISLNK(mode) else f"is not {expected}"
        raise InvalidInputError(f"{path} {cause}.", "Move it, or use another key.")
    return stat.S_IMODE(mode)


def _validate_paths(root: str, paths: Iterable[str]) -> dict[str, int | None]:
    """Raise unless `paths` are regular files and their ancestors are directories, if they exist.

    Returns the permissions of each of `paths`; None for a missing file.
    """

    @cache
    def has_directory(directory: str) -> bool:
        return not directory or (
            has_directory(directory.rpartition("/")[0])
            and _get_validated_mode(f"{root}/{directory}", stat.S_ISDIR) is not None
        )

    return {
        path: _get_validated_mode(f"{root}/{path}", stat.S_ISREG)
        if has_directory(path.rpartition("/")[0])
        else None
        for path in paths
    }


def _create_file(path: str, data: bytes) -> None:
    """Write `data` to the new file `path`, with half as many system calls as `open` makes."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL | NO_FOLLOW, 0o666)
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    finally:
        os.close(descriptor)


@contextmanager
def replace_files(
    root: str, scratch_directory: str, files: Mapping[str, bytes | None]
) -> Iterator[None]:
    """Write `files` to `scratch_directory`, run the block, then move them into `root`.

    A content of None deletes the file. A lack of disk space fails before any memory changes.
    """
    reject_omitted_keys(root, map(path_to_key, files))
    modes = _validate_paths(root, files)
    written = {path: data for path, data in files.items() if data is not None}
    os.makedirs(scratch_directory, exist_ok=True)
    try:
        for index, (path, data) in enumerate(written.items()):
            _create_file(f"{scratch_directory}/{index}", data)
            if (mode := modes[path]) is not None:
                os.chmod(f"{scratch_directory}/{index}", mode)
        for name in {path.rpartition("/")[0] for path in written}:
            os.makedirs(directory := os.path.join(root, name), exist_ok=True)
            if not os.access(directory, os.W_OK):
                raise PermissionError(13, "Permission denied", directory)
        yield
        for index, path in enumerate(written):
            os.replace(f"{scratch_directory}/{index}", f"{root}/{path}")
        for path in files.keys() - written.keys():
            _delete_file(root, path)
    finally:
        clear_scratch_directory(scratch_directory)


def clear_scratch_directory(scratch_directory: str) -> None:
    """Remove the files that a failed or killed write left in `scratch_directory`."""
    if os.path.islink(scratch_directory) or os.path.isfile(scratch_directory):
        os.unlink(scratch_directory)
    elif os.path.isdir(scratch_directory) and os.listdir(scratch_directory):
        import shutil

        shutil.rmtree(scratch_directory)
    elif (
        os.path.isdir(scratch_directory)
        and os.stat(scratch_directory).st_size > _SMALL_DIRECTORY_BYTES
    ):
        os.rmdir(scratch_directory)  # ext4 never shrinks a directory after a bulk load


def _delete_file(root: str, path: str) -> None:
    """Delete `path`, and the parent directories that this leaves empty."""
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(root, path))
    with suppress(OSError):  # stops at the first directory that is not empty
        while path := os.path.dirname(path):
            os.rmdir(os.path.join(root, path))
