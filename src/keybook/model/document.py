"""Parsing and rendering of a memory file: optional YAML front matter, then the value."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from keybook.model import limits
from keybook.model.errors import InvalidInputError
from keybook.model.yaml_mapping import MappingError, edit_mapping, read_mapping

ID_LENGTH = 8

_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_FRONT_MATTER_START = re.compile(r"---[ \t]*\n[\w-]+:")
_MERGE_MARKER = r"(?m)^(?:(<{7}|>{7})(?: .*)?|(={7})|[ \t]*(```|~~~).*)$"


class Document(NamedTuple):
    """A parsed memory file. If it is malformed, `value` is its whole text."""

    value: str
    fields: dict[str, Any]
    header: str = ""
    """The source text of the front matter, without the `---` delimiters."""
    line: int = 1
    """The line number at which the value starts, or that of the `problem`."""
    problem: str | None = None
    """Why the file is malformed; None if it is valid."""


def clean_value(text: str) -> str:
    """Return `text` with LF line endings and without leading or trailing blank lines."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    content = text.strip()
    if not content:
        return ""
    start = len(text) - len(text.lstrip())
    end = text.find("\n", start + len(content))
    return text[text.rfind("\n", 0, start) + 1 : end if end >= 0 else None]


def hash_text(data: bytes) -> str:
    """Return the git blob id of `data`, ignoring a byte order mark and CRLF line endings."""
    import hashlib

    data = data.removeprefix(_BYTE_ORDER_MARK).replace(b"\r\n", b"\n")
    return hashlib.sha1(b"blob %d\0%b" % (len(data), data), usedforsecurity=False).hexdigest()


def parse_document(data: bytes) -> Document:
    """Parse the contents of a memory file. Invalid `data` sets `problem` instead of raising.

    `problem` is hashed into finding ids, so rewording it invalidates stored resolutions.
    """
    if len(data) > limits.MAX_FILE_BYTES:
        return Document("", {}, problem="the file is over the limit of 1 MB")
    try:
        text = (
            data.removeprefix(_BYTE_ORDER_MARK).decode().replace("\r\n", "\n").replace("\r", "\n")
        )
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        problem = f"the file is not UTF-8 text (byte 0x{error.object[error.start]:02x})"
        return Document(data.decode(errors="replace"), {}, "", line, problem)
    try:
        return _parse_text(text)
    except MappingError as error:
        return Document(clean_value(text), {}, "", error.line, str(error))


def _parse_text(text: str) -> Document:
    """Parse decoded file contents, or raise `MappingError` with the cause and line."""
    if "\0" in text:
        raise MappingError("the file holds binary bytes, so it is not UTF-8 text")
    if line := find_merge_conflict_line(text):
        raise MappingError("the file holds merge conflict markers", line)
    match = _FRONT_MATTER.match(text)
    if not match and _FRONT_MATTER_START.match(text):
        raise MappingError("the front matter has no closing ---")
    header, body = (match[1], text[match.end() :]) if match else ("", text)
    value = clean_value(body)
    if len(header.encode()) > limits.MAX_FRONT_MATTER_BYTES:
        raise MappingError("the front matter is over the limit of 64 KB")
    if len(value.encode()) > limits.MAX_VALUE_BYTES:
        raise MappingError("the value is over the limit of 1 MB")
    try:
        fields = read_mapping(header) if header else {}
    except MappingError as error:
        raise MappingError(f"bad front matter: {error}", error.line + 1) from None
    return Document(value, fields, header, text.count("\n", 0, len(text) - len(body.lstrip())) + 1)


def find_merge_conflict_line(text: str, *, in_code: bool = False) -> int:
    """Return the line number of the first merge conflict in `text`, or 0.

    Conflicts inside fenced code blocks count only if `in_code` is true.
    """
    if "<<<<<<<" not in text:
        return 0
    is_fenced, start, has_separator = False, -1, False
    for match in re.finditer(_MERGE_MARKER, text):
        if match[3]:
            is_fenced = not is_fenced
        elif match[2]:
            has_separator = start >= 0
        elif match[1] == "<" * 7:
            start = match.start() if in_code or not is_fenced else -1
        elif has_separator and start >= 0:
            return text.count("\n", 0, start) + 1
    return 0


def render_document(
    value: str, header: str = "", changes: Mapping[str, Any] | None = None
) -> bytes:
    """Return the file contents for `value` and `header`, with the field `changes` applied."""
    if line := find_merge_conflict_line(value):
        raise InvalidInputError(
            f"Line {line} of the value starts a merge conflict, so the file would be malformed.",
            "Resolve the conflict, or quote it in a ``` code block.",
        )
    if changes:
        header = edit_mapping(header, changes)
    limits.validate_size(limits.MAX_FRONT_MATTER_BYTES, header, "The front matter")
    # An empty header keeps a value from being read as front matter or a byte order mark.
    if header or value.startswith(("---", "\ufeff")):
        header = f"---\n{header}---\n"
    return f"{header}{value}\n".encode()


def validate_text(text: str, subject: str) -> None:
    """Raise unless `text` is valid UTF-8 without NUL. `subject` names it in the error."""
    if "\0" in text:
        raise InvalidInputError(
            f"{subject} contains a NUL byte, so it is not UTF-8 text.", "Save or pipe it as UTF-8."
        )
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise InvalidInputError(f"{subject} is not UTF-8 text.", "Save or pipe it as UTF-8.")
