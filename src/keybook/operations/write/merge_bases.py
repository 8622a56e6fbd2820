"""The merge bases of remembered files: what each file last said, and where that memory is now."""

import os
import re
from collections.abc import Hashable, Iterator, Mapping
from typing import Any, NamedTuple

from keybook.extract.splitter import Extraction
from keybook.model.document import Document
from keybook.model.fields import DOCUMENT_FIELD, MERGE_BASE_FIELD
from keybook.model.keys import parse_conflict_copy_key
from keybook.operations.scope import Scope
from keybook.operations.transaction import Transaction
from keybook.store.history.versions import VersionRecord
from keybook.text.key_normalization import compute_key_signature
from keybook.text.line_merge import HASH_LENGTH, hash_items, hash_lines
from keybook.text.tokenizer import split_words

MERGED_FIELDS = ("about", "pinned", "status")
"""The fields that a file declares. `merge_base` has the hash of each, then of each line."""
_MAX_VERSIONS_SEARCHED = 50
MIN_DISTINCTIVE_LENGTH = 25
_MAX_SIMILARITY_COMPARISONS = 250_000
# Before `merge_base`, kb added a status, a title, a heading and unused labels to a value.
_LEGACY_ADDITIONS = re.compile(
    r"\A(?:Status: \w+\n\n)?(?:# .*\n\n)?(?:## .*\n)?|\s*^\(Also covered: .*\)\Z", re.MULTILINE
)


class MergeBase(NamedTuple):
    """One memory as its file last wrote it."""

    key: str
    """The memory's current key, or its last key if it was deleted."""
    proposed_key: str
    field_hashes: list[str]
    line_hashes: list[str]
    legacy_text: str = ""
    """The base's text, if it was recovered from the history of a memory without `merge_base`."""


def hash_fields(fields: Mapping[str, Any]) -> list[str]:
    return hash_items(str(fields.get(name) or "") for name in MERGED_FIELDS)


def remove_legacy_additions(value: str) -> str:
    return _LEGACY_ADDITIONS.sub("", value).strip("\n") or value


def load_merge_bases(transaction: Transaction) -> dict[str, list[MergeBase]]:
    """Return the merge bases of the project's stored and deleted memories, by file name."""
    scope, history = transaction.scope, transaction.writer.history
    root_key, project = scope.resolve_subtree(None)
    records = {record.key: record for record in scope.index.list_memories(root_key, project)}
    deleted_keys = [
        key
        for key in history.list_known_keys(root_key)
        if key and key not in records and not scope.index.get_record(key)
    ]
    revised_keys = set(history.list_revised_keys())
    bases: dict[str, dict[str, MergeBase]] = {}
    for key in [*records, *deleted_keys]:
        if parse_conflict_copy_key(key):
            continue
        record = records.get(key)
        found = _parse_merge_base(key, record.raw_fields) if record else None
        if not found and (not record or key in revised_keys or "." in (record.fields.source or "")):
            found = _recover_merge_base(transaction, key, is_deleted=not record)
        if found:
            bases.setdefault(found[0], {}).setdefault(found[1].proposed_key, found[1])
    return {name: list(by_key.values()) for name, by_key in bases.items()}


def _parse_merge_base(key: str, fields: Mapping[str, Any]) -> tuple[str, MergeBase] | None:
    """Return the file name and the merge base in the front matter `fields`, if it has one."""
    name, _, proposed_key = str(fields.get(DOCUMENT_FIELD, "")).rpartition("#")
    hashes = re.findall(f".{{{HASH_LENGTH}}}", str(fields.get(MERGE_BASE_FIELD, "")))
    if not name or len(hashes) <= len(MERGED_FIELDS):
        return None
    count = len(MERGED_FIELDS)
    return name, MergeBase(key, proposed_key, hashes[:count], hashes[count:])


def _recover_merge_base(
    transaction: Transaction, key: str, is_deleted: bool
) -> tuple[str, MergeBase] | None:
    """Return the file name and merge base of the latest version of `key` that a file wrote."""
    history = transaction.writer.history
    timeline = transaction.writer.get_timeline(key)
    versions = timeline.versions[: timeline.current_number or None][-_MAX_VERSIONS_SEARCHED:]
    if is_deleted and not (
        _is_intended_deletion(versions) and not history.get_move_target(versions[-1])
    ):
        return None
    found: tuple[str, VersionRecord, Document] | None = None
    for version in reversed(versions[:-1] if is_deleted else versions):
        if not (parsed := history.read_document(version)):
            break
        if is_deleted and (base := _parse_merge_base(key, parsed.fields)):
            return base
        source = str(parsed.fields.get("source") or "")
        action = history.get_action(version).partition(" ")[0]
        if "." in source and not version.moved_from and action in ("remember", "commit", ""):
            found = source, version, parsed
            # A hand edit inherits `source`, so its base is an earlier version.
            if history.is_written_by_kb(version):
                break
    if not found:
        return None
    text = remove_legacy_additions(found[2].value)
    return found[0], MergeBase(key, found[1].key, hash_fields({}), hash_lines(text), text)


