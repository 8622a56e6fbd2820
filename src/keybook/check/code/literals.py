"""Routes and run-time file names, which the code holds as strings, that left the code."""

import re
from collections.abc import Iterator, Sequence

from keybook.check.code.breakage import Breakage
from keybook.check.code.change import CodeChange
from keybook.check.code.file_types import is_auxiliary, is_configuration, is_script
from keybook.check.code.lines import Line
from keybook.check.code.names import NameReference, find_removed_names
from keybook.check.code.occurrences import Occurrence

_LITERAL = re.compile(
    r"(?:(?<![\w./~-])|(?<=:\d{4})|(?<=localhost))"
    r"/[a-z][\w-]+(?:/[a-z][\w-]*)*(?![\w./-])"  # a route
    r"|(?<![\w.)\]*-])\.[a-z]+[-_][\w-]+(?=/)"  # a hidden directory
    r"|(?<![\w.*-])[\w-]{4,}\.(?:jsonl?|ya?ml|toml|md|db|sqlite|log|txt|lock)(?![\w-]|\.\w)",
    re.ASCII,
)


def find_breakages(lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    references = [
        NameReference(line, match.start(), match[0], _list_spellings(match[0]))
        for line in lines
        if line.code_spans
        for match in _LITERAL.finditer(
            line.text if "://localhost" in line.text else line.text_without_urls
        )
        if line.get_code_span(match.start())
    ]
    for breakage in find_removed_names(references, change, _find_string):
        name = breakage.text.strip("/")
        is_file = any(x.paths.find_matches(name, as_suffix=True) for x in (change.old, change.new))
        if breakage.is_likely and not is_file:
            yield breakage


def _list_spellings(literal: str) -> tuple[str, ...]:
    """Return `literal` and the forms of a route's last segment or of a file name's stem."""
    if literal.startswith("/"):
        last_segment = literal.rpartition("/")[2]
        return literal, f"/{last_segment}", f'"{last_segment}"', f"'{last_segment}'"
    stem = literal.rpartition(".")[0] or literal
    return literal, f'"{stem}"', f"'{stem}'"


def _find_string(reference: NameReference, occurrences: list[Occurrence]) -> Occurrence | None:
    """The first occurrence as a whole string, outside tests, examples, config and scripts."""
    for found in occurrences:
        is_source = not any(
            test(found.path) for test in (is_auxiliary, is_configuration, is_script)
        )
        if is_source and found.is_string and found.term == reference.text:
            return found
    return None
