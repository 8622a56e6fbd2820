"""Rewriting of the links between imported notes, whose keys and paths differ from the source's."""

import posixpath
from functools import partial
from typing import NamedTuple

from keybook.extract.importers.base import ImportedMemory
from keybook.extract.importers.markdown_directory import SUFFIXES
from keybook.model import document
from keybook.model.keys import get_project_prefix
from keybook.model.links import Link, LinkTarget, get_names, normalize_name
from keybook.operations.transaction import Transaction
from keybook.operations.write.link_rewriter import Destination, rewrite_links
from keybook.store.index.links import LinkSource, PlannedMemory
from keybook.store.linked_files import find_linked_file

_DENDRON_FIELDS = frozenset(("id", "desc"))


class PlannedNote(NamedTuple):
    name: str
    """The note's path in the imported directory, or its location in a single file."""
    note: ImportedMemory
    project: str
    key: str


def _get_stem(path: str) -> str:
    """Return `path` without a markdown suffix, in comparable form."""
    path = normalize_name(path)
    return path.rpartition(".")[0] if path.endswith(SUFFIXES) else path


class ImportLinker:
    """Resolves links by the file names of the source, and keeps their targets in the store."""

    def __init__(
        self, transaction: Transaction, prefix: str, notes: list[PlannedNote], directory: str | None
    ) -> None:
        self._transaction, self._prefix, self._directory = transaction, prefix, directory
        self._keys = {each.key for each in notes}
        self._keys_by_stem = {
            _get_stem(each.name): each.key for each in notes if each.name.lower().endswith(SUFFIXES)
        }
        self._stems_by_basename: dict[str, list[str]] = {}
        for stem in self._keys_by_stem:
            self._stems_by_basename.setdefault(posixpath.basename(stem), []).append(stem)
        self._resolver = transaction.scope.index.links.create_resolver(
            PlannedMemory(key, project, get_names(document.parse_document(note.data).fields))
            for _, note, project, key in notes
        )

    def rewrite_note(self, planned: PlannedNote) -> ImportedMemory:
        """Return the note with each link to another imported note leading to that note's key."""
        note = planned.note
        if not has_link_syntax(note):
            return note
        file = document.parse_document(note.data)
        record = self._transaction.scope.index.get_record(planned.key)
        if record and record.value == file.value:
            return note
        source = LinkSource(self._transaction.writer.get_path(planned.key), planned.project)
        get_destination = partial(
            self._get_destination, planned, file.fields.keys() >= _DENDRON_FIELDS
        )
        return note._replace(data=rewrite_links(note.data, source, self._resolver, get_destination))

    def _get_destination(
        self, planned: PlannedNote, is_dendron: bool, link: Link
    ) -> Destination | None:
        targets = sorted(
            link.targets[-1:] if is_dendron else link.targets, key=lambda t: not t.is_qualified
        )
        for target in targets:
            if key := self._find_key(planned, link, target):
                path = "" if link.is_wiki else self._transaction.writer.get_path(key)
                return Destination(target, key, path, target.name != target.key)
        if self._directory is None:
            return None
        store = self._transaction.scope.store
        linked_path = find_linked_file(store, link, posixpath.join(self._directory, planned.name))
        if not linked_path:
            return None
        path = posixpath.relpath(f"/{linked_path}", f"/{store.directory}")
        return Destination(link.targets[0], "", path)

    def _find_key(self, planned: PlannedNote, link: Link, target: LinkTarget) -> str | None:
        """Return the key of the imported note that `target` names in the source."""
        if not link.is_wiki and not target.name.lower().endswith(SUFFIXES):
            return None
        directory = posixpath.dirname(normalize_name(planned.name))
        # `[[topic.markdown]]` refers to `topic.markdown.md`, not to `topic.md`.
        if link.is_wiki and (key := self._match_stem(normalize_name(target.name), directory, link)):
            return key
        is_file_name = not link.is_wiki or target.name.lower().endswith(".md")
        if is_file_name and (key := self._match_stem(_get_stem(target.name), directory, link)):
            return key
        key = get_project_prefix(planned.project) + self._prefix + target.key
        return key if link.is_wiki and self._prefix and key in self._keys else None

    def _match_stem(self, stem: str, directory: str, link: Link) -> str | None:
        """Match `stem` as a path from the root or from `directory`, then as a unique suffix."""
        stem = stem.lstrip("/")
        sibling = posixpath.normpath(posixpath.join(directory, stem))
        stems = self._stems_by_basename.get(posixpath.basename(stem), [])
        matches = [each for each in stems if each.endswith(f"/{stem}")]
        candidates = [stem, sibling] if link.is_wiki else [sibling, stem]
        for candidate in candidates + (matches if len(matches) == 1 else []):
            if candidate in self._keys_by_stem:
                return self._keys_by_stem[candidate]
        return None


def has_link_syntax(note: ImportedMemory) -> bool:
    return b"[[" in note.data or b"](" in note.data or b"]:" in note.data
