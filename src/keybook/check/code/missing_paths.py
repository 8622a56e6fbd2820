"""Paths that a new text names and that do not exist."""

import os
from collections.abc import Iterator, Sequence

from keybook.check.code.codebase import Codebase
from keybook.check.code.lines import Line
from keybook.check.code.path_index import MODULE_EXTENSIONS, PathIndex, is_glob
from keybook.check.code.path_references import (
    PathReference,
    extract_path_references,
    resolve_reference,
)
from keybook.check.code.polarity import Polarity, get_polarity
from keybook.git.snapshots import WorkingTree

_MIN_SIMILARITY = 85


def find_missing_paths(
    lines: Sequence[Line], codebase: Codebase, tree: WorkingTree
) -> Iterator[tuple[str, str | None]]:
    """Yield each missing path as written, with the existing path that was probably meant."""
    for line in lines:
        for reference in extract_path_references(line):
            start, text, pattern = reference.start, reference.text, reference.pattern
            if (
                _is_repository_path(reference, codebase.paths)
                and not resolve_reference(reference, codebase.paths)
                and get_polarity(line, start, start + len(text)) is not Polarity.DENIED
                and not os.path.lexists(os.path.join(tree.root, pattern))
                and not any(pattern.startswith(f"{path}/") for path in tree.submodules)
                and not tree.is_ignored([pattern, f"{pattern}/"])
            ):
                yield text, _suggest_path(pattern, codebase.paths)


def _is_repository_path(reference: PathReference, index: PathIndex) -> bool:
    """False for a route, a system path, a package, or prose such as "and/or"."""
    text, pattern = reference.text, reference.pattern
    first, _, rest = pattern.partition("/")
    if (
        is_glob(pattern)
        or text.startswith(("/", "@"))
        or ".." in pattern
        or ("." in first[1:] and rest)
    ):
        return False
    is_code = reference.line.get_code_span(reference.start) is not None
    if not rest:
        return is_code and not reference.line.is_fenced and text.endswith((*MODULE_EXTENSIONS, "/"))
    has_extension = "." in rest.rpartition("/")[2][1:] and rest[-1].isalpha()
    if first in index.directories:
        return is_code or has_extension or text.endswith("/") or "/" in rest
    return (
        text.endswith("/")
        or (text.endswith(MODULE_EXTENSIONS) and text.islower())
        or (is_code and has_extension)
    )


def _suggest_path(pattern: str, index: PathIndex) -> str | None:
    same_name_paths = index.find_matches(pattern.rpartition("/")[2], as_suffix=True)
    if len(same_name_paths) == 1:
        return same_name_paths[0]
    from rapidfuzz import fuzz, process

    candidates = same_name_paths or sorted([*index.files, *index.directories])
    best = process.extractOne(pattern, candidates, scorer=fuzz.ratio, score_cutoff=_MIN_SIMILARITY)
    return best[0] if best else None
