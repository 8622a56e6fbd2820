"""The `conflict` and `stale` rules between instruction files, and between them and memories."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from keybook.check.code.lines import parse_lines
from keybook.check.code.polarity import has_negative_label
from keybook.check.code.source import Source
from keybook.check.context import CheckContext, make_finding
from keybook.check.documents.blocks import parse_scope_globs, split_blocks
from keybook.check.documents.context import DocumentBlock, DocumentCheckContext
from keybook.check.fixes import add_pair_fix
from keybook.check.matching.mismatches import find_mismatches
from keybook.check.matching.pipeline import find_disagreements
from keybook.check.rules import conflict, stale
from keybook.model.findings import LIKELY, Change, Finding, Place
from keybook.model.globs import covers_path
from keybook.model.keys import slugify_segment
from keybook.store.index.files import Record

_MIN_QUOTATION_WORDS = 3
_MIN_WORDING_PROBABILITY = 0.95
"""Prose repeats itself far more often than a store does, so wording alone must be near certain."""


class _Scope(NamedTuple):
    """The files to which an instruction file applies. Both fields are empty for all files."""

    directory: str
    globs: frozenset[str]


def find_document_conflicts(
    documents: Sequence[Source],
    base_documents: Sequence[Source] | None,
    store_context: CheckContext | None,
) -> list[Finding]:
    """Return the `conflict` and `stale` findings that involve an instruction file.

    Resolutions, ignore comments and rule levels are not applied.

    Args:
        documents: The instruction files in the working tree.
        base_documents: None to check everything. Otherwise the merge-base versions of the changed
            documents (an added document has an empty text), and only their changed lines and
            `store_context.changes` are checked.
        store_context: The store's check context, or None if there is no store.
    """
    if not documents or (
        base_documents is not None and not (base_documents or _get_changes(store_context))
    ):
        return []
    base_by_path = {document.path: document for document in base_documents or ()}
    scopes = _group_by_scope(documents, base_by_path)
    memories = (
        [r for r in store_context.index.list_memories(project="") if r.is_live]
        if store_context
        else []
    )
    memories_by_scope = _assign_memories(memories, list(scopes))
    blocks = [
        DocumentBlock(document, block)
        for scope, members in scopes.items()
        if len(members) > 1 or memories_by_scope[scope]
        for document in members
        for block in split_blocks(document, base_by_path.get(document.path))
    ]
    if not blocks:
        return []
    context = DocumentCheckContext(blocks, store_context)
    records_by_path: dict[str, list[Record]] = {}
    for record in context.index.get_records(context.blocks):
        records_by_path.setdefault(context.blocks[record.key].document.path, []).append(record)
    findings: dict[frozenset[str], Finding] = {}
    for scope, members in scopes.items():
        groups = [records_by_path.get(document.path, []) for document in members]
        groups.append(memories_by_scope[scope])
        for finding in _compare_groups(context, groups, store_context, base_documents is None):
            pair = _get_identity(context, finding)
            if pair not in findings or finding.confidence == LIKELY != findings[pair].confidence:
                findings[pair] = finding
    translated = (_translate_finding(context, finding) for finding in findings.values())
    return list({finding.id: finding for finding in translated}.values())


def _get_identity(context: DocumentCheckContext, finding: Finding) -> frozenset[str]:
    """Return the keys of `finding`. A stale line counts once for all edits of one document."""
    dependant, edit = finding.places
    if finding.rule == stale.NAME and edit.key in context.blocks:
        return frozenset(
            (f"{dependant.key}:{dependant.line}", context.blocks[edit.key].document.path)
        )
    return frozenset(finding.keys)


def _get_changes(store_context: CheckContext | None) -> Sequence[Change]:
    return store_context.changes if store_context else ()


def _group_by_scope(
    documents: Sequence[Source], base_by_path: dict[str, Source]
) -> dict[_Scope, list[Source]]:
    """Group `documents` by scope. Of identical copies one is kept, preferably a changed one."""
    scopes: dict[_Scope, dict[str, Source]] = {}
    for document in sorted(documents, key=lambda each: (each.path not in base_by_path, each.path)):
        scope = _Scope(document.directory, parse_scope_globs(document))
        scopes.setdefault(scope, {}).setdefault(document.text, document)
    return {scope: list(by_text.values()) for scope, by_text in scopes.items()}


def _assign_memories(memories: list[Record], scopes: list[_Scope]) -> dict[_Scope, list[Record]]:
    """Assign each memory to the innermost scopes that it is about, or else to the root scope."""
    root = _Scope("", frozenset())
    assigned: dict[_Scope, list[Record]] = {scope: [] for scope in [root, *scopes]}
    for record in memories:
        matches = [scope for scope in scopes if scope != root and _is_about(record, scope)]
        for scope in matches or [root]:
            if not any(other.directory.startswith(f"{scope.directory}/") for other in matches):
                assigned[scope].append(record)
    return assigned


def _is_about(record: Record, scope: _Scope) -> bool:
    """Return whether the memory's `about`, key or text puts it inside `scope`."""
    about = [path.removeprefix("./") for path in record.fields.about]
    if scope.globs:
        return any(covers_path(glob, path) for glob in scope.globs for path in about)
    prefix = f"{scope.directory}/"
    if about:
        return any(f"{path}/".startswith(prefix) for path in about)
    if record.key.startswith(f"{scope.directory.rpartition('/')[2].lower()}."):
        return True
    # A longer memory may mention a directory without being about it.
    is_single_line = "\n" not in record.value
    return is_single_line and bool(re.search(rf"(?<![\w/-]){re.escape(prefix)}", record.value))


