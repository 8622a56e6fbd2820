"""An open store: its settings, git repository, index and local database."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from keybook.git.discovery import find_repository
from keybook.git.repository import Repository
from keybook.model.errors import BusyError, GitError, KeybookError, NoStoreError
from keybook.model.hints import suggest_command
from keybook.model.settings import Settings, parse_commit_mode, parse_settings
from keybook.model.shell import format_command
from keybook.store import discovery, filesystem
from keybook.store.history import provisional_results
from keybook.store.history.commit_index import CommitIndex
from keybook.store.history.head_files import HeadFiles
from keybook.store.history.journal_index import JournalIndex
from keybook.store.history.version_feed import VersionFeed
from keybook.store.history.versions import History
from keybook.store.index.database import IndexDatabase, delete_index_database
from keybook.store.index.files import ProgressCallback
from keybook.store.index.full_text import Index
from keybook.store.index.scanner import scan_directory_tree
from keybook.store.local.database import LocalDatabase

if TYPE_CHECKING:
    from keybook.store.index.watcher import Watcher
    from keybook.store.revisions import RevisionIndex

T = TypeVar("T")

_SCANS_BEFORE_WATCHER = 2
"""A process that refreshes only once, such as a CLI read, never starts a watcher."""
_REBUILD_ERROR_CODES = (
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
)


class Store:
    """The store in the absolute directory `root`. Call `refresh_index` before reading `index`.

    `directory` is `root` relative to `repository_root`. Outside a git repository, `repository` is
    None and `repository_root` is the parent of `root`.
    """

    def __init__(self, root: str, settings: Settings | None = None) -> None:
        """Open the store at `root`. Pass `settings` if its `kb.yaml` is not written yet."""
        self.root = root
        layout = find_repository(os.path.dirname(root))
        self.repository = Repository(layout) if layout else None
        self.repository_root = layout.root if layout else os.path.dirname(root)
        self.directory = os.path.relpath(root, self.repository_root).replace(os.sep, "/")
        self._settings_data: bytes | None = None
        self.settings = settings or self.read_settings()
        self.local = LocalDatabase(root, self.directory, layout)
        self._database: IndexDatabase | None = None
        self._watcher: Watcher | None = None
        self._scan_count = 0
        self._history: History | None = None
        self.revision_index: RevisionIndex | None = None
        """Managed by `store/revisions.py`."""

    def read_settings(self) -> Settings:
        """Reload `kb.yaml` into `settings` and return it. Raise `NoStoreError` if it is missing."""
        data = discovery.read_settings_file(self.root)
        if data is None:
            raise NoStoreError(
                f"There is no store in {self.root}: kb.yaml is missing.",
                "Check out a branch that has one, or run " + suggest_command("init") + ".",
            )
        if data != self._settings_data:
            self.settings = parse_settings(data, os.path.basename(self.repository_root) or "main")
            self._settings_data = data
        return self.settings

    @property
    def database(self) -> IndexDatabase:
        """The index database, opened on first use."""
        if self._database is None:
            schema = Index.SCHEMA + CommitIndex.SCHEMA + JournalIndex.SCHEMA
            schema += HeadFiles.SCHEMA + VersionFeed.SCHEMA + provisional_results.SCHEMA
            language = self.settings.language
            self._database = IndexDatabase(self.root, f"/* {language} */ {schema}")
            self._index = Index(self._database._db, language)
        return self._database

    @property
    def index(self) -> Index:
        _ = self.database
        return self._index

    def run_with_recovery(self, operation: Callable[[], T]) -> T:
        """Return the result of `operation`, raising SQLite and OS errors as `KeybookError`.

        If the index file is corrupt or cannot be written, it is deleted and `operation` runs again.
        """
        try:
            try:
                return operation()
            except sqlite3.DatabaseError as error:
                primary_code = getattr(error, "sqlite_errorcode", 0) & 0xFF
                if primary_code == sqlite3.SQLITE_BUSY:
                    raise BusyError(
                        "Another kb process has locked the index.", "Try again."
                    ) from error
                if primary_code not in _REBUILD_ERROR_CODES:
                    raise KeybookError(
                        f"The index of {self.root} failed: {error}.",
                        "Check that the store is writable, then run "
                        + suggest_command("index")
                        + ".",
                    ) from error
                self.delete_index()
                return operation()
        except (OSError, sqlite3.DatabaseError) as error:
            hint = "Check that the store is writable and that the disk has free space."
            raise KeybookError(f"{error}.", hint) from error

    def refresh_index(self, progress: ProgressCallback | None = None) -> None:
        """Reload the settings and reindex changed files. Repeated calls start a file watcher."""
        self.read_settings()
        if self._database and not (
            self._database.is_current() and self._index.language == self.settings.language
        ):
            self.close()
        # If this is interrupted no watcher remains, so the next call scans and misses no event.
        watcher, self._watcher = self._watcher, None
        changed_paths = watcher.drain_changed_paths() if watcher else None
        if changed_paths is None:
            self._scan_count += 1
            if watcher is None and self._scan_count >= _SCANS_BEFORE_WATCHER:
                from keybook.store.index.watcher import start_watcher

                watcher = start_watcher(self.root)
            on_directory = watcher.watch_directory if watcher else None
            scan_directory_tree(self.index, self.root, progress, on_directory)
        else:
            self.index.reindex_paths(
                self.root, sorted(filter(filesystem.is_indexed_path, changed_paths)), progress
            )
        self._watcher = watcher

    def load_history(self, *, allow_partial: bool = False) -> History:
        """Index new commits and journal entries, and return the history.

        If git cannot read the repository, the history comes from the journal alone. The same
        object is returned until a commit or an entry is added. With `allow_partial` it may start
        at `commits.boundary`, so its version numbers must not be shown.
        """
        commits = CommitIndex(self.database, self.repository, self.directory)
        journal = JournalIndex(self.database, self.repository, self.directory)
        prefix = self.settings.commit_prefix
        states: list[object] = [prefix]
        with suppress(GitError):
            states.append(commits.refresh_commits(allow_partial))
        if not allow_partial:
            provisional_results.discard_provisional_results(self.index)
        with suppress(GitError):
            states.append(journal.refresh_entries())
        if not self._history or self._history.token != states:
            self._history = History(self.root, self.index, commits, journal, prefix, states)
        return self._history

    def require_repository(self) -> Repository:
        """Return the git repository, or raise `GitError` if the store is not in one."""
        if not self.repository:
            raise GitError(
                f"The store {self.root} is not in a git repository.",
                f"Run `{format_command('git', 'init', self.repository_root)}`.",
            )
        return self.repository

    def get_commit_mode(self) -> str:
        """Return the commit mode: `git config kb.commit` if set, or else that of `kb.yaml`."""
        configured_mode = self.repository.get_config("kb.commit") if self.repository else None
        return (
            parse_commit_mode(configured_mode, "git config kb.commit")
            if configured_mode
            else self.settings.commit
        )

    def get_repository_path(self, path: str) -> str:
        """Convert `path` from relative to the store to relative to the repository root."""
        if path.startswith("../"):
            return os.path.normpath(f"{self.directory}/{path}").replace(os.sep, "/")
        return f"{self.directory}/{path}"

    def make_relative_to_repository(self, path: str) -> str:
        """Make an absolute `path` inside the repository relative to it; return others unchanged."""
        if os.path.isabs(path) and (real_path := Path(path).resolve()).is_relative_to(
            self.repository_root
        ):
            return real_path.relative_to(self.repository_root).as_posix()
        return path

    @property
    def pointer_path(self) -> str:
        """The path of the repository's `.kb` file, relative to the store."""
        return "../" * (self.directory.count("/") + 1) + discovery.POINTER_FILE

    def close(self) -> None:
        """Close both databases and stop the watcher. They are reopened on the next use."""
        if self._database:
            self._database.close()
        self._database = self._watcher = self._history = self.revision_index = None
        self.local.close()

    def delete_index(self) -> None:
        """Close the store and delete its index database, which the next refresh rebuilds."""
        self.close()
        delete_index_database(self.root)
