"""Functions, types, fields and other identifiers that left the code."""

import re
from collections.abc import Iterator, Sequence

from keybook.check.code.breakage import Breakage
from keybook.check.code.change import CodeChange
from keybook.check.code.environment import is_variable_name
from keybook.check.code.file_types import is_auxiliary
from keybook.check.code.lines import Line
from keybook.check.code.names import NameReference, find_removed_names
from keybook.check.code.occurrences import Occurrence, is_comment

_IDENTIFIER = re.compile(r"(?<![\w/$-])[A-Za-z_]\w*(?:-[a-z0-9]+)*(?![\w/-])", re.ASCII)
_COMPOUND = re.compile(r"[a-z0-9][A-Z]|[A-Z]{2}[a-z]{2}|[^_]_[^_]")
_FILE_EXTENSION = re.compile(r"\.(?:[jt]sx?|py|rb|rs|go|kts?|java|md|json|ya?ml|toml|sh|txt)\b")
_MIN_LENGTH = 4


def find_breakages(lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    if summary := change.summary:  # Extraction is slower than this filter.
        lines = [line for line in lines if summary.has_removed_any_word(line.text_without_urls)]
    references = (reference for line in lines for reference in line.extract(_extract_symbols))
    for breakage in find_removed_names(references, change, _find_definition):
        # A package or a plugin is named by its directory alone.
        if not change.new.paths.find_matches(breakage.text, as_suffix=True):
            yield breakage


def _extract_symbols(line: Line) -> Iterator[NameReference]:
    """Yield compound or code-formatted identifiers, except short, file and UPPER_SNAKE names."""
    if not line.code_spans and not _COMPOUND.search(line.text):
        return
    for match in _IDENTIFIER.finditer(line.text_without_urls):
        name = match[0]
        if len(name) < _MIN_LENGTH or is_variable_name(name) or re.search(r"-\d+$", name):
            continue
        is_candidate = _COMPOUND.search(name) or (line.code_spans and _is_code(line, match))
        if is_candidate and not _FILE_EXTENSION.match(line.text, match.end()):
            yield NameReference(line, match.start(), name, (name,))


def _is_code(line: Line, match: re.Match[str]) -> bool:
    """Whether a plain word is written as code, and not as prose in a code block."""
    if not line.is_fenced:
        return line.get_code_span(match.start()) is not None
    is_accessed = line.text.endswith((".", "::", "@", "new "), 0, match.start())
    is_applied = line.text.startswith(("(", ".", "::", "<", "{", " = "), match.end())
    is_kebab_case = re.fullmatch(r"[a-z]+(?:-[a-z]+)+", match[0]) is not None
    return (is_accessed or is_applied or is_kebab_case) and not is_comment(line.text, match.start())


def _find_definition(reference: NameReference, occurrences: list[Occurrence]) -> Occurrence | None:
    """The occurrence that best defines the name; None if absent or local to a code example."""
    line, name = reference.line, reference.text
    is_compound = bool(_COMPOUND.search(name)) or "-" in name
    is_code = line.get_code_span(reference.start) is not None
    if _is_local_to_example(reference):
        return None
    if declarations := [found for found in occurrences if found.is_declaration]:
        return declarations[0]
    if line.text.endswith("::", 0, reference.start):
        variant = re.compile(rf"\s+{re.escape(name)}(?:,$|\(| \{{)")
        if variants := [found for found in occurrences if variant.match(found.text)]:
            return variants[0]
    if all(is_auxiliary(found.path) for found in occurrences):
        return None
    if not (is_compound or (is_code and (not line.is_fenced or name[0].isupper()))):
        return None
    return next(
        (
            found
            for found in occurrences
            if found.is_definition or (found.is_string and is_compound)
        ),
        None,
    )


def _is_local_to_example(reference: NameReference) -> bool:
    """Whether the fenced block declares the name as a variable of its own."""
    if not reference.line.is_fenced or not reference.text[0].islower():
        return False
    name = re.escape(reference.text)
    local = (
        rf"\b(?:const|let|var|val|for|as)\s+(?:mut\s+)?{name}\b|\b{name}(?:, \w+)* :=|^\s*{name} = "
    )
    return any(re.search(local, other.text) for other in reference.line.block)
