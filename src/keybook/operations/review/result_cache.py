"""The last results of `status` and of a full check, reused while nothing that they read changes."""

import hashlib
import json
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import fields
from typing import Any, TypeVar

import keybook
from keybook.check.open_findings import load_finding, serialize_finding
from keybook.git.discovery import get_stat_signature
from keybook.git.worktree import list_config_entries
from keybook.model.errors import GitError
from keybook.model.findings import Change
from keybook.operations.review.check_result import CheckRequest, CheckResult
from keybook.operations.scope import Scope
from keybook.store.working_tree import compute_files_signature, compute_uncommitted_signature

T = TypeVar("T")


def run_cached_check(scope: Scope, request: CheckRequest) -> CheckResult:
    """Return the result of `run_check`, from the cache for a plain check of everything."""

    def compute_result() -> CheckResult:
        from keybook.operations.review.check import run_check

        return run_check(scope, request)

    if request != CheckRequest(all=True):
        return compute_result()
    return get_cached_result(scope, CheckResult, compute_result)


def get_cached_result(scope: Scope, result_type: type[T], compute_result: Callable[[], T]) -> T:
    """Return the stored `result_type` if it is still valid, or else compute and store it.

    `result_type` is a dataclass of JSON values, with `findings` and `changes`.
    """
    store, state_name = scope.store, f"result:{result_type.__name__}"
    if not (token := _compute_state_token(scope)):
        return compute_result()
    stored = json.loads(store.database.get_state(state_name) or "{}")
    if stored.get("token") == token and time.time() < stored["expiry_time"]:
        values = stored["values"]
        if stored["documents"] == _compute_documents_signature(scope, values.get("documents", ())):
            return result_type(**{name: _load_value(name, each) for name, each in values.items()})
    expiry_time, result = scope.index.get_next_expiry_time(), compute_result()
    values = {name: _serialize_value(name, value) for name, value in vars(result).items()}
    documents_signature = _compute_documents_signature(scope, values.get("documents", ()))
    # The second token differs if a file changed during the computation.
    if (
        documents_signature
        and not values.get("incomplete")
        and token == _compute_state_token(scope)
    ):
        stored = {
            "token": token,
            "expiry_time": expiry_time,
            "documents": documents_signature,
            "values": values,
        }
        store.database.set_state(state_name, json.dumps(stored))
    return result


def _compute_state_token(scope: Scope) -> str | None:
    """Return a hash of all that a check reads; None without git, or just after a file changed."""
    store = scope.store
    if not store.repository:
        return None
    with suppress(GitError):
        # The index's totals cover the store, whose files git would often have to read again.
        if (uncommitted := compute_uncommitted_signature(store, exclude_store=True)) is not None:
            state = (
                get_stat_signature(keybook.__file__),  # changes with each installation
                scope.index.get_totals(),
                store.load_history().token,
                store.root,
                store.settings,
                list_config_entries(store.repository_root),
                uncommitted,
            )
            return hashlib.sha256(ascii(state).encode()).hexdigest()
    return None


def _compute_documents_signature(scope: Scope, paths: Iterable[str]) -> str | None:
    """Git does not report changes to an instruction file that is marked `assume-unchanged`."""
    return compute_files_signature(scope.store.repository_root, paths)


def _serialize_value(name: str, value: Any) -> Any:
    if name == "findings":
        return list(map(serialize_finding, value))
    if name == "changes":
        names = [field.name for field in fields(Change) if field.init]
        return [{name: getattr(change, name) for name in names} for change in value]
    return value


def _load_value(name: str, value: Any) -> Any:
    if name == "findings":
        return tuple(map(load_finding, value))
    if name == "changes":
        names = ("fields", "removed_names")
        return tuple(Change(**each | {n: tuple(each.get(n, ())) for n in names}) for each in value)
    return tuple(value) if isinstance(value, list) else value
