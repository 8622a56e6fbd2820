"""The tables of parsed links and of names, and the resolution of links against them."""

import json
import re
import sqlite3
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from keybook.model.document import Document
from keybook.model.keys import get_project_prefix, normalize_key
from keybook.model.links import (
    Link,
    LinkTarget,
    ResolvedLink,
    find_links,
    get_names,
    normalize_name,
)


class LinkSource(NamedTuple):
    """The location from which a link is resolved."""

    path: str
    project: str


class PlannedMemory(NamedTuple):
    """A memory that a move or an import is about to write."""

    key: str
    project: str
    names: Collection[str]


def _get_leaf(key: str) -> str:
    return key.rpartition(".")[2]


def _list_leaves(names: Iterable[str]) -> list[str]:
    """Return the values of `links.leaf` for the links that may match the keys or `names`."""
    return list({_get_leaf(normalize_key(name)) for name in names})


def _list_root_keys(target: LinkTarget, source: LinkSource) -> set[str]:
    """Return the first key segment of `target`, with and without the prefix of the project."""
    root = target.key.partition(".")[0]
    return {get_project_prefix(source.project) + root, root}


def _decode_link(data: str) -> Link:
    text, start, targets, *attributes = json.loads(data)
    return Link(text, start, tuple(map(LinkTarget._make, targets)), *attributes)


