"""Call forms, such as `registry.lookup(` or `register(Schema`, that the code stopped using.

Each word of such a form may remain in the code, so a search for single names misses it.
"""

import re
from collections.abc import Iterator, Sequence

from keybook.check.code.breakage import Breakage
from keybook.check.code.change import CodeChange
from keybook.check.code.file_types import is_auxiliary
from keybook.check.code.lines import Line
from keybook.check.code.names import NameReference, find_removed_names
from keybook.check.code.occurrences import Occurrence

_CALL = re.compile(r"(?<![\w/-])(?:([A-Z]\w+)\.)?([A-Za-z_]\w{3,})\((?=([A-Z]\w+)[,)]|)", re.ASCII)
_MIN_CALL_COUNT = 4
"""Fewer calls than this may all disappear by chance while the form stays valid."""


def find_breakages(lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    functions, forms = [], []
    for line in lines:
        for match in _CALL.finditer(line.text) if line.code_spans and "(" in line.text else ():
            receiver, function, argument = match.groups()
            if not line.get_code_span(match.start()):
                continue
            if receiver:
                forms.append(NameReference(line, match.start(), match[0][:-1], (match[0],)))
            elif argument:
                text = f"{function}({argument}"
                forms.append(NameReference(line, match.start(), text, (text,)))
            if not line.is_fenced and line.text[match.start(2) - 1] == "`":
                # Any of these may follow the name of a function where it is declared.
                spellings = tuple(
                    function + suffix for suffix in ("(", "<", "[T", " = (", " = async")
                )
                functions.append(NameReference(line, match.start(2), function, spellings))
    for breakage in find_removed_names(functions, change, _find_declaration):
        if breakage.is_likely:
            yield breakage._replace(
                message=f"the function `{breakage.text}` was removed", replacement=None
            )

    def find_established_use(reference: NameReference, uses: list[Occurrence]) -> Occurrence | None:
        """Return `uses[0]` if the old code defined the callee and had `_MIN_CALL_COUNT` calls."""
        head = re.split(r"[.(]", reference.text)[0]
        calls = change.old.find_occurrences(reference.spellings, change.changed_paths)
        if len(calls) < _MIN_CALL_COUNT or is_auxiliary(uses[0].path):
            return None
        definitions = change.old.find_occurrences([head], change.changed_paths)
        return uses[0] if any(found.is_definition for found in definitions) else None

    for breakage in find_removed_names(forms, change, find_established_use):
        shown = breakage.text + (", …)" if "(" in breakage.text else "(…)")
        yield breakage._replace(message=f"the code no longer calls `{shown}`", replacement=None)


def _find_declaration(reference: NameReference, occurrences: list[Occurrence]) -> Occurrence | None:
    """The first declaration among `occurrences` outside tests, examples and vendored code."""
    return next((x for x in occurrences if x.is_declaration and not is_auxiliary(x.path)), None)
