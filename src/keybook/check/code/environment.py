"""Environment variables, and constants named like them, that left the code."""

import re
from collections.abc import Iterator, Sequence

from keybook.check.code.breakage import Breakage
from keybook.check.code.change import CodeChange
from keybook.check.code.file_types import is_auxiliary, is_configuration, is_script
from keybook.check.code.lines import Line
from keybook.check.code.names import NameReference, find_removed_names
from keybook.check.code.occurrences import Occurrence

_VARIABLE = re.compile(
    r"(?<![\w/-])[A-Z][A-Z0-9]*(?:_+[A-Z0-9]+)+(?![\w/*]|\.[a-z]{2,4}\b(?!\())|(?<=\*\*)[A-Z][A-Z0-9]*(?:_+[A-Z0-9]+)+(?=\*\*)"
)


def is_variable_name(name: str) -> bool:
    """Whether `name` is in UPPER_SNAKE_CASE, with at least one underscore."""
    return "_" in name and _VARIABLE.fullmatch(name) is not None


def find_breakages(lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    literal = [x for line in lines if "_" in line.text for x in line.extract(_extract_variables)]
    breakages = list(find_removed_names(literal, change, _find_definition))
    yield from (breakage for breakage in breakages if not _is_derived(breakage.text, change))
    reported = {breakage.text for breakage in breakages}
    derived = [
        reference._replace(spellings=(reference.text, key, key.replace("_", "-")))
        for reference in literal
        if reference.text not in reported
        and "_" in (key := reference.text.partition("_")[2].lower())
    ]
    yield from find_removed_names(derived, change, _find_setting)


def _extract_variables(line: Line) -> Iterator[NameReference]:
    for match in _VARIABLE.finditer(line.text_without_urls):
        yield NameReference(line, match.start(), match[0], (match[0],))


def _is_derived(name: str, change: CodeChange) -> bool:
    """Whether the new code has both the prefix string and the key of a name like APP_LOG_LEVEL."""
    prefix, _, key = name.partition("_")
    prefixes = [f"{quote}{prefix}{end}{quote}" for quote in "\"'" for end in ("", "_")]
    used_terms = change.new.find_used_terms([*prefixes, key, key.lower()], change.changed_paths)
    return not used_terms.isdisjoint(prefixes) and not used_terms.isdisjoint([key, key.lower()])


def _find_definition(reference: NameReference, occurrences: list[Occurrence]) -> Occurrence | None:
    """The first declaration, else a product use other than a script or config assignment."""
    for found in occurrences:
        if found.is_declaration:
            return found
    for found in occurrences:
        is_assignment = re.match(r"[\"']?\s*[=:]", found.text[found.column + len(found.term) :])
        is_launcher = is_script(found.path) or is_configuration(found.path)
        is_template = ".env" in found.path
        if (is_template or not (is_assignment and is_launcher)) and not is_auxiliary(found.path):
            return found
    return None


def _find_setting(reference: NameReference, occurrences: list[Occurrence]) -> Occurrence | None:
    """The first occurrence as a whole string in product code that is not configuration."""
    in_product = (found for found in occurrences if not is_auxiliary(found.path))
    return next((x for x in in_product if x.is_string and not is_configuration(x.path)), None)
