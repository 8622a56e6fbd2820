"""Subcommands that the repository's own programs no longer define."""

import re
from collections.abc import Iterator, Sequence

from keybook.check.code.breakage import Breakage
from keybook.check.code.change import CodeChange
from keybook.check.code.codebase import Codebase
from keybook.check.code.lines import COMMAND_POSITION, Line
from keybook.check.code.names import find_rename
from keybook.check.code.occurrences import Occurrence
from keybook.check.code.programs import list_programs

_INVOCATION = re.compile(
    rf"{COMMAND_POSITION}(?:\S*/)?([a-z][\w-]+|(?<=run )--)"
    r"((?: [a-z][a-z0-9-]+){1,2})(?![\w./:=])"
)
# What precedes a subcommand's name in cobra, urfave/cli, commander, yargs, click, typer, argparse
# and Thor.
_REGISTRATION = (
    r"(?:\b(?:Use|Name|command):\s*|(?:[cC]ommand|group|add_parser)\(\s*(?:name\s*=\s*)?|\bdesc )"
    r"[\"'`]$"
)
_ALIAS = r"(?i:alias|(?:name|command|cmd)\w*(?:: \S+)?\s*:?= *[\"']$)"


def find_breakages(lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    references = [
        (line, match[1], match.start(2) + word.start(), word[0])
        for line in lines
        if line.code_spans
        for match in _INVOCATION.finditer(line.text)
        if line.get_code_span(match.start(1))
        for word in re.finditer(r"\S+", match[2])
        if change.may_have_removed(word[0]) or change.may_have_removed(_to_variant(word[0]))
    ]
    if not references:
        return
    # A long span of history is compared with many revisions, which mostly have today's programs.
    programs = list_programs(change.old if change.summary else change.new)
    programs.add("--")  # as in `cargo run -- serve`
    references = [reference for reference in references if reference[1] in programs]
    names = {name for *_, name in references}
    old = _find_registrations(change.old, names, change.changed_paths)
    remaining = _find_registrations(change.new, set(old), list(change.new.product_paths))
    for line, _, start, name in references:
        if name not in old or name in remaining:
            continue
        origin = old[name]
        rename = find_rename(origin, [origin], change) if origin.term == name else None
        cause = rename.cause if rename else origin.as_removed()
        outcome = f"renamed to `{rename.name}`" if rename else "removed"
        message = f"the subcommand `{name}` was {outcome}"
        replacement = rename.name if rename else None
        yield Breakage(line, start, name, message, cause, True, replacement, (origin.path,))


def _to_variant(name: str) -> str:
    """Convert `dry-run` to `DryRun`, the enum variant from which clap derives it."""
    return name.title().replace("-", "")


def _find_registrations(
    codebase: Codebase, names: set[str], paths: list[str]
) -> dict[str, Occurrence]:
    """Map subcommand `names` to their product-code registrations; record file dependencies."""
    spellings = {spell(name): name for name in names for spell in (_to_variant, _to_function, str)}
    occurrences = codebase.find_occurrences(
        spellings, (x for x in paths if x in codebase.product_paths)
    )
    candidate_paths = {found.path for found in occurrences}
    markers = codebase.find_occurrences(["Subcommand", "typer", "click"], candidate_paths)
    framework_paths = {found.path for found in markers}
    registrations = {}
    for found in occurrences:
        before, after = found.text[: found.column], found.text[found.column + len(found.term) :]
        is_variant = not before.strip() and re.match(r"[,(]| \{", after) and found.term[0].isupper()
        is_derived = found.path in framework_paths and (
            is_variant or re.match(r"(?:async )?def $", before)
        )
        is_named = re.search(_REGISTRATION, before) and re.match(r"[\"'` ]", after)
        is_alias = found.is_string and re.search(_ALIAS, before)
        is_dispatched = found.is_string and (re.match(r'" *(?:=>|\|)', after) or "case " in before)
        if not found.is_comment and (is_derived or is_named or is_alias or is_dispatched):
            registrations[spellings[found.term]] = found
            codebase.record_dependency([found.path])
    return registrations


def _to_function(name: str) -> str:
    return name.replace("-", "_")
