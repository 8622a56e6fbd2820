"""Detecting kb's writes that a later commit by the user reverted by accident.

kb does not commit while it can see a `git commit` process. One that it cannot see, as in another
container, may write back an index from before kb's commit. The user's next commit then reverts
kb's latest writes in HEAD while their files are unchanged.
"""

from collections.abc import Iterator
from itertools import groupby, islice
from operator import attrgetter

from keybook.git.backends.base import Backend, Blob
from keybook.store.history.journal_index import JournalRecord
from keybook.store.history.versions import History
from keybook.store.store import Store

_MAX_COMMITS = 64


def find_reverted_writes(
    store: Store, history: History, git: Backend, head: str
) -> Iterator[tuple[JournalRecord, Blob | None]]:
    """Yield each write that is reverted in `head`, with the blob that kb had committed.

    A stale git index lacks kb's last commits, so the search stops at the first commit that is
    intact. An older memory that is missing from git was removed on purpose.
    """
    latest_writes: dict[str, tuple[JournalRecord, Blob | None]] = {}
    reported_paths = set()
    commits = groupby(history.journal.iter_committed(history.commits.branch), attrgetter("commit"))
    for commit, group in islice(commits, _MAX_COMMITS):
        if not commit or commit == head or not history.commits.get_position(commit):
            return
        writes = {store.get_repository_path(record.path): record for record in group}
        head_blobs, commit_blobs = (
            git.get_committed_blobs(head, writes),
            git.get_committed_blobs(commit, writes),
        )
        changed = [path for path in writes if head_blobs.get(path) != commit_blobs.get(path)]
        if not changed:
            return
        parent = (
            git.resolve_commit(f"{commit}~") if history.commits.get_position(commit) != 1 else None
        )
        parent_blobs = git.get_committed_blobs(parent, changed) if parent else {}
        for path, record in writes.items():
            latest_writes.setdefault(path, (record, commit_blobs.get(path)))
        for path in changed:
            record, blob = latest_writes[path]
            is_reverted = head_blobs.get(path) == parent_blobs.get(path) != blob
            if (
                is_reverted
                and path not in reported_paths
                and record.matches_working_file(store.root)
            ):
                reported_paths.add(path)
                yield record, blob
