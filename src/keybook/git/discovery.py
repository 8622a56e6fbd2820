"""Locating a repository and reading its state, without starting git or importing pygit2."""

import os
from contextlib import suppress
from io import FileIO
from typing import NamedTuple

_OPERATIONS_BY_STATE_FILE = {
    "rebase-merge": "a rebase",
    "rebase-apply": "a rebase",
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "sequencer": "a cherry-pick",
    "BISECT_LOG": "a bisect",
}


def read_small_file(*parts: str) -> str:
    """Return the stripped text of the file at the joined path `parts`; "" if unreadable."""
    try:
        with FileIO(os.path.join(*parts)) as file:
            return os.fsdecode(file.readall().strip())
    except OSError:
        return ""


def write_small_file(path: str, text: str) -> None:
    """Replace the file at `path` with a new one that holds `text`. This is not atomic."""
    # A new file, because ext4 flushes one that was truncated, which takes ten times as long.
    with suppress(FileNotFoundError):
        os.unlink(path)
    with open(path, "w") as file:
        file.write(text)


def get_stat_signature(*parts: str) -> str:
    """Return "inode:size:mtime:ctime" for the joined path `parts`; "" if it is missing."""
    try:
        status = os.stat(os.path.join(*parts))
    except OSError:
        return ""
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


class RepositoryLayout(NamedTuple):
    """The absolute paths of a repository's directories."""

    root: str
    """The top directory of the working tree."""
    git_dir: str
    common_dir: str
    """Differs from `git_dir` in a linked worktree."""

    def get_head_token(self) -> str:
        """Return a token that changes whenever HEAD points at another branch or commit."""
        head = read_small_file(self.git_dir, "HEAD")
        if not head.startswith("ref: "):
            return head
        target = read_small_file(self.common_dir, head[5:]) or " ".join(
            [
                get_stat_signature(self.common_dir, "packed-refs"),
                read_small_file(self.common_dir, "reftable", "tables.list"),
                read_small_file(self.git_dir, "reftable", "tables.list"),
            ]
        )
        return ascii(f"{head} {target}")

    def get_shallow_signature(self) -> str:
        """Return a token that changes when the clone is deepened; "" if it is not shallow."""
        return get_stat_signature(self.common_dir, "shallow")

    @property
    def checkout_marker_path(self) -> str:
        """The file that exists during a sync's checkout, and after it is interrupted."""
        return os.path.join(self.git_dir, "kb", "advance")

    def get_operation_in_progress(self) -> str | None:
        """Return the unfinished git operation, such as "a rebase", or None."""
        names = set(os.listdir(self.git_dir))
        return next(
            (label for name, label in _OPERATIONS_BY_STATE_FILE.items() if name in names), None
        )

    def get_rebasing_ref(self) -> str:
        """Return the ref of the branch that is being rebased, or ""."""
        return read_small_file(self.git_dir, "rebase-merge", "head-name") or read_small_file(
            self.git_dir, "rebase-apply", "head-name"
        )


def find_repository(start: str) -> RepositoryLayout | None:
    """Return the repository whose working tree contains the directory `start`, or None."""
    directory = start
    while True:
        git_dir = os.path.join(directory, ".git")
        if (gitdir_line := read_small_file(git_dir)).startswith("gitdir: "):
            git_dir = os.path.realpath(os.path.join(directory, gitdir_line[8:]))
        if os.path.isfile(os.path.join(git_dir, "HEAD")):
            common_dir = os.path.normpath(
                os.path.join(git_dir, read_small_file(git_dir, "commondir"))
            )
            return RepositoryLayout(directory, git_dir, common_dir)
        directory, child = os.path.dirname(directory), directory
        if directory == child:
            return None
