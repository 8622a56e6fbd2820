"""Splitting an instruction file into blocks, each about the size of one memory."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from keybook.check.code.source import Source
from keybook.model.marked_blocks import blank_generated_block

MIN_EDIT_SIMILARITY = 50
"""The similarity, from 0 to 100, from which an added line is an edit of a removed line."""

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n.*?^---[ \t]*$", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"(?<!`)<!--.*?(?:-->|\Z)", re.DOTALL)
_SCOPE_FIELD = re.compile(r"^(?:globs|paths|applyTo):(.*(?:\n[ \t]*- .*)*)", re.MULTILINE)
_GLOB = re.compile(r"(?:\{[^{}\s]*\}|[^\s,\"'\[\]])+")
_UNIVERSAL_GLOBS = frozenset(["*", "**", "**/*", "*.*", "**/*.*"])
_HEADING = re.compile(r"(#{1,6})[ \t]+(.*)")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_LIST_ITEM = re.compile(r"(?:[-*+]|\d+[.)])\s")


class Block(NamedTuple):
    """A paragraph, a top-level list item, a table or a fenced code block."""

    headings: tuple[str, ...]
    """The enclosing headings, outermost first."""
    first_line: int
    text: str
    base_text: str | None = None
    """The text at the merge base if the change edited the block; empty if it added the block."""


def parse_scope_globs(document: Source) -> frozenset[str]:
    """Return the globs to which the front matter restricts `document`; empty if it has none."""
    front_matter = _FRONT_MATTER.match(document.text)
    field = front_matter and _SCOPE_FIELD.search(front_matter[0])
    globs = frozenset(_GLOB.findall(field[1]) if field else ()) - {"-"}
    return frozenset() if globs & _UNIVERSAL_GLOBS else globs


def split_blocks(document: Source, base_document: Source | None = None) -> list[Block]:
    """Return the blocks of `document`, with a `base_text` where `base_document` differs."""
    lines = _get_visible_lines(document)
    base_lines = _align_base_lines(lines, _get_visible_lines(base_document or document))
    blocks = []
    for headings, start, stop in _find_block_ranges(lines):
        text = "\n".join(lines[start:stop])
        base_text = "\n".join(filter(None, base_lines[start:stop]))
        is_changed = base_lines[start:stop] != lines[start:stop]
        blocks.append(
            Block(headings, document.first_line + start, text, base_text if is_changed else None)
        )
    return blocks


def _get_visible_lines(document: Source) -> list[str]:
    """Return the lines, with the front matter, kb's generated block and HTML comments emptied."""
    text = blank_generated_block(document.text)
    for pattern in (_FRONT_MATTER, _COMMENT):
        text = pattern.sub(lambda match: "\n" * match[0].count("\n"), text)
    return [line.rstrip() for line in text.split("\n")]


def _align_base_lines(lines: list[str], base_lines: list[str]) -> list[str]:
    """Return, for each of `lines`, the base line that it replaced; empty for an added line.

    A line that only moved counts as unchanged.
    """
    if lines == base_lines:
        return lines
    aligned_lines, current_set, base_set = list(lines), set(lines), set(base_lines)
    for _, base_start, base_stop, start, stop in SequenceMatcher(
        None, base_lines, lines
    ).get_opcodes():
        removed = [line for line in base_lines[base_start:base_stop] if line not in current_set]
        added = [index for index in range(start, stop) if lines[index] not in base_set]
        for index in added:
            aligned_lines[index] = ""
        if removed and added:
            from rapidfuzz import fuzz, process

            for index in added:
                match = process.extractOne(
                    lines[index], removed, scorer=fuzz.ratio, score_cutoff=MIN_EDIT_SIMILARITY
                )
                aligned_lines[index] = match[0] if match else ""
    return aligned_lines


def _find_block_ranges(lines: list[str]) -> Iterator[tuple[tuple[str, ...], int, int]]:
    """Yield each block's headings, and its start and stop indexes in `lines`."""
    headings: dict[int, str] = {}
    index = 0
    while index < len(lines):
        start, index = index, index + 1
        if heading := _HEADING.match(lines[start]):
            level = len(heading[1])
            headings = {outer: text for outer, text in headings.items() if outer < level}
            headings[level] = heading[2]
        elif lines[start]:
            index = _find_block_stop(lines, start)
            yield tuple(headings.values()), start, index


def _find_block_stop(lines: list[str], start: int) -> int:
    fence = _FENCE.match(lines[start])
    for index in range(start + 1, len(lines)):
        line = lines[index]
        if fence:
            if line.lstrip().startswith(fence[1]):
                return index + 1
        elif not line or any(pattern.match(line) for pattern in (_HEADING, _FENCE, _LIST_ITEM)):
            return index
    return len(lines)
