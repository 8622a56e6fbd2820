"""Matching of the paths and globs in a memory's `about` field."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

# These bound the matching time. An entry over any limit is compared as a literal path only.
_MAX_GLOB_LENGTH = 300
_MAX_WILDCARDS = 6
_MAX_ALTERNATIVES = 100

_INNERMOST_BRACES = r"\{([^{}]*,[^{}]*)\}"


def covers_path(pattern: str, path: str) -> bool:
    """Return whether the `about` entry `pattern` applies to the file or directory `path`.

    Both are relative to the repository root. They match if one is or contains the other, or if
    `pattern` matches `path` as a gitignore glob. Braces list alternatives, as in `*.{ts,tsx}`.
    """
    path = normalize_path(path)
    return path == "." or any(_matches_glob(glob, path) for glob in _expand_braces(pattern))


def normalize_path(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./").strip("/")


@lru_cache(maxsize=1024)
def _expand_braces(pattern: str) -> frozenset[str]:
    """Return `pattern` and its expansions, normalized; `pattern` alone if it is over the limits."""
    expanded: set[str] = set()
    pending = [pattern] if len(pattern) <= _MAX_GLOB_LENGTH else []
    expansion_count = 1
    while pending and expansion_count <= _MAX_ALTERNATIVES:
        current = pending.pop()
        if braces := re.search(_INNERMOST_BRACES, current):
            prefix, suffix = current[: braces.start()], current[braces.end() :]
            pending += (prefix + option + suffix for option in braces[1].split(","))
            expansion_count += braces[1].count(",")
        else:
            expanded.add(current)
    return frozenset(map(normalize_path, {pattern} if pending else {pattern, *expanded}))


def _matches_glob(pattern: str, path: str) -> bool:
    if f"{path}/".startswith(f"{pattern}/") or f"{pattern}/".startswith(f"{path}/"):
        return True
    segments = _split_glob(pattern)
    return bool(segments) and _match_segments(segments, path.split("/"))


@lru_cache(maxsize=1024)
def _split_glob(pattern: str) -> list[str]:
    """Return the segments of the glob `pattern`; none if it is a plain path or over the limits."""
    if len(pattern) > _MAX_GLOB_LENGTH or not any(character in pattern for character in "*?["):
        return []
    # Outside a `**` segment, consecutive asterisks are equivalent to one.
    segments = [part if part == "**" else re.sub(r"\*+", "*", part) for part in pattern.split("/")]
    if sum(1 if part == "**" else part.count("*") for part in segments) > _MAX_WILDCARDS:
        return []
    segments = [part.replace("[^", "[!") for part in segments]
    return segments if len(segments) > 1 else ["**", *segments]


def _match_segments(segments: list[str], names: list[str]) -> bool:
    """Return whether the glob `segments` match the path `names` or one of its directories.

    Importing pathspec for this would take a third of a hook's time limit.
    """
    offsets = {0}
    for segment in segments:
        if segment == "**":
            offsets = set(range(min(offsets, default=len(names)), len(names)))
        else:
            offsets = {i + 1 for i in offsets if i < len(names) and fnmatchcase(names[i], segment)}
    return bool(offsets)


def get_literal_prefix(pattern: str) -> str:
    """Return the segments of `pattern` before its first wildcard or brace.

    A path that `pattern` covers is at, above or below this prefix, which may be empty.
    """
    literal, *rest = re.split(r"[*?\[{]", normalize_path(pattern), maxsplit=1)
    return literal.rpartition("/")[0] if rest else literal
