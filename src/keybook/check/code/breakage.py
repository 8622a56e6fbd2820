"""What each kind of reference reports."""

from typing import NamedTuple

from keybook.check.code.lines import Line


class Cause(NamedTuple):
    """A location in the code. It may be in a file that was deleted."""

    path: str
    line: int = 1
    text: str = ""


class Breakage(NamedTuple):
    """A reference that held before a change and does not hold after it."""

    line: Line
    start: int
    text: str
    """The reference as written, which is at offset `start` of the line."""
    message: str
    cause: Cause
    is_likely: bool
    replacement: str | None = None
    """The text that corrects the reference, if there is exactly one."""
    evidence_paths: tuple[str, ...] = ()
    """The files or directories that made the reference hold, if not just `cause.path`."""
    is_specific: bool = False
    """True if `text` can hardly mean anything else, even in a line written after the change."""

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def identity(self) -> tuple[Line, int, str]:
        return self.line, self.start, self.text
