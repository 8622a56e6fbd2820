"""The `commit` operation."""

import os

from keybook.git.discovery import read_small_file
from keybook.model import document
from keybook.model.changes import compute_changes
from keybook.model.credential_policy import get_header_fields_to_scan, reject_credentials
from keybook.model.findings import Change
from keybook.model.keys import is_memory_path, path_to_key
from keybook.model.settings import FILE_NAME
from keybook.operations.scope import Scope
from keybook.operations.transaction import KeysResult, describe_keys, validate_reason
from keybook.store import revisions
from keybook.store.discovery import POINTER_FILE
from keybook.store.ignored_files import describe_ignored_paths
from keybook.store.writer import Writer, open_writer


def commit_store(scope: Scope, why: str | None, allow_secret: bool) -> KeysResult:
    """Commit every uncommitted file of the store, with `why` in the commit message."""
    why = validate_reason(why)
    with open_writer(scope.store) as writer:
        paths, changes, notices = collect_uncommitted(scope, writer, allow_secret)
        keys = [change.key for change in changes]
        outcome = writer.commit_paths(
            paths, f"commit {describe_keys(keys) if keys else 'settings'}", why
        )
    outcome = outcome._replace(notices=(*notices, *outcome.notices))
    action = "committed" if outcome.commit else "unchanged"
    return KeysResult(action=action, keys=tuple(keys), **outcome._asdict())


def collect_uncommitted(
    scope: Scope, writer: Writer, allow_secret: bool
) -> tuple[list[str], list[Change], tuple[str, ...]]:
    """Return the paths for a commit of the whole store, its changes, and notices of omissions."""
    old = revisions.diff_working_tree(scope.store, writer.history.commits.head)
    ignored = writer.find_ignored_paths([path for path, data in old.items() if data is None])
    old = {path: data for path, data in old.items() if path not in ignored}
    new = revisions.read_working_files(scope.store, old)
    changes = compute_changes(old, new)
    if not allow_secret:
        _reject_file_credentials(scope, new)
    store = scope.store
    has_pointer_file = os.path.normpath(
        read_small_file(store.repository_root, POINTER_FILE)
    ) == os.path.normpath(store.directory)
    # A sparse checkout may omit one of these, so a missing one is not committed as deleted.
    metadata_files = [FILE_NAME, ".gitignore", *([store.pointer_path] if has_pointer_file else [])]
    present = [path for path in metadata_files if os.path.lexists(os.path.join(store.root, path))]
    return [*old, *present], changes, describe_ignored_paths(store, ignored)


def _reject_file_credentials(scope: Scope, files: revisions.FileContents) -> None:
    """Scan `files` by path, because a file with no key or a duplicate key is committed too."""
    for path, data in files.items():
        if data and is_memory_path(path):
            file = document.parse_document(data)
            fields, name = get_header_fields_to_scan(file), scope.store.get_repository_path(path)
            reject_credentials(path_to_key(path), file.value, fields, subject=name)
