"""The code before and after a change: the input of every kind of reference."""

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property

from keybook.check.code.codebase import Codebase, Manifests
from keybook.check.code.diff_summary import DiffSummary
from keybook.check.code.manifests import is_manifest
from keybook.git.diff import Diff, FileDiff

_MAX_EXPLAINING_FILES = 100


class CodeChange:
    """A commit compared with the working tree."""

    def __init__(self, old: Codebase, new: Codebase, diff: Diff | None) -> None:
        """`diff` supplies renames. Without it, breakages are found but not explained."""
        self.old, self.new, self.diff = old, new, diff
        self.summary: DiffSummary | None = None
        """Set for a change under review. A span of history is too long to read line by line."""

    @cached_property
    def changed_paths(self) -> list[str]:
        """The old files that were modified or removed."""
        new_ids = self.new.snapshot.blob_ids
        return [path for path, id in self.old.snapshot.blob_ids.items() if new_ids.get(path) != id]

    @cached_property
    def added_paths(self) -> list[str]:
        return sorted(self.new.snapshot.blob_ids.keys() - self.old.snapshot.blob_ids.keys())

    @cached_property
    def removed_paths(self) -> list[str]:
        return [path for path in self.changed_paths if path not in self.new.snapshot.blob_ids]

    @cached_property
    def changed_manifests(self) -> tuple[Manifests, Manifests]:
        """Both sides of the changed manifests, without those that one side cannot parse."""
        paths = list(filter(is_manifest, self.changed_paths))
        new = self.new.load_manifests(paths)
        old = self.old.load_manifests(path for path in paths if new.get(path, ()) is not None)
        return {path: entries for path, entries in old.items() if entries}, new

    def may_have_removed(self, term: str) -> bool:
        """False only if no removed line holds `term`."""
        return self.summary is None or self.summary.has_removed(term)

    def get_destination(self, path: str) -> str | None:
        """The present path of a file that was renamed."""
        return self.diff.renames.get(path) if self.diff else None

    def iterate_file_diffs(self, paths: Collection[str]) -> Iterator[FileDiff]:
        """Yield the hunks that lead from the old files at `paths` to the working tree's."""
        return Diff(self.old.snapshot, self.new.snapshot).iterate_files(paths)

    def iterate_explaining_diffs(self, paths: Iterable[str]) -> Iterator[FileDiff]:
        """Yield the hunks of `diff` for some of the old files at `paths`, following renames."""
        if self.diff:
            selected = list(dict.fromkeys(paths))[:_MAX_EXPLAINING_FILES]
            removed = [path for path in selected if path not in self.diff.new.blob_ids]
            destinations = (self.diff.renames.get(path) for path in removed)
            yield from self.diff.iterate_files([*selected, *filter(None, destinations)])