class LinkResolver:
    """Resolves links as if `added` were stored and the keys `removed` were not.

    Results are cached, so an instance must not outlive a change of the index.
    """

    def __init__(
        self,
        db: sqlite3.Connection,
        added: Iterable[PlannedMemory] = (),
        removed: Collection[str] = (),
    ) -> None:
        self._db, self._removed = db, removed
        self._cache: dict[tuple[str, str], tuple[tuple[str, ...], bool]] = {}
        self._added_subtrees: set[str] = set()
        self._added_by_leaf: dict[tuple[str, str], list[str]] = {}
        self._added_by_name: dict[tuple[str, str], list[str]] = {}
        for key, project, names in added:
            self._added_by_leaf.setdefault((_get_leaf(key), project), []).append(key)
            for name in names:
                self._added_by_name.setdefault((name, project), []).append(key)
            segments = key.split(".")
            self._added_subtrees.update(".".join(segments[: n + 1]) for n in range(len(segments)))

    def resolve_link(self, link: Link, source: LinkSource) -> ResolvedLink:
        """Return the side of `link` that is its target, with the keys that it may refer to."""
        sides = [self._resolve_target(link, target, source) for target in link.targets]
        if len(sides) == 1:
            return sides[0][0]
        (first, is_first_name), (last, is_last_name) = sides
        if not (first.candidates and last.candidates):
            found, missing = (last, first) if last.candidates else (first, last)
            is_label = not found.target.is_qualified and (
                (missing is first and missing.target.has_file_extension)
                or (missing.target.is_dotted_key and missing.target.has_anchor)
                or (missing.target.is_qualified and self._has_root(missing.target, source))
            )
            return missing if is_label else found
        ranks = [
            (side.target.name.startswith("/"), side.target.is_qualified, not is_name)
            for side, is_name in ((first, is_first_name), (last, is_last_name))
        ]
        if ranks[0] != ranks[1]:
            return first if ranks[0] > ranks[1] else last
        # Dendron spells a target exactly as its key, so any other last side is Obsidian's label.
        if last.target.name != last.target.key:
            return first
        if first.candidates == last.candidates:
            return first if first.target.name == first.target.key else last
        return ResolvedLink(first.target, tuple(sorted({*first.candidates, *last.candidates})))

    def resolve_memory_links(
        self, links: Iterable[Link], source: LinkSource
    ) -> dict[str, ResolvedLink]:
        """Return the resolution of each of `links` by its text, except for links to files."""
        results = {}
        for link in links:
            resolved = self.resolve_link(link.move_to_start(), source)
            if resolved.candidates or not self.is_file_link(link, resolved.target, source):
                results[link.text] = resolved
        return results

    def is_file_link(self, link: Link, target: LinkTarget, source: LinkSource) -> bool:
        """Return whether the unresolved `target` of `link` is an attachment, a file or a URL."""
        if not link.get_key(target, source.path) or target.has_file_extension:
            return True
        if any(each.is_url for each in link.targets):
            return True
        # `![[a.xyz]]` refers to a memory only if there are other memories below `a`.
        return (
            link.is_embed
            and target.may_have_file_extension
            and not any(map(self._has_descendants, _list_root_keys(target, source)))
        )

    def _has_root(self, target: LinkTarget, source: LinkSource) -> bool:
        """Return whether the first key segment of `target` exists."""
        return any(map(self._has_subtree, _list_root_keys(target, source)))

    def _resolve_target(
        self, link: Link, target: LinkTarget, source: LinkSource
    ) -> tuple[ResolvedLink, bool]:
        """Return the resolution of `target`, and whether it matched a title, name or alias."""
        if link.get_path(target, source.path) is not None:
            key = link.get_key(target, source.path)
            return ResolvedLink(target, (key,) if key and self._has_key(key) else ()), False
        if (cache_key := (target.name, source.project)) not in self._cache:
            self._cache[cache_key] = self._find_keys(target, source.project)
        keys, is_name = self._cache[cache_key]
        return ResolvedLink(target, keys), is_name

    def _find_keys(self, target: LinkTarget, project: str) -> tuple[tuple[str, ...], bool]:
        """Match `target` as a key, then as a key suffix, then as a name."""
        key = target.key
        if target.name.startswith("/"):
            return (key,) if self._has_subtree(key) else (), False
        # A key drops punctuation, so only a name tells `C++` from `C#`.
        if re.search(r"[^\w\s./-]", target.name) and (keys := self._match_name(target, project)):
            return keys, True
        for full_key in dict.fromkeys((get_project_prefix(project) + key, key)):
            if self._has_subtree(full_key):
                return (full_key,), False
        query = "SELECT key FROM files WHERE leaf = ? AND project = ?"
        keys = self._select_keys(query, (_get_leaf(key), project), self._added_by_leaf)
        if keys := tuple(each for each in keys if each.endswith(f".{key}")):
            return keys, False
        return self._match_name(target, project), True

    def _match_name(self, target: LinkTarget, project: str) -> tuple[str, ...]:
        query = (
            "SELECT key FROM link_names CROSS JOIN files ON id = file"
            " WHERE name = ? AND project = ? AND NOT is_duplicate"
        )
        return self._select_keys(query, (normalize_name(target.name), project), self._added_by_name)

    def _select_keys(
        self, query: str, parameters: tuple[str, str], added: dict[tuple[str, str], list[str]]
    ) -> tuple[str, ...]:
        keys = {key for (key,) in self._db.execute(query, parameters) if key not in self._removed}
        return tuple(sorted(keys.union(added.get(parameters, ()))))

    def _has_key(self, key: str) -> bool:
        row = self._db.execute("SELECT 1 FROM files WHERE key = ?", (key,)).fetchone()
        return key in self._added_subtrees or (bool(row) and key not in self._removed)

    def _has_descendants(self, key: str) -> bool:
        """Return whether the index has a key below `key`, regardless of `added` and `removed`."""
        query = "SELECT 1 FROM files WHERE key > :key || '.' AND key < :key || '/'"
        return self._db.execute(query, {"key": key}).fetchone() is not None

    def _has_subtree(self, key: str) -> bool:
        query = (
            "SELECT key FROM files WHERE key >= :key AND key < :key || '/'"
            " AND (key = :key OR key > :key || '.') LIMIT :limit"
        )
        rows = self._db.execute(query, {"key": key, "limit": len(self._removed) + 1})
        return key in self._added_subtrees or any(each not in self._removed for (each,) in rows)


