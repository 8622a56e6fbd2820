"""The request and the result of `check`."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from keybook.model.findings import LIKELY, Change, Finding


class CheckRequest(NamedTuple):
    """The parameters of `KnowledgeBase.check`."""

    base: str | None = None
    all: bool = False
    documents: tuple[str, ...] = ()
    fix: bool = False
    match_behavior: bool = True
    """False skips `BehaviorMatcher`, for a caller that uses only `likely` findings."""


def make_check_request(
    base: str | None, all: bool, documents: Iterable[str], fix: bool
) -> CheckRequest:
    """A single string in `documents` is one glob."""
    globs = (documents,) if isinstance(documents, str) else tuple(documents)
    return CheckRequest(base, all, globs, fix)


@dataclass(frozen=True)
class Suppression:
    """Something that a change adds and that can hide a finding."""

    kind: str
    """`setting`, `resolution` or `ignore`."""
    path: str
    line: int
    message: str


@dataclass(frozen=True)
class CheckResult:
    """The result of `check` or `check_repository`."""

    compared: str
    """What was checked, such as "2 instruction files and 9 memories against main (1a2b3c4)"."""
    base: str | None
    changes: tuple[Change, ...]
    """The memories that differ from the merge base."""
    findings: tuple[Finding, ...]
    documents: tuple[str, ...] = ()
    """The paths of the instruction files that were checked."""
    memory_count: int = 0
    has_store: bool = True
    suppressions: tuple[Suppression, ...] = ()
    missing_paths: tuple[str, ...] = ()
    """The paths in `findings` that are not in the working tree."""
    notices: tuple[str, ...] = ()
    incomplete: str | None = None
    """What could not be read. An incomplete check does not pass."""
    fixed: tuple[Finding, ...] = ()
    """The findings whose replacement `fix` applied."""
    diff: str = ""
    """The edits that `fix` made, as a unified diff."""

    @property
    def exit_code(self) -> int:
        """1 with a `likely` finding, else 2 if the check is `incomplete`, else 0."""
        if any(finding.confidence == LIKELY for finding in self.findings):
            return 1
        return 2 if self.incomplete else 0

    @property
    def passed(self) -> bool:
        """True if `exit_code` is 0."""
        return self.exit_code == 0
