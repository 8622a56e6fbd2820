"""The table of reference kinds, and running them on one change."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module

from keybook.check.code.breakage import Breakage
from keybook.check.code.change import CodeChange
from keybook.check.code.file_types import is_configuration
from keybook.check.code.lines import COMMENT_MARKER, Line


def _removes_files(change: CodeChange) -> bool:
    return bool(change.removed_paths)


def _edits_manifests(change: CodeChange) -> bool:
    """Whether `change` edits a parsable manifest or removes any file."""
    return bool(change.removed_paths or change.changed_manifests[0])


def _edits_configuration(change: CodeChange) -> bool:
    return any(map(is_configuration, change.changed_paths))


def _edits_values(change: CodeChange) -> bool:
    """Whether `change` edits a literal; always true if it has no `summary`."""
    return change.summary is None or bool(change.summary.value_edits)


def _removes_code(change: CodeChange) -> bool:
    """Whether a removed or edited line has a word; always true without `change.summary`."""
    return change.summary is None or change.summary.has_removals


# Each kind is a module of this package with `find_breakages(lines, change)`. It is imported only
# for a change that meets its condition. Of two equal breakages, the earlier kind's is reported.
KINDS: dict[str, Callable[[CodeChange], bool]] = {
    "paths": _removes_files,
    "commands": _edits_manifests,
    "modules": _removes_files,
    "versions": _edits_manifests,
    "dependencies": _edits_manifests,
    "flags": _removes_code,
    "environment": _removes_code,
    "symbols": _removes_code,
    "members": _removes_code,
    "config_keys": _edits_configuration,
    "subcommands": _removes_code,
    "usages": _removes_code,
    "constants": _edits_values,
    "literals": _removes_code,
}


def find_breakages(kind: str, lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    """Run one kind, leaving out the references that their line forbids or calls past."""
    if not KINDS[kind](change):
        return
    for breakage in import_module(f"{__package__}.{kind}").find_breakages(lines, change):
        from keybook.check.code.polarity import Polarity, get_polarity

        if breakage.replacement and _is_contrasted(kind, breakage, breakage.replacement):
            breakage = breakage._replace(replacement=None)  # the text contrasts the two
        polarity = get_polarity(breakage.line, breakage.start, breakage.end)
        if polarity is Polarity.PROTECTED and not breakage.replacement:
            yield breakage._replace(is_likely=False)
        elif polarity is not Polarity.DENIED:
            yield breakage


def _is_contrasted(kind: str, breakage: Breakage, replacement: str) -> bool:
    """Whether the paragraph of `breakage` already has `replacement`, other than as English."""
    line = breakage.line
    lines = [line] if line.is_fenced else line.block
    paragraph = " ".join(other.text for other in lines)
    pattern = rf"(?<![\w./-]){re.escape(replacement)}(?![\w/-]|\.\w)"
    is_word = replacement.isalpha() and replacement.islower()
    if not is_word or kind in ("dependencies", "constants"):  # prose names tools and values
        return re.search(pattern, paragraph) is not None
    spans = (other.text[start:end] for other in lines for start, end in other.code_spans)
    code = " ".join(re.split(COMMENT_MARKER, span)[0] for span in spans)
    program = re.findall(r"(\w+) $", line.text[: breakage.start])
    cues = "|".join(["now", "called", "named", "use", "or", "→", "->", *program])
    return bool(
        re.search(pattern, code) or re.search(rf"(?<!\w)(?i:{cues}) [*\"']*{pattern}", paragraph)
    )


def remove_overlaps(breakages: Iterable[Breakage]) -> list[Breakage]:
    """Keep one breakage per span of text; a `possible` one needs a `cause` new to its line."""
    kept: dict[Line, list[Breakage]] = {}
    for breakage in sorted(breakages, key=lambda x: (not x.is_likely, x.replacement is None)):
        others = kept.setdefault(breakage.line, [])
        overlaps = any(x.start < breakage.end and breakage.start < x.end for x in others)
        is_redundant = any(x.cause == breakage.cause for x in others)
        if not overlaps and (breakage.is_likely or not is_redundant):
            others.append(breakage)
    return [breakage for breakages in kept.values() for breakage in breakages]
