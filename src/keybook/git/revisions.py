"""Revision queries that start one git process each and do not import pygit2."""

from collections.abc import Sequence

from keybook.git.discovery import RepositoryLayout
from keybook.git.process import join_records, run_git, run_git_text


def resolve_commit(repository_root: str, revision: str) -> str | None:
    """Return the id of the commit that `revision` names, or None."""
    if not revision.isprintable():
        return None
    arguments = ("rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return run_git_text(repository_root, *arguments, may_fail=True) or None


def get_current_branch(repository_root: str) -> str | None:
    """Return the branch name without `refs/heads/`, or None if HEAD is detached."""
    return (
        run_git_text(repository_root, "symbolic-ref", "-q", "HEAD", may_fail=True)[
            len("refs/heads/") :
        ]
        or None
    )


def get_upstream(repository_root: str, branch: str) -> str | None:
    """Return the ref that `branch` tracks, or None if it has none or the ref is gone."""
    ref = run_git_text(
        repository_root, "for-each-ref", "--format=%(upstream)", f"refs/heads/{branch}"
    )
    return ref if ref and resolve_commit(repository_root, ref) else None


def find_merge_base(repository_root: str, revision: str) -> str | None:
    """Return the merge base of HEAD and `revision`. Raises GitError if either is unknown."""
    return (
        run_git_text(
            repository_root, "merge-base", "--end-of-options", "HEAD", revision, may_fail=True
        )
        or None
    )


def list_newest_refs(layout: RepositoryLayout, prefix: str, limit: int) -> list[str]:
    """Return up to `limit` ref names under `prefix`, without it, newest target first."""
    options = (f"--count={limit}", "--sort=-creatordate", "--format=%(refname)")
    output = run_git(layout.root, "for-each-ref", *options, prefix) or b""
    return [name.removeprefix(prefix) for name in output.decode(errors="replace").splitlines()]


def read_committed_files(
    repository_root: str, commit: str, paths: Sequence[str]
) -> dict[str, bytes]:
    """Return the content of those `paths` that are files in `commit`."""
    paths = [path for path in paths if "\n" not in path]
    if not paths:
        return {}
    request = join_records((f"{commit}:{path}" for path in paths), "\n")
    output = (
        run_git(repository_root, "cat-file", "--batch=%(objecttype) %(objectsize)", data=request)
        or b""
    )
    files, position = {}, 0
    for path in paths:
        start = output.index(b"\n", position) + 1
        kind, _, size = output[position : start - 1].rpartition(b" ")
        position = start + int(size) + 1 if size.isdigit() else start
        if kind == b"blob":
            files[path] = output[start : position - 1]
    return files
