"""The findings that a stop event reports."""

from collections.abc import Sequence
from pathlib import Path

from keybook.check.documents.agents_block import OutdatedBlock, find_outdated_block
from keybook.git.revisions import read_committed_files, resolve_commit
from keybook.model.credentials import redact_credentials
from keybook.model.findings import LIKELY, Change, Finding
from keybook.operations.review.check import run_check
from keybook.operations.review.check_result import CheckRequest
from keybook.operations.scope import Scope
from keybook.render.buffer import TextBuffer
from keybook.render.findings import render_findings

_INTRODUCTION = (
    "The uncommitted changes contradict the project's memory or instruction files. Correct"
    " whichever is wrong, as part of this change. If a finding is mistaken, or is not caused by"
    " your work, tell the user and stop. This is reported only once."
)


def find_uncommitted_findings(scope: Scope) -> list[Finding]:
    """Return the open `likely` findings that the differences from HEAD cause."""
    result = run_check(scope, CheckRequest(base="HEAD", match_behavior=False))
    findings = [finding for finding in result.findings if finding.confidence == LIKELY]
    # A check reports an outdated block in AGENTS.md whichever change caused it.
    block = find_outdated_block(scope.store) if findings else None
    if block and not _is_caused_by_changes(scope.store.repository_root, block, result.changes):
        return [finding for finding in findings if finding.id != block.finding.id]
    return findings


def _is_caused_by_changes(root: str, block: OutdatedBlock, changes: Sequence[Change]) -> bool:
    """Return whether one of the outdated memories, or the file of `block`, differs from HEAD."""
    if any(change.key in block.keys for change in changes):
        return True
    path, head = block.finding.places[0].path, resolve_commit(root, "HEAD")
    committed = read_committed_files(root, head, [path]).get(path, b"") if head else b""
    return committed.split() != Path(root, path).read_bytes().split()


def format_findings(findings: Sequence[Finding], limit: int) -> str:
    """Return the instruction to the agent, with the first `limit` of `findings`."""
    buffer = TextBuffer().add_line(_INTRODUCTION)
    render_findings(buffer, findings[:limit])
    if len(findings) > limit:
        buffer.add_line(f"{len(findings) - limit} more: see `kb check --base HEAD`.")
    return redact_credentials(buffer.to_plain_text())
