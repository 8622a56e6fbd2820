"""The write path: under the lock, update the journal, then the files, then stage or commit."""

import os
import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from keybook.git.backends.base import Backend, TreeEdits
from keybook.git.commit import (
    CommitRequest,
    CommitResult,
    commit_files,
    get_commit_blocker,
    stage_files,
)
from keybook.git.locks import IndexLock, defer_signals
from keybook.git.maintenance import pack_if_due
from keybook.git.repository import DEFAULT_IDENTITY, Repository
from keybook.model.document import hash_text
from keybook.model.errors import BusyError, GitError, KeybookError
from keybook.model.keys import path_to_key
from keybook.model.settings import FILE_NAME
from keybook.store import filesystem
from keybook.store.discovery import list_omitted_paths
from keybook.store.garbage_collection import defer_garbage_collection
from keybook.store.history import commit_messages, journal
from keybook.store.history.journal_index import JournalRecord
from keybook.store.history.reverted_writes import find_reverted_writes
from keybook.store.history.versions import Timeline
from keybook.store.ignored_files import describe_ignored_paths, find_ignored_paths
from keybook.store.index.files import ProgressCallback, Record
from keybook.store.lock import acquire_write_lock
from keybook.store.store import Store

MANUAL_MODE_REASON = "commit mode is manual"
_NESTED_REPOSITORY_REASON = "the store directory is a separate git repository"


class FileEdit(NamedTuple):
    path: str
    data: bytes | None
    """None deletes the file."""
    why: str | None = None
    moved_from: str | None = None


class WriteOutcome(NamedTuple):
    commit: str | None = None
    uncommitted: str | None = None
    """The reason why the files were written but neither committed nor staged."""
    notices: tuple[str, ...] = ()
    staged: bool = False


@contextmanager
def open_writer(store: Store, *, creating: bool = False) -> Iterator["Writer"]:
    """Take the write locks, recover from a killed write, refresh the index and yield a writer.

    No other kb process can change the store inside the block. `creating` skips the refresh, for a
    store whose `kb.yaml` is not written yet.
    """
    local_directory = store.database.directory
    if os.path.islink(local_directory):
        raise KeybookError(
            f"{local_directory} is a symbolic link.", "Remove it; kb recreates the directory."
        )
    os.makedirs(local_directory, exist_ok=True)
    with ExitStack() as stack:
        stack.enter_context(acquire_write_lock(local_directory))
        stack.enter_context(defer_garbage_collection())
        git_is_writable = False
        if store.repository:
            # Worktrees and other stores share the git directory, and so this second lock.
            layout = store.repository.layout
            with suppress(OSError):
                os.makedirs(
                    shared_directory := os.path.join(layout.common_dir, "kb"), exist_ok=True
                )
                stack.enter_context(acquire_write_lock(shared_directory))
                git_is_writable = all(
                    os.access(directory, os.W_OK) for directory in (shared_directory, *layout[1:])
                )
            if git_is_writable:
                IndexLock(layout).remove_stale_locks()
                if os.path.exists(layout.checkout_marker_path):
                    from keybook.git.checkout import finish_interrupted_checkout

                    finish_interrupted_checkout(store.repository, local_directory)
        filesystem.clear_scratch_directory(os.path.join(local_directory, "scratch"))
        if not creating:
            store.refresh_index()
        writer = Writer(store, git_is_writable)
        try:
            yield writer
        except sqlite3.DatabaseError as error:
            if not writer.has_written:
                raise  # `Store.run_with_recovery` may rebuild the index and retry
            # The operation must not be retried: a repeated restore would undo itself.
            store.delete_index()
            raise KeybookError(
                f"The write is saved, but the index failed afterwards: {error}.",
                "Do not repeat it. The index is rebuilt automatically if the disk has free space.",
            ) from error
    if store.repository and git_is_writable:
        pack_if_due(store.repository)


