"""The cached check results that were computed from a partial history."""

from collections.abc import Iterable

from keybook.store.index.findings import LEVEL_KNOWN
from keybook.store.index.full_text import Index

SCHEMA = """
    CREATE TABLE IF NOT EXISTS provisional_files (file INTEGER PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS provisional_findings (id TEXT PRIMARY KEY) WITHOUT ROWID;
"""


def mark_provisional(index: Index, file_ids: Iterable[int], finding_ids: Iterable[str]) -> None:
    """Record that `file_ids` were checked, and `finding_ids` opened, with a partial history."""
    index._db.executemany("INSERT OR IGNORE INTO provisional_files VALUES (?)", zip(file_ids))
    index._db.executemany("INSERT OR IGNORE INTO provisional_findings VALUES (?)", zip(finding_ids))


def discard_provisional_results(index: Index) -> None:
    """Close the provisional findings, and have their files checked again.

    The findings stay known by id, for `resolve`.
    """
    execute = index._db.execute
    query = "SELECT 1 FROM provisional_files UNION ALL SELECT 1 FROM provisional_findings LIMIT 1"
    if not execute(query).fetchone():
        return
    with index.begin_transaction():
        rows = execute("SELECT id FROM provisional_files CROSS JOIN files ON id = file")
        file_ids = [file_id for (file_id,) in rows]
        index.findings.mark_unchecked(file_ids)
        index.reference_results.remove_files(file_ids)
        execute("UPDATE findings SET level = ? WHERE id IN provisional_findings", (LEVEL_KNOWN,))
        execute("DELETE FROM provisional_files")
        execute("DELETE FROM provisional_findings")
