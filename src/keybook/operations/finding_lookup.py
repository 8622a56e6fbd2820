"""Lookup of the open `likely` findings for the memories that a read returns."""

from collections.abc import Sequence

from keybook.check import open_findings as finding_cache
from keybook.model.fields import shorten_text
from keybook.model.findings import LIKELY, Finding
from keybook.model.keys import parse_conflict_copy_key
from keybook.operations.code_references import find_broken_references
from keybook.operations.scope import Scope
from keybook.store.history.provisional_results import mark_provisional
from keybook.store.history.recent_changes import iter_past_changes, list_recently_updated_keys
from keybook.store.history.versions import History
from keybook.store.index.files import Record

MAX_BACKLOG_SIZE = 100
MAX_RESULTS_CHECKED = 5
MAX_DELETED_KEYS_CHECKED = 20
MAX_CHECK_COST = 100_000


def find_open_findings(
    scope: Scope, records: Sequence[Record], *, include_others: bool = False
) -> tuple[Finding, ...]:
    """Return the open `likely` findings on `records`; first check and cache the backlog.

    With `include_others`, return the cached findings on any memory.
    """
    index = scope.index
    # A write checks its own memories, so only manual edits and git changes can be unchecked.
    if unchecked_ids := finding_cache.list_unchecked_ids(index, MAX_BACKLOG_SIZE + 1):
        _check_backlog(scope, records, unchecked_ids)
    findings = (
        finding_cache.list_cached_likely(index, None, 200)
        if include_others
        else finding_cache.list_cached_likely(index, records)
    )
    return _select_open_likely(scope, findings)


def find_open_drift(scope: Scope, records: Sequence[Record]) -> tuple[Finding, ...]:
    """Return the open `likely` drift findings of the live `records`, updating the cache."""
    return _select_open_likely(scope, find_broken_references(scope.store, records))


def _select_open_likely(scope: Scope, findings: Sequence[Finding]) -> tuple[Finding, ...]:
    open_findings = finding_cache.filter_open_findings(scope.store, scope.index, findings)
    return tuple(finding for finding in open_findings if finding.confidence == LIKELY)


def _check_backlog(scope: Scope, results: Sequence[Record], unchecked_ids: list[int]) -> None:
    """Check `unchecked_ids` within `MAX_CHECK_COST`, `results` first, and cache the findings.

    If there are over `MAX_BACKLOG_SIZE`, as in a new clone, check only the first `results` and the
    most recently updated memories.
    """
    index = scope.index
    if len(unchecked_ids) > MAX_BACKLOG_SIZE:
        prioritized = [
            *results[:MAX_RESULTS_CHECKED],
            *index.get_records(list_recently_updated_keys(index, 20)),
        ]
        unchecked_ids = finding_cache.list_unchecked_ids(index, MAX_BACKLOG_SIZE, prioritized)
    if unchecked_ids:
        from keybook.check.context import take_within_cost

        records = sorted(
            index.get_records_by_id(unchecked_ids).values(),
            key=lambda record: record not in results,
        )
        check_records(scope, take_within_cost(records, MAX_CHECK_COST), allow_partial=True)


def check_records(scope: Scope, records: list[Record], *, allow_partial: bool = False) -> None:
    """Run the rules on `records`, which changed outside kb, and cache the findings.

    With `allow_partial` the history may be partial; the results then last until it is complete.
    """
    from keybook.check.context import CheckContext
    from keybook.check.engine import run_rules

    index, history = scope.index, scope.store.load_history(allow_partial=allow_partial)
    is_partial = bool(history.commits.boundary)
    keys = [record.key for record in records] + _list_deleted_keys(history, records)
    changes = [change for key in keys for change in iter_past_changes(history, key)]
    context = CheckContext(scope.store, changes, target_records=records, is_write=True)
    context.history = history
    if not is_partial:
        run_rules(context)
        return
    with index.begin_transaction():
        old_ids = {finding.id for finding in finding_cache.list_cached_open(index)}
        run_rules(context)
        opened = [f for f in finding_cache.list_cached_open(index) if f.id not in old_ids]
        mark_provisional(index, (r.id for r in records), (finding.id for finding in opened))
        undecided = [finding for finding in opened if _needs_older_history(history, finding)]
        finding_cache.cache_findings(index, undecided, (), is_open=lambda _: False)


def _needs_older_history(history: History, finding: Finding) -> bool:
    """Return whether `finding` is a conflict that a partial `history` cannot confirm.

    The rule judges the edit that wrote the first claim, so a value without that claim must be
    known. Even a new key may have had a value before the boundary.
    """
    if finding.rule != "conflict" or any(map(parse_conflict_copy_key, finding.keys)):
        return False
    place = finding.places[0]
    past_values = ((change.old or "").lower() for change in iter_past_changes(history, place.key))
    return all(word.lower() in value for value in past_values for word in place.words)


def _list_deleted_keys(history: History, records: Sequence[Record]) -> list[str]:
    """Return a limited number of deleted keys, first those that `records` mention.

    A deleted key has no file, so it is never in the unchecked backlog. Moved keys are excluded.
    """
    text = "\n".join(record.value for record in records)
    deleted_keys = sorted(
        history.list_deleted_keys(), key=lambda key: key.rpartition(".")[2] not in text
    )
    return [
        key
        for key in deleted_keys[:MAX_DELETED_KEYS_CHECKED]
        if (timeline := history.get_timeline(key)).current_number
        and not history.get_move_target(timeline.versions[timeline.current_number - 1])
    ]


def describe_finding(finding: Finding) -> str:
    """Return the message of `finding`, with its replacement if the message does not state it."""
    replacement = finding.replacement
    if not replacement or replacement.new in finding.message:
        return finding.message
    return f"{finding.message} (replace `{replacement.old}` with `{replacement.new}`)"


def format_annotations(findings: Sequence[Finding]) -> dict[str, tuple[str, ...]]:
    """Map each suspect key of `findings` to a one-line description of each of its findings."""
    annotations: dict[str, tuple[str, ...]] = {}
    for finding in findings:
        for key in finding.suspect_keys:
            other_places = [
                place
                for place in finding.places
                if place.key not in ("", key) and place.text != finding_cache.DELETED_PLACE_TEXT
            ]
            # Quoting the other memory saves the caller a second read.
            description = (
                f"{other_places[0].key} says: {shorten_text(other_places[0].text, 120)}"
                if other_places
                else describe_finding(finding)
            )
            annotations[key] = (
                *annotations.get(key, ()),
                f"{finding.rule} {finding.id}: {description}",
            )
    return annotations
