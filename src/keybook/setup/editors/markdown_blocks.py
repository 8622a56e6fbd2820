"""Editor for markdown blocks between marker comments."""

import re
from dataclasses import dataclass

from keybook.model.marked_blocks import (
    MarkerError,
    find_block_span,
    iter_prose_lines,
    render_marked_block,
    replace_block,
)
from keybook.setup.editors.base import CannotEditError, append_paragraph, remove_paragraph


@dataclass(frozen=True)
class BlockEditor:
    """Maintains `body` between the comments `NAME:begin` and `NAME:end`."""

    body: str
    name: str = "kb"
    equivalent_pattern: str = ""
    """If a line matches this regular expression, the block is redundant and is not added."""

    def render_snippet(self) -> str:
        return render_marked_block(self.body, self.name)

    def _find_span(self, text: str) -> tuple[int, int] | None:
        """Return the start and end offsets of the block, or None if it is absent."""
        try:
            return find_block_span(text, self.name)
        except MarkerError as error:
            raise CannotEditError(str(error)) from None

    def add_entry(self, text: str, created_parts: set[str]) -> str:
        if span := self._find_span(text):
            return replace_block(text, span, self.render_snippet())
        if self.equivalent_pattern and any(
            re.search(self.equivalent_pattern, line[0]) for line in iter_prose_lines(text)
        ):
            return text
        if not self._find_span(new := append_paragraph(text, self.render_snippet())):
            raise CannotEditError("it ends inside a code fence")
        return new

    def remove_entry(self, text: str, created_parts: set[str]) -> str:
        return remove_paragraph(text, *span) if (span := self._find_span(text)) else text
