"""Detection of an input's format from its content, and dispatch to the format's importer."""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

from keybook.extract.importers import (
    claude_memory,
    kb_export,
    kb_store,
    markdown_directory,
    mcp_memory,
    mem0,
    remembrane,
    serena,
)
from keybook.extract.importers.base import ImportSource, MalformedImportError
from keybook.extract.importers.json_reader import FORMATS_HINT, parse_json_items
from keybook.extract.importers.memory_limit import SPLIT_HINT, require_memory
from keybook.model import limits
from keybook.model.errors import InvalidInputError, NotFoundError

MAX_IMPORT_BYTES = 100_000_000
MAX_IMPORT_ITEMS = 200_000

_JSON_FORMATS = (mcp_memory, mem0, kb_export, remembrane)


class ImportInput(NamedTuple):
    format: str
    sources: list[ImportSource]
    is_single_file: bool
    """If true, one invalid item aborts the import. In a directory it is only skipped."""
    notices: tuple[str, ...] = ()


def read_input(path: Path, own_store: Path, prefix: str) -> ImportInput:
    """Detect the format of the file or directory `path`, and list its items.

    Args:
        path: The input.
        own_store: The root of the destination store, whose files are excluded.
        prefix: The key prefix of the imported memories, for formats that generate links.
    """
    if not path.exists():
        raise NotFoundError(f"{path} does not exist.", FORMATS_HINT)
    try:
        if path.is_dir():
            return _read_directory(path, own_store, prefix)
        if path.suffix.lower() in markdown_directory.SUFFIXES:
            return ImportInput(
                markdown_directory.NAME,
                [markdown_directory.make_source(path.parent, path.name)],
                True,
            )
        text = _read_text_file(path)
        parsed = read_json(text, path.name, prefix)
        require_memory(path, len(text), len(parsed.sources))
        return parsed
    except MemoryError:
        raise MalformedImportError(str(path), "out of memory while parsing", SPLIT_HINT) from None
    except OSError as error:
        raise MalformedImportError(str(path), str(error.strerror)) from None


def _read_directory(path: Path, own_store: Path, prefix: str) -> ImportInput:
    if (store := kb_store.find_store_root(path)) and store != own_store:
        return ImportInput(kb_store.NAME, kb_store.list_sources(store), False)
    directory = path.resolve()
    if root := serena.find_memory_root(directory):
        return ImportInput(serena.NAME, serena.list_sources(root, prefix), False)
    if claude_memory.is_recognized(directory) and not own_store.is_relative_to(directory):
        return ImportInput(claude_memory.NAME, claude_memory.list_sources(directory, prefix), False)
    files = [
        file
        for file in markdown_directory.list_sources(directory)
        if not (directory / file.name).is_relative_to(own_store)
    ]
    return ImportInput(markdown_directory.NAME, files, False)


def _read_text_file(path: Path) -> str:
    if path.stat().st_size > MAX_IMPORT_BYTES:
        raise limits.create_size_error(MAX_IMPORT_BYTES, str(path))
    require_memory(path, path.stat().st_size)
    with path.open("rb") as file:
        data = file.read(MAX_IMPORT_BYTES + 1)  # a pipe has no size
    if len(data) > MAX_IMPORT_BYTES:
        raise limits.create_size_error(MAX_IMPORT_BYTES, str(path))
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        hint = "Save the file as UTF-8. For a database file, import its tool's JSON export."
        raise InvalidInputError(f"{path} is not UTF-8 text.", hint) from None


def read_json(text: str, file_name: str, prefix: str = "") -> ImportInput:
    """Detect the JSON format of `text` from its first recognized object, and list its items."""
    items = list(islice(parse_json_items(text, file_name), MAX_IMPORT_ITEMS + 1))
    if len(items) > MAX_IMPORT_ITEMS:
        raise InvalidInputError(
            f"{file_name} is over the limit of {MAX_IMPORT_ITEMS:,} items.",
            "Split it into several files.",
        )
    if not items:
        return ImportInput("JSON", [], True)
    matching_formats = (
        importer
        for item in items
        for importer in _JSON_FORMATS
        if importer.is_recognized(item.record)
    )
    if not (json_format := next(matching_formats, None)):
        raise MalformedImportError(file_name, "unrecognized format", FORMATS_HINT)
    for item in items:
        if not json_format.is_recognized(item.record):
            field = json_format.REQUIRED_FIELD
            cause = f"field `{field}` is missing, which {json_format.NAME} input requires"
            raise MalformedImportError(item.name, cause)
    notices = tuple(mem0.describe_missing_pages(items)) if json_format is mem0 else ()
    return ImportInput(json_format.NAME, json_format.list_sources(items, prefix), True, notices)
