"""Discovery of the documents that `import` reads without a path, and that `init` names."""

import os
import posixpath
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from keybook.check.code.source import Source
from keybook.check.documents.blocks import parse_scope_globs, split_blocks
from keybook.check.documents.discovery import (
    compile_globs,
    decode_document,
    find_documents,
    is_instruction_file,
)
from keybook.extract.importers import claude_memory
from keybook.extract.metadata import ADR_DIRECTORY, ADR_NAME
from keybook.git.discovery import read_small_file
from keybook.git.worktree import list_existing_files, list_ignored_paths
from keybook.model import document, limits
from keybook.model.credentials import redact_credentials
from keybook.model.errors import InvalidInputError
from keybook.store.store import Store

_INDEX_OR_TEMPLATE = re.compile(
    r"readme(?:\..+)?|_?index|(?:[\dxn]|m?adr|decision|[-_. ])*template(?:[-_](?:bare|minimal))*",
    re.IGNORECASE,
)
PERSONAL_FILE = re.compile(r"\.local(?=\.\w+\Z)|(?<=AGENTS)\.override(?=\.md\Z)")
_INCLUDE = re.compile(r"@\S*[./]\S+|[\w./-]+\.md")
"""Claude Code's `@path`, or a symbolic link that git checked out as a regular file."""
_FRONT_MATTER = re.compile(r"(?:---\n.*?\n---)?", re.DOTALL)


@dataclass(frozen=True)
class Skipped:
    """A file or item that was not imported."""

    path: str
    reason: str


class DiscoveredDocuments(NamedTuple):
    documents: list[Source]
    skipped: list[Skipped]
    adr_files: list[str]
    """The paths of those `documents` that are not instruction files."""


def discover_documents(store: Store) -> DiscoveredDocuments:
    """Read the repository's instruction files, rule files and ADRs, each distinct text once."""
    root = os.path.realpath(store.repository_root)
    match_globs = compile_globs(store.settings.documents)
    adr_directory = read_small_file(root, ".adr-dir").strip()

    def is_candidate(path: str) -> bool:
        is_document = is_instruction_file(PERSONAL_FILE.sub("", path))
        is_excluded = path.startswith(f"{store.directory}/")
        return (
            (is_document or _is_adr(path, adr_directory))
            and not is_excluded
            and match_globs(path) is not False
        )

    files = list_existing_files(root)
    candidates = list(filter(is_candidate, files))
    reasons = {path: "git ignores it" for path in _list_ignored(root) if is_candidate(path)}
    for path in filter(PERSONAL_FILE.search, [*candidates, *reasons]):
        reasons[path] = "it is a personal file"
    shared_files = [path for path in files if path not in reasons]
    found = find_documents(root, shared_files, store.settings.documents, store.directory)
    link_targets = set()
    for path in candidates:
        if path not in reasons and os.path.islink(os.path.join(root, path)):
            target = Path(os.path.relpath(os.path.realpath(Path(root, path)), root)).as_posix()
            is_inside = not target.startswith("../")
            description = target if is_inside else "a path outside the repository"
            reasons[path] = f"symbolic link to {description}"
            link_targets.add(target)
    directories = {path: "" for path in candidates if path not in reasons} | {
        path: directory
        for path, directory in found.items()
        if is_candidate(path) or any(f"{path}/".startswith(f"{each}/") for each in link_targets)
    }
    documents = _read_distinct_documents(root, directories, reasons)
    skipped = [Skipped(*map(redact_credentials, item)) for item in sorted(reasons.items())]
    adr_files = [each.path for each in documents if each.path not in found]
    return DiscoveredDocuments(documents, skipped, adr_files)


def find_claude_memory(store: Store) -> str | None:
    """Return Claude Code's memory directory for the repository. All its worktrees share one."""
    common_directory = Path(store.require_repository().layout.common_dir).resolve()
    root = common_directory.parent if common_directory.name == ".git" else store.repository_root
    directory = claude_memory.find_memory_directory(str(root))
    return str(directory) if directory else None


def _is_adr(path: str, adr_directory: str) -> bool:
    """`adr_directory` is the content of adr-tools' `.adr-dir`, or empty."""
    name, suffix = posixpath.splitext(posixpath.basename(path))
    if path.endswith("/"):
        return any(match.end() == len(path) for match in ADR_DIRECTORY.finditer(path))
    if suffix.lower() not in (".md", ".markdown", ".mdx") or _INDEX_OR_TEMPLATE.fullmatch(name):
        return False
    return bool(
        ADR_DIRECTORY.search(path)
        or ADR_NAME.match(name)
        or (adr_directory and path.startswith(f"{posixpath.normpath(adr_directory)}/"))
    )


def _list_ignored(root: str) -> Iterator[str]:
    """Yield the ignored paths, and the entries of each ignored hidden directory such as .claude."""
    for path in list_ignored_paths(root):
        name = path.removesuffix("/")
        if is_instruction_file(name):
            yield name
        elif path.endswith("/") and posixpath.basename(name).startswith("."):
            yield from (path + child.name for child in Path(root, path).glob("*"))
        else:
            yield path


def _read_distinct_documents(
    root: str, directories: dict[str, str], reasons: dict[str, str]
) -> list[Source]:
    """Read the files in `directories`, and add to `reasons` why any of them is omitted.

    A copy is omitted only if its original applies to the same files, so that no scope is lost.
    """
    documents: list[Source] = []
    originals: dict[Hashable, list[Source]] = {}
    for path in sorted(directories, key=lambda p: (directories[p], p.count("/"), p[0] == ".", p)):
        try:
            source = Source("", path, _read_text(root, path), directory=directories[path])
        except (InvalidInputError, OSError) as error:
            cause = error.message if isinstance(error, InvalidInputError) else str(error.strerror)
            reasons[path] = cause.removesuffix(".")
            continue
        blocks = tuple((block.headings, block.text) for block in split_blocks(source))
        lines = [line.strip() for _, text in blocks for line in text.split("\n")]
        front_matter = _FRONT_MATTER.findall(source.text)[0]
        copies = originals.setdefault((parse_scope_globs(source) or front_matter, blocks), [])
        directory = Path(source.directory)
        original = next((c for c in copies if directory.is_relative_to(c.directory)), None)
        if not lines:
            reasons[path] = "it has no text of its own"
        elif all(map(_INCLUDE.fullmatch, lines)):
            reasons[path] = f"it only includes {', '.join(line.lstrip('@') for line in lines)}"
        elif original:
            reasons[path] = f"copy of {original.path}"
        else:
            copies.append(source)
            documents.append(source)
    return documents


def _read_text(root: str, path: str) -> str:
    if not os.path.isfile(full_path := os.path.join(root, path)):
        raise InvalidInputError("not a regular file")
    with open(full_path, "rb") as file:
        data = file.read(limits.MAX_REMEMBER_BYTES + 1)
    if len(data) > limits.MAX_REMEMBER_BYTES:
        raise limits.create_size_error(limits.MAX_REMEMBER_BYTES, "the file")
    document.validate_text(data.decode(errors="surrogateescape"), "the file")
    return decode_document(data)
