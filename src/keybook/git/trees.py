"""Comparing whole commits, including modes, symbolic links and submodules."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from keybook.git.backends.base import Blob
from keybook.git.process import join_records, run_git_text

SUBMODULE_MODE = 0o160000

_RAW_DIFF = ("diff-tree", "-r", "-z", "--raw", "--no-renames", "--ignore-submodules=none")


class EntryChange(NamedTuple):
    old: Blob | None
    new: Blob | None


class OutgoingCommit(NamedTuple):
    id: str
    message: str
    files: dict[str, Blob | None]
    """The new blob of each changed path; for a merge, of paths that differ from every parent."""


def get_tree_ish(repository_root: str, commit: str | None) -> str:
    """Return `commit`, or the id of the empty tree if it is None."""
    return commit or run_git_text(repository_root, "hash-object", "-t", "tree", "--stdin")


def diff_trees(repository_root: str, old: str | None, new: str) -> dict[str, EntryChange]:
    """Return the changes from commit `old` (None for the empty tree) to `new`, by path."""
    output = run_git_text(repository_root, *_RAW_DIFF, get_tree_ish(repository_root, old), new)
    return {path: change for _, path, change in _parse_raw_diff(output)}


def differs_outside(repository_root: str, old: str, new: str, directory: str) -> bool:
    """Return whether the commits `old` and `new` differ at any path outside `directory`."""
    pathspec = f":(exclude,literal){directory}"
    return bool(run_git_text(repository_root, *_RAW_DIFF, old, new, "--", pathspec))


def find_merge_bases(repository_root: str, first: str, second: str) -> list[str]:
    return run_git_text(
        repository_root, "merge-base", "--all", first, second, may_fail=True
    ).split()


def list_outgoing_commits(
    repository_root: str, tip: str, published: Iterable[str]
) -> list[OutgoingCommit]:
    """Return the commits reachable from `tip` but not from `published`, oldest first."""
    parts = run_git_text(
        repository_root,
        *("rev-list", "--topo-order", "--reverse", "--format=%x00%H%x00%B%x00"),
        *("--ignore-missing", "--stdin"),
        data=join_records([tip, *(f"^{commit}" for commit in published)], "\n"),
    ).split("\0")
    commits = {
        id: OutgoingCommit(id, message, {})
        for id, message in zip(parts[1::3], parts[2::3], strict=True)
    }
    if commits:
        output = run_git_text(
            repository_root, *_RAW_DIFF, "--stdin", "--root", "-c", data=join_records(commits, "\n")
        )
        for commit, path, change in _parse_raw_diff(output):
            commits[commit].files[path] = change.new
    return list(commits.values())


def write_blob(repository_root: str, path: str, data: bytes) -> str:
    """Store `data` as a blob, through git's filters for `path`, and return its id."""
    return run_git_text(
        repository_root, "hash-object", "-w", "--stdin", f"--path={path}", data=data
    )


def _parse_raw_diff(output: str) -> Iterator[tuple[str, str, EntryChange]]:
    """Yield (commit, path, change) for each row of `git diff-tree --raw -z` `output`.

    A row has a mode and an id for each parent, followed by the commit's own.
    """
    commit, parts = "", iter(filter(None, output.split("\0")))
    for part in parts:
        if not part.startswith(":"):
            commit = part
            continue
        *columns, _ = part.lstrip(":").split()
        modes, ids = columns[: len(columns) // 2], columns[len(columns) // 2 :]
        old, new = (Blob(ids[n], int(modes[n], 8)) if int(modes[n]) else None for n in (0, -1))
        yield commit, next(parts), EntryChange(old, new)
