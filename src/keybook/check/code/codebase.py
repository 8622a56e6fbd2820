"""The code at one revision, with the indexes that references are resolved against."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property

from keybook.check.code.file_types import is_auxiliary, is_code
from keybook.check.code.manifests import Declaration, is_manifest, parse_manifest
from keybook.check.code.occurrences import Occurrence, TermMatcher, iterate_occurrences, split_words
from keybook.check.code.path_index import PathIndex
from keybook.git.snapshots import Snapshot, WorkingTree

Manifests = dict[str, tuple[Declaration, ...] | None]
"""Each manifest's declarations by its path; None for one that cannot be parsed."""


class ContentCache:
    """Results by path and blob id, shared by the revisions of one check."""

    def __init__(self) -> None:
        self.manifests: dict[tuple[str, str], tuple[Declaration, ...] | None] = {}
        self.occurrences: dict[tuple[str, str, str], list[Occurrence]] = {}
        """By path, blob id and term."""
        self.searches: dict[frozenset[str], dict[tuple[str, str], Sequence[Occurrence]]] = {}
        """By the terms of a search, then by path and blob id."""
        self.words: dict[tuple[str, str], bytes] | None = None
        """Each file's distinct words. Stored only during a search of many revisions."""


class Codebase:
    def __init__(
        self, snapshot: Snapshot, is_checked_text: Callable[[str], bool], cache: ContentCache
    ) -> None:
        """`is_checked_text` identifies memories and instruction files, which are not code."""
        self.snapshot, self._is_checked_text, self._cache = snapshot, is_checked_text, cache
        self._is_used: dict[str, bool] = {}

    @cached_property
    def paths(self) -> PathIndex:
        return PathIndex(self.snapshot.blob_ids)

    def is_code(self, path: str) -> bool:
        return is_code(path) and not self._is_checked_text(path)

    @cached_property
    def code_paths(self) -> list[str]:
        return list(filter(self.is_code, self.snapshot.blob_ids))

    @cached_property
    def product_paths(self) -> dict[str, None]:
        """The code without tests and examples, as an ordered set."""
        return dict.fromkeys(path for path in self.code_paths if not is_auxiliary(path))

    @cached_property
    def manifest_paths(self) -> list[str]:
        return sorted(filter(is_manifest, self.snapshot.blob_ids))

    def record_dependency(self, paths: Iterable[str]) -> None:
        """Record that a result depends on `paths`, so that a cache of it can be invalidated."""
        if isinstance(self.snapshot, WorkingTree):
            self.snapshot.observed_paths.update(paths)

    def load_manifests(self, paths: Iterable[str]) -> Manifests:
        """Parse and cache those of `paths` that exist at this revision; None if invalid."""
        blob_ids, cache = self.snapshot.blob_ids, self._cache.manifests
        keys = {path: (path, blob_ids[path]) for path in paths if path in blob_ids}
        unread_paths = [path for path, key in keys.items() if key not in cache]
        cache.update(dict.fromkeys((keys[path] for path in unread_paths), ()))
        for path, data in self.snapshot.read_files(unread_paths):
            cache[keys[path]] = parse_manifest(path, data.decode("utf-8-sig", "replace"))
        return {path: cache[key] for path, key in keys.items()}

    def iterate_declarations(self, kind: str) -> Iterator[tuple[str, Declaration]]:
        """Yield the declarations of `kind` outside tests and examples, each with its manifest."""
        paths = (path for path in self.manifest_paths if not is_auxiliary(path))
        for path, declarations in self.load_manifests(paths).items():
            yield from ((path, entry) for entry in declarations or () if entry.kind == kind)

    def find_occurrences(
        self, terms: Collection[str], paths: Iterable[str] | None = None
    ) -> list[Occurrence]:
        """Return the cached whole-word matches of `terms` in code files at `paths` (or all)."""
        if not terms:
            return []
        blob_ids, results = (
            self.snapshot.blob_ids,
            self._cache.searches.setdefault(frozenset(terms), {}),
        )
        candidates = (
            self.code_paths if paths is None else filter(self.is_code, dict.fromkeys(paths))
        )
        keys = [(path, blob_ids[path]) for path in candidates if path in blob_ids]
        if new_paths := [key[0] for key in keys if key not in results]:
            occurrences = dict(self._search_files(TermMatcher(terms), new_paths))
            results.update(((x, blob_ids[x]), occurrences.get(x) or ()) for x in new_paths)
        return [found for key in keys for found in results[key]]

    def _search_files(
        self, matcher: TermMatcher, paths: list[str]
    ) -> Iterator[tuple[str, list[Occurrence]]]:
        """Yield the matches in `paths`, reading only the files for which the cache lacks some."""
        blob_ids, cache = self.snapshot.blob_ids, self._cache
        unread: dict[str, list[str] | None] = {}
        for path in paths:
            words = cache.words.get((path, blob_ids[path])) if cache.words else None
            if words is None:
                unread[path] = None
            elif terms := matcher.list_candidates(words):
                keys = [(path, blob_ids[path], term) for term in terms]
                if all(key in cache.occurrences for key in keys):
                    yield path, [found for key in keys for found in cache.occurrences[key]]
                else:
                    unread[path] = terms
        for path, data in self.snapshot.read_files(unread):
            if (candidates := unread[path]) is None:
                candidates = self._list_candidates(matcher, path, data)
            keys = [(path, blob_ids[path], term) for term in candidates]
            for key in keys:
                if key not in cache.occurrences:
                    cache.occurrences[key] = list(iterate_occurrences(key[2], path, data))
            yield path, [found for key in keys for found in cache.occurrences[key]]
        if cache.words is not None:  # Otherwise each search reads an oversized blob again.
            for path in unread:
                cache.words.setdefault((path, blob_ids[path]), b"")

    def _list_candidates(self, matcher: TermMatcher, path: str, data: bytes) -> list[str]:
        """Return the terms that `data`, the content of `path`, may have; cache its words."""
        cached_words, key = self._cache.words, (path, self.snapshot.blob_ids[path])
        if cached_words is None:
            return matcher.list_candidates(data)
        if key in cached_words:
            return matcher.list_candidates(cached_words[key])
        words = split_words(data)
        cached_words[key] = b" ".join(words)
        return matcher.list_terms(words)

    def find_used_terms(self, terms: Collection[str], first_paths: Iterable[str]) -> set[str]:
        """Return those of `terms` that the product's code uses, and does not just mention.

        Args:
            terms: Whole words.
            first_paths: Files to read first. The search ends once every term is found.
        """
        if unknown_terms := set(terms) - self._is_used.keys():
            self._is_used.update(dict.fromkeys(unknown_terms, False))
            self._search_uses(TermMatcher(unknown_terms), first_paths)
        return {term for term in terms if self._is_used[term]}

    def _search_uses(self, matcher: TermMatcher, first_paths: Iterable[str]) -> None:
        """Mark used terms in `_is_used`, discard them from `matcher` and record dependencies."""
        product_paths = self.product_paths
        ordered_paths = {path: None for path in first_paths if path in product_paths}
        for path, data in self.snapshot.read_files(ordered_paths | product_paths):
            for term in self._list_candidates(matcher, path, data):
                if not all(found.is_prose for found in iterate_occurrences(term, path, data)):
                    self._is_used[term] = True
                    matcher.discard(term)
                    self.record_dependency([path])
            if not matcher:
                return
