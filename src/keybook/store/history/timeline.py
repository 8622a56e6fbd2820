"""A key's versions, combined from git's commits, the journal and the working tree."""

from itertools import accumulate
from typing import NamedTuple

from keybook.store.history.commit_index import CommitChange, CommitIndex
from keybook.store.history.journal_index import JournalIndex, JournalRecord
from keybook.store.history.journal_matching import is_carried_over, match_commits
from keybook.store.index.files import Record
from keybook.store.index.full_text import Index

_NEWEST_ORDER = (float("inf"), 0.0)


class VersionRecord(NamedTuple):
    """One version of a key: from a commit, a journal entry or both, or else a hand edit.

    `order` sorts versions by commit position, then by journal time.
    """

    key: str
    order: tuple[float, float]
    commit_change: CommitChange | None = None
    journal_record: JournalRecord | None = None
    working_record: Record | None = None
    """For a hand edit, the file's record; None if the edit deleted the file."""

    @property
    def is_deletion(self) -> bool:
        if self.commit_change:
            return self.commit_change.blob is None
        return (
            self.journal_record.hash is None if self.journal_record else self.working_record is None
        )

    @property
    def is_hand_edit(self) -> bool:
        return not self.commit_change and not self.journal_record

    @property
    def needs_credential_scan(self) -> bool:
        """Whether the text was written by hand and is not committed yet."""
        return not self.commit and not (self.journal_record and self.journal_record.written)

    @property
    def commit(self) -> str | None:
        source = self.commit_change or self.journal_record
        return source.commit if source else None

    @property
    def origin(self) -> CommitChange | JournalRecord | None:
        """The source of the author and time: the journal if the user committed kb's write."""
        if self.journal_record and self.journal_record.written and not self.journal_record.commit:
            return self.journal_record
        return self.commit_change or self.journal_record

    @property
    def moved_from(self) -> str | None:
        if self.journal_record and self.journal_record.written:
            return self.journal_record.moved_from
        return self.commit_change.moved_from if self.commit_change else None


class Timeline(NamedTuple):
    versions: list[VersionRecord]
    """Oldest first. A version's number is its index plus 1."""
    current_number: int
    """The number of the version in the working tree; 0 if the key never existed."""
    unreachable: list[VersionRecord]
    """Journal entries that are not part of the current git branch."""


