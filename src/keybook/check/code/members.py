"""Qualified names, such as `Git::Path` or `Client.close`, whose owner lost the member.

The member's name alone is often a common word that stays in the code.
"""

import re
from collections.abc import Iterator, Sequence

from keybook.check.code.breakage import Breakage
from keybook.check.code.change import CodeChange
from keybook.check.code.codebase import Codebase
from keybook.check.code.lines import Line
from keybook.check.code.occurrences import Occurrence

_QUALIFIED_NAME = re.compile(
    r"(?<![\w/-])(?=(([A-Za-z_]\w+)(?:::|\.|#)([A-Za-z_]\w{2,}))(?![\w/-]))", re.ASCII
)


def find_breakages(lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    references = [
        (line, match)
        for line in lines
        if line.code_spans
        for match in _QUALIFIED_NAME.finditer(line.text_without_urls)
        if line.get_code_span(match.start()) and change.may_have_removed(match[3])
    ]
    if not change.summary:
        names = {match[1] for _, match in references}
        used_names = change.new.find_used_terms(names, ())
        references = [(line, match) for line, match in references if match[1] not in used_names]
    members = {match[3] for _, match in references}
    old_declarations = _find_declarations(change.old, members, change.changed_paths)
    members = set(old_declarations)
    new_declarations = _find_declarations(
        change.new, members, change.changed_paths + change.added_paths
    )
    origins_by_name: dict[str, Occurrence | None] = {}
    for line, match in references:
        name, owner, member = match.group(1, 2, 3)
        # A declaration that moved to another file may be inherited or re-exported.
        if len(new_declarations.get(member, ())) >= len(old_declarations.get(member, ())):
            continue
        if name not in origins_by_name:
            origins_by_name[name] = _find_removed_member(
                name, owner, old_declarations[member], change
            )
        if origin := origins_by_name[name]:
            cause = origin.as_removed()
            yield Breakage(line, match.start(), name, f"`{name}` was removed", cause, True)


def _find_declarations(
    codebase: Codebase, members: set[str], paths: list[str] | None
) -> dict[str, list[Occurrence]]:
    """Group the declarations of `members` by name, in product files at `paths` (None: all)."""
    declarations: dict[str, list[Occurrence]] = {}
    product_paths = (
        x
        for x in (codebase.product_paths if paths is None else paths)
        if x in codebase.product_paths
    )
    for found in codebase.find_occurrences(members, product_paths):
        if not found.is_comment and _declares_member(found):
            declarations.setdefault(found.term, []).append(found)
    return declarations


def _declares_member(found: Occurrence) -> bool:
    if found.is_declaration:
        return found.is_global_declaration
    return found.is_definition and (found.term[0].isupper() or found.text.endswith(("{", ";")))


def _find_removed_member(
    name: str, owner: str, old_declarations: list[Occurrence], change: CodeChange
) -> Occurrence | None:
    """The old declaration if `owner` lost the member; if kept, record that file dependency."""
    origins = _select_owned(change.old, owner, old_declarations)
    if not origins or change.new.find_used_terms([name], change.changed_paths):
        return None
    member = origins[0].term
    remaining = _find_declarations(change.new, {member}, None).get(member, [])
    if kept := _select_owned(change.new, owner, remaining):
        change.new.record_dependency([kept[0].path])
        return None
    return origins[0]


def _select_owned(codebase: Codebase, owner: str, members: list[Occurrence]) -> list[Occurrence]:
    """The members in a file that declares or extends `owner`, or is named after it."""
    occurrences = codebase.find_occurrences([owner], {found.path for found in members})
    extension = rf"\b(?:impl|package|func \(\w+ \*?)\b.*{owner}\b|func \(\w+ \*{owner}\b"
    owner_paths = {
        found.path
        for found in occurrences
        if (found.is_declaration and owner[0].isupper()) or re.search(extension, found.text)
    }
    module = re.compile(rf"(?:^|/){owner}(?:\.\w+|/(?:__init__\.py|mod\.rs|index\.\w+))$")
    return [found for found in members if found.path in owner_paths or module.search(found.path)]
