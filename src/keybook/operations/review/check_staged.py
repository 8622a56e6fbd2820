"""The `check` operation on the content of git's index."""

import os
from contextlib import closing
from dataclasses import replace

from keybook.git.discovery import find_repository
from keybook.git.staged_tree import check_out_index
from keybook.model.errors import GitError, InvalidInputError
from keybook.operations.review.check import run_check
from keybook.operations.review.check_result import CheckRequest, CheckResult
from keybook.store.discovery import find_repository_without_store, find_store


def run_staged_check(path: str, request: CheckRequest) -> CheckResult:
    """Check a temporary checkout of the index, with the store and the settings that it has."""
    if request.fix:
        raise InvalidInputError(
            "Cannot combine staged with fix, which edits the working tree.",
            "Omit staged, then stage the edits with `git add`.",
        )
    path = os.path.realpath(path)
    if not os.path.isdir(path) or not (layout := find_repository(path)):
        raise GitError(
            f"Cannot check staged files: {path[:200]!r} is not a directory of a git repository.",
            "Run this in a git repository, or name one with --root.",
        )
    with check_out_index(layout) as root:
        directory = os.path.join(root, os.path.relpath(path, layout.root))
        result = _check_directory(directory if os.path.isdir(directory) else root, request)
    notices = result.notices
    if result.findings:
        notices += ("The staged files were checked: stage each correction with `git add`.",)
    return replace(result, compared=f"the staged files: {result.compared}", notices=notices)


def _check_directory(directory: str, request: CheckRequest) -> CheckResult:
    if layout := find_repository_without_store(directory):
        return run_check(layout, request)
    from keybook.operations.scope import Scope
    from keybook.search.embeddings.provider import EmbeddingProvider
    from keybook.store.store import Store

    with closing(Store(find_store(directory))) as store:
        store.run_with_recovery(store.refresh_index)
        scope = Scope(store, EmbeddingProvider(store, None, True))
        return store.run_with_recovery(lambda: run_check(scope, request))
