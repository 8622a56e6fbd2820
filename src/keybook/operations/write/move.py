"""The `move` operation."""

import os

from keybook.model.credential_policy import reject_credentials
from keybook.model.errors import InvalidInputError
from keybook.model.hints import suggest_command
from keybook.model.keys import get_project_of_key, get_project_prefix, is_within, parse_key
from keybook.model.links import Link, get_names
from keybook.operations.scope import Scope
from keybook.operations.transaction import (
    KeysResult,
    Transaction,
    add_local_reason_notice,
    open_transaction,
    validate_reason,
)
from keybook.operations.write.link_rewriter import Destination, rewrite_links
from keybook.store.index.files import Record
from keybook.store.index.links import LinkSource, PlannedMemory


def move_memories(scope: Scope, key: str, new: str, why: str | None) -> KeysResult:
    """Rename `key` and its subtree to `new`, and update the links to them."""
    why = validate_reason(why)
    reject_credentials(new, "", {})
    with open_transaction(scope) as transaction:
        key, new, index = scope.resolve_key(key), scope.resolve_key(new), scope.index
        records = index.list_memories(*scope.resolve_subtree(key))
        if not records:
            raise scope.make_not_found_error(key)
        new_keys = {record.key: parse_key(new + record.key.removeprefix(key)) for record in records}
        for old, target in new_keys.items():
            if index.get_record(target):
                raise InvalidInputError(
                    f"The target key {target} already exists.", "Delete it, or use another key."
                )
            if len(index.list_files_for_key(old)) > 1:
                raise InvalidInputError(
                    f"Several files have the key {old}.", suggest_command("check") + " lists them."
                )
        renamed = {k: new + k.removeprefix(key) for k in _include_ancestors(new_keys, key)}
        linker = _MoveLinker(transaction, records, renamed)
        linking_records = [
            record
            for record in index.list_backlink_candidates(linker.affected_names)
            if record.key not in new_keys
        ]
        for record in records:
            data = transaction.read_file(record.key)
            text = linker.rewrite_file(record, data)
            transaction.reject_unscanned_credentials(record.key, text)
            transaction.plan_file(new_keys[record.key], None, text, why, moved_from=record.key)
            transaction.plan_file(record.key, data, None, f"moved to {new_keys[record.key]}")
        # A move removes no fact, so the checker must not see the old keys as deletions.
        transaction.changes = [change for change in transaction.changes if change.new is not None]
        for record in linking_records:
            data = transaction.read_file(record.key)
            if (text := linker.rewrite_file(record, data)) != data:
                transaction.reject_unscanned_credentials(record.key, text)
                transaction.plan_file(record.key, data, text, why)
                transaction.notices.append(f"Updated the links in {record.key}.")
        write_result = transaction.apply_changes(f"move {key} to {new}", why)
    write_result = add_local_reason_notice(write_result, why)
    return KeysResult(action="moved", keys=tuple(new_keys.values()), **vars(write_result))


def _include_ancestors(keys: dict[str, str], root_key: str) -> set[str]:
    """Return `keys` and their ancestors up to `root_key`, because a link may target a prefix."""
    found = set()
    for key in keys:
        while key and key not in found and is_within(key, root_key):
            found.add(key)
            key = key.rpartition(".")[0]
    return found


class _MoveLinker:
    """Resolves links in the state before a move, and keeps their targets in the state after it."""

    def __init__(
        self, transaction: Transaction, records: list[Record], renamed: dict[str, str]
    ) -> None:
        scope = transaction.scope
        self._root, self._renamed = scope.store.root, renamed
        projects = scope.index.get_project_ids() | {scope.project}
        self._new_sources = {
            record.key: LinkSource(
                transaction.writer.path_resolver.get_path(renamed[record.key]),
                get_project_of_key(renamed[record.key], projects),
            )
            for record in records
        }
        moved = [
            PlannedMemory(renamed[r.key], self._new_sources[r.key].project, get_names(r.raw_fields))
            for r in records
        ]
        self._old_resolver = scope.index.links.create_resolver()
        self._new_resolver = scope.index.links.create_resolver(moved, self._new_sources)
        self.affected_names = set(renamed).union(
            *(memory.names for memory in moved), *(memory.key.split(".") for memory in moved)
        )
        """The keys and names whose links may change their target."""

    def rewrite_file(self, record: Record, data: bytes | None) -> bytes | None:
        """Return `data`, the file of `record`, with the links that it needs after the move."""
        if data is None or record.problem:
            return data
        source = self._new_sources.get(record.key, record.link_source)
        return rewrite_links(
            data, source, self._new_resolver, lambda link: self._get_destination(record, link)
        )

    def _get_destination(self, record: Record, link: Link) -> Destination | None:
        resolved = self._old_resolver.resolve_link(link, record.link_source)
        target, key = resolved.target, resolved.key
        path = link.get_path(target, record.path) or ""
        if key:
            path = self._new_sources[key].path if key in self._new_sources else path
            is_key = target.name in (
                key,
                f"/{key}",
                key.removeprefix(get_project_prefix(record.project)),
            )
            return Destination(target, self._renamed.get(key, key), path, not is_key)
        is_file = not link.is_wiki and (
            path.startswith("../") or os.path.exists(os.path.join(self._root, path))
        )
        return Destination(target, "", path) if is_file else None
