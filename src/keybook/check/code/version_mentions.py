"""Distinguishing a required version from other mentions of the same version in a line."""

import re

from keybook.check.code.breakage import Breakage
from keybook.check.code.lines import Line

_MINIMUM_AFTER = (
    r"(?:\.x)?[*`]*(?:\+| or (?:later|newer|higher|above|greater)| and (?:later|up|above))"
)
_FEATURE_VERB = r"(?:introduced|added|deprecated|removed|stabili[sz]ed|fixed|changed|landed)"
_DATING_BEFORE = (
    rf"\b(?:since|as of|(?:{_FEATURE_VERB}|new|arrived|appeared|shipped|released) in"
    r"|(?:introduced|added|arrived|came|shipped) with|available (?:from|in|starting (?:in|with)))"
    r" (?:[a-z*`][\w.*`-]* ){0,2}[*`]*[a-z]*$"
)
_DATING_AFTER = rf"[*`]*(?:['’]s\b|[ -](?:syntax|features?|style)\b| {_FEATURE_VERB}\b| `\w+` \w)"


def is_feature_version(line: Line, start: int, end: int) -> bool:
    """Whether the version at `line.text[start:end]` dates a feature, as in "added in 3.12"."""
    previous = line.block[line.block_index - 1].text if line.block_index else ""
    before = f"{previous.rstrip()} {line.text[:start].lstrip()}"[-80:]
    return bool(
        re.search(_DATING_BEFORE, before, re.IGNORECASE)
        or re.match(_DATING_AFTER, line.text[end:], re.IGNORECASE)
    )


def has_minimum_suffix(line: Line, end: int) -> bool:
    """Whether "+", "or later" or a synonym follows the version that ends at offset `end`."""
    return re.match(_MINIMUM_AFTER, line.text[end:]) is not None


def select_requirements(breakages: list[Breakage]) -> list[Breakage]:
    """Filter the `breakages` of one version in one line to those that state the requirement.

    Of several in prose, that is the only one with a minimum suffix. Without exactly one such
    breakage, all are returned without a replacement.
    """
    in_prose = [x for x in breakages if not x.line.get_code_span(x.start)]
    if len(in_prose) < 2:
        return breakages
    minimums = [x for x in in_prose if has_minimum_suffix(x.line, x.end)]
    if len(minimums) == 1:
        return [x for x in breakages if x in minimums or x not in in_prose]
    return [x._replace(replacement=None) for x in breakages]
