"""Pairing a hunk's removed and added lines, to see which single token an edit replaced."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from keybook.check.code.occurrences import MAX_LINE_LENGTH, is_comment
from keybook.git.diff import FileDiff

_VALUE = re.compile(
    r"""(?<=["'])[A-Za-z][\w./:@-]{1,60}(?=["'])"""  # a string literal without spaces
    r"|(?<![\w.])\d[\d_]*(?: \* \d[\d_]*)+(?![\w.])"  # a product, such as 5 * 60
    r"|(?<![\w.])[A-Za-z]*\d[\w]*(?:\.\d\w*)*"  # a number, a version, or a word such as es2018
)


class ValueEdit(NamedTuple):
    """A line of code in which a literal changed, and nothing but literals did."""

    path: str
    line: int
    text: str
    """The new line."""
    prefix: str
    """The text of the old line before the literal."""
    old: str
    new: str


def iterate_value_edits(file_diff: FileDiff) -> Iterator[ValueEdit]:
    """Yield the changed literals of lines that pair unambiguously and otherwise match."""
    for hunk in file_diff.hunks:
        if not (hunk.removed and hunk.added):
            continue
        old_lines, new_lines = _group_by_shape(hunk.removed), _group_by_shape(hunk.added)
        for shape, old_indexes in old_lines.items():
            new_indexes = new_lines.get(shape, [])
            # Several lines of one shape may be a reordered list.
            if len(old_indexes) == len(new_indexes) == 1 or old_indexes == new_indexes:
                for old_index, new_index in zip(old_indexes, new_indexes, strict=True):
                    old_text, new_text = hunk.removed[old_index], hunk.added[new_index]
                    if old_text not in hunk.added:
                        location = file_diff.new_path, hunk.new_line + new_index
                        yield from _compare_values(*location, old_text, new_text)


def _group_by_shape(lines: list[str]) -> dict[str, list[int]]:
    """The indexes of the lines with literals, by their code with the literals masked."""
    indexes: dict[str, list[int]] = {}
    for index, text in enumerate(lines):
        if len(text) < MAX_LINE_LENGTH:
            shape, count = _VALUE.subn("\0", _strip_comment(text))
            if count:
                indexes.setdefault(shape.strip().rstrip(","), []).append(index)
    return indexes


def _strip_comment(text: str) -> str:
    return text.partition(" # ")[0].partition(" // ")[0]


def _compare_values(path: str, line: int, old_text: str, new_text: str) -> Iterator[ValueEdit]:
    """Yield an edit per differing literal, stopping at one that is a key or in a comment."""
    old_values, new_values = (_VALUE.finditer(_strip_comment(x)) for x in (old_text, new_text))
    pairs = [pair for pair in zip(old_values, new_values, strict=False) if pair[0][0] != pair[1][0]]
    for old, new in pairs:
        prefix = old_text[: old.start()]
        is_key = old_text.startswith(('":', "':"), old.end())
        if is_key or is_comment(old_text, old.start()):
            return
        yield ValueEdit(path, line, new_text, prefix, old[0], new[0])


def iterate_substitutes(file_diff: FileDiff, term: str) -> Iterator[tuple[str, int, str]]:
    """Yield (new term, line number, new line) where an edit put another name in place of `term`."""
    occurrence = re.compile(rf"(?<!\w){re.escape(term)}(?!\w)")
    punctuation = re.sub(r"\w", "", term)
    name = rf"[\w{re.escape(punctuation)}-]+" if punctuation else r"\w+(?:-\w+)*"
    for hunk in file_diff.hunks:
        for text in hunk.removed:
            if len(text) >= MAX_LINE_LENGTH or not (match := occurrence.search(text)):
                continue
            before, after = text[: match.start()].lstrip(), text[match.end() :]
            # A name alone on its line is the same entry only if nothing else changed beside it.
            if not re.search(r"\w", before + after) and len(hunk.removed + hunk.added) > 2:
                continue
            rest = occurrence.split(after)
            pattern = f"{re.escape(before)}({name})" + r"\1".join(
                f"(?:{re.escape(part)})" for part in rest
            )
            for index, added in enumerate(hunk.added):
                if added.lstrip().startswith(before) and (
                    substitute := re.fullmatch(pattern, added.lstrip())
                ):
                    yield substitute[1], hunk.new_line + index, added
