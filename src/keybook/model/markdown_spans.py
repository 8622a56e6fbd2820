"""Detection of the parts of a markdown text that are code or comments."""

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_CODE_BLOCK_MARKERS = ("```", "~~~", "    ", "\t")
# The text after a line's first letter does not affect blocks, except in a backtick fence's info.
_LINE_START = r"(?m)^(?:[^\n`a-zA-Z]*+[a-zA-Z]|.*)"
_BLOCK_START = r"[ \t>]*+(?:\n|\||(?:[-*+]|#{1,6}|\d{1,9}[.)]) )"
# A code span ends at the next run of as many backticks, within its block. Each alternative starts
# with a literal, which lets `re` skip other characters.
_ESCAPE_OR_SPAN = (
    r"\\[\\`<]"
    rf"|`(?P<ticks>`*+)(?P<code>(?:[^`\n]|\n(?!{_BLOCK_START})|`++){{1,2000}}?`(?P=ticks)(?!`))?"
    r"|<(?P<comment>!--(?s:(?!<!--).)*?-->)"
)


@cache
def _get_block_parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).disable(["inline", "text_join", "reference"])


def mask_code(text: str, end: int | None = None) -> str:
    """Return `text` with its code blocks, code spans and HTML comments replaced by spaces.

    Offsets and newlines are preserved. The markdown parser is imported only for a `text` with a
    fence or an indentation. Code blocks in the lines after the offset `end` are not masked.
    """
    prefix = text if end is None else text[:end] + text[end:].partition("\n")[0]
    if any(marker in prefix for marker in _CODE_BLOCK_MARKERS):
        # The parser's time is proportional to the number of characters.
        line_starts = "\n".join(re.findall(_LINE_START, prefix))
        lines = text.split("\n")
        for token in _get_block_parser().parse(line_starts.replace("\r", " ")):
            if token.type in ("fence", "code_block") and token.map:
                block = slice(*token.map)
                lines[block] = [" " * len(line) for line in lines[block]]
        text = "\n".join(lines)
    return re.sub(_ESCAPE_OR_SPAN, _mask_span, text) if "`" in text or "<!--" in text else text


def _mask_span(match: re.Match[str]) -> str:
    if not (match["code"] or match["comment"]):
        return match[0]
    return "\n".join(" " * len(line) for line in match[0].split("\n"))
