"""The revision that a change is compared with, and the settings that it has."""

import re
from contextlib import suppress
from typing import NamedTuple

from keybook.git import revisions
from keybook.git.discovery import RepositoryLayout
from keybook.model.errors import GitError, InvalidInputError
from keybook.model.settings import Settings, parse_settings

DEFAULT_SETTINGS = Settings("main")
SHALLOW_CLONE_HINT = (
    "In CI, check out with `fetch-depth: 0`; elsewhere run `git fetch --unshallow`."
)

_DEFAULT_BRANCHES = ("origin/HEAD", "main", "master")


class Base(NamedTuple):
    """A resolved base. It stays valid when `--fix` makes a commit and so moves `HEAD~1`."""

    name: str
    commit: str | None
    """None for a date before the first commit. Without a store, the merge base."""
    merge_base: str | None


def find_default_base(
    layout: RepositoryLayout, settings_path: str, configured: str | None
) -> str | None:
    """Return the base for a check without `--base`, or None if there is none.

    `configured` is the working tree's `base` setting. The default branch's own setting overrides
    it, so that a branch cannot select itself as its base. If there is no such setting, `configured`
    is ignored when it is relative to HEAD or would exclude every commit of HEAD from the check.
    """
    repository_root = layout.root
    head = revisions.resolve_commit(repository_root, "HEAD")
    if not head:
        return None
    branch = revisions.get_current_branch(repository_root)
    default = _find_first_revision(repository_root, _DEFAULT_BRANCHES)
    if default and (settings := read_committed_settings(repository_root, default, settings_path)):
        if settings.base:
            return _select_revision(repository_root, settings.base, branch)
    elif configured and not _is_relative_to_head(configured, branch):
        name = _select_revision(repository_root, configured, branch)
        if name and not _contains_commit(repository_root, name, head):
            return name
    return _select_revision(repository_root, default, branch) if default else None


def _select_revision(repository_root: str, name: str, branch: str | None) -> str | None:
    """Return `name`, else `origin/name`. If `name` is `branch`, return its upstream or None."""
    if name == branch:
        return f"{name}@{{upstream}}" if revisions.get_upstream(repository_root, name) else None
    return _find_first_revision(repository_root, (name, f"origin/{name}")) or name


def _is_relative_to_head(revision: str, branch: str | None) -> bool:
    """Return whether `revision` has a form such as `HEAD`, `@`, `HEAD~1` or `<branch>~1`."""
    ref = re.split(r"[~^@]", revision)[0].removeprefix("refs/").removeprefix("heads/")
    return ref in ("", "HEAD") or (ref == branch and revision != branch)


def _contains_commit(repository_root: str, revision: str, head: str) -> bool:
    """Return whether `head` is `revision` or its ancestor. False if `revision` is unknown."""
    commit = revisions.resolve_commit(repository_root, revision)
    return commit is not None and revisions.find_merge_base(repository_root, commit) == head


def _find_first_revision(repository_root: str, names: tuple[str, ...]) -> str | None:
    return next((name for name in names if revisions.resolve_commit(repository_root, name)), None)


def resolve_git_base(layout: RepositoryLayout, name: str) -> Base:
    """Resolve a git revision. Snapshots and dates need a store."""
    try:
        merge_base = revisions.find_merge_base(layout.root, name) if name.isprintable() else None
    except GitError:
        if not revisions.resolve_commit(layout.root, "HEAD"):
            raise GitError(
                f"HEAD has no commit to compare with {name[:80]!r}.", "Make the first commit."
            ) from None
        hint = "Try HEAD~1, a branch or a commit id."
        if layout.get_shallow_signature():
            hint += f" This clone is shallow. {SHALLOW_CLONE_HINT}"
        raise InvalidInputError(f"The base {name[:80]!r} is not a revision.", hint) from None
    if not merge_base:
        raise make_merge_base_error(name)
    return Base(name, merge_base, merge_base)


def make_merge_base_error(name: str) -> GitError:
    return GitError(
        f"HEAD and {name} have no common commit in this clone, so nothing was checked.",
        SHALLOW_CLONE_HINT,
    )


def read_committed_settings(repository_root: str, commit: str | None, path: str) -> Settings | None:
    """Return None if `commit` has no valid `kb.yaml` at `path`: a change may be repairing it."""
    if commit and (
        data := revisions.read_committed_files(repository_root, commit, [path]).get(path)
    ):
        with suppress(InvalidInputError):
            return parse_settings(data, DEFAULT_SETTINGS.project)
    return None


def select_settings(base: Settings | None, working: Settings) -> Settings:
    """Return `working` with the `check` and `documents` settings of `base`.

    Globs that the change adds apply at once, because they cannot hide a finding. A change that
    creates the store keeps its own vocabulary, but gets the default rule levels.
    """
    base = base or DEFAULT_SETTINGS._replace(check=working.check._replace(rules=()))
    added = [g for g in working.documents if g not in base.documents and not g.startswith("!")]
    return working._replace(check=base.check, documents=(*base.documents, *added))
