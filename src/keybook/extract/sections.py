"""Parsing of markdown into a tree of sections, each with its line range and its blocks."""

import re
from dataclasses import dataclass, field
from itertools import count

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

_FRONT_MATTER = re.compile(r"---[ \t]*\n([\w-]+:.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
# CommonMark parses an underlined "1. Backups" as a list and a thematic break, but it is meant as a
# heading.
_UNDERLINED_NUMBER = re.compile(
    r"(?:\A|(?<=\n\n))(\d{1,3}[.)] [^\n]{1,80})(?=\n(?:-{4,}|={4,})$)", re.M
)
_BOLD_LINE = re.compile(r"\*\*(\w[^*:]{0,40}):?\*\*:?")
# Code is matched first, so that a comment inside it is retained.
_CODE_OR_COMMENT = re.compile(
    r"^[ \t]*+(```|~~~).*?(?:^[ \t]*+\1|\Z)|`[^`\n]*+`"
    r"|(?P<comment><!-- kb:begin -->.*?(?:<!-- kb:end -->|\Z)"
    # A comment that does not start its line ends within its paragraph, or is text.
    r"|^ {0,3}<!--(?! *kb:ignore).*?(?:-->|\Z)"
    r"|<!--(?! *kb:ignore)(?:(?!\n[ \t]*+\n|<!--).)*?-->)",
    re.DOTALL | re.MULTILINE,
)
_BOLD_LEVEL = 7
_MAX_HEADING_LENGTH = 1000
_MAX_LINES_AND_CELLS = 20_000
"""A larger input is a log or a data dump, and is too slow to parse into sections."""
_MAX_PARSER_STEPS = 250_000
"""Deep nesting, short table rows and interrupted quotes cost many parser steps per line."""


@dataclass
class Section:
    heading: str
    level: int
    start: int
    """The heading's line index. The text without subsections is lines `body_start` to `end`."""
    body_start: int
    end: int = 0
    blocks: list[SyntaxTreeNode] = field(default_factory=list)
    children: list["Section"] = field(default_factory=list)

    @property
    def subtree_end(self) -> int:
        """The index of the line after the last subsection."""
        return self.children[-1].subtree_end if self.children else self.end


@dataclass
class MarkdownDocument:
    lines: list[str]
    root: Section
    front_matter: str


def get_line_range(node: SyntaxTreeNode) -> range:
    return range(*(node.map or (0, 0)))


class _StepLimitError(Exception):
    pass


def _parse_tokens(text: str) -> list[Token]:
    """Return the block tokens of `text`, or [] if parsing exceeds `_MAX_PARSER_STEPS`."""
    step_counter = count()

    def count_step(state: StateBlock, *_: object) -> bool:
        if next(step_counter) + len(state.tokens) > _MAX_PARSER_STEPS:
            raise _StepLimitError
        return False

    # Only blocks matter: inline text is stored as it was typed.
    # Link definitions are kept as text too; their rule takes quadratic time.
    parser = MarkdownIt("commonmark").enable("table").disable(["inline", "text_join", "reference"])
    parser.block.ruler.before("table", "count", count_step, {"alt": ["blockquote"]})
    try:
        return parser.parse(text)
    except _StepLimitError:
        return []


def _get_bold_heading(node: SyntaxTreeNode, lines: list[str]) -> str:
    """Return the text of `node` if it is a bold line above a `label: value` list, else ""."""
    following = (
        node.next_sibling if node.type == "paragraph" and len(get_line_range(node)) == 1 else None
    )
    if not following or following.type != "bullet_list":
        return ""
    bold = _BOLD_LINE.fullmatch(lines[get_line_range(node).start].strip())
    return (
        bold[1]
        if bold and re.search(r":\**\s", lines[get_line_range(following).start][:80])
        else ""
    )


def _remove_comments(text: str) -> str:
    """Return `text` without HTML comments and the block that `kb setup` writes."""
    return _CODE_OR_COMMENT.sub(
        lambda match: "" if match["comment"] and match[0].endswith("-->") else match[0], text
    )


def parse_markdown(text: str) -> MarkdownDocument:
    """Parse `text` into sections. An input over the size limits has only the root section."""
    front_matter = _FRONT_MATTER.match(text)
    text = _remove_comments(text[front_matter.end() :] if front_matter else text)
    lines = text.split("\n")
    stack = [Section("", 0, 0, 0, len(lines))]
    text = text.replace("\xa0", " ")  # A no-break space hides headings and bullets.
    is_dump = len(lines) + text.count("|") // 3 > _MAX_LINES_AND_CELLS
    tokens = [] if is_dump else _parse_tokens(_UNDERLINED_NUMBER.sub(r"\\\1", text))
    for node in SyntaxTreeNode(tokens).children:
        heading = node.children[0].content.removeprefix("\\") if node.type == "heading" else ""
        if bold := _get_bold_heading(node, lines):
            heading = bold
        # A paragraph directly above a thematic break is not a heading.
        is_text = node.markup in ("-", "=") and (len(heading) > 80 or re.search("\n|: ", heading))
        if not heading or is_text or len(heading) > _MAX_HEADING_LENGTH:
            stack[-1].blocks.append(node)
            continue
        level = _BOLD_LEVEL if bold else int(node.tag[1])
        section = Section(
            heading, level, get_line_range(node).start, get_line_range(node).stop, len(lines)
        )
        stack[-1].end = section.start
        while stack[-1].level >= section.level:
            stack.pop()
        stack[-1].children.append(section)
        stack.append(section)
    return MarkdownDocument(lines, stack[0], front_matter[1] if front_matter else "")
