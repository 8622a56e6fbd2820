"""Operations on a repository that may have no store."""

import os
from collections.abc import Iterable

from keybook.operations.review.check import run_check
from keybook.operations.review.check_result import CheckResult, make_check_request
from keybook.store.discovery import find_repository_without_store


def check_repository(
    path: str | os.PathLike[str] = ".",
    base: str | None = None,
    *,
    all: bool = False,
    documents: Iterable[str] = (),
    fix: bool = False,
    staged: bool = False,
) -> CheckResult:
    """Check a repository's instruction files, and its memories if it has a store.

    Without a store, nothing is written unless `fix` is set.

    Args:
        path: The repository, or a directory inside it.
        base: The revision to compare with, as if the working tree were merged into it. Defaults to
            the base branch.
        all: Check the whole store against the whole history, instead of using `base`.
        documents: Globs that add instruction files or, with a leading `!`, remove them.
        fix: Apply the replacements of `likely` findings, then check again.
        staged: Check the content of git's index (`GIT_INDEX_FILE`) instead of the working tree.

    Returns:
        The open findings. `passed` is False if one is `likely` or the check is incomplete.

    Raises:
        InvalidInputError: `base` is not a revision, or is combined with `all`; or `staged` is
            combined with `fix`.
        GitError: HEAD and `base` have no merge base, as in a shallow clone.
    """
    request = make_check_request(base, all, documents, fix)
    if staged:
        from keybook.operations.review.check_staged import run_staged_check

        return run_staged_check(os.fspath(path), request)
    if layout := find_repository_without_store(os.fspath(path)):
        return run_check(layout, request)
    from keybook.knowledge_base import KnowledgeBase

    with KnowledgeBase.open(path) as kb:
        return kb.check(base, all=all, documents=documents, fix=fix)
