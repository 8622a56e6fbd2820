"""Acquiring git's lock files with an owner marker, so that stale ones can be removed safely."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from keybook.git.discovery import RepositoryLayout, read_small_file, write_small_file
from keybook.model.errors import BusyError

LOCK_TIMEOUT_SECONDS = 2.0

_OWNER_MARKER = "keybook"
_REF_LOCK_WINDOW_NS = 1_000_000_000


@contextmanager
def defer_signals() -> Iterator[None]:
    """Delay SIGINT and SIGTERM until the block exits, so that it can release its locks."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    received: list[int] = []
    signal_numbers = [n for n in (signal.SIGINT, signal.SIGTERM) if signal.getsignal(n) is not None]
    previous_handlers = [
        signal.signal(n, lambda number, _: received.append(number)) for n in signal_numbers
    ]
    try:
        yield
    finally:
        for number, handler in zip(signal_numbers, previous_handlers, strict=True):
            signal.signal(number, handler)
        for caught in received[:1]:
            signal.raise_signal(caught)


class IndexLock:
    """Git's `index.lock`. The caller holds kb's write lock, which excludes other kb processes."""

    def __init__(self, layout: RepositoryLayout) -> None:
        self._layout = layout
        self._lock_path = os.path.join(layout.git_dir, "index.lock")
        self._template_path = os.path.join(layout.git_dir, "kb", "index-claim")

    def __enter__(self) -> "IndexLock":
        """Remove stale kb locks, then acquire `index.lock` or raise `BusyError` on a timeout."""
        os.makedirs(os.path.dirname(self._template_path), exist_ok=True)
        self.remove_stale_locks()
        write_small_file(self._template_path, _OWNER_MARKER)
        deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
        while not self._try_acquire():
            if time.monotonic() > deadline:
                raise BusyError(
                    "another git process holds index.lock",
                    "If no git is running, remove .git/index.lock.",
                )
            time.sleep(0.002)
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_held():
            os.unlink(self._lock_path)

    def _is_held(self) -> bool:
        """Return whether the lock file is still ours: git's error tells users to remove it."""
        return read_small_file(self._lock_path).partition("\n")[0] == _OWNER_MARKER

    def _try_acquire(self) -> bool:
        """Create the lock file with the owner marker. Returns False if it exists."""
        try:
            try:
                os.link(self._template_path, self._lock_path)
            except (FileExistsError, FileNotFoundError):
                raise
            except OSError:  # a file system without hard links
                with open(self._lock_path, "x") as file:
                    file.write(_OWNER_MARKER)
        except FileExistsError:
            return False
        return True

    def record_ref_update(self, ref: str, commit: str) -> None:
        """Append to the lock file that `ref` is about to move to `commit`.

        `remove_stale_locks` uses this line and its mtime to identify our ref locks.
        """
        if self._is_held():
            with open(self._lock_path, "ab") as file:
                file.write(os.fsencode(f"\n{ref} {commit}"))

    def remove_stale_locks(self) -> None:
        """Remove the index and ref locks that a killed kb process left, and no others."""
        lines = read_small_file(self._lock_path).split("\n")
        if lines[0] != _OWNER_MARKER:
            return
        if len(lines) > 1:
            ref, _, commit = lines[-1].partition(" ")
            recorded_ns = os.stat(self._lock_path).st_mtime_ns
            # Moving a ref consumes its lock file, so one that remains is another process's.
            has_moved = read_small_file(self._layout.common_dir, ref) == commit
            for path in (
                *(() if has_moved else (os.path.join(self._layout.common_dir, f"{ref}.lock"),)),
                os.path.join(self._layout.git_dir, "HEAD.lock"),
                os.path.join(self._layout.common_dir, "reftable", "tables.list.lock"),
                os.path.join(self._layout.git_dir, "reftable", "tables.list.lock"),
            ):
                with suppress(FileNotFoundError, NotADirectoryError):  # reftable has no refs/
                    age = os.stat(path).st_mtime_ns - recorded_ns
                    content = read_small_file(path)
                    is_ours = content in ("", commit) or path.endswith("tables.list.lock")
                    if is_ours and 0 <= age <= _REF_LOCK_WINDOW_NS:
                        os.unlink(path)
        os.unlink(self._lock_path)
