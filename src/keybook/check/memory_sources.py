"""Memories as input of the code checker."""

import os

from keybook.check.code.source import Source
from keybook.store.index.files import Record
from keybook.store.store import Store


def make_memory_source(store: Store, record: Record) -> Source:
    """`directory` is set if the memory's `about` names exactly one directory."""
    directory = ""
    if '"about"' in record.fields_json.lower() and len(about := record.fields.about) == 1:
        path = about[0].removeprefix("./").removesuffix("/**").strip("/")
        is_inside = not {".", ".."} & set(path.split("/"))
        if is_inside and (
            about[0].endswith("/") or os.path.isdir(os.path.join(store.repository_root, path))
        ):
            directory = "" if "*" in path or "{" in path else path
    return Source(
        record.key, store.get_repository_path(record.path), record.value, record.line, directory
    )
