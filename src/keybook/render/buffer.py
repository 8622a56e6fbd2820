"""A buffer of styled lines, printed as plain text or, on a terminal, with `rich` styles."""

import re
from collections.abc import Iterable
from typing import Self

from keybook.model.sanitize import escape_control_characters, format_count

Span = str | tuple[str, str]
"""A text, or a (text, `rich` style) pair. The text is never parsed as markup."""

KEY = "bold cyan"
DIM = "dim"


def format_memory_count(count: int) -> str:
    return format_count(count, "memory", "memories")


class TextBuffer:
    def __init__(self, is_styled: bool = False) -> None:
        self.is_styled = is_styled
        """True on a color terminal, where styles and tree guides cost an agent no tokens."""
        self.lines: list[list[tuple[str, str]]] = []
        self.clipped_lines: set[int] = set()
        """Indexes of the lines that a terminal truncates to its width, keeping the last span."""

    def add_line(self, *spans: Span, indent: str = "", clip: bool = False) -> Self:
        """Append `spans` as one line, with control characters escaped.

        `indent` is repeated after each line break. With `clip`, a terminal truncates the line
        instead of wrapping it.
        """
        if clip:
            self.clipped_lines.add(len(self.lines))
        pairs = ((span, "") if isinstance(span, str) else span for span in spans)
        line = [
            (escape_control_characters(text).replace("\n", f"\n{indent}"), style)
            for text, style in pairs
        ]
        self.lines.append([(indent, ""), *line])
        return self

    def add_note(self, text: str, indent: str = "") -> Self:
        """Append `text` as a dimmed line."""
        return self.add_line((text, DIM), indent=indent)

    def add_notes(self, texts: Iterable[str]) -> Self:
        for text in texts:
            self.add_note(text)
        return self

    def escape_log_commands(self) -> None:
        """Escape CI log commands: a runner executes a leading `::` and any `##[`."""
        for line in self.lines:
            is_line_start = True
            for index, (text, style) in enumerate(line):
                # The first span is the indent, which `add_line` repeated after each line break.
                text = text.replace(f"\n{line[0][0]}", "\\n")
                text = re.sub(r"##(?=(?:vso)?\[)", "## ", text)
                if is_line_start and text.strip():
                    text, is_line_start = re.sub(r"^(\s*)::", r"\1: :", text), False
                line[index] = text, style

    def to_plain_text(self) -> str:
        return "\n".join("".join(text for text, _ in line) for line in self.lines)
