"""A temporary working tree whose files are the content of git's index."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from keybook.git.discovery import RepositoryLayout, find_repository
from keybook.git.process import FULL_INDEX_OPTIONS, run_git, run_git_text, split_records
from keybook.model.errors import GitError

_PER_WORKTREE_FILES = ("*HEAD", "logs/HEAD", "reftable/*", "sharedindex.*", "info/sparse-checkout")


@contextmanager
def check_out_index(layout: RepositoryLayout) -> Iterator[str]:
    """Yield the root of a temporary linked worktree with the HEAD and the index of `layout`.

    The worktree is not registered, so nothing is written to the repository. If the real working
    tree already equals the index, its root is yielded, because a checkout writes every file.
    """
    untracked = ("--others", "--exclude-standard", "--directory", "--no-empty-directory")
    differences = ("ls-files", "--modified", *untracked)
    if not run_git_text(layout.root, *differences, GIT_INDEX_FILE=_get_index_path(layout)):
        yield layout.root
        return
    with tempfile.TemporaryDirectory(prefix="kb-staged-") as directory:
        parent = Path(directory).resolve()
        # The name of the root directory is the default project id.
        root, git_dir = parent / "tree" / Path(layout.root).name, parent / "git"
        root.mkdir(parents=True)
        git_dir.mkdir()
        for pattern in _PER_WORKTREE_FILES:
            for source in Path(layout.git_dir).glob(pattern):
                target = git_dir / source.relative_to(layout.git_dir)
                target.parent.mkdir(exist_ok=True)
                shutil.copyfile(source, target)
        if os.path.exists(index_path := _get_index_path(layout)):  # absent until a `git add`
            shutil.copyfile(index_path, git_dir / "index")
        (git_dir / "commondir").write_bytes(os.fsencode(f"{layout.common_dir}\n"))
        (git_dir / "gitdir").write_bytes(os.fsencode(f"{root / '.git'}\n"))
        (root / ".git").write_bytes(os.fsencode(f"gitdir: {git_dir}\n"))
        _write_staged_files(str(root))
        yield str(root)


def _get_index_path(layout: RepositoryLayout) -> str:
    """Return GIT_INDEX_FILE, which `git commit` sets for its hooks, or else the default index.

    The variable describes the repository of the current directory, and no other.
    """
    variable = os.environ.get("GIT_INDEX_FILE")
    if variable and find_repository(os.getcwd()) == layout:
        return os.path.join(layout.root, variable)
    return os.path.join(layout.git_dir, "index")


def _write_staged_files(root: str) -> None:
    """Write the files that a commit of the index would contain into the empty worktree `root`."""
    if unmerged := split_records(run_git(root, "ls-files", "-z", "--unmerged")):
        path = unmerged[0].partition("\t")[2]
        raise GitError(
            f"Cannot check the index: {path} is unmerged.", "Resolve the conflict and `git add` it."
        )
    run_git_text(
        root, *FULL_INDEX_OPTIONS, "checkout-index", "--all", "--index", GIT_LFS_SKIP_SMUDGE="1"
    )
    # `git add --intent-to-add` creates an index entry that a commit omits.
    for path in split_records(run_git(root, "diff-files", "-z", "--name-only", "--diff-filter=A")):
        os.unlink(os.path.join(root, path))
