"""Checking memories against the code during a read or a write.

The code checker is imported only when it has to run, because importing it is slow.
"""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import TYPE_CHECKING

from keybook.check import open_findings
from keybook.check.ignore_comments import remove_ignored_findings
from keybook.check.memory_sources import make_memory_source
from keybook.check.reference_cache import ReferenceCache
from keybook.git.discovery import RepositoryLayout
from keybook.model.errors import GitError
from keybook.model.findings import LIKELY, Change, Finding
from keybook.model.sanitize import escape_control_characters
from keybook.store.discovery import POINTER_FILE
from keybook.store.history.provisional_results import mark_provisional
from keybook.store.history.versions import History
from keybook.store.index.files import Record
from keybook.store.store import Store

if TYPE_CHECKING:
    from keybook.check.code.checker import CodeChecker

MAX_CHECKED_MEMORIES = 200
"""For one read or write. A later read checks the memories that are still not cached."""
MAX_CHECKED_COMMITS = 12
"""For one read. Each distinct commit of the memories costs one diff."""
MAX_PATH_NOTICES = 3
_MIN_MISSES_TO_CACHE_ALL = 4
"""With this many uncached results, the other memories of their commits are probably uncached."""

_NON_CODE_ENTRIES = frozenset([".git", ".gitattributes", ".gitignore", POINTER_FILE])
_URL = re.compile(r"://\S+")
_PATH_LIKE_TOKEN = re.compile(r"(?<![\w.*/-])[\w.*/-]*?(?:\w/|\.[A-Za-z])[\w.*/-]*")


def find_broken_references(store: Store, records: Sequence[Record]) -> list[Finding]:
    """Return and cache the `likely` drift findings of live `records`, given in priority order.

    Resolutions are not applied. After a git failure, only the cached findings are returned.
    """
    layout = _get_code_layout(store) if records else None
    if not layout:
        return []
    live_records = [record for record in records if record.is_live]
    cache = ReferenceCache(store.index, layout)
    results = cache.load_results(record.id for record in live_records)
    if len(results) == len(live_records):
        return list(chain.from_iterable(results.values()))
    history = store.load_history(allow_partial=True)
    if _carry_results_forward(store, history):
        results = cache.load_results(record.id for record in live_records)
    if unchecked := {record.id: record for record in live_records if record.id not in results}:
        with suppress(GitError, OSError):
            is_partial = bool(history.commits.boundary)
            groups = _group_by_commit(history, list(unchecked.values())[:MAX_CHECKED_MEMORIES])
            fresh_results, observed_paths = _check_records(
                store, layout, groups, history.commits.head
            )
            results |= fresh_results
            with store.index.begin_transaction():
                cache.save_results(fresh_results, observed_paths)
                if is_partial:
                    mark_provisional(store.index, fresh_results, ())
    return list(chain.from_iterable(results.values()))


def describe_missing_paths(store: Store, changes: Iterable[Change]) -> list[str]:
    """Return notices for nonexistent paths that applied `changes` added; the excess is counted."""
    candidates = list(islice(filter(_adds_path_like_token, changes), MAX_CHECKED_MEMORIES))
    layout = _get_code_layout(store) if candidates else None
    if not layout:
        return []
    notices: list[str] = []
    with suppress(GitError, OSError):
        checker = _create_checker(store, layout)
        for change in candidates:
            notices += _describe_change(store, checker, change)
    if (omitted_count := len(notices) - MAX_PATH_NOTICES) > 1:
        notices[MAX_PATH_NOTICES:] = [f"{omitted_count} more paths in this write do not exist."]
    return notices


def _get_code_layout(store: Store) -> RepositoryLayout | None:
    """Return the repository's layout; None if it holds only the store or `drift` cannot fail."""
    if not store.repository or dict(store.settings.check.rules).get("drift") in ("off", "advisory"):
        return None
    with suppress(OSError):
        if set(os.listdir(store.repository_root)) - _NON_CODE_ENTRIES - {store.directory}:
            return store.repository.layout
    return None


def _carry_results_forward(store: Store, history: History) -> bool:
    """Keep the cached results if HEAD gained only changes to the store; return whether it did.

    Otherwise each write in `auto` mode would make the next read list the whole repository.
    """
    from keybook.git.trees import differs_outside
    from keybook.store.unchanged_code import copy_commit_state

    database, commits = store.database, history.commits
    with suppress(GitError, OSError), store.index.begin_transaction():
        old_signature = database.get_state("references_signature")
        old_head, head = database.get_state("references_head"), commits.head
        if old_signature == commits.head_signature:
            return False
        database.set_state("references_signature", commits.head_signature)
        database.set_state("references_head", head)
        if (
            head
            and head != old_head  # An equal commit has another signature after a deepening fetch.
            and commits.get_first_parent_position(old_head)
            and (
                _is_own_next_commit(history, old_head, head)
                or not differs_outside(store.repository_root, old_head, head, store.directory)
            )
        ):
            copy_commit_state(store, old_head, head)
            store.index.reference_results.move_runs(old_signature, commits.head_signature)
            return True
    return False


