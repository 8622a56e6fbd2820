"""Dotted module names, such as `app.auth.tokens` or `crate::auth::tokens`, whose file is gone."""

import re
from collections.abc import Iterator, Sequence

from keybook.check.code.breakage import Breakage, Cause
from keybook.check.code.change import CodeChange
from keybook.check.code.lines import Line
from keybook.check.code.path_index import PathIndex

_MODULE_NAME = re.compile(r"(?<![\w/.:-])[a-z_]\w*(?:(?:\.|::)[A-Za-z_]\w*)+(?![\w/-])", re.ASCII)
_EXTENSIONS = (".py", ".rs", ".java", ".kt", ".scala")


def find_breakages(lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    if not any(path.endswith(_EXTENSIONS) for path in change.removed_paths):
        return
    for line in lines:
        for match in _MODULE_NAME.finditer(line.text_without_urls) if line.code_spans else ():
            if line.get_code_span(match.start()) and (breakage := _check_name(line, match, change)):
                yield breakage


def _check_name(line: Line, match: re.Match[str], change: CodeChange) -> Breakage | None:
    """Check the longest prefix of the name that was a module."""
    separator = "::" if "::" in match[0] else "."
    parts = match[0].split(separator)
    for length in range(min(len(parts), 12), 1, -1):
        name = separator.join(parts[:length])
        suffix = "/".join(parts[:length]).replace("crate/", "src/", parts[0] == "crate")
        if not (old_paths := _find_modules(change.old.paths, suffix)):
            continue
        path = old_paths[0]
        if _find_modules(change.new.paths, suffix) or change.new.find_used_terms([name], ()):
            return None
        if path.endswith(".kt") and change.new.find_used_terms([parts[length - 1]], ()):
            return None  # a Kotlin class need not be in a file of its name
        replacement = (
            _get_new_name(path, suffix, separator, change) if len(old_paths) == 1 else None
        )
        outcome = f"renamed to `{replacement}`" if replacement else "removed"
        cause = Cause(path, 1, "(removed)")
        message = f"the module `{name}` was {outcome}"
        return Breakage(
            line,
            match.start(),
            name,
            message,
            cause,
            True,
            replacement,
            is_specific=True,
        )
    return None


def _find_modules(index: PathIndex, suffix: str) -> list[str]:
    """The module files that match `suffix`, plus the first source file of each such package."""
    paths = [x for end in _EXTENSIONS for x in index.find_matches(suffix + end, as_suffix=True)]
    for directory in index.find_matches(suffix, as_suffix=True):
        paths += sorted(x for x in index.list_files(directory) if x.endswith(_EXTENSIONS))[:1]
    return paths


def _get_new_name(path: str, suffix: str, separator: str, change: CodeChange) -> str | None:
    """The dotted name of the moved module; None for `::` names or if it left its source root."""
    source_root, _, rest = path.rpartition(suffix)
    destination = change.get_destination(path) or ""
    if separator != "." or not (destination.startswith(source_root) and destination.endswith(rest)):
        return None
    name = destination[len(source_root) : -len(rest)].replace("/", ".")
    return name if _MODULE_NAME.fullmatch(name) else None
