"""The difference between a commit and another snapshot: renames and hunks."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from keybook.git.process import run_git, split_records, stream_git
from keybook.git.snapshots import MAX_FILE_BYTES, Snapshot, WorkingTree
from keybook.model.errors import GitError

_MAX_PATHSPEC_LENGTH = 16_000
_FUNCTION_LINE = r"^[[:space:]]*([a-z]+ )*(def|fn|fun|func|function) .*"
_CONFIGURATION = (
    *("-c", f"core.bigFileThreshold={MAX_FILE_BYTES}", "-c", "core.quotePath=false"),
    *("-c", f"diff.default.xfuncname=({_FUNCTION_LINE})"),
)
_OPTIONS = ("-r", "-M", "-l1000", "--no-ext-diff", "--no-textconv", "--ignore-submodules")


class Hunk(NamedTuple):
    """Adjacent removed and added lines, with the number of the first line on each side."""

    old_line: int
    new_line: int
    removed: list[str]
    added: list[str]
    function: str
    """The name of the nearest function declared above the hunk; may be empty."""


class FileDiff(NamedTuple):
    """One file's hunks. The path of a side on which the file does not exist is empty."""

    old_path: str
    new_path: str
    hunks: list[Hunk]


class Diff:
    """The changes from the commit `old` to `new`, a commit or the working tree."""

    def __init__(self, old: Snapshot, new: Snapshot) -> None:
        self.old, self.new = old, new

    def _get_command(self, *options: str) -> tuple[str, ...]:
        """Return the git arguments that compare the two snapshots, with `options`."""
        # Unlike `git diff`, these two never refresh the index and ignore `diff.*` settings.
        if isinstance(self.new, WorkingTree):
            return (*_CONFIGURATION, "diff-index", *_OPTIONS, *options, self.old.commit, "--")
        commits = (self.old.commit, self.new.commit)
        return (*_CONFIGURATION, "diff-tree", *_OPTIONS, *options, *commits, "--")

    @property
    def _environment(self) -> dict[str, str]:
        if isinstance(self.new, WorkingTree):
            return self.new.get_diff_variables(self.old.commit)
        return {}

    @cached_property
    def renames(self) -> dict[str, str]:
        """The new path of each renamed file, by its old path; empty if git fails."""
        old_paths, new_paths = self.old.blob_ids.keys(), self.new.blob_ids.keys()
        if old_paths <= new_paths or new_paths <= old_paths:
            return {}
        pathspecs = _to_pathspecs(old_paths ^ new_paths)
        command = (*self._get_command("--name-status", "-z", "--diff-filter=R"), *pathspecs)
        with suppress(GitError):  # a clone that lacks an old blob cannot compare contents
            records = split_records(run_git(self.old.root, *command, variables=self._environment))
            return dict(zip(records[1::3], records[2::3], strict=True))
        return {}

    def iterate_files(self, paths: Collection[str]) -> Iterator[FileDiff]:
        """Diff text files at `paths` (both sides of a rename), ignoring trailing whitespace."""
        if not paths:
            return
        command = (
            *self._get_command("--patch", "--unified=0", "--ignore-space-at-eol"),
            *_to_pathspecs(paths),
        )
        with stream_git(self.old.root, *command, variables=self._environment) as output:
            selected = set(paths)
            for file_diff in _parse_patch(output):
                if file_diff.old_path in selected or file_diff.new_path in selected:
                    yield file_diff


def _to_pathspecs(paths: Collection[str]) -> list[str]:
    """Limit a diff to `paths`, unless they are too many for a command line."""
    is_short = sum(map(len, paths)) < _MAX_PATHSPEC_LENGTH
    return [f":(literal){path}" for path in sorted(paths)] if is_short else []


def _parse_patch(lines: Iterable[bytes]) -> Iterator[FileDiff]:
    """Yield each file's hunks from the `lines` of a `--unified=0` patch."""
    old_path = new_path = ""
    hunks: list[Hunk] = []
    for line in lines:
        if line.startswith(b"diff "):
            if hunks:
                yield FileDiff(old_path, new_path, hunks)
            hunks = []
        elif line.startswith(b"@@"):
            old_line, new_line = (abs(int(x.partition(b",")[0])) for x in line.split(b" ", 3)[1:3])
            hunks.append(Hunk(old_line, new_line, [], [], _parse_function_name(line)))
        elif hunks and line.startswith((b"-", b"+")):
            side = hunks[-1].removed if line.startswith(b"-") else hunks[-1].added
            side.append(line[1:].decode(errors="replace").rstrip())
        elif line.startswith(b"--- "):
            old_path = _parse_header_path(line)
        elif line.startswith(b"+++ "):
            new_path = _parse_header_path(line)
    if hunks:
        yield FileDiff(old_path, new_path, hunks)


def _parse_function_name(hunk_header: bytes) -> str:
    match = re.search(rb"(\w+)(?:[(<\[]|\s*$)", hunk_header.partition(b" @@")[2])
    return match[1].decode() if match else ""


def _parse_header_path(line: bytes) -> str:
    """Return the unquoted path of a `---` or `+++` `line`; "" for /dev/null."""
    name = line[4:].rstrip(b"\t\n")
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return "" if name == b"/dev/null" else os.fsdecode(name[2:])
