"""The commit index: each commit's changes to the store, read from git once and cached."""

from collections.abc import Collection
from typing import NamedTuple

from keybook.git.repository import Repository
from keybook.model.document import hash_text
from keybook.store.index.database import IndexDatabase, begin_transaction

WINDOW_SIZE = 200
"""The window is this many of HEAD's newest first-parent commits, and what they merge."""
_RECENT_COMMIT_COUNT = 16


class CommitChange(NamedTuple):
    """One commit's change to one key. `blob` is None for a deletion."""

    commit: str
    position: int
    is_first_parent: bool
    """Whether the commit is on HEAD's first-parent chain."""
    path: str
    blob: str | None
    is_version: bool
    """False for a merge that kept the text of one of its parents."""
    moved_from: str | None
    author: str
    time: int
    subject: str
    committed_time: int


class CommitIndex:
    """The indexed commits of the store at `directory` in `repository`."""

    SCHEMA = """
        CREATE TABLE IF NOT EXISTS commits (
            sha TEXT PRIMARY KEY, parents TEXT, committed, authored, author, subject, message);
        CREATE TABLE IF NOT EXISTS commit_order (
            position INTEGER PRIMARY KEY, sha TEXT UNIQUE, is_first_parent);
        CREATE TABLE IF NOT EXISTS changes (
            key TEXT, sha TEXT, path, blob, old_blob, is_version, moved_from,
            PRIMARY KEY (key, sha)) WITHOUT ROWID;
        CREATE INDEX IF NOT EXISTS changes_sha ON changes (sha);
        CREATE INDEX IF NOT EXISTS changes_revising ON changes (sha, key)
            WHERE old_blob NOT NULL AND blob NOT NULL AND is_version;
        CREATE INDEX IF NOT EXISTS changes_deleting ON changes (key) WHERE blob IS NULL;
        CREATE INDEX IF NOT EXISTS changes_moved ON changes (moved_from, sha)
            WHERE moved_from NOT NULL;
        CREATE TABLE IF NOT EXISTS blobs (blob TEXT PRIMARY KEY, hash, data);
    """

    def __init__(
        self, database: IndexDatabase, repository: Repository | None, directory: str
    ) -> None:
        self._database, self._db = database, database._db
        self._repository, self._directory = repository, directory

    @property
    def head(self) -> str | None:
        """The id of HEAD as of the last refresh; None before the first commit."""
        row = self._db.execute(
            "SELECT sha FROM commit_order ORDER BY position DESC LIMIT 1"
        ).fetchone()
        return row[0] if row else None

    @property
    def head_signature(self) -> str:
        """The HEAD token and shallow signature as of the last refresh."""
        return self._database.get_state("head") or ""

    @property
    def branch(self) -> str:
        """HEAD's ref, or during a rebase the ref being rebased; empty when HEAD is detached."""
        ref: str = self._database.get_state("ref") or ""
        return ref or (self._repository.layout.get_rebasing_ref() if self._repository else "")

    @property
    def boundary(self) -> str | None:
        """None if the index is complete; else the commit that stands for all older ones.

        It has position 1, and is indexed as if it had created every memory that it contains.
        """
        commit: str | None = self._database.get_state("boundary")
        return commit

    def refresh_commits(self, allow_partial: bool) -> tuple[str, str | None]:
        """Index the commits up to HEAD, and return a token that changes with them.

        With `allow_partial`, an index that is empty or far behind gets only the window. If there
        is nothing to index, git is not opened.
        """
        if not self._repository:
            return "", None
        layout, boundary = self._repository.layout, self.boundary
        head_signature = layout.get_head_token() + layout.get_shallow_signature()
        if self.head_signature == head_signature and (allow_partial or not boundary):
            return head_signature, boundary
        from keybook.store.history.commit_indexer import CommitIndexer

        with begin_transaction(self._db):
            head_signature = layout.get_head_token() + layout.get_shallow_signature()
            CommitIndexer(self._database, self._repository, self._directory).index_head(
                allow_partial
            )
            self._database.set_state("head", head_signature)
            return head_signature, self.boundary

    def get_window_start(self) -> int:
        """Return the position of the newest commit before the window, or 0 if there is none."""
        row = self._db.execute(
            "SELECT position FROM commit_order WHERE is_first_parent"
            " ORDER BY position DESC LIMIT 1 OFFSET ?",
            (WINDOW_SIZE,),
        ).fetchone()
        return row[0] if row else 0

    def get_first_parent_position(self, commit: str | None) -> int | None:
        """Return the position of `commit` if it is on HEAD's first-parent chain, or else None."""
        query = "SELECT position FROM commit_order WHERE sha = ? AND is_first_parent"
        row = self._db.execute(query, (commit,)).fetchone()
        return row[0] if row else None

    def get_position(self, commit: str) -> int | None:
        """Return the 1-based position of `commit` among HEAD's ancestors, or None."""
        row = self._db.execute(
            "SELECT position FROM commit_order WHERE sha = ?", (commit,)
        ).fetchone()
        return row[0] if row else None

    def find_commit_at(self, timestamp: float) -> str | None:
        """Return the last first-parent commit made at or before the Unix `timestamp`."""
        row = self._db.execute(
            "SELECT sha FROM commit_order JOIN commits USING (sha) WHERE is_first_parent"
            " AND committed <= ?"
            " ORDER BY position DESC LIMIT 1",
            (timestamp,),
        ).fetchone()
        return row[0] if row else None

    def list_changes(self, key: str) -> list[CommitChange]:
        """Return the changes to `key` in HEAD's ancestors, oldest first."""
        rows = self._db.execute(
            "SELECT sha, position, is_first_parent, path, blob, is_version, moved_from, author,"
            " authored, subject, committed FROM changes"
            " CROSS JOIN commit_order USING (sha) CROSS JOIN commits USING (sha)"
            " WHERE key = ? ORDER BY position",
            (key,),
        )
        return list(map(CommitChange._make, rows))

    def has_blob(self, key: str, blob: str) -> bool:
        """Return whether any indexed commit set `key` to `blob`."""
        query = "SELECT 1 FROM changes WHERE key = ? AND blob = ?"
        return bool(self._db.execute(query, (key, blob)).fetchone())

    def list_commit_keys(self, commit: str, limit: int) -> list[str]:
        """Return up to `limit` keys that `commit` created or updated."""
        query = "SELECT key FROM changes WHERE sha = ? AND blob NOT NULL AND is_version LIMIT ?"
        return [key for (key,) in self._db.execute(query, (commit, limit))]

    def count_changes_by_day(self) -> list[tuple[int, str, str, str, int]]:
        """Return rows of day (since 1970), author, action, key and number of changes.

        Keys under `project.` get separate rows; for all others, `key` is an arbitrary sample.
        """
        return self._db.execute(
            "SELECT authored / 86400, author, CASE WHEN blob IS NULL THEN 'deleted'"
            " WHEN old_blob IS NULL THEN 'created' ELSE 'updated' END, key, count(*)"
            " FROM commit_order CROSS JOIN commits USING (sha) CROSS JOIN changes USING (sha)"
            " WHERE is_version"
            " GROUP BY 1, 2, 3, CASE WHEN key GLOB 'project.*' THEN key END"
        ).fetchall()

    def get_latest_change(self) -> tuple[int, int] | None:
        """Return the position and time of the last commit that changed a memory."""
        row = self._db.execute(
            "SELECT position, authored FROM commit_order CROSS JOIN commits USING (sha)"
            " WHERE subject NOT NULL ORDER BY position DESC LIMIT 1"
        ).fetchone()
        return (row[0], row[1]) if row else None

    def get_move_target(self, commit: str, key: str) -> str | None:
        """Return the key to which `commit` moved `key`, or None."""
        query = "SELECT key FROM changes WHERE sha = ? AND moved_from = ?"
        row = self._db.execute(query, (commit, key)).fetchone()
        return row[0] if row else None

    def get_message(self, commit: str) -> str:
        """Return the message of the indexed `commit`; empty if it changed no key."""
        row = self._db.execute("SELECT message FROM commits WHERE sha = ?", (commit,)).fetchone()
        return row[0] or ""

    def get_previous_blobs(self) -> dict[str, set[str | None]]:
        """Return, by repository path, the blobs that the most recent commits replaced."""
        previous_blobs: dict[str, set[str | None]] = {}
        for path, blob in self._db.execute(
            "SELECT path, old_blob FROM changes WHERE sha IN"
            " (SELECT sha FROM commit_order ORDER BY position DESC LIMIT ?)",
            (_RECENT_COMMIT_COUNT,),
        ):
            previous_blobs.setdefault(f"{self._directory}/{path}", set()).add(blob)
        return previous_blobs

    def preload_blobs(self, blobs: Collection[tuple[str, str]]) -> None:
        """Cache the texts of `blobs`, given as (path, blob id) pairs, with one call to git."""
        query = "SELECT 1 FROM blobs WHERE blob = ?"
        missing = [
            (f"{self._directory}/{path}", blob)
            for path, blob in blobs
            if not self._db.execute(query, (blob,)).fetchone()
        ]
        if missing and self._repository:
            texts = self._repository.read_blobs(missing)
            with begin_transaction(self._db):
                self._db.executemany(
                    "INSERT OR IGNORE INTO blobs VALUES (?, ?, ?)",
                    [
                        (blob, hash_text(text), text)
                        for (_, blob), text in zip(missing, texts, strict=True)
                    ],
                )

    def read_blob(self, path: str, blob: str) -> tuple[str, bytes]:
        """Return the text hash and content of `blob`, caching both. `path` selects filters."""
        self.preload_blobs([(path, blob)])
        row = self._db.execute("SELECT hash, data FROM blobs WHERE blob = ?", (blob,)).fetchone()
        return row[0], row[1]
