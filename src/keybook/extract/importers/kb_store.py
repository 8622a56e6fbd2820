"""Importer for another kb store: its memories and sub-projects, without its settings."""

from functools import partial
from pathlib import Path

from keybook.extract.importers import markdown_directory
from keybook.extract.importers.base import ImportedMemory, ImportSource, MalformedImportError
from keybook.model import settings
from keybook.model.errors import InvalidInputError
from keybook.model.keys import (
    get_project_of_key,
    get_project_prefix,
    is_memory_path,
    parse_project_id,
)
from keybook.store import discovery, filesystem

NAME = "kb store"


def find_store_root(directory: Path) -> Path | None:
    """Return the root of the store that `directory` is or contains, or None."""
    root = str(directory.resolve())
    try:
        if not discovery.is_store(root):
            if (
                not (directory / discovery.POINTER_FILE).is_file()
                and (directory / "kb").is_symlink()
            ):
                return None
            root = discovery.get_store_directory(root)
            if not discovery.is_store(root):
                return None
        # Reject a newer store format, in which the same files may have another meaning.
        settings.parse_settings(discovery.read_settings_file(root) or b"", "other")
    except InvalidInputError as error:
        raise MalformedImportError(str(directory), error.message) from None
    return Path(root)


def list_sources(root: Path) -> list[ImportSource]:
    markers = (path.relative_to(root) for path in root.glob(f"*/*/{settings.FILE_NAME}"))
    projects = frozenset(filesystem.get_marker_project(path.as_posix()) for path in markers)
    return [
        ImportSource(file.name, partial(_read_memory, file, projects))
        for file in markdown_directory.list_sources(root)
        if is_memory_path(file.name) or (root / file.name).is_dir()
    ]


def _read_memory(file: ImportSource, projects: frozenset[str]) -> ImportedMemory:
    memory = file.read_memory()
    project = get_project_of_key(memory.key, projects)
    key = memory.key.removeprefix(get_project_prefix(project))
    return ImportedMemory(key, memory.data, project and parse_project_id(project))
