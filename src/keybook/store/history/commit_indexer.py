"""Filling the commit index from git, with all of HEAD's ancestors or a window of recent ones."""

from collections import Counter
from collections.abc import Callable, Sequence

from keybook.git.backends.base import BlobChanges, Commit
from keybook.git.repository import Repository
from keybook.model.keys import path_to_key
from keybook.store.history import commit_index, commit_messages
from keybook.store.history.commit_index import CommitIndex
from keybook.store.index.database import IndexDatabase


class CommitIndexer:
    """Writes the tables of `CommitIndex`. Use it inside a transaction."""

    def __init__(self, database: IndexDatabase, repository: Repository, directory: str) -> None:
        self._database, self._db = database, database._db
        self._repository, self._directory = repository, directory
        self._commits = CommitIndex(database, repository, directory)

    def index_head(self, allow_partial: bool) -> None:
        """Index HEAD's ancestors; with `allow_partial`, only the window if many are missing."""
        shallow_signature = self._repository.layout.get_shallow_signature()
        if (self._database.get_state("shallow") or "") != shallow_signature:
            self._clear_order()
            self._db.execute("DELETE FROM commits")
            self._db.execute("DELETE FROM changes")
            self._database.set_state("shallow", shallow_signature)
        ref, tip = self._repository.run_with_fallback(lambda git: git.get_head())
        self._database.set_state("ref", ref)
        if tip and allow_partial:
            self._choose_boundary(tip)
        elif not tip or self._commits.boundary:
            self._clear_order()
        if tip and tip != self._commits.head:
            commits = self._list_commits(tip, self._commits.head)
            self._insert_missing_commits(commits)
            self._update_order(tip, {commit.id: commit.parents for commit in commits})

    def _list_commits(self, tip: str, exclude: str | None) -> list[Commit]:
        return self._repository.run_with_fallback(lambda git: git.list_commits(tip, exclude))

    def _diff_commits(self, pairs: Sequence[tuple[str | None, str]]) -> list[BlobChanges]:
        return self._repository.run_with_fallback(
            lambda git: git.diff_commits(pairs, self._directory)
        )

    def _choose_boundary(self, tip: str) -> None:
        """Restart the order at the boundary of the window of `tip`, unless the order is near it."""
        old_tip, window_size = self._commits.head, commit_index.WINDOW_SIZE
        chain = self._repository.run_with_fallback(
            lambda git: git.list_first_parents(tip, old_tip, window_size + 2)
        )
        # A partial order cannot be rewound: its window would start before its boundary.
        if chain[-1] == old_tip or (
            not self._commits.boundary and any(map(self._commits.get_first_parent_position, chain))
        ):
            return
        self._clear_order()
        if len(chain) == window_size + 2:
            self._insert_boundary(*chain[-2:])

    def _insert_boundary(self, boundary: str, first_parent: str) -> None:
        """Start the order with `boundary`, indexed as if it had created every memory."""
        self._delete_commit(boundary)
        commits = [
            each for each in self._list_commits(boundary, first_parent) if each.id == boundary
        ]
        self._insert_missing_commits([commit._replace(parents=()) for commit in commits])
        self._db.execute("INSERT INTO commit_order VALUES (1, ?, 1)", (boundary,))
        self._database.set_state("boundary", boundary)

    def _clear_order(self) -> None:
        """Delete the order and its boundary. The rows of the other commits remain valid."""
        if boundary := self._commits.boundary:
            self._delete_commit(boundary)
            self._database.set_state("boundary", None)
        self._db.execute("DELETE FROM commit_order")

    def _delete_commit(self, commit: str) -> None:
        self._db.execute("DELETE FROM commits WHERE sha = ?", (commit,))
        self._db.execute("DELETE FROM changes WHERE sha = ?", (commit,))

    def _get_indexed_parents(self, commit: str) -> Sequence[str] | None:
        """Return the parents of `commit`, or None if it is not indexed."""
        row = self._db.execute("SELECT parents FROM commits WHERE sha = ?", (commit,)).fetchone()
        return row[0].split() if row else None

    def _insert_missing_commits(self, commits: list[Commit]) -> None:
        """Insert those `commits` that are not indexed, with their changes to memories."""
        commits = [commit for commit in commits if self._get_indexed_parents(commit.id) is None]
        pairs = [(parent, commit.id) for commit in commits for parent in commit.parents or (None,)]
        diffs = iter(self._diff_commits(pairs))
        commit_rows, change_rows = [], []
        for commit in commits:
            changes = self._build_change_rows(commit, [next(diffs) for _ in commit.parents or [0]])
            description = (commit.author, commit.message.partition("\n")[0], commit.message)
            commit_rows.append(
                (commit.id, " ".join(commit.parents), commit.commit_time, commit.author_time)
                + (description if changes else (None, None, None))
            )
            change_rows += changes
        self._db.executemany(
            "INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?, ?)", sorted(commit_rows)
        )
        self._db.executemany(
            "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?)", sorted(change_rows)
        )

    def _build_change_rows(
        self, commit: Commit, diffs: Sequence[BlobChanges]
    ) -> list[tuple[object, ...]]:
        """Return the rows of `changes` for `commit`. `diffs` has one diff per parent."""
        first, *others = diffs
        prefix_length = len(self._directory) + 1
        by_key: dict[str, tuple[str, str | None, str | None]] = {}
        for path, (old, new) in sorted(first.items()):
            key = (
                path_to_key(path[prefix_length:]) if path.startswith(f"{self._directory}/") else ""
            )
            if key and path.isprintable():
                # A file that was renamed within one key is one change.
                known_path, known_old, known_new = by_key.get(key, (path, None, None))
                by_key[key] = (
                    known_path if known_new else path,
                    known_old or old,
                    known_new or new,
                )
        moves = _detect_moves(by_key, commit.message)
        rows: list[tuple[object, ...]] = []
        for key, (path, old, new) in by_key.items():
            is_version = old != new and all(path in other for other in others)
            rows.append(
                (key, commit.id, path[prefix_length:], new, old, is_version, moves.get(key))
            )
        return rows

    def _update_order(self, tip: str, new_parents: dict[str, tuple[str, ...]]) -> None:
        """Number `tip` and its ancestors. `new_parents` has those that the old HEAD lacks.

        The order up to the last shared first-parent commit stays valid, so only the rest is
        renumbered.
        """

        def get_parents(commit: str) -> Sequence[str]:
            return new_parents.get(commit) or self._get_indexed_parents(commit) or ()

        chain: list[str] = []
        commit: str | None = tip
        kept_position = None
        while commit and not (kept_position := self._commits.get_first_parent_position(commit)):
            chain.append(commit)
            commit = next(iter(get_parents(commit)), None)
        self._db.execute("DELETE FROM commit_order WHERE position > ?", (kept_position or 0,))
        is_partial = bool(self._commits.boundary)

        def needs_position(commit: str) -> bool:
            if is_partial and commit not in new_parents:
                return False  # It has a position, or is older than the boundary.
            return not kept_position or self._commits.get_position(commit) is None

        rows = _sort_parents_first(chain[::-1], get_parents, needs_position)
        self._db.executemany("INSERT INTO commit_order VALUES (NULL, ?, ?)", rows.items())


