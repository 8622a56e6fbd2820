"""The input of the code checker."""

from typing import NamedTuple


class Source(NamedTuple):
    """A markdown text that may refer to the code: an instruction file or a memory's value."""

    key: str
    """The memory's key; empty for an instruction file."""
    path: str
    """The file, relative to the repository root."""
    text: str
    """Decoded, without a byte order mark, with `\\n` line endings."""
    first_line: int = 1
    """The line of the file on which `text` starts."""
    directory: str = ""
    """The directory that the text describes, without a trailing slash; empty for the root."""
