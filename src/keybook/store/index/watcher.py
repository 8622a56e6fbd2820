"""File system watchers, which tell a long-lived process what changed without a full scan."""

import os
import sys
import time
from typing import Protocol

from keybook.store.filesystem import is_scanned_name
from keybook.store.index.database import LOCAL_DIRECTORY

_MARKER_TIMEOUT_SECONDS = 0.25


class Watcher(Protocol):
    def watch_directory(self, directory: str) -> None:
        """Watch `directory`, relative to the store. A full scan calls this before listing it."""

    def drain_changed_paths(self) -> set[str] | None:
        """Return the paths changed since the last call, or None if a full scan is needed."""


def start_watcher(root: str) -> Watcher | None:
    """Return this platform's watcher for the store `root`, or None if none can be started."""
    try:
        return InotifyWatcher(root) if sys.platform == "linux" else MarkerWatcher(root)
    except OSError:  # the system's limit on watchers
        return None


class InotifyWatcher:
    """For Linux, which queues an event before the system call that caused it returns."""

    def __init__(self, root: str) -> None:
        from inotify_simple import INotify, flags

        self._root = root
        self._inotify = INotify(nonblocking=True)
        self._mask = flags.MODIFY | flags.ATTRIB | flags.CREATE | flags.DELETE
        self._mask |= flags.MOVED_FROM | flags.MOVED_TO | flags.MOVE_SELF | flags.DELETE_SELF
        self._directory_flag, self._create_flag = flags.ISDIR, flags.CREATE
        self._directories: dict[int, str] = {}
        self._root_inode = 0
        self._is_complete = True

    def watch_directory(self, directory: str) -> None:
        if not directory:
            self._is_complete, self._root_inode = True, os.stat(self._root).st_ino
        try:
            self._directories[self._inotify.add_watch(f"{self._root}/{directory}", self._mask)] = (
                directory
            )
        except OSError:
            self._is_complete = False

    def drain_changed_paths(self) -> set[str] | None:
        """Return changed non-hidden paths, or None to force a scan; watch new directories."""
        paths: set[str] = set()
        is_exact = self._is_complete and os.stat(self._root).st_ino == self._root_inode
        while events := self._inotify.read(timeout=0):
            for event in events:
                # The queue overflowed, or a watched directory was moved or deleted.
                if not event.name or event.wd not in self._directories:
                    is_exact = False
                elif is_scanned_name(event.name):
                    path = self._directories[event.wd] + event.name
                    if not event.mask & self._directory_flag:
                        paths.add(path)
                    elif not (
                        event.mask & self._create_flag
                        and self._watch_new_directory(f"{path}/", paths)
                    ):
                        is_exact = False
        return paths if is_exact and self._is_complete else None

    def _watch_new_directory(self, directory: str, paths: set[str]) -> bool:
        """Watch `directory` recursively and add its contents to `paths`; False on failure."""
        self.watch_directory(directory)
        try:
            if os.path.islink(f"{self._root}/{directory[:-1]}"):
                return False
            entries = [
                entry
                for entry in os.scandir(f"{self._root}/{directory}")
                if is_scanned_name(entry.name)
            ]
        except OSError:
            return False
        paths.update(directory + entry.name for entry in entries)
        subdirectories = (entry for entry in entries if entry.is_dir(follow_symlinks=False))
        return all(
            self._watch_new_directory(f"{directory}{entry.name}/", paths)
            for entry in subdirectories
        )

    def __del__(self) -> None:
        if hasattr(self, "_inotify"):
            self._inotify.close()


class MarkerWatcher:
    """For other platforms, where events arrive late but in order.

    Draining creates a marker file, and waits for that file's event.
    """

    def __init__(self, root: str) -> None:
        from watchfiles._rust_notify import RustNotify

        self._root = root
        self._notify = RustNotify([root], False, False, 0, True, False)

    def watch_directory(self, directory: str) -> None:
        """Do nothing, because the watch on the root is recursive."""

    def drain_changed_paths(self) -> set[str] | None:
        """Return changed `.md` paths, or None to force a scan; writes a temporary marker."""
        marker = f"{LOCAL_DIRECTORY}/marker-{os.urandom(6).hex()}"
        try:
            open(os.path.join(self._root, marker), "x").close()
            os.unlink(os.path.join(self._root, marker))
        except OSError:
            return None
        paths: set[str] = set()
        deadline = time.monotonic() + _MARKER_TIMEOUT_SECONDS
        while marker not in paths:
            events = self._notify.watch(1, 1, 250, None)
            if isinstance(events, str) or time.monotonic() > deadline:
                return None
            paths.update(
                os.path.relpath(path, self._root).replace(os.sep, "/") for _, path in events
            )
        scanned_paths = {path for path in paths if all(map(is_scanned_name, path.split("/")))}
        # Any other path may be a directory that was added or removed with its contents.
        return scanned_paths if all(path.endswith(".md") for path in scanned_paths) else None
