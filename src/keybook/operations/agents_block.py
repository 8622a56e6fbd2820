"""Regeneration of kb's block in AGENTS.md by `check --fix`."""

from dataclasses import replace
from pathlib import Path

from keybook.check.documents.agents_block import find_outdated_block
from keybook.model.findings import LIKELY
from keybook.model.marked_blocks import find_block_span, replace_block
from keybook.operations.review.check_fix import FileFix, decode_losslessly, format_diff
from keybook.operations.review.check_result import CheckResult
from keybook.operations.scope import Scope
from keybook.store.atomic_write import write_file_atomically


def fix_agents_block(scope: Scope, result: CheckResult) -> CheckResult:
    """Rewrite the block if `result` reports it as `likely`, and return `result` with that fix.

    Call this after the other fixes, which may change a pinned memory.
    """
    block = find_outdated_block(scope.store)
    likely_ids = {finding.id for finding in result.findings if finding.confidence == LIKELY}
    if not block or block.finding.id not in likely_ids:
        return result
    path = block.finding.places[0].path
    file = Path(scope.store.repository_root, path)
    bom, text = decode_losslessly(old := file.read_bytes())
    if not (span := find_block_span(text)):
        return result
    new = bom + replace_block(text, span, block.expected).encode(errors="surrogateescape")
    write_file_atomically(file, new)
    return replace(
        result,
        findings=tuple(finding for finding in result.findings if finding.id != block.finding.id),
        fixed=(*result.fixed, block.finding),
        diff=result.diff + format_diff([FileFix(path, old, new, [block.finding])]),
    )
