"""Staging or committing given files, without touching the user's other changes."""

import os
import shutil
import stat
import time
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, suppress
from typing import NamedTuple

from keybook.git.backends.base import FILE_MODE, Backend, Blob, Head, Identity, TreeEdits
from keybook.git.concurrent_commit import is_commit_running
from keybook.git.discovery import (
    RepositoryLayout,
    get_stat_signature,
    read_small_file,
    write_small_file,
)
from keybook.git.locks import LOCK_TIMEOUT_SECONDS, IndexLock
from keybook.git.repository import Repository
from keybook.model.errors import BusyError, GitError

_INDEX_COPY_PREFIX = "index-copy-"


class CommitRequest(NamedTuple):
    paths: Collection[str]
    """Working files to commit as they are; one that is missing is deleted."""
    identities: tuple[Identity, Identity]
    """The author and the committer."""
    build_message: Callable[[Collection[str]], str]
    """Returns the commit message, given the paths that differ from HEAD."""
    preserve_staged: Callable[[str, bytes], None]
    """Called with the path and content of each staged change that the commit replaces."""
    get_previous_blobs: Callable[[], Mapping[str, Collection[str | None]]]
    """Returns the blob ids that a stale index could hold, for recently committed paths."""
    find_reverted: Callable[[Backend, str], TreeEdits] | None = None
    """Returns the reverted writes to commit again, given HEAD's commit id."""


class CommitResult(NamedTuple):
    commit: str
    paths: Collection[str]
    """The requested paths that differed from HEAD."""


def get_commit_blocker(repository: Repository, head: Head) -> str | None:
    """Return the reason why `repository` cannot take a commit now, or None."""
    if operation := repository.layout.get_operation_in_progress():
        return f"{operation} is in progress"
    return None if head.ref else "HEAD is detached"


def store_working_files(
    git: Backend, repository_root: str, paths: Collection[str], parent: str | None
) -> TreeEdits:
    """Store the working files at `paths` as blobs; a missing file maps to None.

    A file that is executable in commit `parent` stays executable.
    """
    # A symbolic link's target must never be committed.
    directories = {
        name: os.path.join(repository_root, name) for name in {p.rpartition("/")[0] for p in paths}
    }
    real_directories = {
        name
        for name, absolute_path in directories.items()
        if os.path.realpath(absolute_path) == os.path.normpath(absolute_path)
    }
    present = [
        p
        for p in paths
        if p.rpartition("/")[0] in real_directories and _is_regular_file(f"{repository_root}/{p}")
    ]
    old = git.get_committed_blobs(parent, present) if parent and present else {}
    entries: dict[str, Blob | None] = dict.fromkeys(paths)
    for path, blob in zip(present, git.store_files(present), strict=True):
        is_executable = path in old and old[path].mode == FILE_MODE | 0o111
        entries[path] = Blob(blob, old[path].mode if is_executable else FILE_MODE)
    return entries


def _is_regular_file(path: str) -> bool:
    try:
        return stat.S_ISREG(os.lstat(path).st_mode)
    except (FileNotFoundError, NotADirectoryError):
        return False


def stage_files(
    repository: Repository, paths: Collection[str], preserve_staged: Callable[[str, bytes], None]
) -> bool:
    """Stage the working files at `paths`; a missing one is staged as deleted.

    `preserve_staged` receives any staged text before it is replaced. Returns False if a running
    `git commit` may still overwrite the index with the one that it read earlier.
    """
    layout = repository.layout
    with ExitStack() as stack:
        index = _IndexCopy(layout, stack)

        def prepare_copy(git: Backend) -> None:
            head = git.get_head().commit
            entries = store_working_files(git, layout.root, paths, head)
            index.copy_source()
            committed = git.get_committed_blobs(head, entries) if head else {}
            _preserve_staged_texts(git, index.path, entries, committed, preserve_staged)
            git.stage_entries(index.path, entries)

        repository.run_write(prepare_copy, paths)
        with IndexLock(layout):
            if not index.is_source_unchanged():
                repository.run_write(prepare_copy, paths)
            index.replace_source()
            index.mark_final()
    return not index.has_concurrent_commit()


