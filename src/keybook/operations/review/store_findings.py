"""The open findings on the whole store, without the check against the code."""

from keybook.check.context import CheckContext
from keybook.check.engine import run_rules
from keybook.check.open_findings import DELETED_PLACE_TEXT, list_cached_open, list_unchecked_ids
from keybook.model.findings import PAIRWISE_RULES, Finding
from keybook.operations.finding_lookup import check_records
from keybook.operations.review.check_store import get_past_changes
from keybook.operations.scope import Scope

MAX_FULL_CHECK_SIZE = 150_000
"""The total length of the indexed terms, in characters: about 1,500 short memories."""
MAX_FULL_CHECK_REVISED_KEYS = 300
"""A full check searches the other memories for the past values of each revised key."""


def list_open_findings(scope: Scope) -> tuple[Finding, ...]:
    """Run the rules on the store. A large store reuses the findings of unchanged memories."""
    index = scope.index
    unchecked_ids = list_unchecked_ids(index, -1)
    if _is_small_store(scope) or len(unchecked_ids) > index.get_memory_count() // 2:
        return _run_full_check(scope)
    if unchecked_ids:
        check_records(scope, list(index.get_records_by_id(unchecked_ids).values()))
    cached = [finding for finding in list_cached_open(index) if finding.rule in PAIRWISE_RULES]
    live_keys = {
        r.key for r in index.get_records(key for f in cached for key in f.keys) if r.is_live
    }
    cached = [
        f
        for f in cached
        if all(p.key in live_keys or p.text == DELETED_PLACE_TEXT for p in f.places)
    ]
    return run_rules(
        CheckContext(scope.store, [], is_full_check=True, skipped_rules=PAIRWISE_RULES), cached
    )


def _is_small_store(scope: Scope) -> bool:
    """Return whether the store is small enough for a full check on every call."""
    return (
        scope.index.get_totals().text_length <= MAX_FULL_CHECK_SIZE
        and len(scope.store.load_history().list_revised_keys()) <= MAX_FULL_CHECK_REVISED_KEYS
    )


def _run_full_check(scope: Scope) -> tuple[Finding, ...]:
    return run_rules(CheckContext(scope.store, get_past_changes(scope), is_full_check=True))
