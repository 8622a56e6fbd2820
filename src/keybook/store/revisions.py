"""Resolving revisions, and reading the store's files as of a commit."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import product
from typing import NamedTuple

from keybook.model.document import hash_text
from keybook.model.errors import InvalidInputError
from keybook.store import discovery, filesystem
from keybook.store.history.head_files import HeadFiles
from keybook.store.index.full_text import Index
from keybook.store.store import Store

SNAPSHOT_REF_PREFIX = "refs/tags/kb/"

FileContents = dict[str, bytes | None]
"""File contents by path relative to the store; None for a file that does not exist."""
_Blobs = dict[str, str | None]
"""Blob ids, in the same form."""

_DAYS_PER_UNIT = {"second": 1 / 86400, "minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7}
_DAYS_PER_UNIT |= {"month": 30, "year": 365}
_NAMED_MONTH_FORMATS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_SECONDS_BY_TIME_FORMAT = {"": 86400, " %H:%M": 60, " %H:%M:%S": 1}
"""The length of the period that each format denotes. A date means the end of its period."""


class RevisionIndex(NamedTuple):
    """The overlay that `load_index_at` last returned."""

    overlay: Index
    commit: str | None
    omitted_paths: set[str]
    """The paths outside the sparse checkout, which `overlay` lacks."""


def resolve_revision(store: Store, revision: str) -> str | None:
    """Return the commit for `revision`: a snapshot name, git revision or date, in that order.

    Returns None for a date before the first commit.
    """
    repository = store.require_repository()
    is_snapshot_name = revision != "HEAD" and re.fullmatch(r"[\w.-]+", revision)
    for name in (is_snapshot_name and f"{SNAPSHOT_REF_PREFIX}{revision}", revision):
        if name and name.isprintable() and (commit := repository.resolve_commit(name)):
            return commit
    if (timestamp := _parse_date(revision)) is not None:
        return store.load_history().commits.find_commit_at(timestamp)
    shallow_hint = " This clone is shallow: in CI, check out with `fetch-depth: 0`."
    raise InvalidInputError(
        f"{revision[:80]!r} is not a revision, a snapshot or a date.",
        "Try HEAD~1, a branch, a snapshot's name, 2031-02-03, '3 Feb 2031' or '2 days ago'."
        + (shallow_hint if repository.layout.get_shallow_signature() else ""),
    )


def _parse_date(text: str) -> float | None:
    """Return the Unix time for an ISO, relative or named-month date, or None for other `text`.

    Git's parser accepts any text, so with it a mistyped branch name would mean "now".
    """
    text = {"yesterday": "1 day ago", "today": "0 days ago"}.get(text.lower(), text).strip()
    if match := re.fullmatch(r"(\d{1,6})[ .]([a-z]+?)s?[ .]ago", text.lower()):
        days = _DAYS_PER_UNIT.get(match[2])
        return days and time.time() - int(match[1]) * days * 86400
    try:
        parsed = datetime.fromisoformat(text)
        until_end_of_day = timedelta(days=1, seconds=-1) if len(text) <= 10 else timedelta()
        return (parsed + until_end_of_day).timestamp() if "-" in text else None
    except (ValueError, OverflowError):
        return _parse_named_month_date(text)


def _parse_named_month_date(text: str) -> float | None:
    """Return the Unix time for a date such as `15 Dec 2026, 14:30` or `December 15th, 2026`."""
    text = " ".join(re.sub(r"(?<=\d)(?:st|nd|rd|th)\b|[,.-]", " ", text).split())
    for date_format, time_format in product(_NAMED_MONTH_FORMATS, _SECONDS_BY_TIME_FORMAT):
        with suppress(ValueError, OverflowError):
            start = datetime.strptime(text, date_format + time_format)
            return (start + timedelta(seconds=_SECONDS_BY_TIME_FORMAT[time_format] - 1)).timestamp()
    return None


def _diff_trees(store: Store, old: str | None, new: str | None) -> tuple[_Blobs, _Blobs]:
    """Return the blobs in `old` and in `new` of each indexed, printable path that differs."""
    if old == new:
        return {}, {}
    if new is None:
        return _diff_trees(store, new, old)[::-1]
    (changes,) = store.require_repository().run_with_fallback(
        lambda git: git.diff_commits([(old, new)], store.directory)
    )
    before, after = {}, {}
    for repository_path in sorted(changes):
        path = repository_path[len(store.directory) + 1 :]
        if path.isprintable() and filesystem.is_indexed_path(path):
            before[path], after[path] = changes[repository_path]
    return before, after


def read_blobs(store: Store, blobs: Mapping[str, str | None]) -> FileContents:
    """Return the contents for `blobs`, a mapping from path to blob id or None."""
    existing_blobs = {path: blob for path, blob in blobs.items() if blob}
    blob_paths = [(store.get_repository_path(path), blob) for path, blob in existing_blobs.items()]
    texts = store.require_repository().read_blobs(blob_paths) if blob_paths else []
    return dict.fromkeys(blobs) | dict(zip(existing_blobs, texts, strict=True))


def _is_readable(store: Store, commit: str | None) -> bool:
    """Return False if git has pruned `commit`, which was read earlier."""
    return (
        not commit
        or bool(store.load_history(allow_partial=True).commits.get_position(commit))
        or bool(store.require_repository().resolve_commit(commit))
    )


def diff_working_tree(store: Store, commit: str | None) -> FileContents:
    """Return the content in `commit` of each indexed file that differs in the working tree.

    A file that a sparse checkout omits counts as present and unchanged. Only the paths that differ
    between the working tree and HEAD, or between HEAD and `commit`, are compared.
    """
    head = store.load_history(allow_partial=True).commits.head
    head_files = HeadFiles(store.database)
    with store.index.begin_transaction():
        if head_files.commit != head:
            if not _is_readable(store, head_files.commit):
                head_files.clear_files()
            head_files.move_to_commit(head, _diff_trees(store, head_files.commit, head)[1])
        blobs = head_files.list_changed_blobs()
    blobs |= _diff_trees(store, head, commit)[1]
    hashes = head_files.get_working_hashes(blobs)
    paths = {path for path, blob in blobs.items() if blob != hashes.get(path)}
    if paths - hashes.keys():
        paths -= discovery.list_omitted_paths(store.root)
    contents = read_blobs(store, {path: blobs[path] for path in sorted(paths)})
    if unchanged_paths := {
        path
        for path, data in contents.items()
        if data is not None and hashes.get(path) == hash_text(data)
    }:
        with store.index.begin_transaction():
            head_files.save_hashes((path, blobs[path], hashes[path]) for path in unchanged_paths)
    return {path: data for path, data in contents.items() if path not in unchanged_paths}


def diff_commits(
    store: Store, old: str | None, new: str | None
) -> tuple[FileContents, FileContents]:
    """Return the contents in `old` and in `new` of each indexed file that differs."""
    before, after = _diff_trees(store, old, new)
    return read_blobs(store, before), read_blobs(store, after)


def load_index_at(store: Store, commit: str | None) -> Index:
    """Return the index as of `commit`. It is valid until the next call.

    The store's index is copied once; later calls apply the difference between two commits.
    """
    cached, omitted_paths = store.revision_index, discovery.list_omitted_paths(store.root)
    if (
        not cached
        or cached.omitted_paths != omitted_paths
        or not _is_readable(store, cached.commit)
    ):
        change_token = store.index.get_change_token()
        index = store.index.create_overlay(diff_working_tree(store, commit))
        if store.index.get_change_token() != change_token:
            return index  # The copy has another process's write, which must not be cached.
    elif blobs := _diff_trees(store, cached.commit, commit)[1]:
        files = read_blobs(store, {p: blob for p, blob in blobs.items() if p not in omitted_paths})
        # Callers cache values by `Index` object, so other contents need a new one.
        index, store.revision_index = Index(cached.overlay._db, cached.overlay.language), None
        index.is_overlay = True
        with index.begin_transaction():
            index.update_files(files, {})
    else:
        index = cached.overlay
    store.revision_index = RevisionIndex(index, commit, omitted_paths) if index.is_overlay else None
    return index


def read_working_files(store: Store, paths: FileContents) -> FileContents:
    """Return the working tree content of each of `paths`; None if it is not a regular file."""
    return {path: filesystem.read_bytes(store.root, path) for path in paths}
