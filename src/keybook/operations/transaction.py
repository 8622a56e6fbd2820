"""The write transaction: plan file edits, apply and commit them, then check the changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from keybook.model import document
from keybook.model.changes import compute_change
from keybook.model.errors import InvalidInputError, SecretError
from keybook.model.fields import validate_field_values
from keybook.model.findings import Change, Finding
from keybook.model.hints import suggest_command
from keybook.model.keys import get_project_of_key, get_project_root_key
from keybook.model.settings import FILE_NAME, render_new_settings
from keybook.operations.access_log import log_writes
from keybook.operations.code_references import describe_missing_paths
from keybook.operations.scope import Scope
from keybook.store import filesystem
from keybook.store.history.versions import VersionRecord
from keybook.store.index.files import ProgressCallback
from keybook.store.index.full_text import Index
from keybook.store.writer import FileEdit, Writer, open_writer


@dataclass(frozen=True, kw_only=True)
class WriteResult:
    """The fields that every write returns."""

    commit: str | None = None
    """The id of the new commit; None if no commit was made."""
    staged: bool = False
    """True if the files were added to git's index, in `stage` mode."""
    uncommitted: str | None = None
    """Why the files were written but neither committed nor staged."""
    notices: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    """The findings that the change causes."""


@dataclass(frozen=True, kw_only=True)
class KeysResult(WriteResult):
    """The result of an operation on a set of keys, such as a deletion or a commit."""

    action: str
    """`deleted`, `purged`, `restored`, `moved`, `committed` or `unchanged`."""
    keys: tuple[str, ...]
    removed_lines: int = 0
    """The number of lines that a deletion or a restore removed from the values."""


class Transaction:
    """The planned edits of one write. No file changes until `apply_changes`."""

    def __init__(self, scope: Scope, writer: Writer, allow_secret: bool) -> None:
        self._allow_secret = allow_secret
        self.scope, self.writer = scope, writer
        self.edits: list[FileEdit] = []
        self.changes: list[Change] = []
        self.notices: list[str] = []
        self._moved_keys: set[str] = set()
        self._projects = scope.index.get_project_ids()

    def read_file(self, key: str) -> bytes | None:
        """Read the file of `key` from disk, ignoring planned edits; None if it has none."""
        record = self.writer.get_record(key)
        return filesystem.read_bytes(self.scope.store.root, record.path) if record else None

    def plan_file(
        self,
        key: str,
        old: bytes | None,
        new: bytes | None,
        why: str | None = None,
        moved_from: str | None = None,
    ) -> Change:
        """Plan to change the file of `key` from `old` to `new`. None means no file."""
        files = self.scope.index.list_files_for_key(key) if old is not None else []
        if new is None:
            self.edits += [FileEdit(file.path, None, why) for file in files]
        else:
            if project := get_project_of_key(key, frozenset([self.scope.project])):
                self.ensure_project(project)
            record = self.writer.get_record(key) if files else None
            path = record.path if record else self.writer.path_resolver.get_path(key)
            self.edits.append(FileEdit(path, new, why, moved_from))
            if moved_from:
                self._moved_keys.add(key)
        documents = (None if data is None else document.parse_document(data) for data in (old, new))
        self.changes.append(compute_change(key, *documents))
        return self.changes[-1]

    def reject_unscanned_credentials(
        self, key: str, data: bytes | None, origin: VersionRecord | None = None
    ) -> None:
        """Raise `SecretError` if `data` has a credential and its `origin` was never scanned.

        `origin` is the version that `data` derives from, by default the current version of `key`.
        """
        from keybook.model.credential_policy import get_header_fields_to_scan, scan_for_credentials

        if origin is None:
            versions, current_number, _ = self.writer.get_timeline(key)
            origin = versions[current_number - 1] if current_number else None
        if data and origin and origin.needs_credential_scan and not self._allow_secret:
            parsed = document.parse_document(data)
            for kind, _ in scan_for_credentials(
                key, parsed.value, get_header_fields_to_scan(parsed)
            ):
                raise SecretError(
                    f"Nothing was saved: {key}, as edited outside kb, holds {kind}.",
                    "Remove it, or save it with " + suggest_command("set", allow_secret=True) + ".",
                )

    def ensure_project(self, project: str) -> None:
        """Plan the settings file of the sub-project `project`, unless it exists."""
        if project in self._projects:
            return
        key = get_project_root_key(project)
        if self.scope.index.get_summaries(key).keys() - {key}:
            raise InvalidInputError(
                f"Cannot create project {project!r}: {key} already contains memories.",
                "Use another id, or " + suggest_command("move", key, "NEW") + " first.",
            )
        self._projects |= {project}
        self.edits.append(
            FileEdit(
                self.writer.path_resolver.get_directory(key) + FILE_NAME,
                render_new_settings(project),
            )
        )
        self.notices.append(f"Made the project {project}; its keys start with {key}.")

    def check_changes(self, index: Index | None = None) -> tuple[Finding, ...]:
        """Return and cache the findings on the changes. A dry run passes an overlay as `index`."""
        from keybook.check.context import CheckContext
        from keybook.check.engine import run_rules

        return run_rules(CheckContext(self.scope.store, self.changes, index=index, is_write=True))

    def preview_changes(self) -> WriteResult:
        """Check the planned edits on an overlay of the index, without writing them."""
        index = self.scope.index.create_overlay({edit.path: edit.data for edit in self.edits})
        return WriteResult(notices=tuple(self.notices), findings=self.check_changes(index))

    def apply_changes(
        self, subject: str, why: str | None = None, progress: ProgressCallback | None = None
    ) -> WriteResult:
        """Write the planned edits, stage or commit them, log the writes and run the checker."""
        outcome = self.writer.apply_edits(self.edits, subject, why, progress)
        log_writes(self.scope, (change.key for change in self.changes))
        edited = (change for change in self.changes if change.key not in self._moved_keys)
        path_notices = describe_missing_paths(self.scope.store, edited)
        return WriteResult(
            commit=outcome.commit,
            staged=outcome.staged,
            uncommitted=outcome.uncommitted,
            notices=(*self.notices, *outcome.notices, *path_notices),
            findings=self.check_changes() if self.changes else (),
        )


@contextmanager
def open_transaction(scope: Scope, allow_secret: bool = False) -> Iterator[Transaction]:
    """Take the write lock, refresh the index and yield an empty transaction."""
    with open_writer(scope.store) as writer:
        yield Transaction(scope, writer, allow_secret)


def add_local_reason_notice(result: WriteResult, why: str | None) -> WriteResult:
    """Add a notice to a staged move or deletion with a `why`, which no file records."""
    notice = "The reason stays in this clone unless you put it in the commit message."
    return replace(result, notices=(*result.notices, notice)) if why and result.staged else result


def describe_keys(keys: list[str]) -> str:
    """Return the only key, or the number of memories, for a commit subject or a notice."""
    return keys[0] if len(keys) == 1 else f"{len(keys)} memories"


def validate_reason(why: str | None) -> str | None:
    """Return `why` normalized. Raise if it is invalid or contains a credential."""
    from keybook.model.credential_policy import reject_credentials

    fields = validate_field_values({"why": why})
    reject_credentials("", "", fields)
    return fields.get("why")
