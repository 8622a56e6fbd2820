"""Importer for Serena's memory directory: one memory per file, with its name as the key."""

import re
from functools import partial
from pathlib import Path

from keybook.extract.importers import markdown_directory
from keybook.extract.importers.base import ImportedMemory, ImportSource
from keybook.model import document

NAME = "Serena"
DIRECTORY = ".serena/memories"

_FENCED_BLOCK_OR_REFERENCE = re.compile(
    r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`mem:(?P<name>[^`\n]+?)(?:\.md)?`"
)


def find_memory_root(directory: Path) -> Path | None:
    """Return the memories of `directory` if it is `.serena`, its `memories` or the global topic."""
    if directory.name == ".serena" and (directory / "memories").is_dir():
        return directory / "memories"
    return directory if any(map(directory.match, (DIRECTORY, f"{DIRECTORY}/global"))) else None


def format_source(file_name: str) -> str:
    """Return the `source` field for `file_name`, which is relative to the memory directory."""
    return f"{NAME} memory {file_name}"


def list_sources(root: Path, prefix: str) -> list[ImportSource]:
    files = markdown_directory.list_files(root)
    keys = {n.removesuffix(".md"): prefix + markdown_directory.derive_key(n) for n in files.names}
    sources = [ImportSource(name, partial(_read_memory, root, name, keys)) for name in files.names]
    return sources + files.skipped


def _read_memory(root: Path, name: str, keys: dict[str, str]) -> ImportedMemory:
    """Read the file `name`. Each `mem:NAME` reference to one of `keys` becomes a link."""
    memory = markdown_directory.make_source(root, name).read_memory()
    parsed = document.parse_document(memory.data)
    value = _FENCED_BLOCK_OR_REFERENCE.sub(
        lambda match: f"[[{keys[match['name']]}]]" if match["name"] in keys else match[0],
        parsed.value,
    )
    changes = {} if "source" in parsed.fields else {"source": format_source(name)}
    return memory._replace(data=document.render_document(value, parsed.header, changes))
