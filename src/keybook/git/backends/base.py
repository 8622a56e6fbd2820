"""The interface that the pygit2 and subprocess back ends implement.

Paths are relative to the repository root, with forward slashes.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

FILE_MODE = 0o100644


class UnsupportedByBackend(Exception):
    """The pygit2 back end cannot perform an operation, so the git command has to."""


class Head(NamedTuple):
    ref: str | None
    """None when HEAD is detached."""
    commit: str | None
    """None before the first commit."""


class Commit(NamedTuple):
    id: str
    parents: tuple[str, ...]
    author: str
    author_time: int
    commit_time: int
    message: str


class Identity(NamedTuple):
    name: str
    email: str


class Blob(NamedTuple):
    id: str
    mode: int = FILE_MODE


TreeEdits = Mapping[str, Blob | None]
"""The new blob for each path; None removes the path."""

BlobChanges = dict[str, tuple[str | None, str | None]]
"""The old and new blob id of each changed regular file, by path; None where it is absent."""


def is_config_true(setting: str | None) -> bool:
    """Parse the git config value `setting` as a boolean. None, for unset, is false."""
    return setting is not None and setting.lower() not in ("", "false", "no", "off", "0")


def list_attribute_files(paths: Collection[str]) -> list[str]:
    """Return every `.gitattributes` path that could apply to `paths`."""
    directories = {""}
    for directory in paths:
        while (directory := directory.rpartition("/")[0]) not in directories:
            directories.add(directory)
    return [f"{directory}/.gitattributes".lstrip("/") for directory in directories]


class Backend(Protocol):
    def get_config(self, name: str) -> str | None:
        """Return the value of the lower-case git setting `name`, or None if it is unset."""

    def get_head(self) -> Head: ...

    def resolve_commit(self, revision: str) -> str | None:
        """Return the id of the commit that `revision` names, or None."""

    def find_merge_base(self, first: str, second: str) -> str | None: ...

    def list_first_parents(self, tip: str, last: str | None, limit: int) -> list[str]:
        """Return up to `limit` commits of the first-parent chain from `tip`, ending with `last`."""

    def list_commits(self, tip: str, exclude: str | None) -> list[Commit]:
        """Return the commits reachable from `tip` but not from `exclude`, in any order."""

    def diff_commits(
        self, pairs: Sequence[tuple[str | None, str]], directory: str
    ) -> list[BlobChanges]:
        """Return the regular file changes under `directory` for each (old, new) in `pairs`.

        An old commit of None stands for the empty tree.
        """

    def read_blobs(self, blobs: Sequence[tuple[str, str]]) -> list[bytes]:
        """Return the content of each (path, blob id), after the path's smudge filter."""

    def get_committed_blobs(self, commit: str, paths: Collection[str]) -> dict[str, Blob]:
        """Return the blobs of those `paths` that are regular files in `commit`."""

    def get_staged_blobs(self, index_path: str, paths: Collection[str]) -> dict[str, Blob]:
        """Return the blobs of those `paths` that are regular, unconflicted files in the index."""

    def list_tracked_paths(self) -> list[str]:
        """Return every path in git's index, including those outside a sparse checkout."""

    def is_submodule(self, commit: str, directory: str) -> bool: ...

    def is_ignored(self, directory: str) -> bool:
        """Return whether an ignore rule matches `directory`, even if it has tracked files."""

    def store_files(self, paths: Sequence[str]) -> list[str]:
        """Write the working files at `paths` as blobs, through git's filters; return the ids."""

    def stage_entries(self, index_path: str, entries: TreeEdits) -> None:
        """Apply `entries` to the index at `index_path`, replacing the file atomically."""

    def write_commit(
        self,
        parent: str | None,
        entries: TreeEdits,
        message: str,
        identities: tuple[Identity, Identity],
        second_parent: str | None = None,
    ) -> str:
        """Write a commit that applies `entries` to `parent`, and return its id. No ref moves.

        `identities` are the author and the committer. `second_parent` does not affect the tree.
        """

    def move_ref(self, ref: str, old: str | None, new: str, message: str) -> bool:
        """Compare-and-swap `ref` from `old` to `new`, with the reflog entry `message`.

        Returns False if `ref` is locked or no longer points at `old`.
        """
