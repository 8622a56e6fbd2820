"""The part of `check` that needs a store: its memories, rules and resolutions."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from keybook.check.code.source import Source
from keybook.check.context import CheckContext, make_finding
from keybook.check.engine import run_rules, validate_rule_names
from keybook.check.memory_sources import make_memory_source
from keybook.check.open_findings import DELETED_PLACE_TEXT, filter_open_findings
from keybook.check.reported import save_reported_findings
from keybook.check.resolutions import get_accepted_ids, get_resolution_path
from keybook.check.rules import RULE_NAMES
from keybook.model.changes import compute_changes
from keybook.model.changes import redact_changes as redact_changes
from keybook.model.findings import LIKELY, Change, Finding, Place
from keybook.model.keys import key_to_path, path_to_key
from keybook.model.settings import Settings
from keybook.operations.review.check_base import Base, make_merge_base_error
from keybook.operations.review.check_result import Suppression
from keybook.operations.review.check_suppressions import make_suppression
from keybook.operations.review.diff import get_changes_since
from keybook.operations.scope import Scope
from keybook.store import filesystem, revisions
from keybook.store.index.full_text import SearchFilter

if TYPE_CHECKING:
    from keybook.operations.review.check_fix import FileFix

_FIX_REASON = "The code changed"


class StoreCheck:
    """Checks the store as it would be after a merge with `base`, or as it is if that is None."""

    def __init__(self, scope: Scope, base: Base | None, settings: Settings) -> None:
        """`settings` replace the working tree's for this check."""
        validate_rule_names(scope.store.settings)
        self._scope, self._base = scope, base
        self._index = scope.index
        self._store = copy.copy(scope.store)  # The copy shares the open index.
        levels = tuple((rule, level) for rule, level in settings.check.rules if rule in RULE_NAMES)
        self._store.settings = settings._replace(check=settings.check._replace(rules=levels))
        self.changes: list[Change] = []
        """The memories that the working tree changed since the merge base."""
        self.incoming_keys: set[str] = set()
        """The memories that only the base changed since the merge base."""
        self._merge_conflicts: list[Finding] = []
        if base:
            self.context = self._build_merge_context(base)
        else:
            self.context = CheckContext(self._store, get_past_changes(scope), is_full_check=True)

    def _build_merge_context(self, base: Base) -> CheckContext:
        """Overlay the base's changes on the index, and record the keys that both sides changed."""
        self.changes = get_changes_since(self._scope, base.merge_base)
        ours = {change.key: change for change in self.changes}
        before, after = (
            revisions.diff_commits(self._store, base.merge_base, base.commit)
            if base.merge_base != base.commit
            else ({}, {})
        )
        incoming = compute_changes(before, after)
        self._merge_conflicts = [
            self._make_merge_conflict(base.name, ours[change.key], change)
            for change in incoming
            if change.key in ours
            and ours[change.key].new != change.new
            and change.old not in (change.new, ours[change.key].new)
        ]
        incoming = [change for change in incoming if change.key not in ours]
        self.incoming_keys = {change.key for change in incoming}
        return CheckContext(
            self._store,
            [*self.changes, *incoming],
            index=self._index.create_overlay(
                {path: data for path, data in after.items() if path_to_key(path) not in ours}
            ),
            merge_base=base.merge_base,
        )

    def _make_merge_conflict(self, base: str, ours: Change, theirs: Change) -> Finding:
        """Build the finding for a key that the working tree and `base` changed differently."""
        record = self._index.get_record(ours.key)
        path = self._store.get_repository_path(record.path if record else key_to_path(ours.key))
        places = [
            Place(
                ours.key,
                path,
                record.line if record else 1,
                (change.new or DELETED_PLACE_TEXT)[:400],
            )
            for change in redact_changes([ours, theirs])
        ]
        message = f"{ours.key} was changed both here and in {base}"
        fix = f"Merge {base}, then set the right value"
        return make_finding("conflict", LIKELY, places, message, fix)

    def load_sources(self) -> list[Source]:
        """Return the live memories of every project."""
        return [
            make_memory_source(self._store, r)
            for r in self.context.index.list_live_memories(SearchFilter(None))
        ]

    def run_rules(self) -> list[Finding]:
        """Return the open findings of the rules in `check/rules/`."""
        changed_keys = {change.key for change in self.changes}
        # Omit the findings that involve only memories of the base; its own check reports them.
        return [
            finding
            for finding in run_rules(self.context, self._merge_conflicts)
            if not self._base
            or finding.rule == "drift"
            or not finding.keys
            or changed_keys.intersection(finding.keys)
        ]

    def select_open(self, findings: Sequence[Finding]) -> tuple[Finding, ...]:
        """Apply the resolutions and the rule levels."""
        return filter_open_findings(self._store, self.context.index, findings)

    def save_findings(self, findings: Iterable[Finding]) -> None:
        """Cache `findings`, so that `resolve` can look up their ids."""
        save_reported_findings(self._index, findings)

    def find_added_resolutions(self, merge_base: str | None) -> Iterator[Suppression]:
        """Yield a suppression for each acceptance that was added since `merge_base`."""
        paths = {
            get_resolution_path(finding_id): finding_id
            for finding_id in get_accepted_ids(self._index)
        }
        differences = revisions.diff_working_tree(self._store, merge_base) if paths else {}
        for path in sorted(filter(filesystem.is_resolution_path, differences.keys() & paths)):
            record = self._index.get_by_path(path)
            fields, summary = record.raw_fields, record.value.partition("\n")[0]
            reason = f" ({fields['why']})" if fields.get("why") else ""
            message = f"accepts {fields['rule']} {paths[path]}{reason}: {summary}"
            yield make_suppression("resolution", self._store.get_repository_path(path), 1, message)


