"""Three-way merge of two commits' trees, without touching the index or the working tree."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from keybook.git import trees
from keybook.git.backends.base import Blob
from keybook.git.repository import Repository


class PathConflict(NamedTuple):
    """A path that the two sides changed differently. A blob is None where the file is absent."""

    path: str
    base: Blob | None
    ours: Blob | None
    theirs: Blob | None
    renamed_to: str | None
    """The file's new path, if the side that lacks it renamed it without editing it."""


class TreeMerge:
    """A merge of commit `ours` into commit `theirs`, whose merge bases are `bases`.

    The caller resolves `conflicts` by adding to `entries`, then calls `write_commit`.
    """

    def __init__(
        self, repository: Repository, ours: str, theirs: str, bases: Sequence[str]
    ) -> None:
        self._repository, self._ours, self._theirs = repository, ours, theirs
        self._root = root = repository.layout.root
        self.entries: dict[str, Blob | None] = {}
        """The changes to apply to the tree of `theirs`; None deletes a path."""
        self.conflicts: list[PathConflict] = []
        our_diffs, their_diffs = (
            [trees.diff_trees(root, base, tip) for base in bases or (None,)]
            for tip in (ours, theirs)
        )
        self._tip_diff = trees.diff_trees(root, theirs, ours)
        for path, (their_blob, our_blob) in sorted(self._tip_diff.items()):
            # With several bases, a side is unchanged only if it equals each of them.
            base_blobs = [diff[path].old for diff in our_diffs if path in diff]
            if base_blobs and any(path in diff for diff in their_diffs):
                base, renamed_to = base_blobs[0], None
                if not our_blob or not their_blob:
                    renamed_to = _find_renamed_path(
                        base, (their_diffs if our_blob else our_diffs)[0]
                    )
                self.conflicts.append(PathConflict(path, base, our_blob, their_blob, renamed_to))
            elif base_blobs:
                self.entries[path] = our_blob

    def write_commit(self, message: str) -> str:
        """Write the merge commit, with `theirs` as first parent, and return its id."""
        identities = self._repository.get_identities()
        return self._repository.run_write(
            lambda git: git.write_commit(
                self._theirs, self.entries, message, identities, self._ours
            ),
            (),
        )

    def find_displaced_paths(self, commit: str) -> set[str]:
        """Return the paths that merge `commit` lost to a file/directory conflict."""
        changed = trees.diff_trees(self._root, self._theirs, commit).keys()
        expected = {
            path
            for path, blob in self.entries.items()
            if path in self._tip_diff and blob == self._tip_diff[path].new
        }
        return (changed - self.entries.keys()) | (expected - changed)


def _find_renamed_path(blob: Blob | None, diff: Mapping[str, trees.EntryChange]) -> str | None:
    """Return the path that `diff` adds with content `blob`, if there is exactly one."""
    paths = [path for path, change in diff.items() if blob and change == (None, blob)]
    return paths[0] if len(paths) == 1 else None
