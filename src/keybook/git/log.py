"""Queries on the first-parent history of HEAD, for finding the commit that broke a reference."""

from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from keybook.git.process import join_records, run_git, run_git_text, split_records


class FileChange(NamedTuple):
    """A change to `path` in `commit`. `status` is git's letter, such as A, D or M."""

    commit: str
    status: str
    path: str


def list_commits(root: str, paths: Collection[str] = (), since: str = "") -> list[str]:
    """List first-parent commits, newest first. Before the first commit there are none.

    Args:
        root: The repository root.
        paths: If given, only commits that changed one of these files or directories.
        since: If given, only commits after this one.
    """
    request = ["HEAD", *([f"^{since}"] if since else []), "--"]
    request += (path for path in paths if "\n" not in path)
    arguments = ("--literal-pathspecs", "rev-list", "--first-parent", "--ignore-missing", "--stdin")
    return run_git_text(root, *arguments, data=join_records(request, "\n")).split()


def iterate_file_changes(root: str, commits: Sequence[str]) -> Iterator[FileChange]:
    """Yield the files that each commit changed. A rename is a deletion and an addition.

    Args:
        root: The repository root.
        commits: A first-parent chain, newest first, that ends with a root commit.
    """
    pairs = [*(f"{commit} {parent}" for commit, parent in pairwise(commits)), *commits[-1:]]
    arguments = ("diff-tree", "--stdin", "--root", "-r", "-z", "--no-renames", "--name-status")
    records = iter(split_records(run_git(root, *arguments, data=join_records(pairs, "\n"))))
    commit = ""
    for record in records:
        if len(record) == 1:
            yield FileChange(commit, record, next(records))
        else:
            commit = record


def get_commit_date(root: str, commit: str) -> str:
    """Return the committer date of `commit`, as YYYY-MM-DD."""
    return run_git_text(root, "rev-list", "-1", "--format=%cs", commit, "--").split()[-1]
