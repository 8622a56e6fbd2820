"""Libraries, tools and package managers that the project no longer uses."""

import re
from collections.abc import Iterator, Sequence

from keybook.check.code.breakage import Breakage, Cause
from keybook.check.code.change import CodeChange
from keybook.check.code.codebase import Codebase
from keybook.check.code.file_types import is_auxiliary, is_configuration, is_script
from keybook.check.code.lines import COMMENT_MARKER, Line, join_lines
from keybook.check.code.manifests import DEPENDENCY, PACKAGE, TOOLCHAIN
from keybook.check.code.occurrences import Occurrence

_LOCKFILE_FAMILIES = (
    {
        "package-lock.json": "npm",
        "yarn.lock": "yarn",
        "pnpm-lock.yaml": "pnpm",
        "bun.lock": "bun",
        "bun.lockb": "bun",
    },
    {"poetry.lock": "poetry", "uv.lock": "uv", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"},
)
_PORTABLE_ARGUMENTS = r" (?:install|run [\w:-]+)(?:`|\s*$|\s+[#&])"
"""What every JavaScript package manager reads in the same way."""
_IMPORT = r"\b(?:import|from|require|use|extern crate)\b"
_TOOL_CUE_BEFORE = r"(?:\b(?:use[sd]?|using|with|via|runs?|by|on|through)|[:+(|])\W*$"
_TOOL_CUE_AFTER = r"\W*(?:\+|v?\d|(?:for|library|crate|gem|package|framework|plugin)\b)"


def get_common_names(name: str) -> set[str]:
    """The lower-case names by which prose refers to a dependency."""
    name = name.lower()
    if ":" in name:  # group:artifact
        return {name, name.rpartition(":")[2]}
    if re.match(r"[\w-]+\.\w+.*/", name):  # a Go module
        name = re.sub(r"(?:/|\.)v\d+$", "", name)
        return {name, name.partition("/")[2], name.rpartition("/")[2]}
    scope = re.fullmatch(r"@([\w-]+)/(?:core|cli|client|test|\1)", name)
    if scope and scope[1] != "types":
        return {name, scope[1]}
    return {name, name.replace("_", "-"), name.replace("-", "_")}


def find_breakages(lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    yield from _find_removed_dependencies(lines, change)
    yield from _find_replaced_package_managers(lines, change)


def _find_removed_dependencies(lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    """Yield a breakage per mention of a dependency that is no longer declared or used."""
    old, new = change.changed_manifests
    removed: dict[str, list[Cause]] = {}
    for path, entries in old.items():
        kept = {name for entry in new.get(path) or () for name in get_common_names(entry.name)}
        for entry in entries or () if not is_auxiliary(path) else ():
            if entry.kind == DEPENDENCY and kept.isdisjoint(get_common_names(entry.name)):
                cause = Cause(path, entry.line, f"(removed) {entry.name} {entry.value}".strip())
                for name in get_common_names(entry.name):
                    removed.setdefault(name, []).append(cause)
    mentions: dict[str, list[tuple[Line, re.Match[str], str]]] = {}
    text = join_lines(lines).lower() if removed else ""
    mentioned_names = [name for name in removed if len(name) > 1 and name in text]
    for line in lines if mentioned_names else ():
        lowered = line.text.lower()
        for name in (name for name in mentioned_names if name in lowered):
            word = rf"(?<![\w/.@-]){re.escape(name)}(?![\w/-]|\.(?!js\b)\w)"
            # A file in a package describes that package's dependencies.
            directory = f"{line.source.directory}/"
            is_own = any(cause.path.startswith(directory) for cause in removed[name])
            for match in re.finditer(word, line.text_without_urls, re.IGNORECASE):
                mentions.setdefault(directory if is_own else "", []).append((line, match, name))
    for prefix, scoped_mentions in mentions.items():
        declared = _list_declared_names(change.new, prefix)
        # `junit` is still a dependency if `junit-jupiter` is.
        declared_words = {word for name in declared for word in re.split("[^a-z0-9]+", name)}
        names = {name for _, _, name in scoped_mentions} - declared - declared_words
        terms = {spelling for name in names for spelling in (name, name.replace("-", "_"))}
        paths = (path for path in change.new.product_paths if path.startswith(prefix))
        uses = filter(_is_use, change.new.find_occurrences(terms, paths))
        used_names = {found.term.replace("_", "-") for found in uses}
        for line, match, name in scoped_mentions:
            is_gone = name in names and name.replace("_", "-") not in used_names
            if is_gone and _is_tool_name(line, match, declared):
                cause = next(x for x in removed[name] if x.path.startswith(prefix))
                message = f"`{match[0]}` was removed from the dependencies in `{cause.path}`"
                yield Breakage(line, match.start(), match[0], message, cause, True)


def _list_declared_names(codebase: Codebase, prefix: str) -> set[str]:
    """The names in the manifests below `prefix`, and in the root's, which every package can use."""
    return {
        name
        for kind in (DEPENDENCY, TOOLCHAIN, PACKAGE)
        for path, entry in codebase.iterate_declarations(kind)
        if path.startswith(prefix) or "/" not in path or kind == PACKAGE
        for name in get_common_names(entry.name)
    }


def _is_use(found: Occurrence) -> bool:
    """Whether `found` imports a library or runs a tool, outside a comment."""
    if found.is_comment:
        return False
    before, after = found.text[: found.column], found.text[found.column + len(found.term) :]
    if is_script(found.path) or is_configuration(found.path):
        return not before.endswith(("tool.", ".", "/")) and not re.match(
            r"[\"']?\s*[:=\]]|/", after
        )
    return bool(re.search(rf"{_IMPORT}\W*$", before)) or after.startswith("::")


def _is_tool_name(line: Line, match: re.Match[str], declared: set[str]) -> bool:
    """Whether the word is the dependency's name here, and not an ordinary word spelled like it."""
    text, before, after = match[0], line.text[: match.start()], line.text[match.end() :]
    if not text.isalpha() or not (text.islower() or text.istitle() or text.isupper()):
        return True
    if line.is_fenced and not re.search(COMMENT_MARKER, before):
        return bool(
            re.search(rf"(?:^\W*|{_IMPORT}\W*|\b(?:run|exec|npx|uvx|install|add|-m) )$", before)
        )
    if line.get_code_span(match.start()) and not line.is_fenced:
        return True
    is_emphasized = before.endswith("**") and after.startswith("**")
    is_proper_noun = not text.islower() and re.search(r"[a-z,] $", before)
    words_before, words_after = (re.findall(r"[\w-]{2,}", x.lower()) for x in (before, after))
    neighbors = {*words_before[-2:], *words_after[:2]}
    return bool(
        is_emphasized
        or is_proper_noun
        or re.search(_TOOL_CUE_BEFORE, before, re.IGNORECASE)
        or re.match(_TOOL_CUE_AFTER, after)
        or re.search(r"`\W*$", before)
        or not declared.isdisjoint(neighbors)
        or len(words_before + words_after) < 2
    )


def _find_replaced_package_managers(
    lines: Sequence[Line], change: CodeChange
) -> Iterator[Breakage]:
    """Yield a breakage per command of a package manager whose lockfile another's replaced."""
    for path in change.removed_paths:
        directory, _, name = path.rpartition("/")
        family = next((x for x in _LOCKFILE_FAMILIES if name in x), None)
        if not family or is_auxiliary(path):
            continue
        managers = {
            (lockfile.rpartition("/")[0], manager): lockfile
            for file_name, manager in family.items()
            for lockfile in change.new.paths.find_matches(file_name, as_suffix=True)
            if not is_auxiliary(lockfile)
        }
        old_manager = family[name]
        successors = [(x, file) for (parent, x), file in managers.items() if parent == directory]
        if len(successors) != 1 or any(manager == old_manager for _, manager in managers):
            continue
        ((new_manager, lockfile),) = successors
        if lockfile in change.old.paths:  # the removed lockfile was a stray one
            continue
        message = f"the package manager changed from {old_manager} to {new_manager}"
        command = re.compile(
            rf"(?<![\w./-]){old_manager}(?= [a-z]|`|$)"
            r"(?! (?:publish|view|pack)\b|.* (?:-g|--global)\b)"
        )
        for line in lines:
            for match in command.finditer(line.text):
                if line.get_code_span(match.start()):
                    cause = Cause(lockfile, 1, f"(replaces {name})")
                    is_portable = re.match(_PORTABLE_ARGUMENTS, line.text[match.end() :])
                    replacement = new_manager if is_portable and "npm" in family.values() else None
                    yield Breakage(
                        line, match.start(), match[0], message, cause, True, replacement, (path,)
                    )