def _is_own_next_commit(history: History, old_head: str, head: str) -> bool:
    """Return whether `head` directly follows `old_head` and is kb's, so it changed no code."""
    commits = history.commits
    last_write = next(history.journal.iter_committed(commits.branch), None)
    is_next = commits.get_position(head) == (commits.get_position(old_head) or 0) + 1
    return bool(is_next and last_write and last_write.commit == head)


def _create_checker(store: Store, layout: RepositoryLayout) -> "CodeChecker":
    """Import the code checker, which is slow to import, and create it."""
    from keybook.check.code.checker import CodeChecker

    return CodeChecker(layout, store_directory=store.directory)


def _check_records(
    store: Store, layout: RepositoryLayout, groups: dict[str | None, list[Record]], head: str | None
) -> tuple[dict[int, list[Finding]], Collection[str]]:
    """Cache and return the unsuppressed `likely` findings by record id, and the paths read."""
    from keybook.store.unchanged_code import list_unchanged_code

    checked = [record for group in groups.values() for record in group]
    # These references broke before their memory was last written, which `check_since` cannot see.
    reported = open_findings.get_cached_drift(store.index, checked)
    commits = list(filter(None, groups))
    paths = None if reported else list_unchanged_code(store, commits)
    if paths is not None:
        ids = [record.id for record in checked]
        if len(ids) >= _MIN_MISSES_TO_CACHE_ALL:
            ids += store.index.reference_results.list_files_without_drift(commits, head in commits)
        return {file_id: [] for file_id in ids}, paths
    checker = _create_checker(store, layout)
    sources = {record.key: make_memory_source(store, record) for record in checked}
    findings = {
        finding.id: finding
        for commit, group in groups.items()
        if commit
        for finding in checker.check_since([sources[record.key] for record in group], commit)
    }
    if keys := sorted({cached.places[0].key for cached in reported if cached.id not in findings}):
        findings |= {f.id: f for f in checker.check_history([sources[key] for key in keys])}
    unsuppressed = remove_ignored_findings(findings.values(), lambda key, _: sources.get(key))
    likely = [finding for finding in unsuppressed if finding.confidence == LIKELY]
    # `resolve` needs each reported id. A repaired finding must not cause another history search.
    uncached = [
        finding
        for finding in likely
        if not open_findings.get_cached_finding(store.index, finding.id)
    ]
    repaired = [cached for cached in reported if cached.id not in findings]
    open_findings.cache_findings(store.index, [*uncached, *repaired], (), is_open=lambda _: False)
    results = {r.id: [f for f in likely if f.places[0].key == r.key] for r in checked}
    return results, checker.working_tree.observed_paths


def _group_by_commit(history: History, records: Sequence[Record]) -> dict[str | None, list[Record]]:
    """Group `records` by last commit, else HEAD; drop groups beyond `MAX_CHECKED_COMMITS`."""
    groups: dict[str | None, list[Record]] = {}
    head, keys = history.commits.head, [record.key for record in records]
    commits: dict[str, str | None] = {
        key: commit for key, _, commit, _ in history.list_single_versions(keys=keys)
    }
    for record in records:
        if record.key not in commits:
            versions, current_number, _ = history.get_timeline(record.key, record)
            commits[record.key] = versions[current_number - 1].commit if current_number else None
        commit = commits[record.key] or head
        if commit in groups or len(groups) < MAX_CHECKED_COMMITS:
            groups.setdefault(commit, []).append(record)
    return groups


def _adds_path_like_token(change: Change) -> bool:
    """Return whether `change` may add a path. This test avoids importing the code checker."""
    new_tokens, old_tokens = (
        set(_PATH_LIKE_TOKEN.findall(_URL.sub("", text or ""))) for text in (change.new, change.old)
    )
    return not new_tokens <= old_tokens


def _describe_change(store: Store, checker: "CodeChecker", change: Change) -> Iterator[str]:
    """Yield a notice for each path that is missing and that only the new value references."""
    if not (record := store.index.get_record(change.key)):
        return
    source = make_memory_source(store, record)
    missing_now, missing_before = (
        dict(checker.find_missing_paths(source._replace(text=text))) if text else {}
        for text in (change.new, change.old)
    )
    for path, suggestion in missing_now.items():
        if path not in missing_before:
            hint = f" Did you mean `{suggestion}`?" if suggestion else ""
            yield escape_control_characters(
                f"{change.key} names `{path}`, which does not exist.{hint}"
            )
