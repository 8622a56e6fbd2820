"""The entry point of the code checker: sources in, `drift` findings out."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from keybook.check.code.breakage import Breakage
from keybook.check.code.change import CodeChange
from keybook.check.code.codebase import Codebase, ContentCache
from keybook.check.code.diff_summary import DiffSummary
from keybook.check.code.kinds import KINDS, find_breakages, remove_overlaps
from keybook.check.code.lines import Line, parse_lines
from keybook.check.code.source import Source
from keybook.git.diff import Diff
from keybook.git.discovery import RepositoryLayout
from keybook.git.snapshots import FileCache, Snapshot, WorkingTree
from keybook.model.findings import Finding

_CACHED_REVISIONS = 8


class CodeChecker:
    """Checks texts against one state of the working tree."""

    def __init__(self, layout: RepositoryLayout, store_directory: str = "") -> None:
        """`store_directory` is relative to the repository root; its files are not code."""
        self.working_tree = WorkingTree(layout)
        self._store_prefix = f"{store_directory}/"
        self._source_paths: set[str] = set()
        self._cache, self._blobs = ContentCache(), FileCache()
        self._current = Codebase(self.working_tree, self._is_checked_text, self._cache)
        self._load_codebase = lru_cache(_CACHED_REVISIONS)(self._create_codebase)

    def check_change(
        self, sources: Sequence[Source], base_commit: str, *, match_behavior: bool = True
    ) -> list[Finding]:
        """Report what the change from `base_commit` to the working tree made wrong.

        `match_behavior=False` omits the findings of `BehaviorMatcher`, which are never `likely`.
        """
        change = self._create_change(base_commit)
        if not (change.diff and change.changed_paths and (lines := self._parse_sources(sources))):
            return []
        paths = list(filter(self._current.is_code, change.changed_paths + change.added_paths))
        change.summary = DiffSummary(
            change.diff.iterate_files(paths), lines if match_behavior else ()
        )
        breakages = [x for kind in KINDS for x in find_breakages(kind, lines, change)]
        return _create_findings([*breakages, *change.summary.behavior.find_breakages(breakages)])

    def check_since(self, sources: Sequence[Source], commit: str) -> list[Finding]:
        """Report the references that held at `commit`, however old, and do not hold now.

        Afterwards `working_tree.observed_paths` has the paths that the result depends on.
        """
        from keybook.check.code.path_references import extract_path_references, resolve_reference

        lines, change = self._parse_sources(sources), self._create_change(commit)
        for reference in (x for line in lines for x in extract_path_references(line)):
            if resolution := resolve_reference(reference, self._current.paths):
                self._current.record_dependency(resolution.paths[:1])
        self._current.record_dependency(self._current.manifest_paths)
        return _create_findings(x for kind in KINDS for x in find_breakages(kind, lines, change))

    def check_history(self, sources: Sequence[Source]) -> list[Finding]:
        """Report the references that held at an earlier commit, naming the one that broke each."""
        from keybook.check.code.history import HistorySearch
        from keybook.git.log import get_commit_date

        self._source_paths.update(source.path for source in sources)
        search = HistorySearch(self._current, self._load_codebase)
        if not (search.can_find_breakages() and (lines := self._parse_sources(sources))):
            return []
        self._cache.words, breakages = {}, []
        for breakage, commit in search.find_breakages(lines):
            origin = "not committed yet"
            if commit:
                origin = f"commit {commit[:7]}, {get_commit_date(self.working_tree.root, commit)}"
            breakages.append(breakage._replace(message=f"{breakage.message} ({origin})"))
        return _create_findings(breakages)

    def find_missing_paths(self, source: Source) -> list[tuple[str, str | None]]:
        """List the paths that `source` names and that do not exist, each with a suggestion."""
        from keybook.check.code.missing_paths import find_missing_paths

        lines = parse_lines(source)
        return list(dict.fromkeys(find_missing_paths(lines, self._current, self.working_tree)))

    def _is_checked_text(self, path: str) -> bool:
        return path in self._source_paths or path.startswith(self._store_prefix)

    def _parse_sources(self, sources: Sequence[Source]) -> list[Line]:
        """Return the lines of `sources`, and record their paths so that they are not code."""
        self._source_paths.update(source.path for source in sources)
        return [line for source in sources for line in parse_lines(source)]

    def _create_codebase(self, commit: str) -> Codebase:
        snapshot = Snapshot(self.working_tree.root, commit, self._blobs)
        return Codebase(snapshot, self._is_checked_text, self._cache)

    def _create_change(self, commit: str) -> CodeChange:
        old = self._load_codebase(commit)
        return CodeChange(old, self._current, Diff(old.snapshot, self.working_tree))


def _create_findings(breakages: Iterable[Breakage]) -> list[Finding]:
    """Convert `breakages` to findings, after dropping those that `remove_overlaps` rejects."""
    if not (distinct := remove_overlaps(breakages)):
        return []
    from keybook.check.code.reporting import create_findings

    return create_findings(distinct)
