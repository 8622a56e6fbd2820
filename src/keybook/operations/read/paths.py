"""Lookup of the memories that apply to a path.

A hook calls this on every file event, so it runs no git command and imports little.
"""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from keybook.model.globs import covers_path, normalize_path
from keybook.operations.scope import Scope
from keybook.store.index.files import Record
from keybook.store.index.full_text import HAS_ABOUT_LABEL, SearchFilter
from keybook.store.store import Store

if TYPE_CHECKING:
    from keybook.check.code.path_references import PathReference


def list_memories_for_paths(scope: Scope, paths: Iterable[str]) -> list[Record]:
    """Return the live memories whose `about` or whose path references cover one of `paths`.

    A path is absolute or relative to the repository root, and need not exist. The order is by
    importance, then by the length of the covering pattern. The records are not redacted.
    """
    matches = [
        match
        for path in paths
        for match in _find_matches(scope, scope.store.make_relative_to_repository(path))
    ]
    matches.sort(key=lambda match: (-(match[0].fields.importance or 0.5), -len(match[1])))
    return list({record.id: record for record, _ in matches}.values())


def _find_matches(scope: Scope, path: str) -> Iterator[tuple[Record, str]]:
    """Yield each memory with each of its patterns that covers the repository path `path`."""
    is_absolute, path = os.path.isabs(path), posixpath.normpath(normalize_path(path))
    if is_absolute or path.partition("/")[0] == "..":
        return
    if path == ".":
        records = scope.index.list_live_memories(
            SearchFilter(scope.project, labels=(HAS_ABOUT_LABEL,))
        )
        yield from ((record, path) for record in records)
        return
    for record in scope.index.list_about_candidates(scope.project, path):
        yield from ((record, glob) for glob in record.fields.about if covers_path(glob, path))
    prefilter = _compile_prefilter(path.split("/"))
    for record in scope.index.list_live_matching(scope.project, prefilter):
        for reference in _extract_references(scope.store, record, prefilter):
            if _is_covering_reference(scope.store, reference, path):
                yield record, reference.pattern


def _extract_references(
    store: Store, record: Record, prefilter: re.Pattern[str]
) -> Iterator["PathReference"]:
    """Yield the path references on the lines of `record` that match `prefilter`."""
    from keybook.check.code.lines import parse_lines
    from keybook.check.code.path_references import extract_path_references
    from keybook.check.memory_sources import make_memory_source

    for line in parse_lines(make_memory_source(store, record)):
        if prefilter.search(line.text):
            yield from extract_path_references(line)


def _compile_prefilter(segments: list[str]) -> re.Pattern[str]:
    """Return a regex that rejects most texts without a reference to the path of `segments`.

    A covering reference contains the last segment, or ends or has a wildcard after another one.
    """
    *directories, name = map(re.escape, segments)
    endings = (
        rf"{directory}(?:/(?!\w)|/[\w.-]*[*{{<]|(?<=/{directory})(?![\w/-])|[,}}])"
        for directory in directories
    )
    return re.compile("|".join([name, *endings]))


def _is_covering_reference(store: Store, reference: "PathReference", path: str) -> bool:
    """Return whether `reference` names `path`, a directory above it or a file below it.

    It is relative to the memory's directory or the root. If it exists in neither, it may omit
    leading directories, as `login.py` does for `src/api/login.py`.
    """
    if reference.is_bare_word:
        return False
    source = reference.line.source
    is_file_relative = reference.pattern.startswith("..")
    bases = [posixpath.dirname(source.path)] if is_file_relative else [source.directory, ""]
    patterns = [posixpath.normpath(posixpath.join(base, reference.pattern)) for base in bases]
    if any(covers_path(pattern, path) for pattern in patterns):
        return True
    return (
        f"/{reference.pattern}/" in f"/{path}/"
        and not reference.text.startswith(("/", "./"))
        and not any(os.path.lexists(os.path.join(store.repository_root, p)) for p in patterns)
    )
