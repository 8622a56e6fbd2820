"""Applying the user's ignore rules to files in the store that kb did not create."""

import os
from collections.abc import Collection
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from keybook.git.discovery import read_small_file
from keybook.git.repository import Repository
from keybook.model.keys import is_memory_path
from keybook.store.history.journal_index import JournalIndex
from keybook.store.store import Store

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

REINCLUDE_PATTERNS = ("!*/", "!*.md")
"""Lines in the store's `.gitignore` that override the user's rules for every memory."""

_MAX_PATHS_SHOWN = 5


def find_ignored_paths(store: Store, journal: JournalIndex, paths: Collection[str]) -> list[str]:
    """Return the `paths` that are untracked, ignored by the user's rules and not created by kb."""
    repository = store.require_repository()
    candidates = set(filter(is_memory_path, paths))
    candidates -= journal.find_created_paths(candidates)
    if not candidates:
        return []
    rules = _IgnoreRules(repository, store.directory)
    ignored = {
        repository_path: path
        for path in candidates
        if rules.is_ignored(repository_path := store.get_repository_path(path))
    }
    if not ignored:
        return []
    git_index_path = os.path.join(repository.layout.git_dir, "index")
    head = repository.run_with_fallback(lambda git: git.get_head()).commit
    tracked = repository.run_with_fallback(
        lambda git: (
            git.get_staged_blobs(git_index_path, ignored)
            | (git.get_committed_blobs(head, ignored) if head else {})
        )
    )
    return sorted(
        path
        for repository_path, path in ignored.items()
        if repository_path not in tracked and os.path.lexists(os.path.join(store.root, path))
    )


def describe_ignored_paths(store: Store, paths: Collection[str]) -> tuple[str, ...]:
    """Return a notice that names `paths`, or none if there are no paths."""
    if not paths:
        return ()
    names = ", ".join(map(store.get_repository_path, sorted(paths)[:_MAX_PATHS_SHOWN]))
    more = f" and {len(paths) - _MAX_PATHS_SHOWN:,} more" if len(paths) > _MAX_PATHS_SHOWN else ""
    return (f"Left out, ignored by git: {names}{more}. `git add -f` tracks a file.",)


class _IgnoreRules:
    """The user's gitignore rules, without the store's own `REINCLUDE_PATTERNS`."""

    def __init__(self, repository: Repository, store_directory: str) -> None:
        self._repository, self._store_directory = repository, store_directory
        self._get_spec = cache(self._read_spec)
        self.is_ignored = cache(self._match_path)

    def _read_spec(self, directory: str) -> "GitIgnoreSpec":
        """Parse the rules of `directory`, which is empty or ends in a slash."""
        from pathspec import GitIgnoreSpec

        layout = self._repository.layout
        files = [os.path.join(layout.root, directory, ".gitignore")]
        if not directory:
            config_home = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
            excludes = (
                self._repository.get_config("core.excludesfile") or f"{config_home}/git/ignore"
            )
            files[:0] = (
                os.path.join(layout.root, os.path.expanduser(excludes)),
                os.path.join(layout.common_dir, "info", "exclude"),
            )
        skipped = REINCLUDE_PATTERNS if directory == f"{self._store_directory}/" else ()
        patterns: list[Any] = []
        for file in filter(os.path.isfile, files):
            for line in read_small_file(file).removeprefix("\ufeff").splitlines():
                if line not in skipped:
                    with suppress(ValueError):  # git skips an invalid pattern too
                        patterns += GitIgnoreSpec.from_lines([line]).patterns
        return GitIgnoreSpec(patterns)

    def _match_path(self, path: str) -> bool:
        """Return whether `path`, relative to the repository, is ignored.

        The path of a directory ends in a slash.
        """
        parent = directory = _get_parent(path)
        if parent and self.is_ignored(parent):
            return True
        while True:
            spec, start = self._get_spec(directory), len(directory)
            match = spec.check_file(path[start:])
            # pathspec also reports a pattern that matches only the parent directory.
            inherited = spec.check_file(parent[start:]).index if parent != directory else None
            if match.include is not None and (match.include or match.index != inherited):
                return match.include
            if not directory:
                return False
            directory = _get_parent(directory)


def _get_parent(path: str) -> str:
    return path[: path.rstrip("/").rfind("/") + 1]