class Writer:
    """Performs one write. Create it with `open_writer`."""

    def __init__(self, store: Store, git_is_writable: bool) -> None:
        self.store = store
        self.history = store.load_history()
        self.path_resolver = filesystem.PathResolver(store.root)
        self.has_written = False
        self._has_ignored_edits = False
        self._git_is_writable = git_is_writable
        self._records: dict[str, Record | None] = {}
        self._timelines: dict[str, Timeline] = {}
        self._op, self._time = os.urandom(6).hex(), time.time()
        self._branch, self._base = self.history.commits.branch, self.history.commits.head
        self._identities = DEFAULT_IDENTITY, DEFAULT_IDENTITY
        if store.repository:
            with suppress(GitError):
                self._identities = store.repository.get_identities()
        self._author = self._identities[0]
        if store.repository and git_is_writable:
            self._journal_path = journal.get_shared_path(store.repository.layout.common_dir)
        else:
            self._journal_path = journal.get_local_path(store.database.directory)

    def get_record(self, key: str) -> Record | None:
        """Return the record of the primary file of `key` as it was before this write."""
        if key not in self._records:
            self._records[key] = self.store.index.get_record(key)
        return self._records[key]

    def get_path(self, key: str) -> str:
        """Return the path of the primary file of `key`, or the path that a new file would get."""
        record = self.get_record(key)
        return record.path if record else self.path_resolver.get_path(key)

    def get_timeline(self, key: str) -> Timeline:
        """Return the timeline of `key` as it was before this write."""
        if key not in self._timelines:
            self._timelines[key] = self.history.get_timeline(key, self.get_record(key))
        return self._timelines[key]

    def preload_keys(self, keys: Collection[str]) -> None:
        """Cache the records of `keys`, and the empty timelines of those that never existed."""
        records = {record.key: record for record in self.store.index.get_records(keys)}
        self._records |= {key: records.get(key) for key in keys}
        new_keys = {*keys} - records.keys() - self.history.journal.find_known_keys(keys)
        for key in new_keys:
            if not self.history.commits.list_changes(key):
                self._timelines[key] = Timeline([], 0, [])

    def apply_edits(
        self,
        edits: Sequence[FileEdit],
        subject: str,
        why: str | None = None,
        progress: ProgressCallback | None = None,
    ) -> WriteOutcome:
        """Journal and write `edits`, then stage or commit them according to the commit mode.

        kb's earlier pending writes are included. `subject` and `why` form the commit message. A git
        failure is reported in the outcome, not raised.
        """
        store = self.store
        reason = self.get_commit_blocker(respect_mode=True)
        entries = [entry for edit in edits for entry in self._create_edit_entries(edit)]
        files = {edit.path: edit.data for edit in edits}
        with defer_signals():
            with filesystem.replace_files(
                store.root, os.path.join(store.database.directory, "scratch"), files
            ):
                if entries:
                    journal.append_lines(self._journal_path, entries)
            self.has_written |= bool(edits)
            indexed_paths = list(filter(filesystem.is_indexed_path, files))
            try:
                if reason:
                    return WriteOutcome(uncommitted=reason if edits else None)
                return self._add_to_git(edits, subject, why)
            except (GitError, BusyError, OSError) as error:
                cause = error.message if isinstance(error, KeybookError) else str(error)
                return WriteOutcome(uncommitted=cause if edits else None)
            finally:
                store.index.reindex_paths(store.root, indexed_paths, progress)

    def _add_to_git(
        self,
        edits: Sequence[FileEdit],
        subject: str,
        why: str | None,
    ) -> WriteOutcome:
        """Stage or commit the `edits` that git does not ignore."""
        self.history.journal.refresh_entries()
        ignored = self.find_ignored_paths({edit.path for edit in edits})
        self._has_ignored_edits |= bool(ignored)
        included = [edit for edit in edits if edit.path not in ignored]
        if self.store.get_commit_mode() == "stage":
            outcome = self._stage_edits(included)
        else:
            outcome = self._create_commit(included, (), subject, why)
        if ignored and not included:
            return WriteOutcome(
                uncommitted=f"git ignores {self.store.get_repository_path(min(ignored))}"
            )
        notices = describe_ignored_paths(self.store, ignored)
        return outcome._replace(notices=(*outcome.notices, *notices))

    def find_ignored_paths(self, paths: Collection[str]) -> set[str]:
        """Return the `paths` that the user created and keeps out of git."""
        return set(find_ignored_paths(self.store, self.history.journal, paths))

    def _stage_edits(self, edits: Sequence[FileEdit]) -> WriteOutcome:
        """Stage `edits`, and earlier writes that could not be staged and are unchanged since."""
        store, journal_index = self.store, self.history.journal
        edited_paths = {edit.path for edit in edits}
        earlier_writes = self._filter_unchanged(journal_index.list_unstaged(edited_paths))
        paths = {store.get_repository_path(path): path for path in (*edited_paths, *earlier_writes)}
        if not paths or stage_files(
            store.require_repository(),
            paths,
            lambda path, data: self._journal_staged_text(paths[path], data),
        ):
            journal_index.mark_staged()
        return WriteOutcome(staged=bool(edits))

    def _journal_staged_text(self, path: str, data: bytes) -> None:
        """Journal `data`, a staged text about to be replaced, unless its key already has it."""
        records = self.store.load_history().journal.list_records(path_to_key(path))
        if hash_text(data) not in {entry.hash for entry in records}:
            journal.append_lines(self._journal_path, [self._create_entry(path, data, 4e-6)])

    def commit_earlier_writes(self) -> WriteOutcome:
        """Commit kb's pending writes; do nothing in `manual` mode, and ignore git failures."""
        if self.get_commit_blocker(respect_mode=False) or self.store.get_commit_mode() == "manual":
            return WriteOutcome()
        with defer_signals(), suppress(GitError, BusyError, OSError):
            return self._create_commit((), (), "", None)
        return WriteOutcome()

    def commit_paths(self, paths: Collection[str], subject: str, why: str | None) -> WriteOutcome:
        """Commit `paths` in any commit mode, along with kb's pending and reverted writes."""
        if reason := self.get_commit_blocker(respect_mode=False):
            raise GitError(
                f"kb cannot commit now: {reason}.", "The files are saved but uncommitted."
            )
        with defer_signals():
            return self._create_commit((), paths, subject, why)

    def get_commit_blocker(self, *, respect_mode: bool) -> str | None:
        """Return the reason why no commit can be made now, or None.

        With `respect_mode`, return why a write would not reach git in the configured commit mode.
        """
        repository = self.store.repository
        if not repository:
            return "the store is not in a git repository"
        if os.path.lexists(os.path.join(self.store.root, ".git")):
            return _NESTED_REPOSITORY_REASON
        try:
            mode = self.store.get_commit_mode() if respect_mode else "auto"
            if mode == "manual":
                return MANUAL_MODE_REASON
            if not self._git_is_writable:
                return ".git is read-only"
            head = repository.run_with_fallback(lambda git: git.get_head())
            reason = get_commit_blocker(repository, head) if mode == "auto" else None
            return reason or self._get_tracking_blocker(repository, head.commit)
        except GitError as error:
            return error.message

    def _get_tracking_blocker(self, repository: Repository, head: str | None) -> str | None:
        """Return why git cannot track the store (a submodule, or ignored), or None."""
        settings_path = self.store.get_repository_path(FILE_NAME)
        if head and repository.run_with_fallback(
            lambda git: git.get_committed_blobs(head, [settings_path])
        ):
            return None
        if head and repository.run_with_fallback(
            lambda git: git.is_submodule(head, self.store.directory)
        ):
            return _NESTED_REPOSITORY_REASON
        ignored = repository.run_with_fallback(lambda git: git.is_ignored(self.store.directory))
        return f"git ignores {self.store.directory}/" if ignored else None

    def _create_entry(
        self, path: str, data: bytes | None, age: float = 0, **fields: Any
    ) -> journal.JournalEntry:
        """Return a journal entry with the optional `fields`, dated `age` seconds before this write.

        `age` orders the texts of one write: staged, then replaced, then written.
        """
        text, entry_time = journal.decode_text(data), self._time - age
        return journal.JournalEntry(
            self._op,
            self.store.directory,
            path,
            text,
            entry_time,
            branch=self._branch,
            base=self._base,
            **fields,
        )

    def _create_edit_entries(self, edit: FileEdit) -> Iterator[journal.JournalEntry]:
        """Yield an entry for the replaced text, unless it is journaled, and one for `edit`."""
        if key := path_to_key(edit.path):
            versions, current_number, _ = self.get_timeline(key)
            current_version = versions[current_number - 1] if current_number else None
            old_data = filesystem.read_bytes(self.store.root, edit.path)
            matches_history = current_version and self.history.has_hash(
                current_version, None if old_data is None else hash_text(old_data)
            )
            if current_version and matches_history and not current_version.is_hand_edit:
                # An uncommitted text from another git branch is journaled again for this one.
                is_carried_over = (
                    current_version.journal_record
                    and not current_version.commit
                    and current_version.journal_record.branch != self._branch
                )
                if old_data is not None and (is_carried_over or not current_version.journal_record):
                    commit, author = (
                        current_version.commit,
                        self.history.get_author(current_version),
                    )
                    yield self._create_entry(
                        edit.path, old_data, 2e-6, commit=commit, author=author
                    )
            elif old_data is not None or matches_history:
                yield self._create_entry(edit.path, old_data, 2e-6)
        yield self._create_entry(
            edit.path,
            edit.data,
            written=True,
            author=self._author.name,
            why=edit.why,
            moved_from=edit.moved_from,
        )

    def _filter_unchanged(self, writes: Sequence[JournalRecord]) -> dict[str, JournalRecord]:
        """Return, by path, the `writes` whose file is unchanged and not ignored."""
        root = self.store.root
        unchanged = {record.path: record for record in writes if record.matches_working_file(root)}
        excluded = self.find_ignored_paths(unchanged)
        if any(record.hash is None for record in unchanged.values()):
            excluded |= list_omitted_paths(root)  # absent from a sparse checkout, not deleted
        return {path: record for path, record in unchanged.items() if path not in excluded}

    def _get_previous_blobs(self) -> dict[str, set[str | None]]:
        """Return, by repository path, the blobs that a stale git index may still contain."""
        non_memory_paths = map(
            self.store.get_repository_path, self.history.journal.list_recent_non_memory_paths()
        )
        return {
            **{path: {None} for path in non_memory_paths},
            **self.history.commits.get_previous_blobs(),
        }

    def _create_commit(
        self,
        edits: Sequence[FileEdit],
        other_paths: Collection[str],
        subject: str,
        why: str | None,
    ) -> WriteOutcome:
        """Commit `edits`, `other_paths`, pending earlier writes and accidentally reverted ones."""
        store, repository = self.store, self.store.require_repository()
        edited_paths = {edit.path for edit in edits}
        earlier_writes = self._filter_unchanged(
            self.history.journal.list_pending(self._branch, edited_paths)
        )
        paths = {
            store.get_repository_path(path): path
            for path in (*edited_paths, *other_paths, *earlier_writes)
        }
        requested_paths, reverted_paths = list(paths), set[str]()

        def collect_reverted_writes(git: Backend, head: str) -> TreeEdits:
            entries = {}
            for record, blob in find_reverted_writes(store, self.history, git, head):
                if (
                    path := store.get_repository_path(record.path)
                ) not in paths or path in reverted_paths:
                    reverted_paths.add(path)
                    paths[path], earlier_writes[record.path], entries[path] = (
                        record.path,
                        record,
                        blob,
                    )
            return entries

        base = self._base
        if not paths and not (
            base and repository.run_with_fallback(partial(collect_reverted_writes, head=base))
        ):
            return WriteOutcome()

        def build_message(changed: Collection[str]) -> str:
            included_writes = [
                earlier_writes[paths[path]]
                for path in sorted(changed)
                if paths[path] in earlier_writes
            ]
            moved: list[FileEdit | JournalRecord] = [*edits, *included_writes]
            return commit_messages.compose_message(
                f"{store.settings.commit_prefix} "
                + (subject if edits or other_paths else "commit earlier writes"),
                why if edits or other_paths else None,
                {record.key or record.path: record.why for record in included_writes},
                [(move.moved_from, path_to_key(move.path)) for move in moved if move.moved_from],
            )

        def journal_staged_text(path: str, data: bytes) -> None:
            self._journal_staged_text(paths[path], data)

        request = CommitRequest(
            requested_paths,
            self._identities,
            build_message,
            journal_staged_text,
            self._get_previous_blobs,
            collect_reverted_writes,
        )
        result = commit_files(repository, request)
        if result:
            included_writes = [
                record
                for p, record in earlier_writes.items()
                if store.get_repository_path(p) in result.paths
            ]
            self._append_commit_record(result, edited_paths, included_writes)
        if unchanged := [
            path
            for repository_path, path in paths.items()
            if not result or repository_path not in result.paths
        ]:
            store.load_history().journal.clear_pending(unchanged, self._branch)
        notices = []
        if result and DEFAULT_IDENTITY.email == self._author.email:
            template = "Git has no identity for you, so the author is {} <{}>."
            notices.append(template.format(*self._author))
        if result and (restored := sorted(reverted_paths.intersection(result.paths))):
            more = f" and {len(restored) - 1} more" * (len(restored) > 1)
            notices.append(
                f"A git commit had undone kb's write to {restored[0]}{more}; it is committed again."
            )
        return WriteOutcome(result.commit if result else None, None, tuple(notices))

    def _append_commit_record(
        self,
        result: CommitResult,
        edited_paths: Collection[str],
        earlier_writes: list[JournalRecord],
    ) -> None:
        """Record in the journal which writes the commit `result` contains; ignore `OSError`."""
        op, included_writes = self._op, [(record.op, record.path) for record in earlier_writes]
        if self._has_ignored_edits:  # `op` would mark those as committed too
            op, included_writes = (
                "",
                [*included_writes, *((self._op, path) for path in edited_paths)],
            )
        with suppress(OSError):  # history can match the commit without this record
            journal.append_lines(
                self._journal_path,
                [journal.CommitRecord(result.commit, self.store.directory, op, included_writes)],
            )
