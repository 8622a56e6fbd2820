"""The `<!-- kb:ignore -->` directive."""

import re
from collections.abc import Callable, Iterable
from functools import cache

from keybook.check.code.source import Source
from keybook.model.findings import UNSUPPRESSIBLE_RULES, Finding, Place

_MARKER = "kb:ignore"
# A code span is matched first, so that a directive inside one is consumed with it.
_CODE_SPAN_OR_DIRECTIVE = (
    r"(?<!`)(`{1,20})(?!`).{1,1000}?(?<!`)\1(?!`)|(<!--\s*kb:ignore(?:[\s:][^>]{0,500})?-->)"
)


def find_ignored_lines(text: str, first_line: int = 1) -> dict[int, str]:
    """Map the number of each suppressed line to its text.

    A directive suppresses its own line or, if that line has no other text, the next one.
    """
    if _MARKER not in text:
        return {}
    lines = [*text.split("\n"), ""]
    ignored = {}
    for index, line in enumerate(lines):
        if _MARKER not in line:
            continue
        remainder = re.sub(_CODE_SPAN_OR_DIRECTIVE, lambda m: "" if m[2] else m[0], line)
        if remainder == line:
            continue
        if remainder.strip(" \t>"):
            ignored[first_line + index] = remainder.strip()
        else:
            ignored[first_line + index + 1] = lines[index + 1].strip()
    return ignored


def remove_ignored_findings(
    findings: Iterable[Finding], get_source: Callable[[str, str], Source | None]
) -> list[Finding]:
    """Drop the findings on suppressed lines. `get_source` takes a place's key and path."""

    @cache
    def get_ignored_lines(key: str, path: str) -> dict[int, str]:
        source = get_source(key, path)
        return find_ignored_lines(source.text, source.first_line) if source else {}

    def is_ignored(place: Place) -> bool:
        return place.line in get_ignored_lines(place.key, place.path)

    return [
        finding
        for finding in findings
        if finding.rule in UNSUPPRESSIBLE_RULES
        # The other places of a drift finding are its causes.
        or not any(map(is_ignored, finding.places[: 1 if finding.rule == "drift" else None]))
    ]
