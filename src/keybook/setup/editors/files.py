"""Read and replace another program's file, preserving its links, mode and owner."""

import os
from contextlib import suppress
from pathlib import Path

from keybook.setup.editors.base import CannotEditError
from keybook.store.atomic_write import write_file_atomically


def resolve_path(path: Path, boundary: Path | None) -> Path:
    """Resolve the symlinks in `path`.

    A repository's symlinks are untrusted, so with a `boundary` the result must be inside that
    directory and outside `.git`.
    """
    real_path = Path(os.path.realpath(path))
    if boundary and (
        not real_path.is_relative_to(boundary)
        or ".git" in (part.lower() for part in real_path.relative_to(boundary).parts)
    ):
        raise CannotEditError("a symbolic link points outside the working tree")
    return real_path


def read_text(path: Path) -> str | None:
    """Return the UTF-8 text of `path`, or None if it does not exist."""
    if not os.path.lexists(path):
        return None
    if not path.is_file():
        raise CannotEditError("it is not a regular file")
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := path.read_bytes().decode()):
            return text
    raise CannotEditError("it is not saved as UTF-8")


def write_text(path: Path, text: str) -> None:
    """Write `text` to `path`, creating its directory."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and not os.access(path, os.W_OK):
        raise CannotEditError("it is read-only")
    write_file_atomically(path, text.encode())
