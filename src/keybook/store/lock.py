"""The inter-process write lock. The operating system releases it when its holder exits."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from keybook.git.permissions import apply_shared_permissions
from keybook.model.errors import BusyError
from keybook.store.filesystem import NO_FOLLOW

LOCK_TIMEOUT_SECONDS = 60.0

# filelock would do this, but importing it takes longer than a whole write.
if sys.platform == "win32":
    import msvcrt

    def _try_lock(descriptor: int) -> None:
        msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)

else:
    import fcntl

    def _try_lock(descriptor: int) -> None:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def _hold_lock_file(path: str, deadline: float) -> Iterator[None]:
    """Lock the file `path`, or raise `BusyError` at the `time.monotonic` value `deadline`."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | NO_FOLLOW, 0o666)
    try:
        while True:
            try:
                _try_lock(descriptor)
                break
            except (BlockingIOError, PermissionError):
                if time.monotonic() > deadline:
                    raise BusyError(
                        f"Timed out after {LOCK_TIMEOUT_SECONDS:g} seconds"
                        f" waiting for the lock {path}.",
                        "Try again when the other kb process has finished writing.",
                    ) from None
                time.sleep(0.002)
        yield
    finally:
        os.close(descriptor)


@contextmanager
def acquire_write_lock(directory: str) -> Iterator[None]:
    """Hold the exclusive lock of `directory`, waiting up to `LOCK_TIMEOUT_SECONDS`."""
    deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
    with ExitStack() as stack:
        # The next waiter holds `queue`, so a busy writer cannot reacquire `lock` ahead of it.
        with _hold_lock_file(os.path.join(directory, "queue"), deadline):
            stack.enter_context(_hold_lock_file(os.path.join(directory, "lock"), deadline))
        # Before the write for the lock files, and after it for the files that it created.
        apply_shared_permissions(directory)
        stack.callback(apply_shared_permissions, directory)
        yield
