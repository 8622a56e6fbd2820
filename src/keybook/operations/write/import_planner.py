"""Key assignment and deduplication for imported notes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from keybook.extract.importers.base import ImportedMemory
from keybook.extract.importers.unkeyed import TIME_FIELDS
from keybook.extract.key_naming import iter_numbered_keys
from keybook.model import document
from keybook.model.fields import OWNER_FIELD, PER_VERSION_FIELDS, parse_known_fields
from keybook.model.keys import get_project_prefix, parse_key, parse_project_id
from keybook.model.shell import format_command
from keybook.operations.transaction import Transaction
from keybook.operations.write.import_links import ImportLinker, PlannedNote, has_link_syntax

_PROVENANCE_FIELDS = (*PER_VERSION_FIELDS, *TIME_FIELDS, OWNER_FIELD)
_DEACTIVATING_FIELDS = ("status", "expires")


@dataclass(frozen=True)
class Disagreement:
    """An imported value that differs from the stored value of its key."""

    key: str
    """The requested key, which keeps its value."""
    imported_as: str
    """The key that has the imported value."""
    fix: str


class ImportPlanner:
    """Computes `files`, the content to write for each key. It never replaces a stored value."""

    def __init__(self, transaction: Transaction, prefix: str, directory: str | None) -> None:
        """`directory` is the repository path of imported markdown files; None for other input."""
        self._transaction, self._prefix, self._directory = transaction, prefix, directory
        self.files: dict[str, bytes] = {}
        self.duplicate_count = 0
        self.disagreements: list[Disagreement] = []
        self._requested_keys: set[str] = set()
        self._candidate_keys: dict[str, Iterator[str]] = {}
        self._assigned_keys: dict[tuple[str, str], str] = {}
        """Maps a requested key and a value to the key that stores that value."""
        self._keys_by_value: dict[str, dict[str, str]] = {}
        """For each project, maps a value to its key."""

    def plan_notes(self, notes: list[tuple[str, ImportedMemory]]) -> None:
        """Assign a key to each note, merging duplicates. Each item is a source name and a note."""
        projects = self._assign_projects([note for _, note in notes])
        note_projects = [projects[note.project, note.owner] for _, note in notes]
        keys = [
            self._get_requested_key(project, note)
            for project, (_, note) in zip(note_projects, notes, strict=True)
        ]
        self._requested_keys = set(keys)
        planned = [
            PlannedNote(name, note, project, key)
            for (name, note), project, key in zip(notes, note_projects, keys, strict=True)
        ]
        for name, note, project, requested_key in self._link_notes(planned):
            value = document.parse_document(note.data).value
            keys_by_value = self._get_keys_by_value(project) if note.has_generated_key else {}
            key = keys_by_value.get(value) or (
                requested_key if note.is_stub else self._assign_key(requested_key, value)
            )
            keys_by_value[value] = key
            if existing := self.files.get(key) or self._transaction.read_file(key):
                self.duplicate_count += 1
                self.files[key] = self._merge_fields(key, existing, name, note)
                continue
            self.files[key] = note.data
            if key != requested_key:
                self._report_collision(name, requested_key, key)

    def _link_notes(self, notes: list[PlannedNote]) -> list[PlannedNote]:
        """Return `notes` with their links leading to the keys that their targets will get."""
        if not any(has_link_syntax(each.note) for each in notes):
            return notes
        keys_by_value: dict[str, dict[str, str]] = {}
        candidates: dict[str, Iterator[str]] = {}
        numbered = []
        for each in notes:
            keys = keys_by_value.setdefault(each.key, {})
            if (value := document.parse_document(each.note.data).value) not in keys:
                unused = candidates.setdefault(each.key, iter_numbered_keys(each.key))
                keys[value] = next(
                    key for key in unused if key == each.key or key not in self._requested_keys
                )
            numbered.append(each._replace(key=keys[value]))
        linker = ImportLinker(self._transaction, self._prefix, numbered, self._directory)
        return [
            each._replace(note=linker.rewrite_note(final))
            for each, final in zip(notes, numbered, strict=True)
        ]

    def _assign_projects(self, notes: list[ImportedMemory]) -> dict[tuple[str, str], str]:
        """Map each (project, owner) pair of `notes` to a project of this store, creating it if
        needed.
        """
        scope = self._transaction.scope
        groups = dict.fromkeys((note.project, note.owner) for note in notes)
        assignments: dict[tuple[str, str], str] = {}
        used_ids = {scope.store.settings.project}
        for name, owner in groups:
            uses_current_project = len(groups) == 1 and (
                scope.project or self._can_use_root_project(owner)
            )
            if (
                not name
                or uses_current_project
                or owner in self._owners_by_project.get(scope.project, ())
            ):
                assignments[name, owner] = scope.project
                continue
            project = parse_project_id(f"{scope.project} {name}")
            if owner:
                unused_ids = (each for each in iter_numbered_keys(project) if each not in used_ids)
                used_ids.add(
                    project := next(each for each in unused_ids if self._accepts_owner(each, owner))
                )
            if project == scope.store.settings.project:
                project = ""
            else:
                self._transaction.ensure_project(project)
            assignments[name, owner] = project
        return assignments

    @cached_property
    def _owners_by_project(self) -> dict[str, list[Any]]:
        """The owners (users or namespaces) whose notes were imported into each project."""
        owners: dict[str, list[Any]] = {}
        for record in self._transaction.scope.index.list_with_field_text(OWNER_FIELD):
            if owner := record.raw_fields.get(OWNER_FIELD):
                owners.setdefault(record.project, []).append(owner)
        return owners

    def _accepts_owner(self, project: str, owner: str) -> bool:
        """Return whether `project` has notes of `owner`, or of no owner at all."""
        return project not in self._owners_by_project or owner in self._owners_by_project[project]

    def _can_use_root_project(self, owner: str) -> bool:
        """Return whether `owner` is in no sub-project and the root project accepts it."""
        owner_projects = {
            project for project, owners in self._owners_by_project.items() if owner in owners
        }
        return bool(owner) and owner_projects <= {""} and self._accepts_owner("", owner)

    def _get_requested_key(self, project: str, note: ImportedMemory) -> str:
        scope = self._transaction.scope
        if project == scope.project:
            return scope.resolve_key(self._prefix + note.key)
        return parse_key(get_project_prefix(project) + self._prefix + note.key)

    def _get_keys_by_value(self, project: str) -> dict[str, str]:
        """Map each value under the import's prefix in `project` to its key. The map is cached."""
        if project not in self._keys_by_value:
            key_prefix = (get_project_prefix(project) + self._prefix)[:-1]
            records = self._transaction.scope.index.list_memories(key_prefix, project)
            records.sort(key=lambda record: record.is_live)  # A live record takes precedence.
            self._keys_by_value[project] = {record.value: record.key for record in records}
        return self._keys_by_value[project]

    def _assign_key(self, requested_key: str, value: str) -> str:
        """Return `requested_key` or its first numbered form that is unused or has `value`."""
        candidates = self._candidate_keys.setdefault(
            requested_key, iter_numbered_keys(requested_key)
        )
        while (requested_key, value) not in self._assigned_keys:
            key = next(candidates)
            if key == requested_key or (key not in self._requested_keys and key not in self.files):
                record = self._transaction.scope.index.get_record(key)
                if not (record and record.problem):
                    self._assigned_keys.setdefault(
                        (requested_key, record.value if record else value), key
                    )
        return self._assigned_keys[requested_key, value]

    def _report_collision(self, name: str, requested_key: str, key: str) -> None:
        """Record that the note `name` was imported as `key` instead of `requested_key`."""
        if self._transaction.scope.index.get_record(requested_key):
            command = format_command("kb", "set", key, options="--status archived")
            fix = f"{command}, or the same for {requested_key}"
            self.disagreements.append(Disagreement(requested_key, key, fix))
        else:
            self._transaction.notices.append(
                f"{name} is {key}, because another note has the key {requested_key}."
            )

    def _merge_fields(self, key: str, existing: bytes, name: str, note: ImportedMemory) -> bytes:
        """Return `existing` plus new tags and fields, except status, expiry and provenance."""
        ours, theirs = document.parse_document(existing), document.parse_document(note.data)
        if ours.header == theirs.header or ours.problem or note.is_stub:
            return existing
        existing_fields, imported_fields = (
            _normalize_fields(ours.fields),
            _normalize_fields(theirs.fields),
        )
        added = {
            field: value
            for field, value in imported_fields.items()
            if field not in existing_fields and field not in _DEACTIVATING_FIELDS
        }
        if "tags" in existing_fields and not set(imported_fields.get("tags", ())) <= set(
            existing_fields["tags"]
        ):
            added["tags"] = tuple(dict.fromkeys(existing_fields["tags"] + imported_fields["tags"]))
        differing = [
            field
            for field in imported_fields
            if field not in (*added, "tags")
            and imported_fields[field] != existing_fields.get(field)
        ]
        if "expires" in existing_fields and "expires" not in imported_fields:
            differing.append("expires")
        if differing:
            self._transaction.notices.append(
                f"{key} keeps its own {', '.join(differing)}, where its duplicate differs: {name}."
            )
        if not added:
            return existing
        data = document.render_document(ours.value, ours.header, added)
        if key not in self.files:
            self._transaction.reject_unscanned_credentials(key, data)
        return data


def _normalize_fields(raw: dict[str, Any]) -> dict[str, Any]:
    """Return `raw` in comparable form, without empty, provenance or `status: active` fields."""
    fields = {name.lower(): value for name, value in raw.items() if value}
    known = parse_known_fields(raw)
    for name in ("tags", "about", "importance"):
        if name in fields and getattr(known, name) is not None:
            fields[name] = getattr(known, name)
    if fields.get("status") == "active":
        del fields["status"]
    return {name: value for name, value in fields.items() if name not in _PROVENANCE_FIELDS}
