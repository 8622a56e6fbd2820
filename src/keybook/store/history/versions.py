"""Queries on versions: their texts, authors and reasons, and the keys that have them."""

import json
import os
from collections.abc import Collection, Iterable

from keybook.model import document
from keybook.model.fields import parse_known_fields
from keybook.store import filesystem
from keybook.store.history.commit_index import CommitIndex
from keybook.store.history.journal_index import JournalIndex
from keybook.store.history.timeline import Timeline as Timeline
from keybook.store.history.timeline import TimelineBuilder
from keybook.store.history.timeline import VersionRecord as VersionRecord
from keybook.store.index.files import Record, build_subtree_condition
from keybook.store.index.full_text import Index


class History(TimelineBuilder):
    """Queries on the versions of keys. `Store.load_history` creates it."""

    def __init__(
        self,
        root: str,
        index: Index,
        commits: CommitIndex,
        journal: JournalIndex,
        commit_prefix: str,
        token: object,
    ) -> None:
        """`token` differs after a commit or a journal entry was added, or the window completed."""
        super().__init__(index, commits, journal)
        self.token = token
        self._root, self._commit_prefix = root, commit_prefix

    def read_data(self, version: VersionRecord) -> bytes | None:
        """Return the file content of `version`, or None for a deletion."""
        if version.journal_record:
            return self.journal.read_data(version.journal_record)
        if version.commit_change and version.commit_change.blob:
            return self.commits.read_blob(version.commit_change.path, version.commit_change.blob)[1]
        return (
            filesystem.read_bytes(self._root, version.working_record.path)
            if version.working_record
            else None
        )

    def read_document(self, version: VersionRecord) -> document.Document | None:
        """Return the parsed file of `version`, or None for a deletion."""
        data = self.read_data(version)
        return None if data is None else document.parse_document(data)

    def preload_versions(self, versions: Iterable[VersionRecord]) -> None:
        """Cache the texts of `versions` with one call to git."""
        changes = (version.commit_change for version in versions if not version.journal_record)
        self.commits.preload_blobs(
            {(change.path, change.blob) for change in changes if change and change.blob}
        )

    def preload_current_versions(self, records: Collection[Record]) -> None:
        """Cache, with one call to git, the blobs that `get_timeline` reads for `records`."""
        unmatched_records = (
            record for record in records if not self.commits.has_blob(record.key, record.hash)
        )
        latest_changes = (
            (record, self.commits.list_changes(record.key)[-1:]) for record in unmatched_records
        )
        self.commits.preload_blobs(
            {
                (change.path, change.blob)
                for record, latest in latest_changes
                for change in latest
                if change.blob and change.blob != record.hash
            }
        )

    def is_written_by_kb(self, version: VersionRecord) -> bool:
        """Return whether kb wrote `version`, in this clone or another."""
        if version.journal_record and version.journal_record.written:
            return True
        # `kb commit` also commits hand edits, so its subject does not show that kb wrote the text.
        return self.get_action(version).partition(" ")[0] not in ("", "commit")

    def get_action(self, version: VersionRecord) -> str:
        """Return the commit subject of `version` after kb's prefix; empty without that prefix."""
        subject, prefix = (
            version.commit_change.subject if version.commit_change else "",
            f"{self._commit_prefix} ".lstrip(),
        )
        return subject.removeprefix(prefix) if subject.startswith(prefix) else ""

    def get_move_target(self, version: VersionRecord) -> str | None:
        """Return the new key if `version` is the deletion caused by a move, or else None."""
        if not version.is_deletion:
            return None
        if version.journal_record and version.journal_record.written:
            return self.journal.get_move_target(version.journal_record)
        return (
            self.commits.get_move_target(version.commit_change.commit, version.key)
            if version.commit_change
            else None
        )

    def get_reason(self, version: VersionRecord) -> str | None:
        """Return the reason recorded for a deletion, move or restore."""
        if version.journal_record and version.journal_record.written:
            return version.journal_record.why
        if version.commit_change and self.get_action(version):
            from keybook.store.history.commit_messages import parse_reason

            return parse_reason(self.commits.get_message(version.commit_change.commit), version.key)
        return None

    def has_inherited_reason(self, versions: list[VersionRecord], number: int) -> bool:
        """Return whether version `number` is a hand edit with an older `why` and `source`."""
        newer = None
        for version in reversed(versions[:number]):
            if newer is None and (
                number == 1 or (self.is_written_by_kb(version) and not version.moved_from)
            ):
                return False
            older = self.read_document(version)
            if older is None or (newer and _get_provenance(older) != _get_provenance(newer)):
                return False
            if newer and older.value != newer.value:
                return True
            if self.is_written_by_kb(version) and not version.moved_from:
                return False
            newer = older
        return False

    def get_author(self, version: VersionRecord) -> str | None:
        source = version.origin
        return source.author if source else None

    def get_time(self, version: VersionRecord) -> float | None:
        """Return the Unix time of `version`; for a hand edit, the file's modification time."""
        if source := version.origin:
            return source.time
        return (
            os.path.getmtime(f"{self._root}/{version.working_record.path}")
            if version.working_record
            else None
        )

    def list_keys_written_with(self, version: VersionRecord, limit: int) -> list[str]:
        """Return up to `limit` other keys that the same write set, nearest in key order."""
        if version.journal_record and version.journal_record.written:
            source, write_id = (
                "journal_records WHERE op = ? AND written AND hash NOT NULL",
                version.journal_record.op,
            )
        elif version.commit_change:
            source, write_id = (
                "changes WHERE sha = ? AND is_version AND blob NOT NULL",
                version.commit_change.commit,
            )
        else:
            return []

        def list_adjacent_keys(order: str, count: int) -> list[str]:
            query = f"SELECT key FROM {source} AND key != '' AND key {order} LIMIT ?"
            return [
                key for (key,) in self._index._db.execute(query, (write_id, version.key, count))
            ]

        before = list_adjacent_keys("< ? ORDER BY key DESC", limit // 2)
        return before + list_adjacent_keys("> ? ORDER BY key", limit - len(before))

    def list_deleted_keys(self) -> list[str]:
        """Return the still absent keys deleted by a commit, or since the index was built."""
        query = """
            SELECT key FROM
                (SELECT key FROM changes WHERE blob IS NULL UNION SELECT key FROM deleted_keys)
            AS past WHERE NOT EXISTS (SELECT 1 FROM files WHERE files.key = past.key)"""
        return [key for (key,) in self._index._db.execute(query)]

    def list_known_keys(self, under: str = "") -> list[str]:
        """Return every key at or below `under` in the files, the commits or the journal."""
        tables = ("files", "changes", "journal_records")
        query = " UNION ".join(
            f"SELECT key FROM {table} WHERE {build_subtree_condition(under)}" for table in tables
        )
        return [key for (key,) in self._index._db.execute(query, {"under": under})]

    def filter_keys_with_history(self, keys: Iterable[str]) -> set[str]:
        """Return the `keys` that may have more than one recorded version."""
        query = """
            SELECT value FROM json_each(?) AS requested WHERE
                (SELECT count(*) + count(moved_from) FROM changes
                    WHERE changes.key = requested.value)
                + (SELECT count(*) + count(moved_from) FROM journal_records
                    WHERE journal_records.key = requested.value
                    AND NOT EXISTS (SELECT 1 FROM changes
                        WHERE changes.key = journal_records.key
                            AND changes.sha = journal_records.sha)) > 1"""
        return {key for (key,) in self._index._db.execute(query, (json.dumps(list(keys)),))}

    def list_single_versions(self, keys: Collection[str]) -> list[tuple[str, int, str, int]]:
        """Return those `keys` whose only version is committed, and is in the working tree.

        Each row has the key, and the position, id and author time of its commit.
        """
        query = """
            SELECT key, position, sha, (SELECT authored FROM commits WHERE sha = changes.sha)
            FROM changes CROSS JOIN commit_order USING (sha)
            WHERE key IN (SELECT value FROM json_each(?))
            GROUP BY key HAVING count(*) = 1 AND is_version
                AND moved_from IS NULL AND old_blob IS NULL
                AND blob = (SELECT hash FROM files WHERE files.key = changes.key
                    AND NOT is_duplicate)
                AND NOT EXISTS (SELECT 1 FROM journal_records
                    WHERE journal_records.key = changes.key
                        AND journal_records.sha IS NOT changes.sha)"""
        return self._index._db.execute(query, (json.dumps(list(keys)),)).fetchall()

    def list_revised_keys(self) -> list[str]:
        """Return the keys that may have had a text other than their current one."""
        query = """
            SELECT key FROM (
                SELECT key, blob AS hash FROM changes JOIN commit_order USING (sha)
                UNION SELECT key, hash FROM journal_records WHERE sha IS NULL
            ) AS past WHERE key != '' AND NOT EXISTS
                (SELECT 1 FROM files WHERE files.key = past.key AND files.hash = past.hash)
            GROUP BY key"""
        return [key for (key,) in self._index._db.execute(query)]


def _get_provenance(parsed: document.Document) -> tuple[str | None, str | None]:
    """Return the `why` and `source` fields of `parsed`."""
    fields = parse_known_fields(parsed.fields)
    return fields.why, fields.source
