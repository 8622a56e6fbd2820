"""Matching a key's journal entries with the commits that committed their texts."""

from bisect import bisect_left
from functools import cache
from typing import NamedTuple

from keybook.store.history.commit_index import CommitChange, CommitIndex
from keybook.store.history.journal_index import JournalRecord


def match_commits(
    commits: CommitIndex, entries: list[JournalRecord], version_changes: list[CommitChange]
) -> list[CommitChange | None]:
    """Return, for each of `entries`, the one of `version_changes` that committed its text."""
    by_commit = {change.commit: change for change in version_changes}
    matches = [by_commit.get(entry.commit or "") for entry in entries]
    if all(matches) or not version_changes:
        return matches
    get_changes_by_hash = cache(lambda: _group_by_hash(commits, version_changes, entries))
    candidates: list[list[CommitChange]] = []
    for index, (entry, match) in enumerate(zip(entries, matches, strict=True)):
        if match or (index and is_carried_over(entries[index - 1], entry)):
            candidates.append([match] if match and entry.written else [])
            continue
        base = commits.get_position(entry.base) if entry.base else 0
        if base is None:  # amended or rebased, so only the commit dates set a limit
            same_text = get_changes_by_hash().get(entry.hash, [])
            candidates.append(
                [change for change in same_text if change.committed_time >= int(entry.time) - 1]
            )
        elif base < version_changes[-1].position:
            same_text = get_changes_by_hash().get(entry.hash, [])
            candidates.append([change for change in same_text if change.position > base][:1])
        else:
            candidates.append([])
    aligned = _align_in_order(candidates)
    return [match or aligned.get(index) for index, match in enumerate(matches)]


def _group_by_hash(
    commits: CommitIndex, changes: list[CommitChange], entries: list[JournalRecord]
) -> dict[str | None, list[CommitChange]]:
    """Group `changes` by the hash of their text.

    A blob id equals that hash except with filters, CRLF or SHA-256, so a blob is read only if
    its id is not the hash of one of `entries`.
    """
    journal_hashes = {entry.hash for entry in entries}
    commits.preload_blobs(
        {
            (change.path, change.blob)
            for change in changes
            if change.blob and change.blob not in journal_hashes
        }
    )
    groups: dict[str | None, list[CommitChange]] = {}
    for change in changes:
        text_hash = change.blob
        if text_hash and text_hash not in journal_hashes:
            text_hash = commits.read_blob(change.path, text_hash)[0]
        groups.setdefault(text_hash, []).append(change)
    return groups


class _Alignment(NamedTuple):
    """A node in a linked list of matches between journal entries and commits."""

    entry_index: int
    change: CommitChange
    newer: "_Alignment | None"


def _align_in_order(candidates: list[list[CommitChange]]) -> dict[int, CommitChange]:
    """Match the most entries with one candidate each, keeping the order of both (Hunt-Szymanski).

    `candidates` has each entry's changes; both are oldest first. The newer entry wins a tie.
    """
    tails: list[_Alignment] = []
    for entry_index, changes in reversed(list(enumerate(candidates))):
        for change in changes:
            length = bisect_left(tails, -change.position, key=lambda tail: -tail.change.position)
            if length == len(tails) or tails[length].change.position < change.position:
                newer = tails[length - 1] if length else None
                tails[length : length + 1] = [_Alignment(entry_index, change, newer)]
    matches, link = {}, tails[-1] if tails else None
    while link:
        matches[link.entry_index], link = link.change, link.newer
    return matches


def is_carried_over(older: JournalRecord, newer: JournalRecord) -> bool:
    """Return whether `newer` repeats the uncommitted text of `older` on another git branch."""
    if newer.written or newer.commit or older.commit:
        return False
    return newer.hash == older.hash and newer.branch != older.branch
