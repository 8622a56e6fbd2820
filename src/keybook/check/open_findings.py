"""Selection of the open findings, and their cache, with which reads annotate memories."""

import json
from collections.abc import Callable, Collection, Iterable
from dataclasses import asdict, replace

from keybook.check.resolutions import Acceptances
from keybook.model.findings import LIKELY, POSSIBLE, Finding, Place, Replacement
from keybook.model.hints import deserialize_hint, get_hint_parts
from keybook.store.index.files import Record
from keybook.store.index.findings import LEVEL_ANNOTATING, LEVEL_KNOWN, LEVEL_OPEN
from keybook.store.index.full_text import Index
from keybook.store.store import Store

DELETED_PLACE_TEXT = "(deleted)"
"""The text of a place in a deleted memory. It is part of finding ids."""

_ANNOTATING_RULES = ("conflict", "stale", "secret")
"""The rules that dispute a memory's own text, and that no edit to another file resolves."""


def filter_open_findings(
    store: Store, index: Index, findings: Collection[Finding]
) -> tuple[Finding, ...]:
    """Drop accepted and disabled findings, downgrade advisory ones, and sort `likely` first."""
    if not findings:
        return ()
    levels, acceptances = dict(store.settings.check.rules), Acceptances(index)
    open_findings = (
        replace(finding, confidence=POSSIBLE) if levels.get(finding.rule) == "advisory" else finding
        for finding in findings
        if not acceptances.covers_finding(finding) and levels.get(finding.rule) != "off"
    )
    return tuple(
        sorted(
            open_findings, key=lambda f: (f.confidence != LIKELY, -f.weight, f.keys, f.rule, f.id)
        )
    )


def cache_findings(
    index: Index,
    findings: Iterable[Finding],
    checked_records: Iterable[Record],
    is_open: Callable[[Finding], bool] = lambda _: True,
    *,
    is_full_check: bool = False,
) -> None:
    """Cache `findings` until one of their memories changes.

    `checked_records` are marked as checked. A finding that fails `is_open` is stored only for
    lookup by id. `is_full_check` first closes all cached findings other than drift.
    """
    with index.begin_transaction():
        if is_full_check:
            # `status` does not search the history, so a read closes a repaired drift finding.
            index.findings.close_all_except_drift()
        for finding in findings:
            data = serialize_finding(finding)
            # Editing an instruction file does not clear this cache, so its findings never annotate.
            is_in_store = all(place.key for place in finding.places)
            is_annotating = (
                finding.confidence == LIKELY and finding.rule in _ANNOTATING_RULES and is_in_store
            )
            level = LEVEL_ANNOTATING if is_annotating else LEVEL_OPEN
            level = level if is_open(finding) else LEVEL_KNOWN
            for record in index.get_records(finding.keys):
                index.findings.save_finding(record.id, finding.id, level, data)
                if finding.rule == "drift":  # The next read verifies the finding.
                    index.reference_results.remove_files([record.id])
        index.findings.mark_checked([record.id for record in checked_records])


def serialize_finding(finding: Finding) -> str:
    """Return `finding` as JSON, with the suggested commands of its `fix` as data."""
    return json.dumps(asdict(finding) | {"fix": get_hint_parts(finding.fix)})


def load_finding(data: str) -> Finding:
    """The inverse of `serialize_finding`."""
    fields = json.loads(data)
    fields["fix"] = deserialize_hint(fields["fix"])
    fields["keys"] = tuple(fields["keys"])
    fields["places"] = tuple(
        Place(**place | {name: tuple(place.get(name, ())) for name in ("words", "columns")})
        for place in fields["places"]
    )
    if fields.get("replacement"):
        fields["replacement"] = Replacement(**fields["replacement"])
    return Finding(**fields)


def get_cached_finding(index: Index, finding_id: str) -> Finding | None:
    data = index.findings.get_finding(finding_id)
    return load_finding(data) if data else None


def list_cached_likely(
    index: Index, records: Collection[Record] | None, limit: int = -1
) -> list[Finding]:
    """Return up to `limit` annotating findings on `records`, or on any memory if None."""
    file_ids = None if records is None else [record.id for record in records]
    rows = index.findings.list_findings(LEVEL_ANNOTATING, file_ids, limit)
    return _load_valid_findings(index, rows)


def list_cached_open(index: Index) -> list[Finding]:
    return _load_valid_findings(index, index.findings.list_findings(LEVEL_OPEN))


def get_cached_drift(index: Index, records: Collection[Record]) -> list[Finding]:
    """Return the open `likely` drift findings that an earlier check reported on `records`."""
    rows = index.findings.list_findings(LEVEL_OPEN, [record.id for record in records])
    findings = (load_finding(data) for data in rows)
    return [
        finding for finding in findings if finding.rule == "drift" and finding.confidence == LIKELY
    ]


def _load_valid_findings(index: Index, rows: Iterable[str]) -> list[Finding]:
    """Load `rows`, except findings on the deletion of a key that exists again."""
    # Recreating a key does not invalidate the cached findings on its deletion.
    findings = [load_finding(data) for data in rows]
    return [
        f
        for f in findings
        if not any(p.text == DELETED_PLACE_TEXT and index.get_record(p.key) for p in f.places)
    ]


def list_unchecked_ids(
    index: Index, limit: int, records: Collection[Record] | None = None
) -> list[int]:
    """Return up to `limit` ids of memories changed since their last check, among `records`."""
    file_ids = None if records is None else [record.id for record in records]
    return index.findings.list_unchecked_files(limit, file_ids)
