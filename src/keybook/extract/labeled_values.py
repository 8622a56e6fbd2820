"""Parsing of `label: value` statements in list items, lines and table rows."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from markdown_it.tree import SyntaxTreeNode

from keybook.extract.key_naming import (
    MAX_SEGMENT_WORDS,
    clean_name,
    load_word_class,
    parse_dotted_key,
    split_name_words,
)
from keybook.extract.sections import get_line_range
from keybook.model.token_count import count_tokens
from keybook.text.tokenizer import load_stop_words

_MAX_LONE_VALUE_LENGTH = 240
"""A longer labeled line is a paragraph, unless its section has other labeled lines."""
_MIN_WRAPPED_LINE_LENGTH = 45
_SENTENCE_START = re.compile(r"[A-Z][a-z]*\s[a-z]")
_BULLET = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+")
_FIRST_TWO_WORDS = re.compile(rf"(?:{_BULLET.pattern})?([a-z]+) (\S+)")
# A path, command or flag cannot be recovered from a key, so its line stays text.
_CODE_LABEL = re.compile(r"`(?!\w+`)[^`]+`|[a-z]/|^[a-z_.-]*\.[a-z]+$|^-|\]\(")
_STATEMENT_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"[^\w*`]{0,4}(\*\*|__)(?P<label>[^*]{1,60}?)(?:[:：]\1|\1 ?[:：])\s*(?P<value>.*)",
        r"(\*\*|`|)(?P<label>[\w-]+(?:\.[\w-]+)+)\1\s*(?:=|→|->|:\s)\s*(?P<value>[^=].*)",
        r"\*\*(?P<label>[^*]{1,60})\*\* [—–] (?P<value>\S+(?: \S+){0,2})",
        r"(`?)(?P<label>[\w-]{2,60})\1 = (?P<value>.+)",
        r"(?P<label>[A-Z][A-Z0-9_]{1,60})=(?P<value>[^\s=]\S*|\"[^\"]*\")",
        r"(?P<label>[^:：,;!?\"“\[\]|<>=~]{1,60}?)(?::\s+|:$|：\s*)(?P<value>.*)",
    )
]


class Statement(NamedTuple):
    label: str
    value: str
    lines: range
    children: tuple["Statement", ...] = ()
    """The statements of a nested list, if `label` has no value of its own."""
    old_value: str = ""
    reason: str = ""


def split_change_label(label: str) -> tuple[str, str]:
    """Return the side that `label` marks (`old`, `new`, `reason` or ""), and the remainder."""
    first, _, remainder = clean_name(label).partition(" ")
    words = set(split_name_words(first))
    # "New users" and "Old users" are two groups that exist at the same time.
    if first.lower() in ("old", "new") and not load_word_class("population").isdisjoint(
        split_name_words(remainder)[-1:]
    ):
        return "", label
    for side in ("old", "new", "reason"):
        if words and words <= load_word_class(side):
            return side, remainder.strip()
    return "", label


def is_step(label: str, value: str) -> bool:
    """Return whether a Before or After `label` has an instruction as its `value`, not a state."""
    match = _FIRST_TWO_WORDS.match(value[:80].lower())
    if not match or split_name_words(clean_name(label))[:1] not in (["before"], ["after"]):
        return False
    verb, following = match.groups()
    has_object = (
        following in load_word_class("determiner")
        and verb not in load_stop_words() | load_word_class("preposition")
        and not re.search(r"(?:[^e]ed|ing|[^s]s|ly)$", verb)
    )
    return has_object or (following != "by" and verb in load_word_class("imperative"))


def parse_statements(blocks: Sequence[SyntaxTreeNode], lines: list[str]) -> list[Statement]:
    """Return the statements in `blocks`, whose line ranges refer to `lines`."""
    statements: list[Statement] = []
    for previous, block in zip([None, *blocks], blocks, strict=False):
        if previous and block.type != "paragraph" and _introduces_hypothetical(previous, lines):
            continue
        if block.type == "table":
            statements += _parse_table(block, lines)
        elif block.type in ("paragraph", "heading"):
            statements += _parse_paragraph(block, lines)
        elif block.type in ("bullet_list", "ordered_list"):
            items = filter(None, (_parse_list_item(item, lines) for item in block.children))
            # Numbered steps stay together.
            statements += (s for s in items if block.type == "bullet_list" or _is_keyed_step(s))
    is_lone_paragraph = (
        len(statements) == 1
        and len(statements[0].value) > _MAX_LONE_VALUE_LENGTH
        and not _BULLET.match(lines[statements[0].lines.start])
    )
    return [] if is_lone_paragraph else statements


def _is_valid_label(label: str) -> bool:
    name = clean_name(label)
    words = split_name_words(name)
    return bool(parse_dotted_key(label)) or (
        0 < len(words) <= MAX_SEGMENT_WORDS
        and not all(word.isdigit() for word in words)
        and count_tokens(name) <= (12 if label.isascii() else 7)
        and not _CODE_LABEL.search(label)
    )


def _split_labeled_line(line: str) -> tuple[str, str] | None:
    """Return the label and value of `line`, or None if it is not a statement."""
    match = next(filter(None, (p.fullmatch(line.strip()) for p in _STATEMENT_PATTERNS)), None)
    if not match or not _is_valid_label(label := match["label"]):
        return None
    words = split_name_words(clean_name(label))
    is_sentence = len(words) > 1 and not load_word_class("sentence").isdisjoint(words)
    is_sentence &= not (words[:1] == ["run"] and match["value"].startswith("`"))
    is_sentence |= set(words) <= load_word_class("directive")
    is_unbalanced = label.count("`") % 2 or label.count("(") != label.count(")") or ". " in label
    is_label = parse_dotted_key(label) or not (is_sentence or is_unbalanced)
    return (label, match["value"].strip()) if is_label else None


def _introduces_hypothetical(block: SyntaxTreeNode, lines: list[str]) -> bool:
    """Return whether `block` ends like "I tried this:" or "For tests only:"."""
    line = lines[get_line_range(block)[-1]].rstrip("*_ ") if block.type == "paragraph" else ""
    words = set(split_name_words(line[-200:].rpartition(". ")[2]) if line.endswith(":") else ())
    markers = load_word_class("hypothetical") | load_word_class("obsolete")
    return bool(words & markers) and not words & load_word_class("new")


def _is_keyed_step(step: Statement) -> bool:
    """Return whether a numbered item has a dotted key, or an old and a new value."""
    children = (child for child in step.children if not is_step(child.label, child.value))
    sides = {split_change_label(child.label)[0] for child in children}
    return bool(parse_dotted_key(step.label)) or {"old", "new"} <= sides


def _parse_paragraph(block: SyntaxTreeNode, lines: list[str]) -> Iterator[Statement]:
    """Yield the labeled lines of `block` that are not part of a wrapped sentence."""
    pairs = {index: _split_labeled_line(lines[index]) for index in get_line_range(block)}
    for index, pair in pairs.items():
        if not pair or not pair[1]:
            continue
        is_start = pairs.get(index - 1, True) or lines[index - 1].rstrip().endswith((".", ":", "*"))
        is_end = (
            pairs.get(index + 1, True)
            or lines[index + 1].startswith(("---", "==="))
            or (
                len(lines[index]) < _MIN_WRAPPED_LINE_LENGTH
                and _SENTENCE_START.match(lines[index + 1])
            )
        )
        if (is_start and is_end) or parse_dotted_key(pair[0]):
            parts = list(map(_split_labeled_line, re.split(r" [|·•] (?=\*\*)", lines[index])))
            for label, value in filter(None, parts) if all(parts) else [pair]:
                yield Statement(label, value, range(index, index + 1))


def _parse_list_item(item: SyntaxTreeNode, lines: list[str]) -> Statement | None:
    span = get_line_range(item)
    if not item.children or item.children[0].type != "paragraph":
        return None
    first_line = _BULLET.sub("", lines[span.start], count=1)
    remainder = textwrap.dedent("\n".join(lines[span.start + 1 : span.stop])).strip("\n")
    label, value = _split_labeled_line(first_line) or ("", "")
    paragraph, *nested = item.children
    has_only_list = [node.type for node in nested] == ["bullet_list"]
    if not value and len(get_line_range(paragraph)) == 1 and has_only_list:
        children = tuple(parse_statements(nested, lines))
        label = label or (_split_labeled_line(f"{first_line.strip()}:") or ("", ""))[0]
        if label and len(children) == len(nested[0].children) == len({s.label for s in children}):
            return Statement(label, remainder, span, children)
        if not first_line.rstrip("*_ ").endswith((":", "：")):
            return None
    text = f"{value}\n{remainder}".strip()
    return Statement(label, text, span) if label and text else None


def _parse_table(table: SyntaxTreeNode, lines: list[str]) -> Iterator[Statement]:
    """Yield the rows of a table with the columns label and value, or label, old and new."""
    rows = [row for part in table.children for row in part.children]
    header, *body = [[cell.children[0].content for cell in row.children] for row in rows]
    sides, span = [split_change_label(name)[0] for name in header], get_line_range(table)
    is_change = "old" in sides[1:] and "new" in sides[1:]
    has_comments = len(header) == 3 and all(
        clean_name(name).lower() in load_word_class(word_class)
        for name, word_class in zip(header[1:], ("values", "comments"), strict=True)
    )
    column = sides.index("new", 1) if is_change else 1
    if (
        not (is_change or has_comments or len(header) == 2)
        or sides[0] in ("old", "new")
        or sides[column] == "old"
        or any(len(name) > _MAX_LONE_VALUE_LENGTH for name in header)
        # The parser drops the cells that exceed the header.
        or any(len(re.findall(r"(?<!\\)\|", lines[n].strip(" |"))) >= len(header) for n in span)
        or not all(cells[column] and _is_valid_label(cells[0]) for cells in body)
    ):
        return
    other_columns = [n for n in range(1, len(header)) if n != column and sides[n] != "old"]
    for cells in body:
        old_value = cells[sides.index("old", 1)] if is_change else ""
        comment = f" ({cells[2]})" if has_comments and cells[2].strip("-—– ") else ""
        reasons = (
            cells[n] if sides[n] else f"{header[n]}: {cells[n]}"
            for n in other_columns
            if cells[n] and is_change
        )
        yield Statement(cells[0], cells[column] + comment, span, (), old_value, "; ".join(reasons))