def _sort_parents_first(
    chain: list[str],
    get_parents: Callable[[str], Sequence[str]],
    is_included: Callable[[str], bool],
) -> dict[str, bool]:
    """Order the first-parent `chain` (oldest first) and the included commits that it merges.

    Parents come first, the first parent before the others. A value is True for a commit of `chain`.
    """
    ordered: dict[str, bool] = {}
    for commit in chain:
        stack = [commit]
        while stack:
            parents = get_parents(stack[-1])
            if parent := next((p for p in parents if p not in ordered and is_included(p)), None):
                stack.append(parent)
            else:
                ordered_commit = stack.pop()
                ordered[ordered_commit] = ordered_commit == commit
    return ordered


def _detect_moves(
    changes: dict[str, tuple[str, str | None, str | None]], message: str
) -> dict[str, str]:
    """Return the old key of each moved key. `changes` has (path, old blob, new blob) by key.

    A move is either stated in `message`, or is a unique blob deleted at one key and created at
    another.
    """
    deleted = {key: old for key, (_, old, new) in changes.items() if not new}
    if not deleted:
        return {}
    created = {key: new for key, (_, old, new) in changes.items() if not old}
    blob_counts = Counter([*deleted.values(), *created.values()])
    source = {blob: key for key, blob in deleted.items()}
    moves = {
        key: source[blob]
        for key, blob in created.items()
        if blob in source and blob_counts[blob] == 2
    }
    stated_moves = commit_messages.parse_moves(message)
    return moves | {
        new: old for new, old in stated_moves.items() if new in created and old in deleted
    }
