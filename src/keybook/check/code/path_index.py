"""Looking up files and directories by whole path, by suffix and by glob."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable
from functools import cached_property

MODULE_EXTENSIONS = (
    *(".py", ".pyi", ".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".rb", ".rs", ".go"),
    *(".java", ".kt", ".scala", ".vue", ".svelte", ".php"),
)
_MAX_WILDCARDS = 6


class PathIndex:
    def __init__(self, files: Collection[str]) -> None:
        self.files = files

    @cached_property
    def directories(self) -> set[str]:
        directories = {""}
        for path in self.files:
            while (path := path.rpartition("/")[0]) not in directories:
                directories.add(path)
        return directories

    @cached_property
    def _paths_by_name(self) -> dict[str, list[str]]:
        paths_by_name: dict[str, list[str]] = {}
        for path in (*self.files, *self.directories):
            paths_by_name.setdefault(path.rpartition("/")[2], []).append(path)
        return paths_by_name

    def __contains__(self, path: str) -> bool:
        return path in self.files or path in self.directories

    def find_matches(self, pattern: str, *, as_suffix: bool = False) -> list[str]:
        """Return the files and directories that `pattern`, a path or a glob, matches.

        With `as_suffix`, it may match below any directory.
        """
        if not is_glob(pattern):
            if not as_suffix:
                return [pattern] if pattern in self else []
            same_name_paths = self._paths_by_name.get(pattern.rpartition("/")[2], ())
            return sorted(path for path in same_name_paths if f"/{path}".endswith(f"/{pattern}"))
        if len(re.findall(r"\*+", pattern)) > _MAX_WILDCARDS:  # matching would take too long
            return []
        regex = re.compile(("(?:.*/)?" if as_suffix else "") + translate_glob(pattern))
        literal = max(re.split(r"\{[^}]*\}|\*+/?", pattern), key=len)
        paths: Iterable[str] = (*self.files, *self.directories)
        return sorted(path for path in paths if literal in path and regex.fullmatch(path))

    @cached_property
    def _sorted_files(self) -> list[str]:
        return sorted(self.files)

    def list_files(self, directory: str) -> list[str]:
        """Return the sorted files at any depth below `directory`; none for the root, ""."""
        # "0" is the character after "/".
        start, end = (bisect_left(self._sorted_files, directory + suffix) for suffix in "/0")
        return self._sorted_files[start:end]


def is_glob(pattern: str) -> bool:
    return "*" in pattern or "{" in pattern


def translate_glob(pattern: str) -> str:
    """Convert a glob with `*`, `**` and braces to a regular expression."""

    def translate_token(match: re.Match[str]) -> str:
        token = match[0]
        if token.startswith("{") and len(token) > 1:
            return f"(?:{'|'.join(map(translate_glob, token[1:-1].split(',')))})"
        if token.startswith("**"):
            return "(?:.*/)?" if token.endswith("/") else ".*"
        return "[^/]*" if token == "*" else re.escape(token)

    return re.sub(r"\{[^{}]*\}|\*\*+/?|[^*{]+|.", translate_token, pattern)