class TimelineBuilder:
    """The part of `History` that orders and numbers versions."""

    def __init__(self, index: Index, commits: CommitIndex, journal: JournalIndex) -> None:
        self._index, self.commits, self.journal = index, commits, journal
        self._hashes_by_blob: dict[str, str] = {}

    def get_timeline(self, key: str, record: Record | None = None) -> Timeline:
        """Return all versions of `key`. Passing its current `record` saves a query."""
        record = record or self._index.get_record(key)
        text_hash = record.hash if record else None
        changes = self.commits.list_changes(key)
        versions, unreachable = self._list_own_versions(key, changes, text_hash)
        current = self._find_working_version(key, versions, changes, text_hash)
        if current is None and (record or versions):
            current = VersionRecord(key, _NEWEST_ORDER, working_record=record)
            versions.append(current)
        versions = self._add_versions_before_moves(versions)
        return Timeline(versions, versions.index(current) + 1 if current else 0, unreachable)

    def _find_working_version(
        self,
        key: str,
        versions: list[VersionRecord],
        changes: list[CommitChange],
        text_hash: str | None,
    ) -> VersionRecord | None:
        """Return the version whose hash is `text_hash`, or None for a new hand edit."""
        if versions and self.has_hash(versions[-1], text_hash):
            return versions[-1]
        # A merge can keep an older side, and `git restore` can drop an uncommitted write.
        latest_change = next(
            (change for change in reversed(changes) if change.is_first_parent), None
        )
        if not latest_change or not self._blob_has_hash(latest_change, text_hash):
            return None
        for version in reversed(versions):
            if version.commit_change and version.commit_change.blob == latest_change.blob:
                return version
        if not self.commits.boundary:
            return None
        # The merge kept a text from before the boundary, whose own commit is not indexed.
        versions.insert(0, VersionRecord(key, (0, 0), latest_change))
        return versions[0]

    def _list_own_versions(
        self, key: str, changes: list[CommitChange], text_hash: str | None, move_branch: str = ""
    ) -> tuple[list[VersionRecord], list[VersionRecord]]:
        """Merge the commit `changes` and journal entries of `key`, without following moves.

        `text_hash` is that of the working file, and `move_branch` is the git branch on which `key`
        was moved. Returns the versions on the current git branch and the unreachable ones, both
        oldest first.
        """
        version_changes = [change for change in changes if change.is_version]
        committed = {
            change.commit: VersionRecord(key, (change.position, 0), change)
            for change in version_changes
        }
        uncommitted, unreachable = [], []
        branches = {"", self.commits.branch, move_branch}
        next_write_position = _NEWEST_ORDER[0]
        entries = self.journal.list_records(key)
        matches = match_commits(self.commits, entries, version_changes)
        # An entry is never ordered before the commit of an earlier entry.
        min_positions = list(accumulate((match.position if match else 0 for match in matches), max))
        for index, entry in reversed(list(enumerate(entries))):
            if index and is_carried_over(entries[index - 1], entry):
                if entry.branch in branches:
                    branches.add(entries[index - 1].branch)
                continue
            if match := matches[index]:
                if entry.written or not committed[match.commit].journal_record:
                    committed[match.commit] = VersionRecord(key, (match.position, 0), match, entry)
                if entry.written:
                    next_write_position = match.position
                    branches.add(entry.branch)
                continue
            if entry is entries[-1] and text_hash and entry.hash == text_hash and not entry.commit:
                branches.add(entry.branch)  # written on another branch, and kept by a checkout
            base = max(self._get_base_position(entry, version_changes), min_positions[index])
            version = VersionRecord(
                key, (min(base, next_write_position - 1), entry.time), None, entry
            )
            if not entry.commit and entry.branch in branches:
                uncommitted.append(version)
            elif not entry.commit or not any(
                self._blob_has_hash(change, entry.hash) for change in version_changes
            ):
                unreachable.append(version)
        return sorted(
            [*committed.values(), *uncommitted], key=lambda version: version.order
        ), unreachable[::-1]

    def _get_base_position(self, entry: JournalRecord, version_changes: list[CommitChange]) -> int:
        """Return the position of HEAD when `entry` was written; by date if it was rewritten."""
        position = self.commits.get_position(entry.base) if entry.base else 0
        if position is not None:
            return position
        return max(
            (change.position for change in version_changes if change.time < int(entry.time)),
            default=0,
        )

    def _add_versions_before_moves(self, versions: list[VersionRecord]) -> list[VersionRecord]:
        """Return `versions` together with those that the memory had under its earlier keys."""
        all_versions = dict.fromkeys(versions)
        moves = [version for version in versions if version.moved_from]
        while moves:
            move = moves.pop()
            source = move.moved_from or ""
            branch = move.journal_record.branch if move.journal_record else ""
            earlier, _ = self._list_own_versions(
                source, self.commits.list_changes(source), None, branch
            )
            earlier = [version for version in earlier if version.order < move.order]
            if earlier and earlier[-1].is_deletion:
                earlier.pop()
            moves += [
                version for version in earlier if version.moved_from and version not in all_versions
            ]
            all_versions.update(dict.fromkeys(earlier))
        # If a key is moved back, the deletion from its first move is not a version.
        move_deletions = {
            (version.moved_from, version.order) for version in all_versions if version.moved_from
        }
        kept = (
            version
            for version in all_versions
            if not (version.is_deletion and (version.key, version.order) in move_deletions)
        )
        return sorted(kept, key=lambda version: version.order)

    def _blob_has_hash(self, change: CommitChange, text_hash: str | None) -> bool:
        if change.blob == text_hash or not change.blob or not text_hash:
            return change.blob == text_hash
        if change.blob not in self._hashes_by_blob:
            self._hashes_by_blob[change.blob] = self.commits.read_blob(change.path, change.blob)[0]
        return self._hashes_by_blob[change.blob] == text_hash

    def has_hash(self, version: VersionRecord, text_hash: str | None) -> bool:
        """Return whether `version` has `text_hash`; with None, whether it is a deletion."""
        if version.commit_change and not version.journal_record:
            return self._blob_has_hash(version.commit_change, text_hash)
        return self.get_hash(version) == text_hash

    def get_hash(self, version: VersionRecord) -> str | None:
        """Return the hash of the text of `version`, or None for a deletion."""
        if version.journal_record:
            return version.journal_record.hash
        if version.commit_change and version.commit_change.blob:
            return self.commits.read_blob(version.commit_change.path, version.commit_change.blob)[0]
        return version.working_record.hash if version.working_record else None