def _is_intended_deletion(versions: list[VersionRecord]) -> bool:
    """Return False if git only discarded an uncommitted write, or there is no deletion."""
    if len(versions) < 2 or not versions[-1].is_deletion:
        return False
    entry = versions[-1].journal_record
    return bool((entry and entry.written) or versions[-1].commit or versions[-2].commit)


def match_merge_bases(
    extraction: Extraction, proposed_keys: list[str], bases: list[MergeBase]
) -> dict[int, MergeBase]:
    """Return the base of each fragment that has one, by fragment index.

    A fragment matches by its proposed key or, after its heading or file was renamed, by content.
    """
    fragments, root = extraction.fragments, extraction.root
    matches: dict[int, MergeBase] = {}
    unmatched = {base.key: base for base in bases}
    hashes = [hash_lines(fragment.value) for fragment in fragments]

    def match_by(base_identities: Mapping[Hashable, MergeBase], identities: list[Hashable]) -> None:
        for index, base in enumerate(map(base_identities.get, identities)):
            if index not in matches and base and base.key in unmatched:
                matches[index] = unmatched.pop(base.key)

    match_by({base.proposed_key: base for base in reversed(bases)}, [*proposed_keys])
    for count in (2, 1):
        match_by(
            {
                (_get_key_suffix(b.proposed_key, count), *b.line_hashes): b
                for b in unmatched.values()
            },
            [(_get_key_suffix(k, count), *h) for k, h in zip(proposed_keys, hashes, strict=True)],
        )
    # A legacy key lacks the title, and may have other leading segments.
    for count in (4, 3, 2, 1):
        match_by(
            {
                _get_key_suffix(b.proposed_key, count): b
                for b in unmatched.values()
                if b.legacy_text
            },
            [
                _get_key_suffix(key, count) if count > 1 or len(f.path) <= len(root) + 1 else None
                for key, f in zip(proposed_keys, fragments, strict=True)
            ],
        )
    pending = [
        index
        for index, fragment in enumerate(fragments)
        if index not in matches and len(fragment.value) >= MIN_DISTINCTIVE_LENGTH
    ]
    if len(pending) * len(unmatched) <= _MAX_SIMILARITY_COMPARISONS:
        scores = (
            (score, index, key)
            for index in pending
            for key, score in _score_bases(fragments[index].value, unmatched)
        )
        for _, index, key in sorted(scores, reverse=True):
            if index not in matches and key in unmatched:
                matches[index] = unmatched.pop(key)
    return matches


def _get_key_suffix(key: str, segment_count: int) -> str:
    return compute_key_signature(".".join(key.split(".")[-segment_count:]))


def _score_bases(value: str, bases: dict[str, MergeBase]) -> Iterator[tuple[str, float]]:
    """Yield the key and similarity of each base that shares most of its content with `value`."""
    blank_hashes = set(hash_lines(""))
    lines, words = set(hash_lines(value)) - blank_hashes, set(split_words(value))
    for key, base in bases.items():
        if base.legacy_text:
            ours, theirs = words, set(split_words(base.legacy_text))
        else:
            ours, theirs = lines, set(base.line_hashes) - blank_hashes
        if (score := 2 * len(ours & theirs) / (len(ours) + len(theirs) or 1)) >= 0.5:
            yield key, score


def pop_renamed_bases(
    scope: Scope,
    extraction: Extraction,
    proposed_keys: list[str],
    bases_by_name: dict[str, list[MergeBase]],
    is_new_name: bool,
) -> list[MergeBase]:
    """Return the bases that the file of `extraction` has under names that no longer exist.

    A file with a new name takes all bases of a missing file, if most of them match. Afterwards only
    its deleted memories still have the old name.
    """
    root = scope.store.repository_root
    missing = [name for name in bases_by_name if not os.path.lexists(os.path.join(root, name))]
    for name in missing if is_new_name else ():
        bases = bases_by_name[name]
        if 2 * len(match_merge_bases(extraction, proposed_keys, bases)) > len(bases):
            return bases_by_name.pop(name)
    identities = {
        (_get_key_suffix(key, 2), *hash_lines(fragment.value))
        for key, fragment in zip(proposed_keys, extraction.fragments, strict=True)
    }
    return [
        base
        for name in (() if is_new_name else missing)
        for base in bases_by_name[name]
        if (_get_key_suffix(base.proposed_key, 2), *base.line_hashes) in identities
        and not scope.index.get_record(base.key)
    ]
