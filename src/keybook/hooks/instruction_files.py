"""Reading the instruction files that a client loads at the start of a session."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from keybook.hooks.events import read_project_file

_IMPORT_PATTERN = r"(?<!\S)@(\S+)"
_MAX_IMPORT_DEPTH = 4
_FRONT_MATTER_PATTERN = r"(?s)---\r?\n(.*?)\n---"


def read_files(project_root: str, names: Iterable[str], limit: int = 1_000_000) -> dict[str, str]:
    """Return up to `limit` bytes of each non-empty file in `names`, by its real path."""
    paths = (os.path.realpath(os.path.join(project_root, name)) for name in names)
    return {path: text for path in paths if (text := read_project_file("", path, limit))}


def read_with_imports(project_root: str, names: Iterable[str]) -> dict[str, str]:
    """Like `read_files`, and include the project's files that they import with `@path`."""
    from keybook.model.markdown_spans import mask_code

    files: dict[str, str] = {}
    real_root = os.path.realpath(project_root)
    for _ in range(_MAX_IMPORT_DEPTH + 1):
        new_files = {p: t for p, t in read_files(project_root, names).items() if p not in files}
        files |= new_files
        imported_paths = (
            os.path.normpath(os.path.join(os.path.dirname(path), name))
            for path, text in new_files.items()
            if re.search(_IMPORT_PATTERN, text)
            for name in re.findall(_IMPORT_PATTERN, mask_code(text))
            if "\0" not in name
        )
        names = [path for path in imported_paths if Path(path).is_relative_to(real_root)]
    return files


def iter_rule_files(project_root: str, glob: str) -> Iterator[tuple[str, str]]:
    """Yield the path and the front matter of each file that matches `glob`."""
    for path, text in read_files(project_root, map(str, Path(project_root).glob(glob))).items():
        match = re.match(_FRONT_MATTER_PATTERN, text)
        yield path, match[1] if match else ""
