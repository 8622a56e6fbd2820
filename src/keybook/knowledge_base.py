"""`KnowledgeBase`: one short method for each operation. It never prints.

Each method imports its operation, so that a command loads only what it runs.
"""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar, Unpack

from keybook.operations.scope import Scope
from keybook.operations.tracing import trace_operation
from keybook.search.embeddings.provider import EmbeddingProvider
from keybook.store.discovery import find_store
from keybook.store.store import Store

if TYPE_CHECKING:
    from keybook.model.fields import FieldValues
    from keybook.model.findings import Finding
    from keybook.operations.admin.doctor import DoctorResult
    from keybook.operations.admin.index import IndexResult
    from keybook.operations.admin.init import InitResult
    from keybook.operations.admin.projects import ProjectsResult
    from keybook.operations.read.context import ContextResult
    from keybook.operations.read.export import ExportResult
    from keybook.operations.read.feedback import FeedbackResult
    from keybook.operations.read.get import GetResult
    from keybook.operations.read.history import HistoryResult
    from keybook.operations.read.list import ListResult
    from keybook.operations.read.search import SearchResult
    from keybook.operations.reports.activity import ActivityResult
    from keybook.operations.reports.browse import BrowseResult
    from keybook.operations.reports.inspect import InspectResult
    from keybook.operations.reports.stats import Reader, StatsResult
    from keybook.operations.review.check_result import CheckResult
    from keybook.operations.review.diff import DiffResult
    from keybook.operations.review.resolutions import ResolutionsResult, UndoResolutionResult
    from keybook.operations.review.resolve import ResolveResult
    from keybook.operations.review.snapshot import SnapshotResult
    from keybook.operations.review.status import StatusResult
    from keybook.operations.sessions.episodes import Episode, EpisodesResult
    from keybook.operations.sessions.turns import TurnsResult
    from keybook.operations.sync.sync import SyncResult
    from keybook.operations.transaction import KeysResult
    from keybook.operations.write.draft import Draft
    from keybook.operations.write.edit import EditResult
    from keybook.operations.write.import_files import ImportResult
    from keybook.operations.write.prune import PruneResult
    from keybook.operations.write.remember import RememberResult
    from keybook.operations.write.set import BatchResult, SetEntry, SetResult
    from keybook.search.embeddings.provider import EmbedderChoice
    from keybook.store.index.files import ProgressCallback

    AnyEmbedder = EmbedderChoice | Callable[[], EmbedderChoice]

T = TypeVar("T")
AnyPath = str | os.PathLike[str]


