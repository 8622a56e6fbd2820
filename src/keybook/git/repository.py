"""Access to a git repository, which selects a back end for each operation."""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, TypeVar

from keybook.git.backends.base import Backend, Identity, UnsupportedByBackend, is_config_true
from keybook.git.discovery import RepositoryLayout

if TYPE_CHECKING:
    from keybook.git.backends.pygit2_backend import Pygit2Backend

T = TypeVar("T")

DEFAULT_IDENTITY = Identity("keybook", "keybook@localhost")

_UNSUPPORTED_WRITE_SETTINGS = ("commit.gpgsign", "core.splitindex", "index.sparse")
_UNSUPPORTED_INDEX_EXTENSIONS = (b"UNTR", b"FSMN")  # the untracked cache and fsmonitor


def is_shared(setting: str | None) -> bool:
    """Return whether a `core.sharedRepository` value overrides the umask."""
    return is_config_true(setting) and setting != "umask"


class Repository:
    def __init__(self, layout: RepositoryLayout) -> None:
        self.layout = layout
        self.use_pygit2 = True
        """Read at the first operation. A few git commands are faster than importing pygit2."""

    @cached_property
    def _subprocess_backend(self) -> Backend:
        from keybook.git.backends.subprocess_backend import SubprocessBackend

        return SubprocessBackend(self.layout)

    @cached_property
    def _pygit2_backend(self) -> "Pygit2Backend | None":
        if not self.use_pygit2 or os.environ.get("KB_GIT") == "command":
            return None
        from keybook.git.backends import pygit2_backend

        try:
            return pygit2_backend.Pygit2Backend(self.layout)
        except UnsupportedByBackend:  # reftable, SHA-256
            return None

    def run_with_fallback(
        self, operation: Callable[[Backend], T], paths: Collection[str] = ()
    ) -> T:
        """Return the result of `operation` on pygit2, or on the git command if unsupported.

        `paths` are the files whose content it reads or writes. After `UnsupportedByBackend`,
        `operation` runs a second time, so it must be safe to repeat.
        """
        # libgit2 reads a shallow clone's boundary only once, so it would miss a later fetch.
        if self._pygit2_backend and not self.layout.get_shallow_signature():
            with suppress(UnsupportedByBackend):
                if not self._pygit2_backend.has_unsupported_filter(paths):
                    return operation(self._pygit2_backend)
        return operation(self._subprocess_backend)

    def run_write(self, operation: Callable[[Backend], T], paths: Collection[str]) -> T:
        """Like `run_with_fallback`, for an `operation` that writes objects, refs or the index."""
        if (
            any(is_config_true(self.get_config(name)) for name in _UNSUPPORTED_WRITE_SETTINGS)
            or is_shared(self.get_config("core.sharedrepository"))
            or self._has_unsupported_index_extension()
        ):
            return operation(self._subprocess_backend)
        return self.run_with_fallback(operation, paths)

    def _has_unsupported_index_extension(self) -> bool:
        """Return whether the index has an extension that libgit2 would drop on writing.

        A path that contains a signature is a false positive, which only costs speed.
        """
        index_path = os.path.join(self.layout.git_dir, "index")
        if self._pygit2_backend and self._pygit2_backend.has_written_index(index_path):
            return False
        try:
            with open(index_path, "rb") as file:
                data = file.read()
        except FileNotFoundError:
            return False
        return any(signature in data for signature in _UNSUPPORTED_INDEX_EXTENSIONS)

    @cached_property
    def _has_unsupported_config(self) -> bool:
        """Whether git has settings that libgit2 misses: from the environment or an include."""
        names = ("GLOBAL", "SYSTEM", "COUNT", "PARAMETERS")
        if any(f"GIT_CONFIG_{name}" in os.environ for name in names):
            return True
        try:
            return bool(self._pygit2_backend and self._pygit2_backend.has_unsupported_include())
        except UnsupportedByBackend:
            return True

    def get_config(self, name: str) -> str | None:
        """Return the value of the lower-case git setting `name`, or None if it is unset."""
        if self._has_unsupported_config:
            return self._subprocess_backend.get_config(name)
        return self.run_with_fallback(lambda git: git.get_config(name))

    def resolve_commit(self, revision: str) -> str | None:
        """Return the id of the commit that `revision` names, or None."""
        return self.run_with_fallback(lambda git: git.resolve_commit(revision))

    def read_blobs(self, blobs: Sequence[tuple[str, str]]) -> list[bytes]:
        """Return the content of each (path, blob id), after the path's smudge filter."""
        if not blobs:
            return []
        return self.run_with_fallback(
            lambda git: git.read_blobs(blobs), {path for path, _ in blobs}
        )

    def get_identities(self) -> tuple[Identity, Identity]:
        """Return the author and committer by git's rules, or else `DEFAULT_IDENTITY`."""

        def get_field(role: str, name: str) -> str:
            value = os.environ.get(f"GIT_{role}_{name}".upper())
            value = value or self.get_config(f"{role}.{name}") or self.get_config(f"user.{name}")
            value = value or (os.environ.get("EMAIL") if name == "email" else None)
            return str(value or getattr(DEFAULT_IDENTITY, name))

        author, committer = (
            Identity(get_field(role, "name"), get_field(role, "email"))
            for role in ("author", "committer")
        )
        return author, committer
