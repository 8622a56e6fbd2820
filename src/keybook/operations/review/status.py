"""The `status` operation."""

from contextlib import suppress
from dataclasses import dataclass

from keybook.git.worktree import has_changes_outside
from keybook.model.errors import GitError
from keybook.model.findings import LIKELY, Change, Finding
from keybook.operations.review.result_cache import get_cached_result
from keybook.operations.scope import Scope


@dataclass(frozen=True)
class StatusResult:
    """The result of `status`."""

    root: str
    mode: str
    """The commit mode."""
    changes: tuple[Change, ...]
    """The differences between HEAD and the working tree."""
    findings: tuple[Finding, ...]


def get_status(scope: Scope) -> StatusResult:
    """Return the uncommitted changes and the open findings, `likely` ones first."""
    return get_cached_result(scope, StatusResult, lambda: _compute_status(scope))


def _compute_status(scope: Scope) -> StatusResult:
    from keybook.model.changes import redact_changes
    from keybook.operations.review.diff import get_changes_since
    from keybook.operations.review.store_findings import list_open_findings

    store = scope.store
    head = store.load_history().commits.head
    changes = redact_changes(get_changes_since(scope, head))
    findings = [*list_open_findings(scope), *(_find_code_drift(scope, head) if head else ())]
    findings.sort(key=lambda finding: finding.confidence != LIKELY)
    return StatusResult(store.root, store.get_commit_mode(), changes, tuple(findings))


def _find_code_drift(scope: Scope, head: str) -> tuple[Finding, ...]:
    """Run the code checker only if a tracked file outside the store differs from `head`."""
    store = scope.store
    with suppress(GitError):  # `status` works without the git command
        if has_changes_outside(store.repository_root, head, store.directory):
            from keybook.operations.review.check import find_uncommitted_drift

            return find_uncommitted_drift(scope, head)
    return ()