def _preserve_staged_texts(
    git: Backend,
    index_path: str,
    entries: TreeEdits,
    committed: Mapping[str, Blob],
    preserve_staged: Callable[[str, bytes], None],
) -> None:
    """Call `preserve_staged` for each staged blob that is in neither `committed` nor `entries`."""
    staged = git.get_staged_blobs(index_path, entries)
    for path, blob in entries.items():
        if path in staged and staged[path] not in (committed.get(path), blob):
            preserve_staged(path, git.read_blobs([(path, staged[path].id)])[0])


class _ConcurrentCommitError(BusyError):
    """Moving the branch now would make the user's `git commit` fail."""


def commit_files(repository: Repository, request: CommitRequest) -> CommitResult | None:
    """Commit `request.paths` on the current branch. Returns None if they equal HEAD's."""
    deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
    while True:
        try:
            return _commit_once(repository, request)
        except _ConcurrentCommitError:
            # Wait without `index.lock`, which that commit may need.
            while time.monotonic() < deadline and is_commit_running(repository.layout):
                time.sleep(0.005)
            if time.monotonic() >= deadline:
                raise


def _commit_once(repository: Repository, request: CommitRequest) -> CommitResult | None:
    """Commit under one hold of `index.lock`, retrying while the ref is locked or has moved."""
    with ExitStack() as stack:
        attempt = _CommitAttempt(repository, request, stack)
        while not repository.run_write(attempt.try_commit, request.paths):
            if time.monotonic() > attempt.deadline:
                raise BusyError("another git process holds the branch's lock", "Try again.")
            time.sleep(0.01)
        return attempt.result


class _IndexCopy:
    """A copy of git's index, which is edited without `index.lock` and installed under it."""

    def __init__(self, layout: RepositoryLayout, stack: ExitStack) -> None:
        self._layout = layout
        self._source = os.path.join(layout.git_dir, "index")
        self._directory = os.path.join(layout.git_dir, "kb")
        # One name per process: a killed process's git child may still be writing to its copy.
        self.path = os.path.join(self._directory, f"{_INDEX_COPY_PREFIX}{os.getpid()}")
        self._backup = f"{self.path}-backup"
        self._signature_path = os.path.join(self._directory, "index-stamp")
        self._is_installed = False
        self.is_source_ours = False
        """Whether kb was the last to write git's index."""
        os.makedirs(self._directory, exist_ok=True)
        stack.callback(self._remove_copies)

    def copy_source(self) -> None:
        """Copy git's index to `path`, and to a backup unless a copy is already installed."""
        signature = get_stat_signature(self._source)
        _remove_file(f"{self.path}.lock")
        source = self._source
        for path in (self.path,) if self._is_installed else (self._backup, self.path):
            _remove_file(path)
            try:
                os.link(source, path)
            except FileNotFoundError:
                pass
            except OSError:  # a file system without hard links
                shutil.copy2(source, path)
            source = path
        # A new hard link changes only the signature's last field, the ctime.
        is_same = signature.rpartition(":")[0] == get_stat_signature(self.path).rpartition(":")[0]
        self.is_source_ours = is_same and signature == read_small_file(self._signature_path)

    def is_source_unchanged(self) -> bool:
        """Return whether git's index is still the backup's inode. Git never edits it in place."""
        try:
            return os.path.samefile(self._source, self._backup)
        except FileNotFoundError:
            return False

    def replace_source(self) -> None:
        """Install the copy as git's index. The caller holds `index.lock`."""
        with suppress(FileNotFoundError):  # git writes no index if there is nothing to change
            os.replace(self.path, self._source)
        self._is_installed = True

    def mark_final(self) -> None:
        """Disable `roll_back`, and record that kb wrote the current index."""
        self._is_installed = False
        with suppress(OSError):  # the signature is only an optimization
            write_small_file(self._signature_path, get_stat_signature(self._source))

    def roll_back(self) -> None:
        """Undo `replace_source`, unless `mark_final` was called."""
        if self._is_installed and os.path.exists(self._backup):
            os.replace(self._backup, self._source)
        elif self._is_installed:
            _remove_file(self._source)

    def has_concurrent_commit(self) -> bool:
        """Return whether a `git commit` is running in this working tree.

        The process scan is skipped if only kb has ever committed here and kb wrote the index.
        """
        has_user_commits = os.path.exists(os.path.join(self._layout.git_dir, "COMMIT_EDITMSG"))
        return (has_user_commits or not self.is_source_ours) and is_commit_running(self._layout)

    def _remove_copies(self) -> None:
        with suppress(OSError):
            for name in os.listdir(self._directory):
                if name.startswith(_INDEX_COPY_PREFIX):
                    _remove_file(os.path.join(self._directory, name))


