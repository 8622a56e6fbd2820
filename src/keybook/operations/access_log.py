"""Logging of the keys that an operation read or wrote, for usage statistics and episodes."""

from collections.abc import Iterable
from contextlib import suppress

from keybook.model.errors import KeybookError
from keybook.operations.scope import Scope
from keybook.store.local import episodes, usage

MAX_LOGGED_KEYS = 200


def log_reads(scope: Scope, keys: Iterable[str]) -> None:
    """Log up to `MAX_LOGGED_KEYS` of `keys` as read by the scope's client, ignoring failures."""
    logged_keys = list(keys)[:MAX_LOGGED_KEYS]
    with suppress(KeybookError, OSError):  # A read must work on a read-only store.
        if logged_keys and not scope.session:
            usage.record_reads(scope.store.local, logged_keys, scope.client)
        _log_episode_access(scope, "read", logged_keys)


def log_writes(scope: Scope, keys: Iterable[str]) -> None:
    """Log up to `MAX_LOGGED_KEYS` of `keys` as written in the open episode, ignoring failures."""
    with suppress(KeybookError, OSError):
        _log_episode_access(scope, "written", list(keys)[:MAX_LOGGED_KEYS])


def _log_episode_access(scope: Scope, kind: str, keys: list[str]) -> None:
    """Add `keys` to the scope's episode, else the client's latest open one, else the shell's."""
    local = scope.store.local
    number = episodes.find_open_episode(local, scope.episode, scope.project, scope.client)
    if number is not None and keys:
        episodes.record_accessed_keys(local, number, kind, keys)