class LinkTable:
    """The links and names of each file. A link has a row for the last segment of each target."""

    SCHEMA = """
        CREATE TABLE IF NOT EXISTS links (
            leaf TEXT, source_key TEXT, file INTEGER, position INTEGER, link TEXT,
            PRIMARY KEY (leaf, source_key, file, position)) WITHOUT ROWID;
        CREATE INDEX IF NOT EXISTS links_file ON links (file, position);
        CREATE TABLE IF NOT EXISTS link_names (
            file INTEGER, name TEXT, PRIMARY KEY (file, name)) WITHOUT ROWID;
        CREATE INDEX IF NOT EXISTS link_names_name ON link_names (name);
    """

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def insert_file(self, file_id: int, key: str, path: str, file: Document) -> None:
        if links := find_links(file.value, file.header):
            rows = [
                (_get_leaf(target_key), key, file_id, position, json.dumps(link))
                for position, link in enumerate(links)
                for target in link.targets
                if (target_key := link.get_key(target, path))
            ]
            self._db.executemany("INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?, ?)", rows)
        if file.fields and (names := get_names(file.fields)):
            query = "INSERT INTO link_names VALUES (?, ?)"
            self._db.executemany(query, [(file_id, name) for name in names])

    def delete_files(self, file_ids: list[tuple[int]]) -> None:
        self._db.executemany("DELETE FROM links WHERE file = ?", file_ids)
        self._db.executemany("DELETE FROM link_names WHERE file = ?", file_ids)

    def create_resolver(
        self, added: Iterable[PlannedMemory] = (), removed: Collection[str] = ()
    ) -> LinkResolver:
        return LinkResolver(self._db, added, removed)

    def get_links(self, file_id: int) -> list[Link]:
        """Return the links of the file `file_id` that may refer to a memory, in source order."""
        query = "SELECT link FROM links WHERE file = ? GROUP BY position ORDER BY position"
        return [_decode_link(data) for (data,) in self._db.execute(query, (file_id,))]

    def list_linking_files(self, names: Iterable[str]) -> list[int]:
        """Return the ids of the files with a link that may match one of the keys or `names`."""
        leaves = json.dumps(_list_leaves(names))
        query = "SELECT DISTINCT file FROM links WHERE leaf IN (SELECT value FROM json_each(?))"
        return [file_id for (file_id,) in self._db.execute(query, (leaves,))]

    def select_linked_files(self, names_by_file: Mapping[int, Iterable[str]]) -> set[int]:
        """Return the file ids that have a link, or a key or name that a link may match."""
        query = (
            "SELECT CAST(item.key AS INTEGER) FROM json_each(?) AS item"
            " WHERE EXISTS (SELECT 1 FROM links WHERE file = CAST(item.key AS INTEGER))"
            " OR EXISTS (SELECT 1 FROM json_each(item.value) CROSS JOIN links ON leaf = value)"
        )
        leaves = {file_id: _list_leaves(names) for file_id, names in names_by_file.items()}
        return {file_id for (file_id,) in self._db.execute(query, (json.dumps(leaves),))}

    def list_backlinks(
        self, key: str, project: str, names: Iterable[str], limit: int | None
    ) -> list[str]:
        """Return the keys in `project` that link to `key`, of the first `limit` candidates."""
        query = (
            "SELECT source_key, path, link FROM links CROSS JOIN files ON id = file"
            " WHERE links.leaf IN (SELECT value FROM json_each(?)) AND project = ?"
            " AND source_key != ? AND NOT is_duplicate ORDER BY links.leaf, source_key LIMIT ?"
        )
        resolver, keys = self.create_resolver(), set()
        leaves = json.dumps(_list_leaves((key, *names)))
        rows = self._db.execute(query, (leaves, project, key, -1 if limit is None else limit))
        for source_key, path, data in rows.fetchall():
            if resolver.resolve_link(_decode_link(data), LinkSource(path, project)).key == key:
                keys.add(source_key)
        return sorted(keys)
