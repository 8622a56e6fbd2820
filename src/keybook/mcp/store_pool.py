"""The served store and the stores of its repository's worktrees, each opened on first use."""

from contextlib import suppress

from keybook.knowledge_base import KnowledgeBase
from keybook.model.errors import NoStoreError
from keybook.opener import StoreOpener
from keybook.store.discovery import find_repository_without_store, is_store
from keybook.store.resolver import resolve_worktree_directory

_MAX_OPEN_WORKTREES = 8  # each holds a file watcher and a database connection
_START_HINT = "start the server as `kb mcp --root DIR` or `kb mcp --global`"


class StorePool:
    """Selects the store for each tool call. The owner of `opener` closes the stores.

    `is_shared` is True for a server with several users, which never reads the personal store.
    """

    def __init__(self, opener: StoreOpener, *, is_shared: bool = False) -> None:
        """Also set `opener.wait_for_embeddings` to False."""
        opener.wait_for_embeddings = False
        self._opener, self._location, self._is_shared = opener, opener.location, is_shared
        self._worktree_stores: dict[str, KnowledgeBase] = {}  # least recently used first

    def open_store(
        self, root: str | None = None, project: str | None = None, *, create: bool = False
    ) -> KnowledgeBase:
        """Return `project` in the worktree at `root`. `create` allows a new personal store."""
        directory = self._resolve_worktree(root)
        kb = self._open_worktree_store(directory) if directory else self._open_served_store(create)
        return kb.in_project(project or self._location.project)

    @property
    def default_project(self) -> str | None:
        """The project of a call without `project_id`; None for the root project."""
        return self._location.project

    def find_path_without_store(self, root: str | None, project: str | None) -> str | None:
        """Return the path that a call addresses, if it is in a repository that has no store."""
        if self._location.is_personal or project or self._location.project:
            return None
        path = self._resolve_worktree(root) or self._location.directory
        with suppress(NoStoreError):  # `open_store` raises it again, with a hint for the server
            return path if find_repository_without_store(path) else None
        return None

    def open_personal_layer(self) -> KnowledgeBase | None:
        """Return the personal store for `context`, if it exists and the server is not shared."""
        kb = None if self._is_shared else self._opener.open_personal_layer()
        # It may have been deleted since it was opened, which must not fail the call.
        return kb if kb and is_store(str(kb.root)) else None

    def _resolve_worktree(self, root: str | None) -> str | None:
        """Return the directory to open for the worktree `root`; None means the served store."""
        return resolve_worktree_directory(self._location.directory, root) if root else None

    def _open_served_store(self, create: bool) -> KnowledgeBase:
        try:
            return self._opener.open_for_write() if create else self._opener.kb
        except NoStoreError as error:
            if self._location.is_personal:
                raise
            if "${" in self._location.directory:
                raise NoStoreError(
                    f"The client did not expand the variable in {self._location.directory}.",
                    f"In its settings, {_START_HINT}, with a literal path.",
                ) from error
            hint = f"Run `kb init` in the project's repository, or {_START_HINT}."
            raise NoStoreError(error.message, hint) from error

    def _open_worktree_store(self, directory: str) -> KnowledgeBase:
        """Open or reuse the store of `directory`; over the limit, close the least recently used."""
        stores = self._worktree_stores
        kb = (
            stores.pop(directory) if directory in stores else self._opener.open_directory(directory)
        )
        stores[directory] = kb
        if len(stores) > _MAX_OPEN_WORKTREES:
            stores.pop(next(iter(stores))).close()
        return kb
