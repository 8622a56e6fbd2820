"""Versions of toolchains and dependencies that the manifests no longer declare."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from keybook.check.code.breakage import Breakage, Cause
from keybook.check.code.change import CodeChange
from keybook.check.code.dependencies import get_common_names
from keybook.check.code.file_types import is_auxiliary
from keybook.check.code.lines import Line
from keybook.check.code.manifests import DEPENDENCY, PACKAGE, TOOLCHAIN, Declaration
from keybook.check.code.version_mentions import (
    has_minimum_suffix,
    is_feature_version,
    select_requirements,
)

Version = tuple[str, ...]

_ALIASES = {
    "go": ("golang",),
    "node": ("node.js", "nodejs"),
    "rust": ("msrv", "rustc", "rust-version"),
    "java": ("jdk",),
    "python": ("cpython", "requires-python"),
    "postgres": ("postgresql",),
}
_NUMBER = r"\d+(?:\.\d+){0,3}"
_CONNECTOR = (
    r"(?:\.?js)?(?:[\s*`\"':=@(~^>≥|-]"
    r"|\b(?:version|is|to|at|least|of|minimum|pinned|currently)\b){0,12}v?"
)
_MINIMUM_BEFORE = r">|≥|\^|at least|minimum|msrv"


class VersionChange(NamedTuple):
    path: str
    old: Declaration
    new: Declaration


def find_breakages(lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    text = "\n".join([f"{line.label} {line.text}" for line in lines]).lower()
    lowered_lines = text.split("\n")
    for version_change in _iterate_version_changes(change):
        names = _get_names(version_change.old)
        if not any(name in text for name in names):
            continue
        indexes = {i for name in names for i, line in enumerate(lowered_lines) if name in line}
        name = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
        claim = re.compile(
            rf"(?<![\w-])(?:{name}){_CONNECTOR}(?P<after>{_NUMBER})(?!\d|\.\d|[a-z%])"
            rf"|(?<![\w.])(?P<before>20\d\d)(?= (?:{name})\b)",
            re.IGNORECASE,
        )
        for line in (lines[index] for index in sorted(indexes)):
            matches = claim.finditer(f"{line.label} {line.text_without_urls}")
            breakages = (_check_claim(line, x, version_change, change) for x in matches)
            yield from select_requirements([x for x in breakages if x])


def _get_names(declaration: Declaration) -> set[str]:
    return get_common_names(declaration.name) | set(_ALIASES.get(declaration.name, ()))


def _parse_version(constraint: str) -> Version:
    """The pinned or lowest version of a constraint; empty if it has none."""
    match = re.search(rf"(?<![<\d.])(?<!<=)(?<!< )(?<!!=){_NUMBER}", constraint)
    return tuple(match[0].split(".")) if match else ()


def _matches_version(claimed: Version, declared: Version) -> bool:
    """Whether `claimed` is a prefix of the zero-padded `declared`; false if that is empty."""
    padded = declared + ("0",) * (len(claimed) - len(declared))
    return bool(declared) and padded[: len(claimed)] == claimed


def _is_minimum(path: str, declaration: Declaration) -> bool:
    is_floor = path.endswith(("go.mod", "Cargo.toml")) and declaration.kind == TOOLCHAIN
    return is_floor or declaration.value.startswith((">", "^", "~"))


def _iterate_version_changes(change: CodeChange) -> Iterator[VersionChange]:
    """Yield declarations that changed to exactly one new version, outside auxiliary files."""
    old_manifests, new_manifests = change.changed_manifests
    for path, entries in old_manifests.items():
        new_entries: dict[tuple[str, str], list[Declaration]] = {}
        for entry in new_manifests.get(path) or ():
            new_entries.setdefault((entry.kind, min(_get_names(entry))), []).append(entry)
        for old in entries or () if not is_auxiliary(path) else ():
            if old.kind not in (DEPENDENCY, TOOLCHAIN, PACKAGE) or not _parse_version(old.value):
                continue
            successors = new_entries.get((old.kind, min(_get_names(old))), [])
            versions = {_parse_version(entry.value) for entry in successors}
            if len(versions) == 1 and versions.isdisjoint([(), _parse_version(old.value)]):
                yield VersionChange(path, old, successors[0])


def _check_claim(
    line: Line, match: re.Match[str], version_change: VersionChange, change: CodeChange
) -> Breakage | None:
    """Check `match`, whose string is `line.label`, a space and the text of `line`."""
    group = "after" if match["after"] else "before"
    text = match[group]
    start, end = (offset - len(line.label) - 1 for offset in match.span(group))
    if start < 0 or is_feature_version(line, start, end):
        return None
    claimed = tuple(text.split("."))
    path, old, new = version_change
    old_version, new_version = _parse_version(old.value), _parse_version(new.value)
    if not _matches_version(claimed, old_version) or _matches_version(claimed, new_version):
        return None
    directory = line.source.directory
    if directory and "/" in path and not path.startswith(f"{directory}/"):
        return None  # another package's manifest
    claims_minimum = bool(
        re.search(_MINIMUM_BEFORE, match[0], re.IGNORECASE) or has_minimum_suffix(line, end)
    )
    others = [
        (other_path, entry)
        for kind in {old.kind, TOOLCHAIN}
        for other_path, entry in change.new.iterate_declarations(kind)
        if entry.name == old.name
        if not directory or "/" not in other_path or other_path.startswith(f"{directory}/")
    ]
    agreeing = [
        (x, entry) for x, entry in others if _matches_version(claimed, _parse_version(entry.value))
    ]
    if claims_minimum and not _is_minimum(path, old):
        # A newer pin satisfies a stated minimum, unless the pin is all that declares one.
        if agreeing or any(_is_minimum(*other) for other in others):
            return None
    elif claims_minimum:
        agreeing = [other for other in agreeing if _is_minimum(*other)]
    is_history = re.search(
        r"\b(?:since|in|before|after|from|until|as of)\W*$",
        match.string[: match.start()],
        re.IGNORECASE,
    )
    is_range = re.match(rf"\s*(?:[-–,/]|to|through|and|or)\s*v?{_NUMBER}", line.text[end:])
    replacement = ".".join(new_version[: len(claimed)])
    new_mentions = re.finditer(rf"(?<![\d.]){re.escape(replacement)}", line.text)
    if not claims_minimum and any(has_minimum_suffix(line, x.end()) for x in new_mentions):
        return None  # `line` already states the new requirement
    shown_old, shown_new = (".".join(version) for version in (old_version, new_version))
    return Breakage(
        *(line, start, text),
        f"`{old.name}` changed from {shown_old} to {shown_new} in `{path}`",
        Cause(path, new.line, f"{new.name} {new.value}"),
        is_likely=not agreeing and not is_history and (old.kind != PACKAGE or not line.is_fenced),
        replacement=None if is_range else replacement,
        is_specific=old.kind == TOOLCHAIN,
    )
