"""The lines that a memory still has from the file that it was imported from."""

import re

from keybook.model.fields import DOCUMENT_FIELD, MERGE_BASE_FIELD
from keybook.store.index.files import Record
from keybook.text.line_merge import HASH_LENGTH, hash_items


def get_origin_path(record: Record) -> str:
    """Return the file that `record` was imported from; empty if it has none."""
    return str(record.raw_fields.get(DOCUMENT_FIELD, "")).rpartition("#")[0]


def list_imported_lines(record: Record) -> list[str]:
    """Return the non-blank lines of `record` that are unchanged since its file last wrote it."""
    merge_base = str(record.raw_fields.get(MERGE_BASE_FIELD, ""))
    base_hashes = set(re.findall(f".{{{HASH_LENGTH}}}", merge_base))
    lines = [line for line in record.value.split("\n") if line.strip()]
    hashed_lines = zip(lines, hash_items(lines), strict=True)
    return [line for line, line_hash in hashed_lines if line_hash in base_hashes]
