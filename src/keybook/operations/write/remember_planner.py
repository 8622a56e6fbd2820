"""Planning of the writes of `remember`."""

import os
import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from keybook.check.documents.discovery import get_instruction_directory
from keybook.extract.key_assignment import (
    UNTITLED,
    KeyAssigner,
    Occupant,
    lacks_subject,
)
from keybook.extract.metadata import DocumentPath, split_list
from keybook.extract.splitter import Extraction, Fragment, split_document
from keybook.model import document, limits
from keybook.model.credential_policy import (
    CredentialError,
    extract_secrets,
    reject_credentials,
    scan_for_credentials,
)
from keybook.model.errors import InvalidInputError, SecretError
from keybook.model.fields import (
    DOCUMENT_FIELD,
    MERGE_BASE_FIELD,
    NARRATIVE_CATEGORY,
    Fields,
    parse_known_fields,
    shorten_text,
)
from keybook.model.keys import CONFLICT_COPY_PREFIX
from keybook.model.name_lists import format_name_list
from keybook.model.sanitize import escape_control_characters
from keybook.operations.transaction import Transaction
from keybook.operations.write import merge_bases
from keybook.operations.write.legacy_merge import LegacyComparison
from keybook.operations.write.merge_bases import MERGED_FIELDS, MergeBase, hash_fields
from keybook.operations.write.remember_links import LinkRebaser
from keybook.operations.write.set import (
    PlannedWrite,
    plan_value,
    validate_value,
)
from keybook.text.line_merge import hash_lines, merge_lines

_MAX_WHY_LENGTH = 4000
_MAX_KEYS_IN_NOTICE = 5
_ANSI_COLOR = re.compile(r"\x1b\[[\d;]*m")
"""Color escape sequences, which piped command output may contain."""
_IMPORT_LINE = re.compile(r"@\S+\.md")
"""A `CLAUDE.md` with only this line has no content of its own."""
_UNCOPIED_FIELDS = {*Fields._fields, "ttl", DOCUMENT_FIELD, MERGE_BASE_FIELD}
_KEPT = "Kept {}, edited since {} was last remembered."
_STILL_DELETED = "Skipped {}, deleted since {} was last remembered."
_REMOVED = "Still stored, but removed from {1}: {0}. Delete what no longer holds."
_CONFLICT = "Both the store and {1} changed {0}. The file's text is in a conflict copy."


class SourceDocument(NamedTuple):
    """A text to remember. `file` is the path that it came from, if any; it is not read."""

    text: str
    file: str | None = None


