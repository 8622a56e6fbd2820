"""The editor protocol, its errors, and text helpers that preserve line endings."""

from typing import Protocol

from keybook.model.marked_blocks import detect_line_ending


class CannotEditError(Exception):
    """The file cannot be edited safely and is left unchanged."""


class CustomizedError(CannotEditError):
    """The file has an entry with kb's name that differs from the one kb writes."""


class Editor(Protocol):
    """A reversible edit of a file's text.

    `created_parts` names the parts of the file that kb created, such as enclosing objects. Both
    methods update it in place, so that removal deletes only those parts.
    """

    def render_snippet(self) -> str:
        """Return the entry as a user would add it by hand."""

    def add_entry(self, text: str, created_parts: set[str]) -> str:
        """Return `text` with kb's entry added or updated."""

    def remove_entry(self, text: str, created_parts: set[str]) -> str:
        """Return `text` without kb's entry."""


def append_paragraph(text: str, paragraph: str) -> str:
    """Append `paragraph` to `text`.

    A missing final newline stays missing, so this is reversible.
    """
    line_ending = detect_line_ending(text)
    paragraph = paragraph.replace("\n", line_ending)
    if not text or text.endswith(("\n", "\r")):
        return text + (line_ending if text else "") + paragraph + line_ending
    return text + line_ending + line_ending + paragraph


def remove_paragraph(text: str, start: int, stop: int) -> str:
    """Remove `text[start:stop]` and the line breaks that `append_paragraph` put around it."""
    line_ending = detect_line_ending(text[:stop])
    before, after = text[:start], text[stop:]
    if not after:
        return before.removesuffix(line_ending).removesuffix(line_ending)
    after = after.removeprefix(line_ending)
    if before.endswith(line_ending * 2) and (not after or after.startswith(line_ending)):
        before = before.removesuffix(line_ending)
    return before + after
