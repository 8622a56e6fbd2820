"""Command-line flags that the repository's programs no longer define."""

import re
from collections.abc import Iterable, Iterator, Sequence

from keybook.check.code.breakage import Breakage
from keybook.check.code.change import CodeChange
from keybook.check.code.file_types import is_auxiliary
from keybook.check.code.lines import Line
from keybook.check.code.names import NameReference, find_removed_names, list_spellings
from keybook.check.code.occurrences import Occurrence
from keybook.check.code.programs import list_programs

_FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9]+(?:-[a-z0-9]+)*(?![\w-])")
_LAUNCHER = r"\b(?:run|exec|start|python3?|node|tsx|ruby|java|bun|deno|pnpm|yarn|just|task)\b| -- "
"""A command with one of these passes its flags on, mostly to the repository's own program."""
_OPTION_API = (
    r"(?i:add_?argument|option|flag|\blong\b|opts?\.on|getopt|\barg[sv]?\b.*(?:==|includes| in ))"
    r"|\bcase\b|==|\bin (?:sys\.)?arg|^\s*[\"']?-[\w|\"' -]*(?:\)|=>|,$|:)"
    r"|^\s*[\"'](?:-\w, ?-x\b|-x [<\[])"  # a usage string, such as '-o, --output <file>'
)
_DERIVING_PARSERS = (
    *("typer", "fire", "tyro", "cyclopts", "absl", "pydantic_settings", "clap", "structopt"),
    *("argh", "kong", "Thor", "yargs", "citty", "oclif", "meow", "minimist", "clikt"),
)
"""Libraries that derive a flag from the name of a parameter, field or key."""


def find_breakages(lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    references = [
        NameReference(line, match.start(), match[0], _list_flag_spellings(match[0]))
        for line in lines
        if "--" in line.text
        for match in _FLAG.finditer(line.text_without_urls)
    ]
    removed = list(find_removed_names(references, change, _find_definition))
    reported = {breakage.identity for breakage in removed}
    remaining = (x for x in references if (x.line, x.start, x.text) not in reported)
    for breakage in (*removed, *_find_removed_declarations(remaining, change)):
        program = _get_program(breakage.line, breakage.start)
        is_test_option = breakage.cause.path.endswith("conftest.py")
        if not program or is_test_option or program in list_programs(change.old):
            yield breakage


def _find_removed_declarations(
    references: Iterable[NameReference], change: CodeChange
) -> Iterator[Breakage]:
    """Yield the flags whose literal declaration is gone, although an identifier keeps the name.

    Only a rename is `likely`: after a removal, the program may generate the flag.
    """
    literals = (x._replace(spellings=_list_literal_spellings(x.text)) for x in references)
    for breakage in find_removed_names(literals, change, _find_definition):
        if not breakage.is_likely or _may_be_derived(breakage.text, change):
            continue
        old, new = breakage.text, breakage.replacement or ""
        if new.startswith("--") and old.startswith("--no-") == new.startswith("--no-"):
            yield breakage
        else:
            yield breakage._replace(is_likely=False, replacement=None)


def _may_be_derived(flag: str, change: CodeChange) -> bool:
    """Whether a file that uses one of `_DERIVING_PARSERS` may derive `flag` from a name."""
    uses = change.new.find_occurrences(_list_flag_spellings(flag), change.new.product_paths)
    imports = change.new.find_occurrences(_DERIVING_PARSERS, (found.path for found in uses))
    parsers = {(found.path, found.term) for found in imports if not found.is_prose}
    paths = sorted({path for path, _ in parsers})
    change.new.record_dependency(paths)
    if any(parser != "typer" for _, parser in parsers):
        return True
    from keybook.check.code.typer_options import has_derived_flag

    return any(has_derived_flag(data, flag) for _, data in change.new.snapshot.read_files(paths))


def _list_literal_spellings(flag: str) -> tuple[str, ...]:
    """The spellings of `flag` that are not identifiers."""
    name = flag[2:]
    spellings = (flag, name) if "-" in name else (flag, f'"{name}"', f"'{name}'")
    return spellings + (_list_literal_spellings(f"--{name[3:]}") if name[:3] == "no-" else ())


def _get_program(line: Line, offset: int) -> str | None:
    """The installed program that the flag at `offset` is passed to, if the command names one."""
    span_start = next((start for start, end in line.code_spans if start <= offset < end), offset)
    command = re.split(r"[|;&]", line.text[span_start:offset])[-1]
    match = re.match(r"[\s$]*(?:\w+=\S* )*([a-z][\w-]*) ", command)
    return match[1] if match and not re.search(_LAUNCHER, command) else None


def _list_flag_spellings(flag: str) -> tuple[str, ...]:
    """Argument parsers derive `--dry-run` from `dry_run`, and `--no-cache` from `--cache`.

    One word is too common to search for, except as a string or as a declared parameter or field.
    """
    words = flag[2:].split("-")
    if words[0] == "no" and len(words) > 1:
        return tuple(dict.fromkeys([flag, *list_spellings(words), *list_spellings(words[1:])]))
    return (
        (flag, *list_spellings(words))
        if len(words) > 1
        else (flag, f'"{words[0]}"', f"'{words[0]}'", f"{words[0]}:")
    )


def _find_definition(reference: NameReference, occurrences: list[Occurrence]) -> Occurrence | None:
    """A flag that the code merely passed to another program is still valid."""
    for found in occurrences:
        if is_auxiliary(found.path) and not found.path.endswith("conftest.py"):
            continue
        is_field = "_" in found.term and found.is_definition and not found.is_declaration
        if re.search(_OPTION_API, found.text.replace(found.term, "-x")) or is_field:
            return found
    return None
