"""Dotted keys, such as `server.tls.enabled`, that left the configuration files."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

from keybook.check.code.breakage import Breakage
from keybook.check.code.change import CodeChange
from keybook.check.code.codebase import Codebase
from keybook.check.code.file_types import is_test
from keybook.check.code.lines import Line
from keybook.check.code.names import find_rename
from keybook.check.code.occurrences import Occurrence
from keybook.git.snapshots import WorkingTree

_DOTTED_KEY = re.compile(
    r"(?<![\w/.-])[A-Za-z][\w-]*(?:\.[A-Za-z][\w-]*)+(?![\w/(-]|\.\w)", re.ASCII
)
_EXTENSIONS = (".toml", ".yaml", ".yml", ".json", ".properties")
_MAX_PARSED_BYTES = 32_000
"""A larger file is a generated schema or data, and parsing it as YAML takes seconds."""
_CACHED_FILES = 128
_MAX_KEYS_PER_FILE = 50_000
"""Bounds the expansion of YAML aliases."""


def find_breakages(lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    changed_paths = _select_configuration(change.changed_paths)
    references = [
        (line, match)
        for line in (lines if changed_paths else ())
        if line.code_spans
        for match in _DOTTED_KEY.finditer(line.text_without_urls)
        if _is_written_as_key(line, match) and change.may_have_removed(match[0].rpartition(".")[2])
    ]
    keys = {match[0] for _, match in references}
    # Parsing is slow, and a key cannot be gone unless its last segment became rarer.
    segments = {key.rpartition(".")[2] for key in keys}
    old_counts, new_counts = (
        Counter(
            (x.path, x.term)
            for x in side.find_occurrences(segments, changed_paths)
            if _is_key_segment(x)
        )
        for side in (change.old, change.new)
    )
    decreases = old_counts - new_counts
    changed_paths = sorted({path for path, _ in decreases})
    keys = {key for key in keys if key.rpartition(".")[2] in {term for _, term in decreases}}
    origins = _find_keys(change.old, keys, changed_paths)
    # The changed files come first, so most checks do not search the others.
    kept = _find_keys(change.new, set(origins), changed_paths)
    missing_keys = origins.keys() - kept.keys()
    kept |= _find_keys(change.new, missing_keys, _select_configuration(change.new.code_paths))
    for line, match in references:
        if (key := match[0]) in origins and key not in kept:
            origin = origins[key]
            # A setting that is no longer written may still be read, with its default.
            is_read = change.new.find_occurrences([key], _select_source(change.new.code_paths))
            cause = origin.as_removed()
            message = f"the key `{key}` was removed from `{origin.path}`"
            replacement = None
            if not is_read and (rename := find_rename(origin, [origin], change)):
                replacement, cause = key.removesuffix(origin.term) + rename.name, rename.cause
                message = f"the key `{key}` was renamed to `{replacement}`"
            yield Breakage(line, match.start(), key, message, cause, not is_read, replacement)


def _is_written_as_key(line: Line, match: re.Match[str]) -> bool:
    span = line.get_code_span(match.start())
    if span is None or match[0].endswith(_EXTENSIONS):
        return False
    return not line.is_fenced or line.text.startswith(("=", "]", " = ", ": "), match.end())


def _select_configuration(paths: list[str]) -> list[str]:
    """Return the `paths` that end with one of `_EXTENSIONS`, excluding tests."""
    return [path for path in paths if path.endswith(_EXTENSIONS) and not is_test(path)]


def _select_source(paths: list[str]) -> list[str]:
    """Return the `paths` that are not tests and end with none of `_EXTENSIONS`."""
    return [path for path in paths if not path.endswith(_EXTENSIONS) and not is_test(path)]


def _find_keys(codebase: Codebase, keys: set[str], paths: list[str]) -> dict[str, Occurrence]:
    """Map the `keys` found at `paths` to their last segment's line; record file dependencies."""
    segments = {segment for key in keys for segment in key.split(".")}
    occurrences: dict[str, dict[str, Occurrence]] = {}
    for found in codebase.find_occurrences(segments, paths):
        if _is_key_segment(found):
            occurrences.setdefault(found.path, {}).setdefault(found.term, found)
    candidates = {
        path: matching
        for path, terms in occurrences.items()
        if (matching := [key for key in keys if terms.keys() >= set(key.split("."))])
    }
    origins: dict[str, Occurrence] = {}
    for path, data in codebase.snapshot.read_files(candidates):
        if unknown_keys := [key for key in candidates[path] if key not in origins]:
            file_keys = _list_keys(path, data) if len(data) <= _MAX_PARSED_BYTES else None
            # A file that is not parsed, such as a template, may have the key now, and is no
            # evidence that it had it before.
            is_assumed = file_keys is None and isinstance(codebase.snapshot, WorkingTree)
            for key in unknown_keys:
                if is_assumed or any(x.endswith(f".{key}") for x in file_keys or ()):
                    origins[key] = occurrences[path][key.rpartition(".")[2]]
                    codebase.record_dependency([path])
    return origins


def _is_key_segment(found: Occurrence) -> bool:
    after = found.text[found.column + len(found.term) :]
    if found.path.endswith((".toml", ".properties")):
        return re.match(r"[\w.\"-]*\s*[=:\]]", after) is not None
    return re.match(r"[\w.-]*[\"']?:", after) is not None


@lru_cache(_CACHED_FILES)
def _list_keys(path: str, data: bytes) -> list[str] | None:
    """Every key path of a file, each with a leading dot; None if the file cannot be parsed."""
    text = data.decode("utf-8-sig", "replace")
    if path.endswith(".properties"):
        return [f".{key}" for key in re.findall(r"(?m)^[ \t]*([\w.-]+)[ \t]*[=:]", text)]
    try:
        pending: list[tuple[str, object]] = [("", _parse_data(path, text))]
    except Exception:  # the format libraries share no exception type for invalid input
        return None
    for prefix, node in pending:
        if len(pending) > _MAX_KEYS_PER_FILE:
            return None
        if isinstance(node, dict):
            pending += ((f"{prefix}.{key}", value) for key, value in node.items())
        elif isinstance(node, list):
            pending += ((prefix, item) for item in node)
    return [prefix for prefix, _ in pending]


def _parse_data(path: str, text: str) -> object:
    if path.endswith(".toml"):
        import tomllib

        return tomllib.loads(text)
    if path.endswith(".json"):
        import json

        return json.loads(text)
    from ruamel.yaml import YAML

    return list(YAML(typ="base").load_all(text))
