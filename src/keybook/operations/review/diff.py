"""The `diff` operation."""

from dataclasses import dataclass

from keybook.model.changes import compute_changes, redact_changes
from keybook.model.findings import Change
from keybook.model.keys import get_project_of_key
from keybook.operations.scope import Scope
from keybook.store import revisions


@dataclass(frozen=True)
class DiffResult:
    """The result of `diff`."""

    changes: tuple[Change, ...]
    compared: str
    """A description of the two revisions, such as "HEAD to the working tree"."""
    other_projects: tuple[str, ...]
    """The ids of the excluded projects that also changed."""


def get_changes_since(scope: Scope, commit: str | None) -> list[Change]:
    """Return the unredacted changes from `commit` (None for an empty store) to the working tree."""
    old = revisions.diff_working_tree(scope.store, commit)
    return compute_changes(old, revisions.read_working_files(scope.store, old))


def diff_revisions(
    scope: Scope, old: str | None, new: str | None, all_projects: bool
) -> DiffResult:
    """Compare revision `old` (default HEAD) with `new` (default the working tree)."""
    store = scope.store
    if old and new is None and old.count("..") == 1 and "..." not in old:
        old, new = (end or "HEAD" for end in old.split(".."))
    start = (
        revisions.resolve_revision(store, old)
        if old
        else store.load_history(allow_partial=True).commits.head
    )
    if new:
        changes = compute_changes(
            *revisions.diff_commits(store, start, revisions.resolve_revision(store, new))
        )
    else:
        changes = get_changes_since(scope, start)
    projects = scope.get_projects()
    change_projects = [get_project_of_key(change.key, projects) for change in changes]
    selected = (
        change
        for change, project in zip(changes, change_projects, strict=True)
        if all_projects or project == scope.project
    )
    others = () if all_projects else sorted(set(change_projects) - {scope.project})
    names = tuple(name or store.settings.project for name in others)
    return DiffResult(
        redact_changes(selected), f"{old or 'HEAD'} to {new or 'the working tree'}", names
    )
