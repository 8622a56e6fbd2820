"""Importer for a directory of markdown files, such as an Obsidian or Dendron vault."""

import os
import re
from functools import partial
from pathlib import Path
from typing import NamedTuple

from keybook.extract.importers.base import ImportedMemory, ImportSource, make_item_error
from keybook.extract.importers.memory_limit import require_memory
from keybook.git.ignore_rules import find_ignored_files
from keybook.model import document, limits
from keybook.model.keys import normalize_key

NAME = "markdown"
SUFFIXES = (".md", ".markdown")
IGNORED_REASON = "git ignores it (to import it anyway, pass the file itself)"

_MAX_DEPTH = 2 * limits.MAX_KEY_SEGMENTS


class FileListing(NamedTuple):
    names: list[str]
    """The markdown files, relative to the listed directory."""
    skipped: list[ImportSource]
    """The git-ignored files and unreadable directories. Each raises when it is read."""


def list_sources(root: Path) -> list[ImportSource]:
    """Return a source for each markdown file under `root`."""
    files = list_files(root)
    return [make_source(root, name) for name in files.names] + files.skipped


def list_files(root: Path) -> FileListing:
    paths: list[str] = []
    unreadable: list[ImportSource] = []

    def skip_directory(directory: str, cause: object) -> None:
        unreadable.append(
            ImportSource(
                Path(directory).relative_to(root).as_posix(), partial(_raise_item_error, str(cause))
            )
        )

    for directory, subdirectories, names in os.walk(
        root, onerror=lambda e: skip_directory(e.filename, e.strerror)
    ):
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
        if len(Path(directory).parts) - len(root.parts) > _MAX_DEPTH:
            skip_directory(directory, f"the directory is nested more than {_MAX_DEPTH} levels deep")
            subdirectories.clear()
            continue
        markdown_names = (
            n for n in names if n.lower().endswith(SUFFIXES) and not n.startswith(".")
        )
        paths += [Path(directory, name).relative_to(root).as_posix() for name in markdown_names]
    # If two names map to one key, the name that equals the key sorts first and gets it.
    paths.sort(key=lambda name: (derive_key(name) != _remove_suffix(name).replace("/", "."), name))
    ignored_paths = find_ignored_files(str(root), paths)
    sizes = [_get_read_size(root / name) for name in paths if name not in ignored_paths]
    require_memory(root, sum(sizes), len(sizes))
    raise_ignored = partial(_raise_item_error, IGNORED_REASON)
    ignored = [ImportSource(name, raise_ignored) for name in paths if name in ignored_paths]
    return FileListing([name for name in paths if name not in ignored_paths], ignored + unreadable)


def make_source(root: Path, name: str) -> ImportSource:
    return ImportSource(name, partial(_read_memory, root, name))


def _get_read_size(path: Path) -> int:
    try:
        return min(path.stat().st_size, limits.MAX_FILE_BYTES)
    except OSError:  # `_read_memory` reports the cause
        return 0


def _raise_item_error(cause: str) -> ImportedMemory:
    raise make_item_error(cause)


def _remove_suffix(name: str) -> str:
    return name.rpartition(".")[0]


def derive_key(name: str) -> str:
    return normalize_key(_remove_suffix(name))


def require_key(name: str) -> str:
    if not (key := derive_key(name)):
        raise make_item_error("the file name has no letter or digit, so no key can be derived")
    return key


def read_file(root: Path, name: str) -> bytes:
    """Read up to one byte more than `MAX_FILE_BYTES` of the regular file `name` inside `root`."""
    path = root / name
    if not Path(os.path.realpath(path)).is_relative_to(root.resolve()):
        raise make_item_error("symbolic link to a file outside the imported directory")
    if not path.is_file():
        raise make_item_error("not a regular file")
    with path.open("rb") as file:
        return file.read(limits.MAX_FILE_BYTES + 1)


def _read_memory(root: Path, name: str) -> ImportedMemory:
    parsed, key = document.parse_document(read_file(root, name)), require_key(name)
    if parsed.problem:
        raise make_item_error(f"line {parsed.line}: {parsed.problem}")
    # The key drops the symbols of `C++` and `C#`, so the title keeps them for links.
    stem = Path(name).stem
    needs_title = re.search(r"\w[+#]+(?!\w)", stem) and "title" not in parsed.fields
    changes = {"title": stem} if needs_title else None
    data = document.render_document(parsed.value, parsed.header, changes)
    return ImportedMemory(key, data, value_line=parsed.line)
