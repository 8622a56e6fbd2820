"""The journal: every text that kb writes or replaces, as JSON Lines that are only appended to.

A line is a `JournalEntry` or a `CommitRecord`. Their field names are the on-disk format.
"""

import json
import os
import stat
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from io import FileIO
from typing import Any, NamedTuple

from keybook.store.filesystem import NO_FOLLOW

_IDENTITY_BYTES = 20
"""Long enough to include the random `op` of the first line."""


class JournalEntry(NamedTuple):
    """One text of the file `path`, relative to the store."""

    op: str
    """A random id shared by the entries of one write."""
    store: str
    """The store directory, relative to the repository root."""
    path: str
    text: str | None
    """None for a deletion. Bytes that are not UTF-8 are kept as surrogate escapes."""
    time: float
    written: bool = False
    """True if kb wrote this text; False if it is the text that kb replaced."""
    branch: str = ""
    base: str | None = None
    """The commit id of HEAD at the time."""
    author: str | None = None
    why: str | None = None
    moved_from: str | None = None
    commit: str | None = None

    @property
    def data(self) -> bytes | None:
        return None if self.text is None else self.text.encode(errors="surrogateescape")


class CommitRecord(NamedTuple):
    """Records that `commit` contains the entries of the write `op`."""

    commit: str
    store: str
    op: str
    earlier: list[tuple[str, str]]
    """The `op` and path of each entry of an earlier write that this commit includes."""


def decode_text(data: bytes | None) -> str | None:
    """Decode `data` for `JournalEntry.text`, keeping invalid UTF-8 as surrogate escapes."""
    return None if data is None else data.decode(errors="surrogateescape")


def get_shared_path(common_dir: str) -> str:
    """Return the path of the journal that all worktrees of `common_dir` share."""
    return os.sep.join((common_dir, "kb", "journal.jsonl"))


def get_local_path(local_directory: str) -> str:
    """Return the journal's path for when `.git` is read-only. It is unique to this clone."""
    checksum = zlib.crc32(os.fsencode(f"{local_directory}{os.stat(local_directory).st_ino}"))
    return os.path.join(local_directory, f"journal-{checksum:08x}.jsonl")


def list_local_paths(local_directory: str) -> list[str]:
    """Return the paths of all journals in `local_directory`, except symbolic links."""
    try:
        names = [name for name in os.listdir(local_directory) if name.startswith("journal-")]
    except (FileNotFoundError, NotADirectoryError):
        return []
    paths = (
        os.path.join(local_directory, name) for name in sorted(names) if name.endswith(".jsonl")
    )
    return [path for path in paths if not any(map(os.path.islink, (local_directory, path)))]


def append_lines(path: str, lines: Iterable[JournalEntry | CommitRecord]) -> None:
    fields = (
        {name: value for name, value in line._asdict().items() if value is not None}
        for line in lines
    )
    # The leading newline terminates a line that a killed process left incomplete.
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    data = "".join(f"\n{encode(line)}" for line in fields) + "\n"
    with open(
        os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | NO_FOLLOW, 0o666), "ab"
    ) as file:
        file.write(data.encode(errors="backslashreplace"))  # writes a surrogate as a JSON escape


def _parse_line(line: bytes) -> JournalEntry | CommitRecord | None:
    """Return the record in `line`, or None if it is malformed."""
    try:
        fields: dict[str, Any] = {**json.loads(line)}
        return (
            CommitRecord(**fields)
            if "earlier" in fields
            else JournalEntry(text=fields.pop("text", None), **fields)
        )
    except (ValueError, TypeError):
        return None


def read_identity(path: str) -> tuple[str, int] | None:
    """Return an id that changes when the journal `path` is replaced, and its size.

    The id includes the first bytes, because inodes are reused. Returns None unless `path` is a
    readable file.
    """
    with suppress(OSError):
        if stat.S_ISREG((status := os.stat(path)).st_mode):
            with FileIO(path) as file:
                return f"{status.st_ino}-{file.read(_IDENTITY_BYTES).hex()}", status.st_size
    return None


def read_lines(
    path: str, offset: int
) -> Iterator[tuple[int, int, JournalEntry | CommitRecord | None]]:
    """Yield start, end and record (None if malformed) of each complete line from `offset`."""
    with open(path, "rb") as file:
        file.seek(offset)
        for line in file:
            if not line.endswith(b"\n"):
                return
            yield offset, offset + len(line), _parse_line(line) if len(line) > 1 else None
            offset += len(line)


def read_entry(path: str, offset: int) -> JournalEntry:
    _, _, entry = next(read_lines(path, offset))
    assert isinstance(entry, JournalEntry)
    return entry


def remove_lines(path: str, offsets: Collection[int]) -> None:
    """Rewrite the journal without the lines at `offsets`, and without malformed lines.

    A malformed line is removed because it may contain part of a purged text.
    """
    temporary_path = f"{path}.new"
    with suppress(FileNotFoundError):  # left by a killed process; contains old texts
        os.unlink(temporary_path)
    try:
        with open(path, "rb") as old_file, open(temporary_path, "xb") as new_file:
            new_file.write(
                os.urandom(_IDENTITY_BYTES // 2).hex().encode() + b"\n"
            )  # a new identity
            offset = 0
            for line in old_file:
                if offset not in offsets and _parse_line(line):
                    new_file.write(line)
                offset += len(line)
        os.replace(temporary_path, path)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary_path)