class KnowledgeBase:
    """An open store, scoped to one project.

    An instance is thread-safe, and several processes may open the same store. Any method may raise
    `InvalidInputError` for an invalid argument, or `BusyError` after a lock timeout.
    """

    def __init__(self, scope: Scope, lock: threading.RLock) -> None:
        """Internal: use `open` or `init`."""
        self._scope, self._store, self._lock = scope, scope.store, lock
        self.initialized: InitResult | None = None
        """The result of `init`; None for an instance from `open`."""

    @classmethod
    def open(
        cls,
        path: AnyPath = ".",
        project: str | None = None,
        *,
        embedder: AnyEmbedder = None,
        wait: bool = True,
    ) -> Self:
        """Open an existing store.

        Args:
            path: The store's directory, its repository, or a directory inside that repository.
            project: The id of a sub-project; None for the root project.
            embedder: Overrides the embedder in `kb.yaml`: an `Embedder`, its name, False for none,
                or a function that returns one of these.
            wait: If False, compute embeddings in the background while searches use those that are
                ready.

        Returns:
            The open store. Call `close`, or use it in a `with` statement.

        Raises:
            NoStoreError: There is no store at or above `path`.
        """
        store = Store(find_store(os.fspath(path)))
        return cls(
            Scope(store, EmbeddingProvider(store, embedder, wait)).in_project(project),
            threading.RLock(),
        )

    @classmethod
    def init(
        cls,
        path: AnyPath = ".",
        *,
        commit: str | None = None,
        dir: str | None = None,
        adopt: bool = False,
        project: str | None = None,
        alone: bool = False,
        embedder: AnyEmbedder = None,
    ) -> Self:
        """Create a store, or open it if it exists.

        Args:
            path: A directory of the repository. If it does not exist or is outside a repository, it
                becomes a new repository.
            commit: The commit mode for writes: `stage`, `auto` (commit) or `manual` (only save).
            dir: The store's directory, instead of `kb`.
            adopt: Use that directory even if it contains other files.
            project: The id of the root project. Defaults to the name of the repository's directory.
            alone: Make `path` a new repository even if it is inside another one.
            embedder: Overrides the embedder in `kb.yaml`: an `Embedder`, its name, False for none,
                or a function that returns one of these.

        Returns:
            The open store. Its `initialized` attribute is an `InitResult`.

        Raises:
            InvalidInputError: An argument is invalid, or the directory contains other files.
        """
        from keybook.operations.admin.init import init_store

        result = init_store(os.fspath(path), commit, dir, adopt, project, alone)
        kb = cls.open(result.root, embedder=embedder)
        kb.initialized = result
        return kb

    @property
    def root(self) -> Path:
        """The store's directory."""
        return Path(self._store.root)

    @property
    def project(self) -> str:
        """The id of the current project."""
        return self._scope.project_name

    def full_key(self, key: str) -> str:
        """Normalize a key and add the current project's prefix.

        Args:
            key: The key of the memory, such as `auth.method`.

        Returns:
            The key as results report it.

        Raises:
            InvalidInputError: `key` is invalid.
        """
        return self._run_operation(lambda scope: scope.resolve_key(key))

    def in_project(self, project: str | None) -> Self:
        """Select another project.

        Args:
            project: The id of a sub-project, which its first write creates; None for the root
                project.

        Returns:
            A `KnowledgeBase` that shares this open store.
        """
        return type(self)(self._scope.in_project(project), self._lock)

    def as_client(self, name: str) -> Self:
        """Set the client name under which reads are logged.

        Args:
            name: The client name, such as `cursor`.

        Returns:
            A `KnowledgeBase` that shares this open store.
        """
        return type(self)(self._scope.as_client(name), self._lock)

    def in_episode(self, id: str) -> Self:
        """Attribute reads and writes to an episode.

        Args:
            id: The episode id.

        Returns:
            A `KnowledgeBase` that shares this open store.

        Raises:
            NotFoundError: No episode has this `id`.
        """
        return type(self)(self._scope.in_episode(self.episode_show(id).id), self._lock)

    def close(self) -> None:
        """Release the index, file watcher and embedder, for every object that shares them."""
        with self._lock:
            self._scope.embeddings.close()
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run_operation(self, operation: Callable[[Scope], T], *, session: str | None = None) -> T:
        """Refresh the index, then run `operation`, which does not write to the store's files."""
        return self._run_locked(self._store.refresh_index, operation, session)

    def _run_write(self, operation: Callable[[Scope], T], *, session: str | None = None) -> T:
        """Run `operation`, whose write transaction refreshes the index under the write lock."""
        # Reading the settings fails if the store was deleted, so a write cannot recreate it.
        return self._run_locked(self._store.read_settings, operation, session)

    def _run_locked(
        self, prepare: Callable[[], object], operation: Callable[[Scope], T], session: str | None
    ) -> T:
        """Call `prepare` and `operation` under the thread lock, traced as the public method."""

        def run_attempt() -> T:
            prepare()
            return operation(self._scope.in_session(session))

        with self._lock, trace_operation(sys._getframe(2).f_code.co_name):
            return self._store.run_with_recovery(run_attempt)

    def set(
        self,
        key: str,
        value: str | None = None,
        *,
        append: bool = False,
        unset: Iterable[str] = (),
        expect: str | None = None,
        allow_secret: bool = False,
        session: str | None = None,
        **fields: Unpack[FieldValues],
    ) -> SetResult:
        """Create or update one memory.

        Args:
            key: The key of the memory, such as `auth.method`.
            value: The new text; None changes only the fields.
            append: Add `value` as a new last line instead of replacing the text.
            unset: The names of fields to remove.
            expect: Write only if the memory has this version id; "" requires that it does not
                exist.
            allow_secret: Save the text even if it appears to contain a credential.
            session: A session id. Use that session's short-term, local memories instead of the
                store's.
            **fields: Front matter to set: `why`, `source`, `category`, `tags`, `summary`,
                `importance` (0 to 1), `about` (paths or globs), `status` (`active`, `paused` or
                `archived`), `ttl` (such as `7d`) and `pinned` (True includes the memory in every
                briefing; False unpins it). None is ignored.

        Returns:
            The new version, and the findings that the change causes.

        Raises:
            SecretError: The text contains a credential.
            ChangedError: `expect` does not match.
            NotFoundError: `value` is None and `key` does not exist.
        """
        arguments = (key, value, fields, unset, expect, allow_secret, append)
        if session is not None:
            from keybook.operations.sessions.sessions import set_session_memory

            return self._run_operation(
                lambda scope: set_session_memory(scope, *arguments), session=session
            )
        from keybook.operations.write.set import set_one

        return self._run_write(lambda scope: set_one(scope, *arguments))

    def replace(
        self,
        key: str,
        old: str,
        new: str,
        *,
        why: str | None = None,
        source: str | None = None,
        expect: str | None = None,
        allow_secret: bool = False,
    ) -> SetResult:
        """Replace a substring of a memory's value.

        Args:
            key: The key of the memory, such as `auth.method`.
            old: The text to replace, which must occur exactly once.
            new: The replacement. An empty string removes the text, and its line if only a list
                marker remains.
            why: The reason for the change, which is recorded in the history.
            source: The author or origin of the text.
            expect: Write only if the memory has this version id; "" requires that it does not
                exist.
            allow_secret: Save the text even if it appears to contain a credential.

        Returns:
            The new version, and the findings that the change causes.

        Raises:
            InvalidInputError: `old` does not occur exactly once, or the value would be empty.
            NotFoundError: `key` does not exist.
            SecretError: The text contains a credential.
            ChangedError: `expect` does not match.
        """
        from keybook.operations.write.replace import replace_text

        return self._run_write(
            lambda scope: replace_text(scope, key, old, new, why, source, expect, allow_secret),
        )

    def set_many(
        self,
        values: Mapping[str, str] | Iterable[SetEntry],
        *,
        allow_secret: bool = False,
        **fields: Unpack[FieldValues],
    ) -> BatchResult:
        """Write several memories in one transaction. If one is invalid, none is written.

        Args:
            values: The new value of each key, or entries: dictionaries with `key`, `value` and
                optionally `append`, `expect` and fields, which override `**fields`.
            allow_secret: Save the text even if it appears to contain a credential.
            **fields: Front matter to set: `why`, `source`, `category`, `tags`, `summary`,
                `importance` (0 to 1), `about` (paths or globs), `status` (`active`, `paused` or
                `archived`), `ttl` (such as `7d`) and `pinned` (True includes the memory in every
                briefing; False unpins it). None is ignored.

        Returns:
            One `SetResult` for each key, in `writes`.

        Raises:
            SecretError: The text contains a credential.
        """
        from keybook.operations.write.set import set_many

        return self._run_write(lambda scope: set_many(scope, values, fields, allow_secret))

    def remember(
        self,
        text: str,
        *,
        under: str | None = None,
        context: str | None = None,
        source: str | None = None,
        file: str | None = None,
        dry_run: bool = False,
        allow_secret: bool = False,
    ) -> RememberResult:
        """Split Markdown into memories, generate their keys and write them in one transaction.

        Args:
            text: Markdown or plain text.
            under: A prefix for the generated keys.
            context: Recorded as the `why` of the memories.
            source: The author or origin of the text.
            file: The path that `text` came from; it is not read. A later call with the same path
                merges the file's edits, and keeps corrections, moves and deletions.
            dry_run: Return the result without writing anything.
            allow_secret: Save the text even if it appears to contain a credential.

        Returns:
            One `SetResult` for each extracted memory, in `writes`.

        Raises:
            SecretError: The text contains a credential.
        """
        return self.remember_many(
            [(text, file)],
            under=under,
            context=context,
            source=source,
            dry_run=dry_run,
            allow_secret=allow_secret,
        )

    def remember_many(
        self,
        documents: Iterable[tuple[str, str | None]],
        *,
        under: str | None = None,
        context: str | None = None,
        source: str | None = None,
        dry_run: bool = False,
        allow_secret: bool = False,
    ) -> RememberResult:
        """Remember several documents in one transaction.

        Args:
            documents: The `text` and `file` of each document, as for `remember`.
            under: A prefix for the generated keys.
            context: Recorded as the `why` of the memories.
            source: The author or origin of the texts.
            dry_run: Return the result without writing anything.
            allow_secret: Save a text even if it appears to contain a credential.

        Returns:
            One `SetResult` for each extracted memory, in `writes`.

        Raises:
            SecretError: A text contains a credential.
        """
        from keybook.operations.write.remember import remember_documents
        from keybook.operations.write.remember_planner import SourceDocument

        return self._run_write(
            lambda scope: remember_documents(
                scope,
                [SourceDocument(*each) for each in documents],
                under=under,
                context=context,
                source=source,
                dry_run=dry_run,
                allow_secret=allow_secret,
            ),
        )

    def edit(
        self,
        key: str,
        editor: Callable[[bytes], bytes],
        *,
        why: str | None = None,
        allow_secret: bool = False,
    ) -> EditResult:
        """Edit a memory's file, including its front matter.

        Args:
            key: The key of the memory, such as `auth.method`.
            editor: Receives the file's content, which is empty for a new key, and returns the new
                content.
            why: The reason for the change, which is recorded in the history.
            allow_secret: Save the text even if it appears to contain a credential.

        Returns:
            The new version, and the findings that the change causes.

        Raises:
            ChangedError: The file changed while `editor` ran.
            InvalidInputError: The edited file is empty or malformed.
            SecretError: The text contains a credential.
        """
        from keybook.operations.write.edit import read_memory_file, save_edited_file

        before = self._run_write(lambda scope: read_memory_file(scope, key))
        after = editor(before)
        return self._run_write(
            lambda scope: save_edited_file(scope, key, before, after, why, allow_secret)
        )

    def get(
        self,
        key: str | None = None,
        *,
        full: bool = False,
        at: str | None = None,
        budget: int | None = None,
        all_projects: bool = False,
        session: str | None = None,
        prefer_keys: bool = False,
    ) -> GetResult:
        """Read the memory at `key` and an outline of its subtree.

        Args:
            key: The root key of the subtree; None for the whole project.
            full: Return the full values of the descendants instead of an outline.
            at: Read as of this git revision, snapshot name or date.
            budget: The token limit. By default only the outline is limited, to 1,500 tokens.
            all_projects: Include all projects.
            session: A session id. Use that session's short-term, local memories instead of the
                store's.
            prefer_keys: If the outline exceeds the budget, omit its summaries before any key.

        Returns:
            The memory at `key` first, then the descendants that fit the budget.

        Raises:
            NotFoundError: `key` does not exist.
        """
        from keybook.operations.read.get import get_memories

        return self._run_operation(
            lambda scope: get_memories(scope, key, full, at, budget, all_projects, prefer_keys),
            session=session,
        )

    def list(
        self,
        key: str | None = None,
        *,
        status: str | Iterable[str] = (),
        tags: str | Iterable[str] = (),
        source: str | None = None,
        category: str | None = None,
        older_than: str | None = None,
        newer_than: str | None = None,
        at: str | None = None,
        all_projects: bool = False,
        session: str | None = None,
    ) -> ListResult:
        """List the keys of a subtree that match every given filter.

        Args:
            key: The root key of the subtree; None for the whole project.
            status: Any of `active`, `paused`, `archived`, `expired`, `malformed` and `deleted`.
                The default is all but `deleted`.
            tags: Only memories with all of these tags. `ops` also matches `ops/oncall`.
            source: Only memories with this source.
            category: Only memories of this category.
            older_than: Only memories last changed before this duration (`90d`) or ISO date.
            newer_than: Only memories last changed since this duration or ISO date.
            at: Read as of this git revision, snapshot name or date.
            all_projects: Include all projects.
            session: A session id. Use that session's short-term, local memories instead of the
                store's.

        Returns:
            The matching keys at or below `key`.

        Raises:
            NotFoundError: `key` does not exist.
            InvalidInputError: A filter is invalid, or an age or `deleted` is combined with `at` or
                `session`.
        """
        from keybook.operations.read.filters import parse_filter
        from keybook.operations.read.list import list_keys

        memory_filter = parse_filter(
            status=status,
            tags=tags,
            source=source,
            category=category,
            older_than=older_than,
            newer_than=newer_than,
        )
        return self._run_operation(
            lambda scope: list_keys(scope, key, at, all_projects, memory_filter), session=session
        )

    def complete(self, start: str) -> ListResult:
        """Complete a partial key, as for shell completion.

        Args:
            start: The prefix to complete.

        Returns:
            The matching keys. If there are many, each ends after its next segment.
        """
        from keybook.operations.read.list import complete_key

        return self._run_operation(lambda scope: complete_key(scope, start))

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        under: str | None = None,
        tags: Iterable[str] = (),
        category: str | None = None,
        mode: str | None = None,
        at: str | None = None,
        all_projects: bool = False,
        prefix: bool = False,
        explain: bool = False,
        weights: Mapping[str, float] | None = None,
        progress: ProgressCallback | None = None,
        wait: bool = False,
        session: str | None = None,
    ) -> SearchResult:
        """Search the live memories.

        Args:
            query: A question or keywords. It may be empty if `tags` or `category` is given.
            limit: The maximum number of results.
            under: Search only this subtree.
            tags: Search only memories with all of these tags.
            category: Search only memories in this category.
            mode: `lexical`, or `hybrid` to add embeddings. Defaults to `hybrid` if an embedder is
                enabled.
            at: Read as of this git revision, snapshot name or date.
            all_projects: Include all projects.
            prefix: The last word may be unfinished, as in a search while typing.
            explain: Include the components of each score.
            weights: Overrides of the ranking weights: `relevance`, `recency`, `importance` and
                `usefulness`.
            progress: Called with the number of completed items and the total.
            wait: Embed every memory first, even if the store was opened with `wait=False`.
            session: A session id. Use that session's short-term, local memories instead of the
                store's.

        Returns:
            The matches, best first.

        Raises:
            InvalidInputError: `limit`, `mode` or `weights` is invalid.
        """
        from keybook.operations.read.search import SearchRequest, search_memories

        request = SearchRequest(
            query,
            limit,
            under,
            tags,
            category,
            mode,
            at,
            all_projects,
            weights,
            progress,
            wait,
            prefix,
            explain,
        )
        return self._run_operation(lambda scope: search_memories(scope, request), session=session)

    def feedback(self, key: str, *, useful: bool = True) -> FeedbackResult:
        """Record in this clone whether a memory was useful. Search uses it to break near-ties.

        Args:
            key: The key of the memory, such as `auth.method`.
            useful: False records that the memory was not useful.

        Returns:
            The memory's feedback counts.

        Raises:
            NotFoundError: `key` does not exist.
        """
        from keybook.operations.read.feedback import record_feedback

        return self._run_operation(lambda scope: record_feedback(scope, key, useful))

    def context(
        self,
        query: str | None = None,
        *,
        paths: Iterable[str] = (),
        budget: int | None = None,
        progress: ProgressCallback | None = None,
        session: str | None = None,
        personal: KnowledgeBase | None = None,
    ) -> ContextResult:
        """Build a Markdown summary of the memories that are relevant to a task.

        For the same key, the session overrides the project, which overrides the personal store.

        Args:
            query: A description of the task.
            paths: The files that the task involves. A memory applies if its `about` field or a
                path in its text covers one.
            budget: The token limit; by default 1,500 plus the pinned memories. Those come first
                and in full, and only they can exceed it.
            progress: Called with the number of completed items and the total.
            session: A session id. Include that session's memories.
            personal: A personal store whose memories are included.

        Returns:
            The text and the keys that it includes.
        """
        from keybook.operations.read.context import build_context
        from keybook.operations.read.context_layers import load_layer

        personal_layer = (
            personal._run_operation(lambda scope: load_layer(scope, "personal", query))
            if personal
            else None
        )

        path_list = (paths,) if isinstance(paths, str) else tuple(paths)
        return self._run_operation(
            lambda scope: build_context(scope, query, path_list, budget, progress, personal_layer),
            session=session,
        )

    def history(
        self,
        key: str | None = None,
        *,
        all: bool = False,
        limit: int | None = None,
        all_projects: bool = False,
    ) -> HistoryResult:
        """List the versions of a memory, or of a subtree if `key` never had a value.

        Args:
            key: The key of a memory or subtree; None for the whole project.
            all: Include versions that are not reachable from the current git branch.
            limit: The maximum number of versions. Defaults to 100 for a subtree, and to no limit
                for a memory.
            all_projects: Include all projects.

        Returns:
            The versions, newest first.

        Raises:
            NotFoundError: `key` has no history.
        """
        from keybook.operations.read.history import get_history

        return self._run_operation(lambda scope: get_history(scope, key, all, limit, all_projects))

    def diff(
        self, old: str | None = None, new: str | None = None, *, all_projects: bool = False
    ) -> DiffResult:
        """Compare the memories of two revisions.

        Args:
            old: A git revision, snapshot name, date or range `A..B`. Defaults to HEAD.
            new: A git revision, snapshot name or date. Defaults to the working tree.
            all_projects: Include all projects.

        Returns:
            One `Change` for each key that differs.

        Raises:
            InvalidInputError: A revision is invalid.
        """
        from keybook.operations.review.diff import diff_revisions

        return self._run_operation(lambda scope: diff_revisions(scope, old, new, all_projects))

    def snapshot(self, name: str) -> SnapshotResult:
        """Name the current state of the store, including uncommitted memories. HEAD does not move.

        Args:
            name: The snapshot's name, which can then be used as a revision.

        Returns:
            The snapshot's commit, and its differences from HEAD.

        Raises:
            InvalidInputError: `name` is invalid or in use.
            SecretError: An uncommitted file contains a credential.
        """
        from keybook.operations.review.snapshot import create_snapshot

        return self._run_write(lambda scope: create_snapshot(scope, name))

    def commit(self, *, why: str | None = None, allow_secret: bool = False) -> KeysResult:
        """Commit every uncommitted change in the store, including manual edits, and nothing else.

        Args:
            why: The reason for the change, which is recorded in the history.
            allow_secret: Save the text even if it appears to contain a credential.

        Returns:
            The commit and the changed keys.

        Raises:
            SecretError: An uncommitted file contains a credential.
            GitError: A commit is not possible, for example with a detached HEAD.
        """
        from keybook.operations.review.commit import commit_store

        return self._run_write(lambda scope: commit_store(scope, why, allow_secret))

    def delete(
        self,
        key: str | Iterable[str],
        *,
        recursive: bool = False,
        why: str | None = None,
        purge: bool = False,
        expect: str | None = None,
        session: str | None = None,
    ) -> KeysResult:
        """Delete memories or subtrees in one write. If a key is not found, nothing is deleted.

        Args:
            key: The key of the memory, such as `auth.method`, or any number of keys.
            recursive: Also delete the descendants of `key`.
            why: The reason for the change, which is recorded in the history.
            purge: Also erase its past values from the journal and the index. Git commits keep them.
            expect: Delete only if the memory has this version id. Ignored with `session`.
            session: A session id. Use that session's short-term, local memories instead of the
                store's.

        Returns:
            The deleted keys.

        Raises:
            NotFoundError: `key` does not exist.
            InvalidInputError: `key` has only descendants, and `recursive` is False.
            ChangedError: `expect` does not match.
        """
        keys = [key] if isinstance(key, str) else [*key]
        if session is not None:
            from keybook.operations.sessions import sessions

            return self._run_write(
                lambda scope: sessions.delete_session_memories(scope, keys, recursive),
                session=session,
            )
        from keybook.operations.write.delete import delete_memories

        return self._run_write(
            lambda scope: delete_memories(scope, keys, recursive, why, purge, expect)
        )

    def restore(
        self,
        key: str,
        *,
        recursive: bool = False,
        why: str | None = None,
        expect: str | None = None,
    ) -> KeysResult:
        """Restore an earlier version of a memory, or a deleted memory.

        Args:
            key: `KEY@VERSION`, `KEY@ID`, or `KEY` for the latest version that differs from the
                current one.
            recursive: Undo the latest deletion at or below `key`.
            why: The reason for the change, which is recorded in the history.
            expect: Write only if the memory has this version id; "" requires that it does not
                exist.

        Returns:
            The restored keys.

        Raises:
            ChangedError: `expect` does not match.
            NotFoundError: The key or the version does not exist.
            SecretError: The version was not written by kb and contains a credential.
        """
        from keybook.operations.write.restore import restore_memories

        return self._run_write(lambda scope: restore_memories(scope, key, recursive, why, expect))

    def move(self, key: str, new: str, *, why: str | None = None) -> KeysResult:
        """Rename a memory and its descendants. Their history is kept, and links are updated.

        Args:
            key: The key of the memory, such as `auth.method`.
            new: The new key.
            why: The reason for the change, which is recorded in the history.

        Returns:
            The new keys.

        Raises:
            NotFoundError: `key` does not exist.
            InvalidInputError: A target key already exists.
        """
        from keybook.operations.write.move import move_memories

        return self._run_write(lambda scope: move_memories(scope, key, new, why))

    def check(
        self,
        base: str | None = None,
        *,
        all: bool = False,
        documents: Iterable[str] = (),
        fix: bool = False,
        staged: bool = False,
    ) -> CheckResult:
        """Check the memories and instruction files against each other and against the code.

        Args:
            base: The revision to compare with, as if the working tree were merged into it. Defaults
                to the base branch.
            all: Check the whole store against the whole history, instead of using `base`.
            documents: Globs that add instruction files or, with a leading `!`, remove them.
            fix: Apply the replacements of `likely` findings, then check again.
            staged: Check the content of git's index (`GIT_INDEX_FILE`), not the working tree.

        Returns:
            The open findings. `passed` is False if one is `likely` or the check is incomplete.

        Raises:
            InvalidInputError: `base` is not a revision, or is combined with `all`; or `staged` is
                combined with `fix`.
            GitError: HEAD and `base` have no merge base, as in a shallow clone.
        """
        from keybook.operations.review.check_result import make_check_request
        from keybook.operations.review.result_cache import run_cached_check

        request = make_check_request(base, all, documents, fix)
        if staged:
            from keybook.operations.review.check_staged import run_staged_check

            return run_staged_check(self._store.root, request)
        result = self._run_operation(lambda scope: run_cached_check(scope, request))
        if not fix:
            return result
        from keybook.operations.agents_block import fix_agents_block

        return self._run_operation(lambda scope: fix_agents_block(scope, result))

    def resolve(
        self,
        id: str | Iterable[str],
        *more_ids: str,
        keep: str | None = None,
        accept: bool = False,
        why: str | None = None,
        expect: Mapping[str, str] | None = None,
    ) -> ResolveResult:
        """Resolve findings in one transaction. Pass either `keep` or `accept`.

        Args:
            id: A finding id, or several.
            *more_ids: Further finding ids.
            keep: The key to keep. The finding's other memory is archived.
            accept: Accept the findings without changing a memory.
            why: The reason for the change, which is recorded in the history.
            expect: Resolve only if each of these keys has the given version id.

        Returns:
            The resolved ids and the archived keys.

        Raises:
            ChangedError: A key in `expect` has another version.
            NotFoundError: An id is not that of an open finding.
            InvalidInputError: `keep` is not in the finding, or the other memory contains other
                claims.
        """
        from keybook.operations.review.resolve import resolve_findings

        ids = [*([id] if isinstance(id, str) else id), *more_ids]
        return self._run_write(
            lambda scope: resolve_findings(scope, ids, keep, accept, why, expect or {})
        )

    def list_resolutions(self) -> ResolutionsResult:
        """List the decisions that `resolve` has recorded, in all projects.

        Returns:
            Each resolution, with the disputed claims and the reason.
        """
        from keybook.operations.review.resolutions import list_resolutions

        return self._run_operation(list_resolutions)

    def undo_resolution(
        self, id: str | Iterable[str], *, why: str | None = None
    ) -> UndoResolutionResult:
        """Delete resolutions in one transaction, and activate the memories that they archived.

        Args:
            id: The id of a resolved finding, or several.
            why: The reason for the change, which is recorded in the history.

        Returns:
            The ids and the activated keys.

        Raises:
            NotFoundError: An id has no resolution.
        """
        from keybook.operations.review.resolutions import undo_resolutions

        ids = [id] if isinstance(id, str) else list(id)
        return self._run_write(lambda scope: undo_resolutions(scope, ids, why))

    def status(self) -> StatusResult:
        """Get the state of the store.

        Returns:
            The uncommitted changes and the open findings.
        """
        from keybook.operations.review.status import get_status

        return self._run_operation(get_status)

    def projects(self) -> ProjectsResult:
        """List the projects.

        Returns:
            Each project with its key prefix and memory count.
        """
        from keybook.operations.admin.projects import list_projects

        return self._run_operation(list_projects)

    def project_ids(self) -> tuple[str, ...]:
        """List the project ids, without counting memories.

        Returns:
            The ids, with the root project first.
        """
        return self._run_operation(
            lambda scope: (scope.store.settings.project, *sorted(scope.index.get_project_ids()))
        )

    def delete_project(self, project: str, *, why: str | None = None) -> KeysResult:
        """Delete a sub-project and all its memories.

        Args:
            project: The id of the sub-project.
            why: The reason for the change, which is recorded in the history.

        Returns:
            The deleted keys.

        Raises:
            NotFoundError: `project` does not exist.
            InvalidInputError: `project` is the root project.
        """
        from keybook.operations.admin.projects import delete_project

        return self._run_write(lambda scope: delete_project(scope, project, why))

    def import_(
        self,
        path: AnyPath | None = None,
        *,
        under: str | None = None,
        dry_run: bool = False,
        allow_secret: bool = False,
        progress: ProgressCallback | None = None,
    ) -> ImportResult:
        """Import memories in one transaction. Existing values are never replaced.

        Args:
            path: A Markdown file or directory, another store, an `export`, or another tool's JSON.
                None imports the repository's instruction files, rule files and ADRs.
            under: A prefix for the imported keys.
            dry_run: Return the result without writing anything.
            allow_secret: Import items that appear to contain a credential, instead of skipping
                them.
            progress: Called with the number of completed items and the total.

        Returns:
            The writes, the skipped files and the key collisions.

        Raises:
            InvalidInputError: `path` is malformed or contains nothing to import.
        """
        from keybook.operations.write.import_files import import_path

        source = None if path is None else Path(path)
        return self._run_write(
            lambda scope: import_path(scope, source, under, allow_secret, progress, dry_run=dry_run)
        )

    def export(self, key: str | None = None, *, all_projects: bool = False) -> ExportResult:
        """Export memories with their fields, without redaction.

        Args:
            key: The root key of the subtree; None for the whole project.
            all_projects: Include all projects.

        Returns:
            The memories. `json_lines()` formats them for `import_`.

        Raises:
            NotFoundError: `key` does not exist.
        """
        from keybook.operations.read.export import export_memories

        return self._run_operation(lambda scope: export_memories(scope, key, all_projects))

    def index(self, *, progress: ProgressCallback | None = None) -> IndexResult:
        """Rebuild the index from the files. Other operations update it automatically.

        Args:
            progress: Called with the number of completed items and the total.

        Returns:
            The memory count and the path of the index.
        """
        from keybook.operations.admin.index import rebuild_index

        return self._run_write(lambda scope: rebuild_index(scope, progress))

    def doctor(self) -> DoctorResult:
        """Diagnose the store, its index and the git configuration.

        Returns:
            The result of each diagnostic.
        """
        from keybook.operations.admin.doctor import run_diagnostics

        return self._run_operation(run_diagnostics)

    def sync(self, remote: str | None = None) -> SyncResult:
        """Fetch from a git remote, integrate and check the incoming changes, and push.

        Args:
            remote: The remote's name. Defaults to the branch's remote, then to `origin`.

        Returns:
            The received and sent keys, and the open conflicts.

        Raises:
            GitError: The fetch, integration or push failed.
        """
        from keybook.operations.sync.sync import sync_store

        return self._run_write(lambda scope: sync_store(scope, remote))

    def promote(self, key: str, *, session: str, why: str | None = None) -> SetResult:
        """Save a session's memory to the store.

        Args:
            key: The key of the memory, such as `auth.method`.
            session: The session id.
            why: The reason for the change, which is recorded in the history.

        Returns:
            The new version in the store.

        Raises:
            NotFoundError: `key` does not exist in the session.
        """
        from keybook.operations.sessions.promote import promote_memory

        return self._run_write(lambda scope: promote_memory(scope, key, why), session=session)

    def add_turn(
        self, session: str, role: str, text: str, data: Any = None, *, ttl: str | None = None
    ) -> TurnsResult:
        """Append a turn to a session's conversation.

        Args:
            session: The session id.
            role: The speaker, such as `user`.
            text: The message.
            data: Any JSON-serializable value to store with the turn.
            ttl: The time until the turn expires, such as `2h`.

        Returns:
            The session id and the added turn.
        """
        from keybook.operations.sessions.turns import add_turn

        return self._run_operation(
            lambda scope: add_turn(scope, role, text, data, ttl), session=session
        )

    def turns(self, session: str) -> TurnsResult:
        """List the most recent turns of a session's conversation.

        Args:
            session: The session id.

        Returns:
            The turns, oldest first.
        """
        from keybook.operations.sessions.turns import list_turns

        return self._run_operation(list_turns, session=session)

    def clear_session(self, session: str) -> KeysResult:
        """Delete a session's memories and turns.

        Args:
            session: The session id.

        Returns:
            The deleted keys.
        """
        from keybook.operations.sessions.sessions import delete_session_memories

        return self._run_operation(
            lambda scope: delete_session_memories(scope, None, recursive=True), session=session
        )

    def prune(self, *, dry_run: bool = False) -> PruneResult:
        """Delete the expired memories of every project and session.

        Args:
            dry_run: Return the result without writing anything.

        Returns:
            The expired keys, and the number of expired session entries.
        """
        from keybook.operations.write.prune import prune_expired

        return self._run_write(lambda scope: prune_expired(scope, dry_run))

    def episode_start(self, task: str) -> Episode:
        """Start an episode, which logs the keys that are read and written during a task.

        Args:
            task: A description of the task.

        Returns:
            The new episode.
        """
        from keybook.operations.sessions.episodes import start_episode

        return self._run_write(lambda scope: start_episode(scope, task))

    def episode_event(self, id: str, text: str) -> Episode:
        """Append an event to an open episode.

        Args:
            id: The episode id.
            text: A description of the event.

        Returns:
            The updated episode.

        Raises:
            NotFoundError: No episode has this `id`.
            InvalidInputError: The episode has ended.
        """
        from keybook.operations.sessions.episodes import add_episode_event

        return self._run_write(lambda scope: add_episode_event(scope, id, text))

    def episode_end(self, id: str, outcome: str | None = None, *, keep: bool = False) -> Episode:
        """End an episode.

        Args:
            id: The episode id.
            outcome: The result of the task.
            keep: Save a summary of the episode as a memory.

        Returns:
            The ended episode.

        Raises:
            NotFoundError: No episode has this `id`.
            InvalidInputError: The episode has ended.
        """
        from keybook.operations.sessions.episodes import end_episode

        return self._run_write(lambda scope: end_episode(scope, id, outcome, keep))

    def episode_show(self, id: str) -> Episode:
        """Get an episode.

        Args:
            id: The episode id.

        Returns:
            The episode with its events and keys.

        Raises:
            NotFoundError: No episode has this `id`.
        """
        from keybook.operations.sessions.episodes import get_episode

        return self._run_operation(lambda scope: get_episode(scope, id))

    def episode_list(self, query: str | None = None, *, limit: int = 20) -> EpisodesResult:
        """List or search the episodes.

        Args:
            query: Keywords to search for.
            limit: The maximum number of episodes.

        Returns:
            The newest episodes or the best matches, without their events and keys.
        """
        from keybook.operations.sessions.episodes import list_episodes

        return self._run_operation(lambda scope: list_episodes(scope, query, limit))

    def stats(self, *, findings: bool = True) -> StatsResult:
        """Compute statistics for the current project.

        Args:
            findings: Also count the open findings, which checks the whole store.

        Returns:
            Its size, growth, writers and readers.
        """
        from keybook.operations.reports.stats import get_stats

        return self._run_operation(lambda scope: get_stats(scope, findings))

    def readers(self, key: str) -> tuple[Reader, ...]:
        """List the clients that have read a memory in this clone.

        Args:
            key: The key of the memory, such as `auth.method`.

        Returns:
            The clients, most recent first.
        """
        from keybook.operations.reports.stats import list_readers

        return self._run_operation(lambda scope: list_readers(scope, key))

    def browse(
        self,
        key: str | None = None,
        *,
        query: str = "",
        filters: Mapping[str, str] | None = None,
        page: int = 1,
        tree_page: int = 1,
        at: str | None = None,
    ) -> BrowseResult:
        """List or search one page of a subtree, for a user interface. No read is logged.

        Args:
            key: The root key of the subtree; None for the whole project.
            query: If not empty, return the best matches for this query.
            filters: Required values for `tag`, `category`, `source` and `status`.
            page: The page of rows, starting at 1.
            tree_page: The page of child keys in the tree, starting at 1.
            at: Read as of this git revision, snapshot name or date.

        Returns:
            The rows, the key tree and the facet counts.
        """
        from keybook.operations.reports.browse import browse_memories

        return self._run_operation(
            lambda scope: browse_memories(scope, key, query, filters or {}, page, tree_page, at)
        )

    def inspect(
        self,
        key: str,
        *,
        page: int = 1,
        part: int = 1,
        backlinks_page: int = 1,
        at: str | None = None,
    ) -> InspectResult:
        """Get the details of a key, for a user interface. No read is logged.

        Args:
            key: The key of the memory, such as `auth.method`.
            page: The page of versions, starting at 1.
            part: The page of a long value, starting at 1.
            backlinks_page: The page of backlinks, starting at 1.
            at: Read as of this git revision, snapshot name or date.

        Returns:
            The memory with its links, readers and versions.

        Raises:
            NotFoundError: `key` never existed, or did not exist at `at`.
        """
        from keybook.operations.reports.inspect import inspect_key

        return self._run_operation(
            lambda scope: inspect_key(scope, key, page, part, backlinks_page, at)
        )

    def open_draft(self, key: str) -> Draft:
        """Get a memory as the inputs of a form, for a user interface. No read is logged.

        Args:
            key: The key of the memory, such as `auth.method`.

        Returns:
            The unredacted value, category and tags, and the version on which they are based.

        Raises:
            NotFoundError: `key` does not exist.
        """
        from keybook.operations.write.draft import open_draft

        return self._run_operation(lambda scope: open_draft(scope, key))

    def save_draft(self, draft: Draft, *, source: str | None = None) -> SetResult:
        """Save a draft. Fields that it did not edit are kept.

        Args:
            draft: An edited copy of the result of `open_draft`, or a new `Draft`.
            source: The author or origin of the text.

        Returns:
            The new version, and the findings that the change causes.

        Raises:
            ChangedError: The draft is out of date. The error's `rebased` is a draft that overwrites
                the current version.
            SecretError: The text contains a credential.
        """
        from keybook.operations.write.draft import save_draft

        return self._run_write(lambda scope: save_draft(scope, draft, source))

    def activity(self, *, page: int = 1) -> ActivityResult:
        """Summarize the store's commits.

        Args:
            page: The page of commits, starting at 1.

        Returns:
            The changes by period and by author, the snapshots, and one page of commits.
        """
        from keybook.operations.reports.activity import get_activity

        return self._run_operation(lambda scope: get_activity(scope, page))

    def stamp(self) -> Hashable:
        """Get a change token, for cache invalidation.

        Returns:
            A value that stays equal until a memory, a setting or HEAD changes.
        """
        from keybook.operations.reports.change_token import get_change_token

        return self._run_operation(get_change_token)

    def get_version_ids(self, keys: Collection[str]) -> dict[str, str]:
        """Return the current version ids, to pass as `expect` later. No read is logged.

        Args:
            keys: The keys of the memories.

        Returns:
            The id for each key; "" if the key does not exist.
        """
        from keybook.operations.reports.change_token import get_version_ids

        return self._run_operation(lambda scope: get_version_ids(scope, keys))

    def still_open(self, findings: Collection[Finding]) -> tuple[Finding, ...]:
        """Filter the findings of an earlier check, without running a new one.

        Args:
            findings: The findings to filter.

        Returns:
            The findings that are unresolved and whose memories are unchanged.
        """
        from keybook.operations.reports.change_token import select_still_open

        return self._run_operation(lambda scope: select_still_open(scope, findings))
