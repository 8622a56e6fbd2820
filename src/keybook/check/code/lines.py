"""Splitting markdown into lines, each with its block and its ancestors.

A line scanner suffices here, and importing a markdown parser would take longer than a check.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, TypeVar

from keybook.check.code.source import Source
from keybook.model.marked_blocks import blank_generated_block

T = TypeVar("T")

COMMENT_MARKER = r"(?:^|\s)(?:#|//) "
"""A pattern for the start of a comment in a line of code."""
COMMAND_POSITION = r"(?:^[\s$]*|`|[|;&] *|\b(?:run|exec|npx|uvx|bunx) )"
"""A pattern for what precedes a program's name in a shell command."""

_FENCE = re.compile(r"[ \t>]*(?:[-*+] +|\d+[.)] +)?(`{3,}|~{3,})[ \t]*([\w+-]*)([^`]*)$")
_HEADING = re.compile(r" {0,3}(#{1,6}) ")
_BLOCK_START = re.compile(r"[ \t>]*(?:[-*+] |\d+[.)] |\||[\w-]+: )")
_CODE_SPAN = re.compile(r"(?<!`)(`{1,3})(?!`)(.{1,500}?)(?<!`)\1(?!`)")
_URL = re.compile(r"\b[a-z][a-z0-9+]{1,15}://[^\s)>\]`'\"]*")


class Line:
    """One non-blank line of a source."""

    def __init__(self, source: Source, number: int, text: str) -> None:
        self.source, self.number, self.text = source, number, text
        self.language: str | None = None
        """The language of the fenced block, which may be empty; None outside such a block."""
        self.block: list[Line] = [self]
        """The lines of the same paragraph, list item or fenced block."""
        self.block_index = 0
        self.parent: Line | None = None
        """The enclosing list item, else the line that introduces the block, else the heading."""
        self._extracted: dict[object, list[Any]] = {}

    def extract(self, extractor: Callable[["Line"], Iterable[T]]) -> list[T]:
        """Return the results of `extractor` for this line, cached after the first call."""
        if extractor not in self._extracted:
            self._extracted[extractor] = list(extractor(self))
        return self._extracted[extractor]

    @property
    def is_fenced(self) -> bool:
        return self.language is not None

    @property
    def label(self) -> str:
        """The words of the key's last segment for the first line of a memory; otherwise empty."""
        if self.number != self.source.first_line:
            return ""
        return self.source.key.rpartition(".")[2].replace("_", " ")

    @cached_property
    def code_spans(self) -> list[tuple[int, int]]:
        """The start and end offsets of code: the whole line in a fenced block."""
        if self.is_fenced:
            return [(0, len(self.text))]
        return (
            [match.span(2) for match in _CODE_SPAN.finditer(self.text)] if "`" in self.text else []
        )

    def get_code_span(self, offset: int) -> str | None:
        """The code that contains `offset`; None in prose."""
        return next((self.text[a:b] for a, b in self.code_spans if a <= offset < b), None)

    @cached_property
    def text_without_urls(self) -> str:
        """`text` with spaces in place of URLs, so that offsets stay valid."""
        if "://" not in self.text:
            return self.text
        return _URL.sub(lambda match: " " * len(match[0]), self.text)

    def replace_text(self, start: int, end: int, text: str) -> "Line":
        """A line in the same context, with `text` in place of the given span."""
        line = Line(self.source, self.number, self.text[:start] + text + self.text[end:])
        line.language, line.parent = self.language, self.parent
        line.block, line.block_index = self.block, self.block_index
        return line

    def iterate_ancestors(self) -> Iterator["Line"]:
        """Yield the lines that give this one its context, nearest first."""
        line = self.parent
        while line:
            yield line
            line = line.parent


def join_lines(lines: Iterable[Line]) -> str:
    """Return the text of `lines`, in which one search rules out a name that none of them has."""
    return "\n".join([line.text for line in lines])


def parse_lines(source: Source) -> list[Line]:
    """Split `source` into lines, without blank lines, fence markers and HTML comments.

    kb's block in an instruction file is omitted too: it repeats memories, which are checked.
    """
    source_text = source.text if source.key else blank_generated_block(source.text)
    lines: list[Line] = []
    # Each open container with its depth: negative for headings, the indentation for list items.
    containers: list[tuple[float, Line]] = []
    block: list[Line] = []
    fence, language, is_in_comment = "", "", False
    for number, text in enumerate(source_text.split("\n"), source.first_line):
        if not fence and (is_in_comment or "<!--" in text):
            text, is_in_comment = _blank_comments(text, is_in_comment)
        marker = _FENCE.match(text) if "```" in text or "~~~" in text else None
        if marker and (not fence or (marker[1].startswith(fence) and not marker[2])):
            fence, language, block = "" if fence else marker[1], marker[2].lower(), []
            continue
        if not text.strip():
            block = block if fence else []
            continue
        line = Line(source, number, text)
        lines.append(line)
        heading = None if fence else _HEADING.match(text)
        is_item = not fence and _BLOCK_START.match(text)
        if fence:
            line.language = language
            line.parent = containers[-1][1] if containers else None
        elif block and not heading and not is_item:
            line.parent = block[0].parent
        else:
            block = []
            indentation = len(text) - len(text.lstrip())
            depth = len(heading[1]) - 8 if heading else indentation - (0 if is_item else 0.5)
            while containers and containers[-1][0] >= depth:
                containers.pop()
            line.parent = containers[-1][1] if containers else None
            containers.append((depth, line))
        line.block, line.block_index = block, len(block)
        block.append(line)
        if heading:
            block = []
    return lines


def _blank_comments(text: str, is_in_comment: bool) -> tuple[str, bool]:
    """Replace HTML comments by spaces. Also returns whether one is open at the end of `text`."""
    searchable = _CODE_SPAN.sub(lambda match: " " * len(match[0]), text)
    position = 0
    while (start := position if is_in_comment else searchable.find("<!--", position)) >= 0:
        end = text.find("-->", start)
        if end < 0:
            return text[:start], True
        position, is_in_comment = end + 3, False
        text = text[:start] + " " * (position - start) + text[position:]
    return text, False