class _PreparedCommit(NamedTuple):
    """A commit object that no ref points at yet, and whose index copy is ready."""

    ref: str
    parent: str | None
    result: CommitResult | None
    subject: str


class _CommitAttempt:
    """The state of one commit across its retries.

    The user's git does not wait for `index.lock`, so the commit is prepared before the lock is
    acquired, and prepared again under it only if HEAD or the index has changed.

    The index is replaced before the ref moves. In the opposite order, a `git commit` between the
    two steps would read the old index and revert the memory. For the same reason the new index
    stays installed between retries.
    """

    def __init__(self, repository: Repository, request: CommitRequest, stack: ExitStack) -> None:
        self.repository, self.request, self.stack = repository, request, stack
        self.lock: IndexLock | None = None
        self.result: CommitResult | None = None
        self.deadline = 0.0
        self.index = _IndexCopy(repository.layout, stack)

    def try_commit(self, git: Backend) -> bool:
        """Prepare and publish the commit. Returns False if the ref could not be moved."""
        layout = self.repository.layout
        head_token = layout.get_head_token()
        prepared = self._prepare_commit(git)
        if not self.lock:
            self.lock = self.stack.enter_context(IndexLock(layout))
            self.stack.callback(self.index.roll_back)
            self.deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
            has_moved = head_token != layout.get_head_token() or layout.get_operation_in_progress()
            if has_moved or not self.index.is_source_unchanged():
                prepared = self._prepare_commit(git)
        self.index.replace_source()
        if prepared.result:
            # Checked after `replace_source`: a later `git commit` reads the new index.
            if self.index.has_concurrent_commit():
                raise _ConcurrentCommitError(
                    "a `git commit` is in progress", "Try again when it has finished."
                )
            self.lock.record_ref_update(prepared.ref, prepared.result.commit)
            if not git.move_ref(
                prepared.ref, prepared.parent, prepared.result.commit, f"commit: {prepared.subject}"
            ):
                return False
        self.result = prepared.result
        self.index.mark_final()
        return True

    def _prepare_commit(self, git: Backend) -> _PreparedCommit:
        """Write the blobs, the commit object and the index copy, without moving a ref."""
        request, head = self.request, git.get_head()
        if (reason := get_commit_blocker(self.repository, head)) or not head.ref:
            raise GitError(str(reason), "Finish or abort it, or switch to a branch.")
        entries: dict[str, Blob | None] = {}
        if request.find_reverted and head.commit:
            entries |= request.find_reverted(git, head.commit)
        entries |= store_working_files(git, self.repository.layout.root, request.paths, head.commit)
        old = git.get_committed_blobs(head.commit, entries) if head.commit else {}
        changed = {path: blob for path, blob in entries.items() if blob != old.get(path)}
        self.index.copy_source()
        _preserve_staged_texts(git, self.index.path, entries, old, request.preserve_staged)
        result, message = None, ""
        repairs = self._find_stale_entries(git, head)
        if changed:
            message = request.build_message(changed)
            commit = git.write_commit(head.commit, changed, message, request.identities)
            result = CommitResult(commit, changed.keys())
        git.stage_entries(self.index.path, {**repairs, **entries})
        return _PreparedCommit(head.ref, head.commit, result, message.partition("\n")[0])

    def _find_stale_entries(self, git: Backend, head: Head) -> TreeEdits:
        """Return HEAD's entries for paths that a stale index reverted; may write blobs."""
        previous_blobs = {} if self.index.is_source_ours else self.request.get_previous_blobs()
        if not previous_blobs or not head.commit:
            return {}
        staged = git.get_staged_blobs(self.index.path, previous_blobs)
        committed = git.get_committed_blobs(head.commit, previous_blobs)
        stale = [
            path
            for path, blobs in previous_blobs.items()
            if staged.get(path) != committed.get(path) and _get_blob_id(staged.get(path)) in blobs
        ]
        if not stale:
            return {}
        working = store_working_files(git, self.repository.layout.root, stale, head.commit)
        return {path: blob for path, blob in working.items() if blob == committed.get(path)}


def _get_blob_id(blob: Blob | None) -> str | None:
    return blob.id if blob else None


def _remove_file(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path)
