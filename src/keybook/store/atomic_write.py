"""Replacement of a file outside the store, preserving its links, mode and owner."""

import errno
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path


def write_file_atomically(path: Path, data: bytes) -> None:
    """Replace the content of `path`, or of its symbolic link's target, with `data`.

    A new file, a file with hard links and a file in a read-only directory are written in place.
    """
    path = Path(os.path.realpath(path))
    if path.exists() and not os.access(path, os.W_OK):  # a rename would ignore the file's mode
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    if not path.exists() or path.stat().st_nlink > 1 or not os.access(path.parent, os.W_OK):
        path.write_bytes(data)
        return
    descriptor, temporary_path = tempfile.mkstemp(dir=path.parent, prefix=".kb-")
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
        shutil.copymode(path, temporary_path)
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(temporary_path, path.stat().st_uid, path.stat().st_gid)
        os.replace(temporary_path, path)
    finally:
        Path(temporary_path).unlink(missing_ok=True)
