"""Execution of the rules, subject to the rule levels in `kb.yaml` and to resolutions."""

import gc
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from keybook.check.code.source import Source
from keybook.check.context import CheckContext, estimate_check_cost
from keybook.check.ignore_comments import remove_ignored_findings
from keybook.check.memory_sources import make_memory_source
from keybook.check.open_findings import cache_findings, filter_open_findings
from keybook.check.rules import RULE_NAMES, find_violations
from keybook.model.errors import InvalidInputError
from keybook.model.findings import LIKELY, PAIRWISE_RULES, Finding
from keybook.model.settings import Settings

_MIN_COST_PER_PROCESS = 200_000
"""About half a second of work, which outweighs the start-up time of a process."""


def run_rules(context: CheckContext, extra_findings: Iterable[Finding] = ()) -> tuple[Finding, ...]:
    """Run the enabled rules, cache their findings, and return the open ones, `likely` first.

    `extra_findings` were computed elsewhere, and are filtered and cached in the same way.
    """

    def get_source(key: str, _path: str) -> Source | None:
        record = context.index.get_record(key)
        return make_memory_source(context.store, record) if record else None

    with _pause_garbage_collection():
        findings = remove_ignored_findings(_collect_findings(context, extra_findings), get_source)
    if context.index is context.store.index:
        cache_findings(
            context.index,
            findings,
            context.target_records,
            is_full_check=context.is_full_check,
        )
    return filter_open_findings(context.store, context.index, findings)


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """A check keeps most of what it allocates, so a collection would scan it and free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def validate_rule_names(settings: Settings) -> None:
    if unknown := dict(settings.check.rules).keys() - set(RULE_NAMES):
        raise InvalidInputError(
            f"Unknown rule {min(unknown)!r:.80} in `check.rules` of kb.yaml.",
            f"The rules are {', '.join(RULE_NAMES)}.",
        )


def _collect_findings(
    context: CheckContext, extra_findings: Iterable[Finding] = ()
) -> list[Finding]:
    """Return all findings, including resolved ones, with one for each pair of memories."""
    levels = dict(context.store.settings.check.rules)
    if not context.is_write:
        validate_rule_names(context.store.settings)
    findings: dict[object, Finding] = {finding.id: finding for finding in extra_findings}
    # Only `drift` can report on memories that are neither changed nor selected.
    has_targets = context.is_full_check or context.changes or context.target_records
    rule_names = [
        name
        for name in (RULE_NAMES if has_targets else ("drift",))
        if levels.get(name) != "off" and name not in context.skipped_rules
    ]
    if (process_count := _get_process_count(context)) > 1:
        from keybook.check.parallel import run_rules_in_workers

        violations = run_rules_in_workers(context, rule_names, process_count)
    else:
        violations = find_violations(context, rule_names)
    for finding in violations:
        identity = frozenset(finding.keys) if finding.rule in PAIRWISE_RULES else finding.id
        if identity not in findings or _get_priority(finding) < _get_priority(findings[identity]):
            findings[identity] = finding
    return list(findings.values())


def _get_priority(finding: Finding) -> tuple[object, ...]:
    """Of two findings on one pair of memories, the one with the lesser priority is reported."""
    rule_index = RULE_NAMES.index(finding.rule)
    return finding.confidence != LIKELY, -finding.weight, rule_index, finding.keys


def _get_process_count(context: CheckContext) -> int:
    """Return the number of processes among which the comparisons are worth splitting."""
    store = context.store
    can_use_workers = context.index is store.index and store.database.path  # a worker opens it
    if not can_use_workers or context.skipped_rules or getattr(sys, "frozen", False):
        return 1
    total_cost = sum(map(estimate_check_cost, context.target_records))
    return min(total_cost // _MIN_COST_PER_PROCESS, os.cpu_count() or 1)
