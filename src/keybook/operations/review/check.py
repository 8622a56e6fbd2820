"""The `check` operation, with or without a store.

Without a store it writes nothing, and imports neither pygit2 nor the store's modules.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

from keybook.check.code.checker import CodeChecker
from keybook.check.code.source import Source
from keybook.check.documents.discovery import compile_globs, decode_document, load_documents
from keybook.check.ignore_comments import find_ignored_lines, remove_ignored_findings
from keybook.git.discovery import RepositoryLayout
from keybook.git.revisions import read_committed_files, resolve_commit
from keybook.model.errors import GitError, InvalidInputError
from keybook.model.findings import POSSIBLE, Change, Finding
from keybook.model.hints import suggest_command
from keybook.model.sanitize import format_count
from keybook.model.settings import FILE_NAME, Settings
from keybook.operations.review import check_base, check_suppressions
from keybook.operations.review.check_base import DEFAULT_SETTINGS, SHALLOW_CLONE_HINT, Base
from keybook.operations.review.check_report import is_fixable, prepare_findings, redact_finding
from keybook.operations.review.check_result import CheckRequest, CheckResult, Suppression
from keybook.store.discovery import DEFAULT_DIRECTORY

if TYPE_CHECKING:
    from keybook.operations.review.check_store import StoreCheck
    from keybook.operations.scope import Scope


class Target:
    """What is checked: a store with its repository, or a repository alone."""

    def __init__(self, target: Scope | RepositoryLayout) -> None:
        self.scope: Scope | None = None
        self.layout: RepositoryLayout | None
        if isinstance(target, RepositoryLayout):
            self.layout, self.repository_root = target, target.root
            self.store_directory, self.settings = "", DEFAULT_SETTINGS
        else:
            self.scope, store = target, target.store
            self.layout = store.repository.layout if store.repository else None
            self.repository_root, self.store_directory = store.repository_root, store.directory
            self.settings = store.settings
        self.settings_path = f"{self.store_directory or DEFAULT_DIRECTORY}/{FILE_NAME}"


def run_check(scope_or_layout: Scope | RepositoryLayout, request: CheckRequest) -> CheckResult:
    """Check a store or a repository. With `request.fix`, apply the fixes and check again."""
    if request.base is not None and request.all:
        raise InvalidInputError(
            f"Cannot combine base {request.base[:80]!r} with all.", "Omit one of them."
        )
    target = Target(scope_or_layout)
    base = None if request.all else _resolve_base(target, request.base)
    result = _CheckRun(target, request, base).build_result()
    fixable = list(filter(is_fixable, result.findings)) if request.fix else []
    if not fixable:
        return result
    from keybook.operations.review.check_fix import FileFix, fix_documents, format_diff

    fixes: list[FileFix] = []
    notices: list[str] = []
    if target.scope and (in_memories := [f for f in fixable if f.places[0].key]):
        from keybook.operations.review.check_store import fix_memories

        fixes, notices = fix_memories(target.scope, in_memories)
    fixes += fix_documents(target.repository_root, [f for f in fixable if not f.places[0].key])
    result = _CheckRun(target, request, base).build_result()
    return replace(
        result,
        fixed=tuple(finding for fix in fixes for finding in fix.findings),
        diff=format_diff(fixes),
        notices=(*notices, *result.notices),
    )


def find_uncommitted_drift(scope: Scope, head: str) -> tuple[Finding, ...]:
    """Return the references that the working tree breaks, without a history search."""
    run = _CheckRun(Target(scope), CheckRequest("HEAD"), Base("HEAD", head, head))
    findings = run.select_open(run.find_drift())
    if run.store_check:
        run.store_check.save_findings(findings)
    return run.prepare_for_output(findings)


def _resolve_base(target: Target, name: str | None) -> Base | None:
    """Resolve `name`, or the default base if it is None. Return None if there is no base."""
    if name is None and target.layout:
        if target.scope and not target.scope.store.load_history().commits.head:
            return None
        name = check_base.find_default_base(
            target.layout, target.settings_path, target.settings.base
        )
    if name is None:
        return None
    if target.scope:
        from keybook.operations.review.check_store import resolve_store_base

        return resolve_store_base(target.scope, name)
    assert target.layout
    return check_base.resolve_git_base(target.layout, name)


def _get_location(finding: Finding) -> tuple[str, int] | None:
    return (finding.places[0].path, finding.places[0].line) if finding.places else None


class _CheckRun:
    """One check of the current working tree."""

    def __init__(self, target: Target, request: CheckRequest, base: Base | None) -> None:
        self.target, self.request, self.base = target, request, base
        self.settings = target.settings
        self.base_settings: Settings | None = None
        if base:
            self.base_settings = self._read_settings(base.commit)
            self.settings = check_base.select_settings(self.base_settings, target.settings)
        self.store_check: StoreCheck | None = None
        if target.scope:
            from keybook.operations.review import check_store

            self.store_check = check_store.StoreCheck(target.scope, base, self.settings)
        self.memories = self.store_check.load_sources() if self.store_check else []
        self.checker: CodeChecker | None = None
        self.files: list[str] = []
        self._git_failure: str | None = None
        try:
            if target.layout:
                checker = CodeChecker(target.layout, store_directory=target.store_directory)
                self.checker, self.files = checker, checker.working_tree.files
        except GitError as error:
            if base or not target.scope:
                raise
            self._git_failure = f"The code and the instruction files were not read: {error}"
        globs = (*self.settings.documents, *request.documents)
        self.documents = load_documents(
            target.repository_root, self.files, globs, target.store_directory
        )
        self.sources = [*self.documents, *self.memories]
        self.is_drift_enabled = dict(self.settings.check.rules).get("drift") != "off"

    def _read_settings(self, commit: str | None) -> Settings | None:
        return check_base.read_committed_settings(
            self.target.repository_root, commit, self.target.settings_path
        )

    def build_result(self) -> CheckResult:
        store_check = self.store_check
        findings = self.select_open([*self.find_drift(), *self._find_document_conflicts()])
        changes: tuple[Change, ...] = ()
        if store_check:
            from keybook.operations.review.check_store import redact_changes

            # "A file in `about` changed" adds nothing to a finding that names the wrong line.
            drifted = {finding.keys for finding in findings if finding.rule == "drift"}
            findings += [
                finding
                for finding in store_check.run_rules()
                if (finding.rule, finding.confidence) != ("drift", POSSIBLE)
                or finding.keys not in drifted
            ]
            if self.is_drift_enabled:
                findings = self._add_outdated_imports(store_check, findings)
            store_check.save_findings(findings)
            changes = redact_changes(store_check.changes)
        paths = {place.path for finding in findings for place in finding.places}
        return CheckResult(
            compared=self._describe_scope(),
            base=self.base.name if self.base else None,
            changes=changes,
            findings=self.prepare_for_output(findings),
            documents=tuple(document.path for document in self.documents),
            memory_count=len(self.memories),
            has_store=bool(store_check),
            suppressions=tuple(self._find_suppressions()),
            missing_paths=tuple(
                sorted(
                    p
                    for p in paths
                    if not os.path.isfile(os.path.join(self.target.repository_root, p))
                )
            ),
            notices=tuple(self._generate_notices()),
            incomplete=self._git_failure or self._describe_unread_history(),
        )

    def find_drift(self) -> list[Finding]:
        """Return the broken code references: since the merge base, or else in the whole history."""
        if not (self.checker and self.sources and self.is_drift_enabled):
            return []
        check_change = partial(
            self.checker.check_change, self.sources, match_behavior=self.request.match_behavior
        )
        if self.base:
            merge_base = self.base.merge_base
            return check_change(merge_base) if merge_base else []
        if not (head := resolve_commit(self.target.repository_root, "HEAD")):
            return []
        findings = self.checker.check_history(self.sources)
        if not self.request.all:
            known_ids = {finding.id for finding in findings}
            uncommitted = check_change(head)
            findings += [finding for finding in uncommitted if finding.id not in known_ids]
        return findings

    def _add_outdated_imports(
        self, store_check: StoreCheck, findings: list[Finding]
    ) -> list[Finding]:
        """Add the memories that their document superseded; with a base, only a changed document."""
        from keybook.operations.review.check_imports import find_outdated_imports

        changed = [each for each in self.documents if self._base_texts.get(each.path) != each.text]
        # A `likely` finding on the line is more specific. A `possible` stale one has a worse fix.
        likely_lines = {_get_location(f) for f in findings if f.confidence != POSSIBLE}
        outdated = {
            location: finding
            for finding in find_outdated_imports(store_check.context, changed)
            if (location := _get_location(finding)) not in likely_lines
        }
        kept = [f for f in findings if f.rule != "stale" or _get_location(f) not in outdated]
        return kept + self.select_open(list(outdated.values()))

    def _find_document_conflicts(self) -> list[Finding]:
        """Return the conflicts that involve an instruction file; with a base, only new ones."""
        context = self.store_check.context if self.store_check else None
        if not self.documents or len(self.sources) < 2:
            return []
        base_documents = None
        if self.base:
            base_documents = [
                document._replace(text=text)
                for document in self.documents
                if (text := self._base_texts.get(document.path, "")) != document.text
            ]
            if not (base_documents or (context and context.changes)):
                return []
        from keybook.check.documents.conflicts import find_document_conflicts

        findings = find_document_conflicts(self.documents, base_documents, context)
        if base_documents is None or not self.store_check:
            return findings
        # The base's own check reports conflicts between its memories and unchanged documents.
        own_paths = {document.path for document in base_documents}
        incoming_keys = self.store_check.incoming_keys
        return [
            finding
            for finding in findings
            if incoming_keys.isdisjoint(finding.keys)
            or own_paths.intersection(place.path for place in finding.places)
        ]

    def select_open(self, findings: list[Finding]) -> list[Finding]:
        """Apply the ignore comments, the resolutions and the rule levels."""
        sources = {source.path: source for source in self.sources} if findings else {}
        findings = remove_ignored_findings(findings, lambda _, path: sources.get(path))
        findings = list(map(redact_finding, findings))
        return list(self.store_check.select_open(findings)) if self.store_check else findings

    def prepare_for_output(self, findings: list[Finding]) -> tuple[Finding, ...]:
        incoming_keys = self.store_check.incoming_keys if self.store_check else set()
        base_name = self.base.name if self.base else ""
        return prepare_findings(findings, self.request, base_name, incoming_keys)

    @cached_property
    def _changed_memories(self) -> list[Source]:
        keys = {change.key for change in self.store_check.changes} if self.store_check else set()
        return [memory for memory in self.memories if memory.key in keys]

    @cached_property
    def _base_texts(self) -> dict[str, str]:
        """The merge base's text of each document, and of each memory with an ignore comment."""
        if not (self.base and self.base.merge_base):
            return {}
        memories = [memory for memory in self._changed_memories if find_ignored_lines(memory.text)]
        paths = [source.path for source in (*self.documents, *memories)]
        files = read_committed_files(self.target.repository_root, self.base.merge_base, paths)
        return {path: decode_document(data) for path, data in files.items()}

    def _find_suppressions(self) -> Iterator[Suppression]:
        """Yield the settings, resolutions and ignore comments added since the merge base."""
        if not (base := self.base):
            return
        path, old = self.target.settings_path, self.base_settings
        if base.merge_base != base.commit:
            old = self._read_settings(base.merge_base)
        if self.store_check:
            new = self.target.settings
            yield from check_suppressions.find_weakened_settings(path, old or DEFAULT_SETTINGS, new)
            yield from self.store_check.find_added_resolutions(base.merge_base)
        elif old:
            yield Suppression("setting", path, 1, "the store is deleted, so no memory is checked")
        yield from check_suppressions.find_added_ignore_comments(
            [*self.documents, *self._changed_memories], self._base_texts
        )

    def _describe_scope(self) -> str:
        subject = format_count(len(self.documents), "instruction file")
        if self.store_check:
            subject += f" and {format_count(len(self.memories), 'memory', 'memories')}"
        if base := self.base:
            return f"{subject} against {base.name}" + (
                f" ({base.commit[:7]})" if base.commit else ""
            )
        note = "" if self.request.all else " (there is no base branch to compare with)"
        return f"{subject} against the whole history{note}"

    def _generate_notices(self) -> Iterator[str]:
        for glob in self.request.documents:
            if not glob.startswith("!") and not any(map(compile_globs([glob]), self.files)):
                yield f"--document {glob} matches no file."
        if not self.sources:
            yield (
                "Nothing to check: there is no memory and no instruction file such as AGENTS.md."
                " Add files with --document GLOB."
            )
        elif self.base and self.request.base is None and not self.store_check:
            command = suggest_command("check", all=True)
            yield command + " also finds the references that earlier commits broke."

    def _describe_unread_history(self) -> str | None:
        """Return a warning if a shallow clone made the history search incomplete."""
        layout = self.target.layout
        if self.base or not (layout and self.sources and self.is_drift_enabled):
            return None
        if not layout.get_shallow_signature():
            return None
        return (
            "This clone is shallow, so references that its missing commits broke were not found."
            f" {SHALLOW_CLONE_HINT}"
        )
