"""The findings that a check has reported, so that `resolve` finds them under any base."""

import os
from collections.abc import Iterable
from contextlib import suppress

from keybook.check.documents.discovery import MAX_DOCUMENT_BYTES, decode_document
from keybook.check.open_findings import cache_findings, get_cached_finding, serialize_finding
from keybook.model.findings import Finding, Place
from keybook.store.index.findings import LEVEL_KNOWN, NO_FILE_ID
from keybook.store.index.full_text import Index


def save_reported_findings(index: Index, findings: Iterable[Finding]) -> None:
    """Cache `findings`. Only drift stays open, because a read verifies it before it shows it."""
    uncached = [f for f in findings if f.rule == "drift" or not get_cached_finding(index, f.id)]
    if not uncached:
        return
    cache_findings(index, uncached, (), lambda finding: finding.rule == "drift")
    with index.begin_transaction():
        for finding in [f for f in uncached if not get_cached_finding(index, f.id)]:
            data = serialize_finding(finding)
            index.findings.save_finding(NO_FILE_ID, finding.id, LEVEL_KNOWN, data)


def get_reported_finding(index: Index, repository_root: str, finding_id: str) -> Finding | None:
    """Return the cached finding; None if it is unknown or its instruction file line changed."""
    finding = get_cached_finding(index, finding_id)
    if finding and finding.places and not finding.places[0].key:
        return finding if _is_text_present(repository_root, finding.places[0]) else None
    return finding


def _is_text_present(repository_root: str, place: Place) -> bool:
    with suppress(OSError), open(os.path.join(repository_root, place.path), "rb") as file:
        text = " ".join(decode_document(file.read(MAX_DOCUMENT_BYTES)).split())
        fragments = place.text.replace("[redacted]", "…").split("…")
        return all(" ".join(fragment.split()) in text for fragment in fragments)
    return False