class RememberPlanner:
    """Plans the writes of `remember_documents`, one document at a time."""

    def __init__(
        self,
        transaction: Transaction,
        under: str | None,
        shared_fields: dict[str, Any],
        allow_secret: bool,
        skip_invalid: bool,
    ) -> None:
        self.transaction, self.scope = transaction, transaction.scope
        self.shared_fields, self.has_prefix = shared_fields, bool(under)
        self.allow_secret, self.skip_invalid = allow_secret, skip_invalid
        root_key, project = self.scope.resolve_subtree(under)
        self.prefix = root_key and f"{root_key}."
        self.assigner = KeyAssigner(self.scope.index, self.prefix, project or "", not skip_invalid)
        self.plans: dict[str, PlannedWrite] = {}
        self.values: dict[str, str] = {}
        self.title = ""
        self._planned_fields: dict[str, dict[str, Any]] = {}

    @cached_property
    def bases_by_name(self) -> dict[str, list[MergeBase]]:
        """The merge bases under `prefix` that no document of this write has used yet."""
        return {
            name: [base for base in bases if base.proposed_key.startswith(self.prefix)]
            for name, bases in merge_bases.load_merge_bases(self.transaction).items()
        }

    def plan_document(self, source: SourceDocument) -> None:
        limits.validate_size(limits.MAX_REMEMBER_BYTES, source.text, "The text")
        document.validate_text(source.text, "The text")
        text = re.sub(r"\r\n?", "\n", _ANSI_COLOR.sub("", source.text.removeprefix("\ufeff")))
        if not text.strip() and not source.file:
            raise InvalidInputError(
                "The text to remember is empty.", "Pass Markdown or plain text."
            )
        file, extraction = self._split_source(document.clean_value(text), source.file)
        if not self.allow_secret:
            reject_credentials("", "" if self.skip_invalid else text, {"": extraction.title})
        self.title = extraction.title
        proposed_keys = [self.assigner.propose_key(each.path) for each in extraction.fragments]
        repository_root = self.scope.store.repository_root
        is_inside = (
            Path(repository_root, source.file or "").resolve().is_relative_to(repository_root)
        )
        links = LinkRebaser(self.transaction, file.name if is_inside else "")
        normalized = replace(
            extraction,
            fragments=[
                replace(f, value=links.normalize_file_text(f.value)) for f in extraction.fragments
            ],
        )
        bases, is_renamed = self._take_merge_bases(file, normalized, proposed_keys)
        matches = merge_bases.match_merge_bases(normalized, proposed_keys, bases)
        root = self.assigner.choose_root(extraction, file, links.rebase_text)
        legacy = LegacyComparison(text, bases)
        keys_by_notice: dict[str, list[str]] = {}
        # The keys that the file already has are reserved before any new key is assigned.
        for index in sorted(range(len(proposed_keys)), key=lambda index: index not in matches):
            fragment, base = extraction.fragments[index], matches.get(index)
            if not base and legacy.is_stored(fragment):
                continue
            key = (
                base.key
                if base
                else self.assigner.assign_key(fragment, extraction, file, root, links.rebase_text)
            )
            fields = self._build_fields(
                normalized.fragments[index], extraction, file, proposed_keys[index], not index
            )
            try:
                self._validate_memory(key, fragment.value, fields, text)
            except (InvalidInputError, SecretError) as error:
                if not self.skip_invalid:
                    raise
                notice = f"Skipped {key} of {file.name}: {describe_error(error)}"
                self.transaction.notices.append(notice)
                continue
            if not base:
                rebased = replace(fragment, value=links.rebase_text(fragment.value, key))
                self._plan_unmatched(key, rebased, fields)
            elif template := self._plan_merge(
                base, legacy.apply_edits(base, fragment), fields, is_renamed, links
            ):
                keys_by_notice.setdefault(template, []).append(key)
        matched_keys = {base.key for base in matches.values()}
        keys_by_notice[_REMOVED] = [
            base.key
            for base in bases
            if base.key not in matched_keys
            and (record := self.scope.index.get_record(base.key))
            and record.is_live
            and not legacy.is_in_file(base)
        ]
        self.transaction.notices += (
            template.format(format_name_list(keys, _MAX_KEYS_IN_NOTICE), file.name)
            for template, keys in keys_by_notice.items()
            if keys
        )

    def _split_source(self, text: str, path: str | None) -> tuple[DocumentPath, Extraction]:
        """Split `text`. The returned name is equal in every clone and has no local directory."""
        root = self.scope.store.repository_root
        absolute = Path(root, path or "").resolve()
        is_inside = absolute.is_relative_to(root)
        name = absolute.relative_to(root).as_posix() if is_inside else absolute.name
        name = escape_control_characters(name) if path else ""
        file = DocumentPath(name, get_instruction_directory(name) if is_inside else None)
        extraction = split_document(
            "" if file.is_main_file and _IMPORT_LINE.fullmatch(text) else text,
            file,
            {self.scope.store.settings.project, self.scope.project_name},
            lambda key: bool(self.scope.index.get_record(self.prefix + key)),
        )
        if is_inside or self.skip_invalid:
            return file, extraction
        # Outside the repository, a name such as summary.md is reused for unrelated documents.
        if not extraction.title:
            return self._split_source(text, None)
        return file._replace(name=f"{name} ({extraction.title})"), extraction

    def _take_merge_bases(
        self, file: DocumentPath, extraction: Extraction, proposed_keys: list[str]
    ) -> tuple[list[MergeBase], bool]:
        """Return the merge bases of `file`, and whether it had another name."""
        if not file.name:
            return [], False
        bases = self.bases_by_name.pop(file.name, [])
        is_new_name = not bases
        if os.path.exists(os.path.join(self.scope.store.repository_root, file.name)):
            bases += merge_bases.pop_renamed_bases(
                self.scope, extraction, proposed_keys, self.bases_by_name, is_new_name
            )
        return [base for base in bases if base.key not in self.plans], is_new_name

    def _build_fields(
        self,
        fragment: Fragment,
        extraction: Extraction,
        file: DocumentPath,
        proposed_key: str,
        is_first: bool,
    ) -> dict[str, Any]:
        """Return the front matter of a new memory. The first gets the document's other fields."""
        status = extraction.status and f"Status: {extraction.status}"
        why = " ".join(filter(None, (status, fragment.why or self.shared_fields.get("why"))))
        is_narrative = fragment.is_narrative or extraction.status
        fields: dict[str, Any] = {
            "source": self.shared_fields.get("source")
            or file.name.removesuffix(f" ({self.title})"),
            "why": shorten_text(why, _MAX_WHY_LENGTH),
            "category": is_narrative and NARRATIVE_CATEGORY,
            "tags": tuple(split_list(extraction.front_matter.get("tags", ""))),
            "about": extraction.about,
            "pinned": extraction.pinned,
            "status": extraction.is_obsolete and "archived",
        }
        if file.name:
            fields[DOCUMENT_FIELD] = f"{file.name}#{proposed_key}"
            fields[MERGE_BASE_FIELD] = "".join(hash_fields(fields) + hash_lines(fragment.value))
        elif extraction.title or not fragment.is_fact:
            fields[DOCUMENT_FIELD] = extraction.title or UNTITLED
        elif lacks_subject(fragment) and not self.has_prefix:
            fields[DOCUMENT_FIELD] = UNTITLED
        for name, text in extraction.front_matter.items() if is_first else ():
            if name not in _UNCOPIED_FIELDS:
                fields[name] = text
        return {name: value for name, value in fields.items() if value}

    def _validate_memory(self, key: str, value: str, fields: dict[str, Any], text: str) -> None:
        """Reject an invalid value or a credential. The error gives its line in the input `text`."""
        validate_value(value)
        limits.validate_size(limits.MAX_FRONT_MATTER_BYTES // 2, str(fields), "The front matter")
        for kind, _ in () if self.allow_secret else scan_for_credentials(key, value, fields):
            offset = max(map(text.find, extract_secrets(key, value)), default=-1)
            raise CredentialError(kind, text.count("\n", 0, offset) + 1 if offset >= 0 else None)

    def _plan_unmatched(self, key: str, fragment: Fragment, fields: dict[str, Any]) -> None:
        """Plan a fragment that has no merge base, at the `key` that the assigner chose."""
        record = self.scope.index.get_record(key)
        # An always-on rule pins the memory that it duplicates, unless a user unpinned that.
        pin_fields = {"pinned": True} if fields.get("pinned") and not self._was_pinned(key) else {}
        # A text corrects a file's memory, or one that was set directly, without owning it.
        is_correction = record and (
            MERGE_BASE_FIELD in record.raw_fields or DOCUMENT_FIELD not in record.raw_fields
        )
        if is_correction and MERGE_BASE_FIELD not in fields:
            fields.pop(DOCUMENT_FIELD, None)
        if record and record.value == fragment.value:
            has_new_reason = fragment.why and fields["why"] != record.fields.why
            is_adopted = MERGE_BASE_FIELD in fields and DOCUMENT_FIELD not in record.raw_fields
            if not has_new_reason and not (is_adopted and not self.skip_invalid):
                fields = pin_fields
        if key not in self.plans:
            self._plan_write(key, fragment.value, fields)
        elif pin_fields:
            self._discard_edit(key)
            self._plan_write(key, self.values[key], self._planned_fields[key] | pin_fields)

    def _was_pinned(self, key: str) -> bool:
        """Return whether `key` has a memory that is pinned, or was in an earlier version."""
        writer = self.transaction.writer
        versions = writer.get_timeline(key).versions if writer.get_record(key) else []
        documents = filter(None, map(writer.history.read_document, reversed(versions)))
        return any(parse_known_fields(each.fields).pinned for each in documents)

    def _discard_edit(self, key: str) -> None:
        """Remove the planned edit of `key` from the transaction."""
        transaction, path = self.transaction, self.transaction.writer.get_path(key)
        transaction.edits = [edit for edit in transaction.edits if edit.path != path]
        transaction.changes = [change for change in transaction.changes if change.key != key]

    def _plan_merge(
        self,
        base: MergeBase,
        file_text: str,
        fields: dict[str, Any],
        is_renamed: bool,
        links: LinkRebaser,
    ) -> str | None:
        """Merge `file_text` into the stored memory; return a notice's template."""
        if not (record := self.scope.index.get_record(base.key)):
            self.assigner.reserve_key(Occupant(base.key, "", fields[DOCUMENT_FIELD]))
            return _STILL_DELETED
        stored_text = record.value
        if base.legacy_text:
            stored_text = merge_bases.remove_legacy_additions(stored_text)
            base = base._replace(
                line_hashes=hash_lines(links.normalize_file_text(base.legacy_text))
            )
        theirs = links.normalize_file_text(file_text)
        ours = links.normalize_value(
            stored_text, base.key, {*base.line_hashes, *hash_lines(theirs)}
        )
        field_hashes = zip(MERGED_FIELDS, base.field_hashes, hash_fields(fields), strict=True)
        changes = {name: fields.get(name) for name, old, new in field_hashes if old != new}
        if "status" in changes:
            changes["why"] = fields.get("why")
        is_file_edited = hash_lines(theirs) != base.line_hashes
        is_corrected = hash_lines(ours) != base.line_hashes and ours != theirs
        value, alternative = record.value, record.value
        if is_file_edited:
            # The merge compares normalized lines, and the result has their stored forms.
            stored_lines = {
                line: stored_line
                for text, stored in (
                    (theirs, links.rebase_text(file_text, base.key)),
                    (ours, stored_text),
                )
                for line, stored_line in zip(text.split("\n"), stored.split("\n"), strict=True)
            }

            def merge_texts(preferred: str, other: str) -> str:
                merged = merge_lines(base.line_hashes, preferred, other)
                lines = (merged if document.clean_value(merged) else preferred).split("\n")
                return document.clean_value("\n".join(stored_lines[line] for line in lines))

            value, alternative = merge_texts(ours, theirs), merge_texts(theirs, ours)
        if value != record.value:
            changes |= {name: fields.get(name) for name in ("why", "source", "status")}
        if changes or is_file_edited or is_renamed:
            changes |= {name: fields[name] for name in (DOCUMENT_FIELD, MERGE_BASE_FIELD)}
            if is_renamed and not is_corrected:
                changes["source"] = fields["source"]
        self._plan_write(base.key, value, changes)
        # If both sides insert at one line, the two results differ only in order.
        if sorted(value.split("\n")) != sorted(alternative.split("\n")):
            digest = document.hash_text(alternative.encode())[: document.ID_LENGTH]
            copy_key = f"{base.key}.{CONFLICT_COPY_PREFIX}{digest}"
            self._plan_write(copy_key, alternative, fields)
            return _CONFLICT
        return _KEPT if is_corrected and not is_file_edited else None

    def _plan_write(self, key: str, value: str, fields: dict[str, Any]) -> None:
        record = self.scope.index.get_record(key)
        new_value = None if record and record.value == value else value
        self.plans[key] = plan_value(self.transaction, key, new_value, fields)
        self.values[key], self._planned_fields[key] = value, fields
        stored = (record.raw_fields if record else {}) | fields
        owner, about = str(stored.get(DOCUMENT_FIELD) or ""), tuple(stored.get("about") or ())
        self.assigner.reserve_key(Occupant(key, value, owner, about, MERGE_BASE_FIELD in stored))


def describe_error(error: InvalidInputError | SecretError) -> str:
    return f"it holds {error.description}." if isinstance(error, CredentialError) else error.message
