"""The `snapshot` operation."""

import re
from dataclasses import dataclass

from keybook.git.backends.base import Backend
from keybook.git.commit import store_working_files
from keybook.model.errors import GitError, InvalidInputError
from keybook.model.findings import Change
from keybook.operations.review.commit import collect_uncommitted
from keybook.operations.scope import Scope
from keybook.store import revisions
from keybook.store.writer import open_writer


@dataclass(frozen=True)
class SnapshotResult:
    """The result of `snapshot`."""

    name: str
    commit: str
    changes: tuple[Change, ...]
    """The differences between HEAD and the snapshot."""
    notices: tuple[str, ...] = ()


def create_snapshot(scope: Scope, name: str) -> SnapshotResult:
    """Create the snapshot ref `name` for the store's working tree, without moving HEAD."""
    if not re.fullmatch(r"\w[\w-]{0,99}(?:\.[\w-]{1,30}){0,5}", name) or name.endswith(".lock"):
        raise InvalidInputError(
            f"Invalid snapshot name {name[:80]!r}.",
            "Use letters, digits and dashes, as in before-migration.",
        )
    store, repository = scope.store, scope.store.require_repository()
    ref = revisions.SNAPSHOT_REF_PREFIX + name
    with open_writer(store) as writer:
        if repository.resolve_commit(ref) or repository.resolve_commit(name):
            raise InvalidInputError(
                f"The name {name} is already a snapshot or revision.", "Use another name."
            )
        head = writer.history.commits.head
        store_paths, changes, notices = collect_uncommitted(scope, writer, allow_secret=False)
        paths = [store.get_repository_path(path) for path in store_paths]

        def create_ref(git: Backend) -> str:
            target = head
            if changes or not target:  # This commit is on no branch.
                entries = store_working_files(git, store.repository_root, paths, head)
                message = f"{store.settings.commit_prefix} snapshot {name}\n"
                target = git.write_commit(head, entries, message, repository.get_identities())
            if not git.move_ref(ref, None, target, "snapshot"):
                raise GitError(f"Git could not create {ref}.", "Try again.")
            return target

        return SnapshotResult(
            name, repository.run_write(create_ref, paths), tuple(changes), notices
        )