def resolve_store_base(scope: Scope, name: str) -> Base:
    """Resolve a git revision, a snapshot or a date."""
    store, repository = scope.store, scope.store.require_repository()
    head = store.load_history().commits.head
    commit = head if head and name == "HEAD" else revisions.resolve_revision(store, name)
    if commit == head:
        return Base(name, commit, commit)
    merge_base = (
        commit
        and head
        and repository.run_with_fallback(lambda git: git.find_merge_base(head, commit))
    )
    if commit and not merge_base:
        raise make_merge_base_error(name)
    return Base(name, commit, merge_base)


def get_past_changes(scope: Scope) -> list[Change]:
    """Return the past changes of every revised key, which the `stale` rule uses as evidence."""
    from keybook.store.history.recent_changes import iter_past_changes

    history = scope.store.load_history()
    timelines = {key: history.get_timeline(key) for key in history.list_revised_keys()}
    history.preload_versions(
        version for timeline in timelines.values() for version in timeline.versions
    )
    return [
        change
        for key, timeline in timelines.items()
        if timeline.current_number
        and not history.get_move_target(timeline.versions[timeline.current_number - 1])
        for change in iter_past_changes(history, key, timeline)
    ]


def fix_memories(scope: Scope, findings: Iterable[Finding]) -> tuple[list[FileFix], list[str]]:
    """Apply the replacements as one write. Return the fixes and the write's notices."""
    from keybook.operations.review.check_fix import apply_replacements, group_by_path
    from keybook.operations.transaction import describe_keys, open_transaction
    from keybook.operations.write.set import plan_document

    fixes, keys = [], []
    with open_transaction(scope) as transaction:
        for path, file_findings in group_by_path(findings).items():
            key = file_findings[0].places[0].key
            fix = apply_replacements(path, transaction.read_file(key) or b"", file_findings)
            if fix.findings:
                transaction.reject_unscanned_credentials(key, fix.new)
                plan_document(transaction, key, fix.old, fix.new, _FIX_REASON)
                fixes.append(fix)
                keys.append(key)
        if not fixes:
            return [], []
        write_result = transaction.apply_changes(f"fix {describe_keys(keys)}", _FIX_REASON)
    notices = list(write_result.notices)
    if write_result.commit:
        notices.append(f"The fixed memories are in commit {write_result.commit[:7]}.")
    elif write_result.uncommitted:
        notices.append(f"The fixed memories are not committed: {write_result.uncommitted}.")
    return fixes, notices