def _compare_groups(
    context: DocumentCheckContext,
    groups: list[list[Record]],
    store_context: CheckContext | None,
    is_full_check: bool,
) -> Iterator[Finding]:
    """Run the rules between `groups`, each of which is one document's blocks or the memories."""
    all_changes = [*_get_changes(store_context), *_get_block_changes(context)]
    largest_group = max(groups, key=len)
    for group in groups:
        others = [record for other in groups if other is not group for record in other]
        keys = {record.key for record in group}
        changes = [change for change in all_changes if change.key in keys]
        if is_full_check:  # Every pair of records has a side outside the largest group.
            target_records = [] if group is largest_group else group
        else:
            changed_keys = {change.key for change in changes}
            target_records = [record for record in group if record.key in changed_keys]
        if others:
            context.select_comparison(target_records, changes, others)
            for rule in (stale, conflict):
                yield from (f for f in rule.find_violations(context) if _is_reportable(context, f))


def _get_block_changes(context: DocumentCheckContext) -> Iterator[Change]:
    for key, (_, block) in context.blocks.items():
        if block.base_text is not None:
            action = "updated" if block.base_text else "created"
            yield Change(key, action, block.base_text or None, block.text)


def _is_reportable(context: DocumentCheckContext, finding: Finding) -> bool:
    """Return whether `finding` involves a document, is strong enough, and is not about a copy."""
    first, second = finding.places
    if context.blocks.keys().isdisjoint(finding.keys) or _is_quoted(context, first, second):
        return False
    if _is_imported_from(context, first, second) or _is_imported_from(context, second, first):
        return False
    if any(_is_counterexample(context, place) for place in finding.places):
        return False
    if finding.rule == stale.NAME:
        return not _is_still_mentioned(context, first.words, second)
    if finding.confidence != LIKELY or _is_quoted(context, second, first):
        return False
    return finding.weight >= _MIN_WORDING_PROBABILITY or _has_rival_values(context, finding)


def _has_rival_values(context: DocumentCheckContext, finding: Finding) -> bool:
    """Return whether the claims of `finding` differ in a value or in names of one category."""
    return any(
        not {"value", "rival"}.isdisjoint(find_mismatches(candidate.edit.claim, candidate.claim))
        for key, _, candidate, _ in find_disagreements(context)
        if {key, candidate.record.key} == set(finding.keys)
    )


def _is_imported_from(context: DocumentCheckContext, place: Place, other: Place) -> bool:
    """Return whether `place` is a memory whose `source`, the document of `other`, still has it."""
    if other.key not in context.blocks or not (record := context.index.get_record(place.key)):
        return False
    document = context.blocks[other.key].document
    claim = re.compile(rf"(?<!\w){re.escape(place.text)}[ \t|]*$", re.MULTILINE)
    return record.fields.source == document.path and bool(claim.search(document.text))


def _is_counterexample(context: DocumentCheckContext, place: Place) -> bool:
    """Return whether `place` is under a label such as "Never", which its block does not show."""
    if place.key not in context.blocks:
        return False
    lines = parse_lines(context.blocks[place.key].document)
    return any(line.number == place.line and has_negative_label(line) for line in lines)


def _is_still_mentioned(context: DocumentCheckContext, words: Sequence[str], edit: Place) -> bool:
    """Return whether the `words` that `edit` removed from a block remain elsewhere in its file."""
    if edit.key not in context.blocks:
        return False
    document, block = context.blocks[edit.key]
    remainder = document.text.replace(block.text, "")
    return any(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", remainder) for word in words)


def _is_quoted(context: DocumentCheckContext, place: Place, other: Place) -> bool:
    """Return whether the document of `other` itself contains the claim at `place`."""
    if other.key not in context.blocks:
        return False
    document = context.blocks[other.key].document
    claim_words = place.text.removesuffix("…").split()
    claim = " ".join(claim_words)
    if len(claim_words) >= _MIN_QUOTATION_WORDS:
        return claim in " ".join(document.text.split())
    # A bare value is a copy only on a line that also has the last segment of its key.
    name = place.key.rpartition(".")[2]
    return any(
        claim in line and (place.key in context.blocks or name in slugify_segment(line))
        for line in document.text.split("\n")
    )


def _translate_finding(context: DocumentCheckContext, finding: Finding) -> Finding:
    """Return `finding` with `path:line` instead of each synthetic key."""
    message, places = finding.message, []
    for place in finding.places:
        if place.key in context.blocks:
            location = f"{place.path}:{place.line}"
            message = message.replace(place.key, location)
            places.append(replace(place, key=""))
        else:
            places.append(place)
    translated = make_finding(
        finding.rule, finding.confidence, places, message, "", weight=finding.weight
    )
    return add_pair_fix(translated, context.index.get_record, has_store=context.has_store)
