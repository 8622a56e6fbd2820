"""The `delete` operation."""

import os
from contextlib import suppress
from itertools import chain

from keybook.model.errors import InvalidInputError
from keybook.model.hints import suggest_option
from keybook.model.keys import get_project_of_key
from keybook.model.sanitize import format_count
from keybook.model.shell import quote_argument
from keybook.operations.scope import Scope
from keybook.operations.transaction import (
    KeysResult,
    Transaction,
    add_local_reason_notice,
    describe_keys,
    open_transaction,
    validate_reason,
)
from keybook.operations.write.set import require_unchanged
from keybook.store.history.versions import VersionRecord
from keybook.store.index.database import LOCAL_DIRECTORY, VECTORS_FILE


def delete_memories(
    scope: Scope,
    requested_keys: list[str],
    recursive: bool,
    why: str | None,
    purge: bool,
    expect: str | None,
) -> KeysResult:
    """Delete `requested_keys` in one write, with their subtrees if `recursive`.

    `purge` also erases the local history.
    """
    why = validate_reason(why)
    if not requested_keys:
        return KeysResult(action="purged" if purge else "deleted", keys=())
    with open_transaction(scope) as transaction:
        root_keys = list(dict.fromkeys(map(scope.resolve_key, requested_keys)))
        for key in root_keys:
            require_unchanged(transaction, key, expect)
        selections = [_select_keys(transaction, key, recursive, purge) for key in root_keys]
        keys, purged, subtree_keys = (
            list(dict.fromkeys(chain.from_iterable(groups)))
            for groups in zip(*selections, strict=True)
        )
        versions = [
            version for k in purged for version in transaction.writer.get_timeline(k).versions
        ]
        for each in keys:
            transaction.plan_file(each, transaction.read_file(each), None, why)
        is_single = len(root_keys) == 1
        if remaining_count := len(subtree_keys) - len(keys):
            transaction.notices.append(
                f"The {remaining_count} under {'it' if is_single else 'them'} stay; "
                + suggest_option(recursive=True)
                + " deletes them too."
            )
        if purge:
            transaction.notices.append(_describe_purge(scope, versions))
        subject = (
            root_keys[0] + " and all under it" * (len(keys) > 1)
            if is_single
            else describe_keys(keys or purged)
        )
        write_result = transaction.apply_changes(f"delete {subject}", why)
        if purge:
            _purge_local_copies(scope, {*purged}, versions)
    write_result = add_local_reason_notice(write_result, why)
    return KeysResult(
        action="purged" if purge else "deleted",
        keys=tuple(keys or purged),
        removed_lines=sum(change.removed_lines for change in transaction.changes),
        **vars(write_result),
    )


def _select_keys(
    transaction: Transaction, key: str, recursive: bool, purge: bool
) -> tuple[list[str], list[str], list[str]]:
    """Return the keys to delete for `key`, those to purge, and all keys of its subtree."""
    scope = transaction.scope
    subtree_keys = list(scope.index.get_summaries(*scope.resolve_subtree(key)))
    keys = subtree_keys if recursive else subtree_keys[:1] if key in subtree_keys else []
    historical_keys = list_historical_keys(transaction, key) if purge else []
    purged = [k for k in historical_keys if recursive or k == key]
    if subtree_keys and not keys and not purged:
        count = format_count(len(subtree_keys), "memory", "memories")
        raise InvalidInputError(
            f"{key} is a prefix of {count}, and has no value itself.",
            "Add " + suggest_option(recursive=True) + " to delete them all.",
        )
    if not keys and not purged:
        raise scope.make_not_found_error(key)
    return keys, purged, subtree_keys


def list_historical_keys(transaction: Transaction, root_key: str) -> list[str]:
    """Return the current and deleted keys at or below `root_key`, within its project."""
    index, project = transaction.scope.index, transaction.scope.resolve_subtree(root_key)[1]
    projects = index.get_project_ids()
    return [
        key
        for key in transaction.writer.history.list_known_keys(root_key)
        if (key_project := get_project_of_key(key, projects)) == project
        or not (key_project or index.get_record(key))
    ]


def _purge_local_copies(scope: Scope, keys: set[str], versions: list[VersionRecord]) -> None:
    """Erase the journal records of `keys` and `versions`, the index and the vector cache.

    The records under a key's names before a move are erased too.
    """
    journal = scope.store.load_history().journal
    entries = {entry for key in keys for entry in journal.list_records(key)}
    entries |= {version.journal_record for version in versions if version.journal_record}
    moves = [entry for entry in entries if entry.moved_from]
    while moves:  # Include other git branches, but not a later memory at the old key.
        move = moves.pop()
        earlier = {e for e in journal.list_records(move.moved_from or "") if e.time <= move.time}
        moves += [entry for entry in earlier - entries if entry.moved_from]
        entries |= earlier
    # Keep an uncommitted deletion: it has no text, and a later commit needs it to remove the file.
    journal.purge_records([entry for entry in entries if entry.hash or entry.commit])
    scope.store.delete_index()
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(scope.store.root, LOCAL_DIRECTORY, VECTORS_FILE))


def _describe_purge(scope: Scope, versions: list[VersionRecord]) -> str:
    """Return a notice that says whether git still has `versions`, and how to remove them."""
    paths = sorted(
        {scope.store.get_repository_path(e.commit_change.path) for e in versions if e.commit_change}
    )
    if not paths:
        return "Erased from the journal and the index. No commit on this branch holds it."
    options = " ".join(f"--path {quote_argument(path)}" for path in paths)
    return (
        "Erased from the journal and the index, but git's history still holds it. To rewrite that:"
        f" git filter-repo --invert-paths {options}"
    )
