"""Finding references that broke long ago, and the commits that broke them.

Each kind of reference is run from a few checkpoints in history to the working tree. A reference
that held at a checkpoint is then bisected among the commits that touched its evidence.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, cached_property

from keybook.check.code.breakage import Breakage
from keybook.check.code.change import CodeChange
from keybook.check.code.codebase import Codebase
from keybook.check.code.kinds import KINDS, find_breakages
from keybook.check.code.lines import Line
from keybook.check.code.manifests import is_manifest
from keybook.check.code.path_references import extract_path_references, resolve_reference
from keybook.check.documents.discovery import is_instruction_file
from keybook.git import log
from keybook.git.diff import Diff

_MAX_EXHAUSTIVE_COMMITS = 20
_MAX_SOURCE_CHECKPOINTS = 8
_MAX_RENAMES_FOLLOWED = 10
_CONTEXT_LENGTH = 12


class HistorySearch:
    def __init__(self, current: Codebase, load_codebase: Callable[[str], Codebase]) -> None:
        self._current, self._load_codebase = current, load_codebase
        self._root = current.snapshot.root
        self._commits = log.list_commits(self._root)
        self._ages = {commit: age for age, commit in enumerate(self._commits)}
        self._load_diff = cache(self._create_diff)
        self._file_changes = list(log.iterate_file_changes(self._root, self._commits))
        self._deletions = [(x.commit, x.path) for x in self._file_changes if x.status == "D"]

    def can_find_breakages(self) -> bool:
        """Whether a file was ever deleted, or code modified. No other change breaks a reference."""
        modified_paths = (x.path for x in self._file_changes if x.status != "A")
        if self._deletions or any(map(self._is_evidence, modified_paths)):
            return True
        if not self._commits:
            return False
        uncommitted = CodeChange(self._load_codebase(self._commits[0]), self._current, None)
        return bool(uncommitted.removed_paths) or any(
            map(self._is_evidence, uncommitted.changed_paths)
        )

    def _is_evidence(self, path: str) -> bool:
        return self._current.is_code(path) or is_manifest(path)

    def find_breakages(self, lines: Sequence[Line]) -> Iterator[tuple[Breakage, str | None]]:
        """Yield each breakage with its commit, or with None if it is not committed yet."""
        seen = set()
        for age, kinds in sorted(self._choose_checkpoints(lines).items()):
            change = CodeChange(self._load_codebase(self._commits[age]), self._current, None)
            for kind in kinds:
                for breakage in find_breakages(kind, lines, change):
                    if (kind, breakage.identity) not in seen:
                        seen.add((kind, breakage.identity))
                        yield from self._attribute_to_commit(kind, breakage, age)

    def _choose_checkpoints(self, lines: Sequence[Line]) -> dict[int, Collection[str]]:
        """The kinds to run at each checkpoint, by its distance from HEAD."""
        count = len(self._commits)
        ages = {0, *(4**n for n in range(count.bit_length())), count - 1}
        ages.update(range(count) if count <= _MAX_EXHAUSTIVE_COMMITS else ())
        # A reference most probably held when its line was written.
        paths = {line.source.path for line in lines}
        edits = list(dict.fromkeys(x.commit for x in self._file_changes if x.path in paths))
        step = len(edits) // _MAX_SOURCE_CHECKPOINTS + 1
        ages.update(self._ages[commit] for commit in (*edits[::step], *edits[-1:]))
        checkpoints: dict[int, Collection[str]] = {
            age: ["paths"] for age in self._find_path_checkpoints(lines)
        }
        return checkpoints | {age: KINDS for age in ages if age < count}

    def _find_path_checkpoints(self, lines: Sequence[Line]) -> set[int]:
        """The ages of the parents of the commits that last deleted each unresolved path."""
        suffixes = {
            f"/{reference.pattern}/"
            for line in lines
            for reference in extract_path_references(line)
            if not reference.is_bare_word and not resolve_reference(reference, self._current.paths)
        }
        by_name: dict[str, set[str]] = {}
        for suffix in suffixes:
            by_name.setdefault(suffix.split("/")[-2], set()).add(suffix)
        ages = set()
        for commit, path in self._deletions:
            for name in by_name.keys() & path.split("/"):
                if matched := {suffix for suffix in by_name[name] if suffix in f"/{path}/"}:
                    by_name[name] -= matched
                    ages.add(self._ages[commit] + 1)
        return ages

    def _attribute_to_commit(
        self, kind: str, breakage: Breakage, age: int
    ) -> Iterator[tuple[Breakage, str | None]]:
        """Yield `breakage` rechecked at its breaking commit, with that commit, or nothing."""

        def find_same_breakage(change: CodeChange) -> Breakage | None:
            candidates = find_breakages(kind, [breakage.line], change)
            return next((x for x in candidates if x.identity == breakage.identity), None)

        @cache
        def find_at_age(age: int) -> Breakage | None:
            old = self._load_codebase(self._commits[age])
            return find_same_breakage(CodeChange(old, self._current, None))

        # The evidence may move from file to file, so repeat until the next commit breaks it.
        held: Breakage | None = breakage
        while held and age:
            evidence = held.evidence_paths or (held.cause.path,)
            touching = log.list_commits(self._root, evidence, since=self._commits[age])
            ages = [self._ages[commit] for commit in reversed(touching)]
            first_broken = bisect_left(ages, True, key=lambda age: find_at_age(age) is None)
            age = min(ages[first_broken] + 1 if first_broken < len(ages) else 0, age)
            if (held := (age and find_at_age(age - 1)) or None) is not None:
                age -= 1
        old = self._load_codebase(self._commits[age])
        explained = find_same_breakage(
            _HistoricalChange(old, self._current, self._load_diff(age), self, age)
        )
        if not explained:
            return
        if not (explained.is_specific or _was_written(explained, old)):
            # Its author saw the code without the old target, and probably meant something else.
            explained = explained._replace(is_likely=False)
        if age and explained.replacement:
            explained = self._follow_replacement(kind, explained, age - 1)
        yield explained, self._commits[age - 1] if age else None

    def _follow_replacement(self, kind: str, breakage: Breakage, age: int) -> Breakage:
        """Return `breakage`, updated if its replacement was renamed or removed after `age`."""
        line = breakage.line.replace_text(breakage.start, breakage.end, breakage.replacement or "")
        change = CodeChange(self._load_codebase(self._commits[age]), self._current, None)
        for later in find_breakages(kind, [line], change):
            if (later.start, later.text) == (breakage.start, breakage.replacement):
                final = next(
                    (x.replacement for x, _ in self._attribute_to_commit(kind, later, age)), None
                )
                outcome = f"renamed to `{final}`" if final else "removed"
                message = f"{breakage.message}, and later {outcome}"
                return breakage._replace(message=message, replacement=final)
        return breakage

    def _create_diff(self, age: int) -> Diff:
        """The diff from the commit at `age` to its child, which for HEAD is the working tree."""
        new = self._load_codebase(self._commits[age - 1]) if age else self._current
        return Diff(self._load_codebase(self._commits[age]).snapshot, new.snapshot)

    def follow_renames(self, path: str, age: int) -> str | None:
        """The present path of the file that was at `path` in the commit at `age`."""
        for _ in range(_MAX_RENAMES_FOLLOWED):
            if path in self._current.paths.files:
                return path
            later = (self._ages[x] + 1 for x in self._deleting_commits.get(path, ()))
            age = max((x for x in later if x <= age), default=0)
            path, age = self._load_diff(age).renames.get(path, ""), age - 1
            if not path:
                break
        return None

    @cached_property
    def _deleting_commits(self) -> dict[str, list[str]]:
        commits: dict[str, list[str]] = {}
        for commit, path in self._deletions:
            commits.setdefault(path, []).append(commit)
        return commits


def _was_written(breakage: Breakage, codebase: Codebase) -> bool:
    """Whether the words around a reference are in its file or an instruction file of `codebase`."""
    line = breakage.line
    excerpt = line.text[max(breakage.start - _CONTEXT_LENGTH, 0) : breakage.end + _CONTEXT_LENGTH]
    words = " ".join(excerpt.split()).encode(errors="replace")
    paths = [
        x for x in codebase.snapshot.blob_ids if x == line.source.path or is_instruction_file(x)
    ]
    texts = [data for _, data in codebase.snapshot.read_files(paths)]
    return any(words in b" ".join(data.split()) for data in texts)


class _HistoricalChange(CodeChange):
    """A change that one commit explains, and after which files may have moved again."""

    def __init__(
        self, old: Codebase, new: Codebase, diff: Diff, search: HistorySearch, age: int
    ) -> None:
        super().__init__(old, new, diff)
        self._search, self._age = search, age

    def get_destination(self, path: str) -> str | None:
        return None if path in self.new.paths else self._search.follow_renames(path, self._age)
