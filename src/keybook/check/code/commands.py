"""Tasks, scripts, targets and entry points that the manifests no longer define."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from keybook.check.code.breakage import Breakage, Cause
from keybook.check.code.change import CodeChange
from keybook.check.code.codebase import Codebase, Manifests
from keybook.check.code.file_types import is_auxiliary
from keybook.check.code.invocations import Invocation, extract_invocations
from keybook.check.code.lines import COMMAND_POSITION, Line, join_lines
from keybook.check.code.manifests import DEPENDENCY, PACKAGE, TASK, Declaration
from keybook.check.code.path_references import iterate_context_directories

_NOUNS = {
    "make": "make target",
    "npm": "script",
    "just": "just recipe",
    "bin": "command",
    "package": "package",
    "python-extra": "extra",
    "python-group": "dependency group",
}
_CARGO_DIRECTORIES = {
    "cargo-bin": "src/bin",
    "cargo-example": "examples",
    "cargo-bench": "benches",
    "cargo-test": "tests",
}
_PER_DIRECTORY_RUNNERS = ("npm", "make", "deno", "composer", "poe", "pdm")
"""These run only the tasks of the manifest in the working directory."""


class Definition(NamedTuple):
    path: str
    declaration: Declaration


def find_breakages(lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    removed = _list_removed_definitions(change)
    if not removed:
        return
    text = join_lines(lines)
    names = {x.declaration.name for x in removed if x.declaration.name in text}
    programs = {x.declaration.name for x in removed if x.declaration.runner == "bin"}
    for line in lines if names else ():
        if not any(name in line.text for name in names):
            continue
        for invocation in (*extract_invocations(line), *_extract_programs(line, programs)):
            candidates = [x for x in removed if _is_invoked(x.declaration, invocation)]
            if candidates and (breakage := _check_invocation(invocation, candidates, change)):
                yield breakage


def _list_definitions(manifests: Manifests) -> list[Definition]:
    """Return only the task and package declarations; a package gets the runner "package"."""
    return [
        Definition(path, entry._replace(runner="package") if entry.kind == PACKAGE else entry)
        for path, entries in manifests.items()
        for entry in entries or ()
        if entry.kind in (TASK, PACKAGE)
    ]


def _list_cargo_targets(paths: Sequence[str]) -> Iterator[Definition]:
    """Yield a definition for each of `paths` that Cargo discovers as a target by location."""
    for path in paths:
        for runner, directory in _CARGO_DIRECTORIES.items() if path.endswith(".rs") else ():
            if match := re.search(rf"(?:^|/){directory}/([\w-]+)(?:/main)?\.rs$", path):
                yield Definition(path, Declaration(TASK, match[1], runner=runner))


def _list_removed_definitions(change: CodeChange) -> list[Definition]:
    old, new = map(_list_definitions, change.changed_manifests)
    kept = {(path, entry.runner, entry.name) for path, entry in new}
    removed = [x for x in old if (x.path, x.declaration.runner, x.declaration.name) not in kept]
    return removed + list(_list_cargo_targets(change.removed_paths))


def _extract_programs(line: Line, programs: set[str]) -> Iterator[Invocation]:
    """Yield an invocation for each of `programs` in command position in a code span."""
    for name in programs:
        for match in re.finditer(rf"{COMMAND_POSITION}({re.escape(name)})(?=[ `]|$)", line.text):
            if line.get_code_span(match.start(1)):
                yield Invocation(line, match.start(1), name, "bin", "", None)


def _is_invoked(declaration: Declaration, invocation: Invocation) -> bool:
    name, runner = invocation.name, invocation.runner
    if declaration.runner != runner:
        return (runner, declaration.runner, declaration.name) == ("cargo-bin", "package", name)
    if runner == "make" and "%" in declaration.name:
        prefix, _, suffix = declaration.name.partition("%")
        return bool(prefix or suffix) and name.startswith(prefix) and name.endswith(suffix)
    # An included file's tasks get a namespace.
    return name == declaration.name or (
        runner in ("task", "just") and name.endswith(f":{declaration.name}")
    )


def _find_definitions(codebase: Codebase, invocation: Invocation) -> list[Definition]:
    definitions = _list_definitions(codebase.load_manifests(codebase.manifest_paths))
    if invocation.runner in _CARGO_DIRECTORIES:
        definitions += _list_cargo_targets(codebase.code_paths)
    return [x for x in definitions if _is_invoked(x.declaration, invocation)]


def _check_invocation(
    invocation: Invocation, removed: list[Definition], change: CodeChange
) -> Breakage | None:
    remaining = _find_definitions(change.new, invocation)
    is_likely = True
    if invocation.runner in _PER_DIRECTORY_RUNNERS and invocation.scope != "*":
        directory = _get_directory(invocation, change.old)
        if directory is not None:
            removed = [x for x in removed if _is_visible(x, directory)]
            if invocation.scope and (new_directory := _get_directory(invocation, change.new)):
                directory = new_directory  # the package moved, and is selected by name
            is_own_package = directory and directory == invocation.line.source.directory
            is_ambiguous = not (invocation.scope or is_own_package) and any(
                x.path in change.old.paths and x in _find_definitions(change.old, invocation)
                for x in remaining
                if not is_auxiliary(x.path)
            )
            is_likely = not is_ambiguous
            remaining = [x for x in remaining if _is_visible(x, directory)]
    if remaining or not removed or _is_provided_otherwise(invocation, change.new):
        return None
    path, declaration = removed[0]
    noun = _NOUNS.get(invocation.runner, f"{invocation.runner.replace('-', ' ')} task")
    noun = noun.removesuffix(" task") if "-" in invocation.runner else noun
    message = f"the {noun} `{invocation.name}` was removed from `{path}`"
    cause, replacement = Cause(path, declaration.line, f"(removed) {declaration.name}"), None
    if len(removed) == 1 and (successor := _find_successor(removed[0], change)):
        replacement = invocation.name.removesuffix(declaration.name) + successor.declaration.name
        message = f"the {noun} `{invocation.name}` was renamed to `{replacement}`"
        cause = Cause(successor.path, successor.declaration.line, successor.declaration.name)
        # `npm test` is short for `npm run test`, and another name has no such form.
        if (
            invocation.line.text.endswith("npm ", 0, invocation.start)
            and invocation.program == "npm"
        ):
            replacement = f"run {replacement}"
    return Breakage(
        *(
            invocation.line,
            invocation.start,
            invocation.name,
            message,
            cause,
            is_likely,
            replacement,
        ),
        evidence_paths=(path,),
        is_specific=invocation.runner != "bin",
    )


def _get_directory(invocation: Invocation, codebase: Codebase) -> str | None:
    """The directory whose manifest a command uses; None if the text does not determine it."""
    directories = {posixpath.dirname(x.path) for x in _find_definitions(codebase, invocation)}
    own_directory, scope = invocation.line.source.directory, invocation.scope
    if scope:
        for path, package in codebase.iterate_declarations(PACKAGE):
            if scope in (package.name, package.name.rpartition("/")[2]) and path.endswith(".json"):
                return posixpath.dirname(path)
    names = (
        [scope]
        if scope
        else [*iterate_context_directories(invocation.line, len(invocation.line.text)), "."]
    )
    for name in names:
        for root in (own_directory, ""):
            directory = posixpath.normpath(posixpath.join(root, name))
            directory = "" if directory == "." else directory
            if directory in directories or (scope and directory in codebase.paths.directories):
                return directory
    return None


def _is_visible(definition: Definition, directory: str) -> bool:
    """Whether `definition` is directly in `directory`, or in any `.mk` file (includable)."""
    return posixpath.dirname(definition.path) == directory or definition.path.endswith(".mk")


def _is_provided_otherwise(invocation: Invocation, codebase: Codebase) -> bool:
    """Whether the command still works without a definition in a manifest."""
    name, runner = invocation.name, invocation.runner
    if runner == "bin" or (runner == "npm" and invocation.program != "npm"):
        dependencies = codebase.iterate_declarations(DEPENDENCY)
        if any(entry.name.rpartition("/")[2] == name for _, entry in dependencies):
            return True
    if runner == "bin":
        return any(x.name == name for _, x in codebase.iterate_declarations(PACKAGE)) and bool(
            codebase.paths.find_matches("Cargo.toml")
        )
    if runner == "package":
        return bool(codebase.paths.find_matches(name.removeprefix("./"), as_suffix=True))
    if runner == "make":  # a variable may list the targets of a rule
        makefiles = [x for x, task in codebase.iterate_declarations(TASK) if task.name == "%"]
        occurrences = codebase.find_occurrences([name], makefiles)
        return any(re.match(r"\w+\s*[:?+]?=", found.text) for found in occurrences)
    if runner in ("gradle", "tox", "nox"):
        # These are programs, which can define a task in ways that no parser sees.
        return bool(codebase.find_used_terms([name], ()))
    return False


def _find_successor(removed: Definition, change: CodeChange) -> Definition | None:
    """The one new task with the same body, or the new file of a Cargo target."""
    path, declaration = removed
    if path.endswith(".rs"):
        targets = _list_cargo_targets([change.get_destination(path) or ""])
        return next((x for x in targets if x.declaration.runner == declaration.runner), None)
    old, new = (_list_definitions({path: side.get(path)}) for side in change.changed_manifests)
    old_names = {entry.name for _, entry in old if entry.runner == declaration.runner}
    added = [
        x
        for x in new
        if x.declaration.runner == declaration.runner and x.declaration.name not in old_names
    ]
    if declaration.runner != "package":
        added = [x for x in added if declaration.value and x.declaration.value == declaration.value]
    return (
        added[0]
        if len(added) == 1 and re.fullmatch(r"[\w@/:.-]+", added[0].declaration.name)
        else None
    )
