"""The `restore` operation."""

from dataclasses import replace

from keybook.model import document
from keybook.model.errors import InvalidInputError, NotFoundError
from keybook.model.fields import has_expired, parse_known_fields
from keybook.model.hints import suggest_command
from keybook.model.keys import segment_to_file_name
from keybook.model.settings import FILE_NAME
from keybook.operations.scope import Scope
from keybook.operations.transaction import (
    KeysResult,
    Transaction,
    describe_keys,
    open_transaction,
    validate_reason,
)
from keybook.operations.write.delete import list_historical_keys
from keybook.operations.write.set import require_unchanged
from keybook.store.history.versions import Timeline, VersionRecord


def restore_memories(
    scope: Scope, target: str, recursive: bool, why: str | None, expect: str | None = None
) -> KeysResult:
    """Restore `target`, which is `KEY`, `KEY@VERSION` or `KEY@ID`.

    Without a version, `recursive` or a key with no history undoes the subtree's latest deletion.
    """
    why = validate_reason(why)
    name, separator, version_spec = target.partition("@")
    with open_transaction(scope) as transaction:
        key, history = scope.resolve_key(name), transaction.writer.history
        require_unchanged(transaction, key, expect)
        timeline = transaction.writer.get_timeline(key)
        if not separator and (recursive or not (timeline.versions or timeline.unreachable)):
            target_versions = _find_last_deleted(transaction, key)
        else:
            target_versions = {
                key: _find_version(transaction, key, timeline, version_spec if separator else None)
            }
        for each, version in target_versions.items():
            old, new = transaction.read_file(each), history.read_data(version)
            if old is None or not history.has_hash(version, document.hash_text(old)):
                transaction.reject_unscanned_credentials(each, new, version)
                if old is None and (project := _get_deleted_project(transaction, each)):
                    transaction.ensure_project(project)
                # History recognizes an uncommitted restore by a reason that is not the file's.
                restored_id = (history.get_hash(version) or "")[: document.ID_LENGTH]
                transaction.plan_file(each, old, new, why or f"restored id {restored_id}")
                if has_expired(
                    parse_known_fields(document.parse_document(new or b"").fields).expires
                ):
                    command = suggest_command("set", each, unset="expires")
                    transaction.notices.append(f"{each} has expired: " + command + ".")
        write_result = transaction.apply_changes(
            f"restore {describe_keys(list(target_versions))}{separator}{version_spec}", why
        )
    # A reversal is what the caller requested.
    findings = tuple(finding for finding in write_result.findings if finding.rule != "reversal")
    return KeysResult(
        action="restored" if transaction.changes else "unchanged",
        keys=tuple(target_versions),
        removed_lines=sum(change.removed_lines for change in transaction.changes),
        **vars(replace(write_result, findings=findings)),
    )


def _get_deleted_project(transaction: Transaction, key: str) -> str:
    """Return the id of the project whose deletion removed `key`; otherwise an empty string."""
    history, versions = transaction.writer.history, transaction.writer.get_timeline(key).versions
    if not key.startswith("project.") or key.count(".") < 2 or not versions:
        return ""
    name, last = key.split(".")[1], versions[-1]
    marker = f"project/{segment_to_file_name(name)}/{FILE_NAME}"
    was_journaled = (
        last.is_deletion
        and last.journal_record
        and history.journal.has_written(last.journal_record.op, marker)
    )
    return name if was_journaled or history.get_action(last) == f"delete project {name}" else ""


def _find_last_deleted(transaction: Transaction, root_key: str) -> dict[str, VersionRecord]:
    """Map each key that the latest deletion under `root_key` removed to its last version."""
    keys = list_historical_keys(transaction, root_key)
    timelines = {
        key: transaction.writer.get_timeline(key)
        for key in keys
        if not transaction.scope.index.get_record(key)
    }
    deletion_order = {
        key: timeline.versions[-1].order
        for key, timeline in timelines.items()
        if timeline.versions
        and not transaction.writer.history.get_move_target(timeline.versions[-1])
    }
    if not deletion_order:
        if transaction.scope.index.has_subtree(root_key):
            raise NotFoundError(
                f"Nothing under {root_key} was deleted.", "Specify the key to restore."
            )
        raise transaction.scope.make_not_found_error(root_key)
    latest = max(deletion_order.values())
    return {
        k: _find_version(transaction, k, timelines[k], None)
        for k, order in deletion_order.items()
        if order == latest
    }


def _find_version(
    transaction: Transaction, key: str, timeline: Timeline, version_spec: str | None
) -> VersionRecord:
    """Return the version of `key` whose number or id prefix is `version_spec`.

    If `version_spec` is None, return the latest version that differs from the current file.
    """
    history, record = transaction.writer.history, transaction.scope.index.get_record(key)
    if not timeline.versions and not timeline.unreachable:
        raise transaction.scope.make_not_found_error(key)
    hint = suggest_command("history", key, all=True) + " lists its versions."
    candidates = [
        version
        for version in reversed(timeline.unreachable + timeline.versions)
        if not version.is_deletion
    ]
    if version_spec is None:
        others = (e for e in candidates if not record or not history.has_hash(e, record.hash))
        others = (e for e in others if not _has_conflict_markers(history.read_data(e)))
        if found := next((e for e in others if not record or e not in timeline.unreachable), None):
            return found
        raise NotFoundError(f"{key} has no other version on this branch.", hint)
    number = version_spec.lower().removeprefix("v")
    if number.isdecimal() and len(number) < document.ID_LENGTH:
        if 0 < int(number) <= len(timeline.versions):
            if (found := timeline.versions[int(number) - 1]).is_deletion:
                raise InvalidInputError(f"Version {number} of {key} is its deletion.", hint)
            return found
    elif len(version_spec) >= 4:
        history.preload_versions(candidates)
        for version in candidates:
            if (history.get_hash(version) or "").startswith(version_spec.lower()):
                return version
    raise NotFoundError(f"{key} has no version {version_spec[:40]!r}.", hint)


def _has_conflict_markers(data: bytes | None) -> bool:
    """Return whether `data` has merge conflict markers outside a code block."""
    return bool(data and document.find_merge_conflict_line(data.decode(errors="replace")))
