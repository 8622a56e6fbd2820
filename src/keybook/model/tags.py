"""The tags of a memory: those in its front matter, and inline ones such as `#ops/oncall`."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any

_TAG_FIELDS = ("tags", "tag")
# The literal `#` comes first, so that the regex engine skips ahead to it.
_CANDIDATE = r"#(?<!\S#)([^\s#]+)"
_LINK_OR_HTML = (
    r"\[\[[^\[\]\n]*\]\]|\[[^\[\]\n]*\]\([^()\n]*\)|^ {0,3}\[[^\[\]\n^]+\]:.*"
    r"|<!--(?s:.*?)(?:-->|\Z)|<(style|script|pre|code)\b(?s:.*?)(?:</\1>|\Z)|<[a-zA-Z][^<>]*>"
)
# A short hexadecimal word such as `cafe`, `e2e` or `2fa` is a tag, not a color.
_HEX_COLOR = (
    r"(?i)(?=[0-9a-f]+$)(?:(?=.*\d).{6,}|(?=.*(?:0|\d\d|(.)\1\d|\d(.)\2)).{3,4}"
    r"|(.)\3{2,3}|(?:(.)\4){3,4}|(..)\5\5)"
)


def normalize_tag(name: str) -> str:
    """Return the form in which tags are compared: case-folded NFC, without a leading `#`."""
    return unicodedata.normalize("NFC", name.strip().lstrip("#").strip("/").casefold())


def list_tags(raw_fields: Mapping[str, Any], value: str) -> tuple[str, ...]:
    """Return the unique tags of the front matter `raw_fields`, then those inline in `value`.

    Each tag keeps its first spelling, without the leading `#`.
    """
    if not raw_fields and "#" not in value:
        return ()
    tags: dict[str, str] = {}
    for tag in (*_iterate_field_tags(raw_fields), *_iterate_inline_tags(value)):
        if normalized := normalize_tag(tag):
            tags.setdefault(normalized, tag.strip().lstrip("#"))
    return tuple(tags.values())


def expand_nested_tags(tags: Iterable[str]) -> set[str]:
    """Return the normalized `tags` and their ancestors: `ops/oncall` also yields `ops`."""
    return {
        "/".join(segments[:length])
        for segments in (normalize_tag(tag).split("/") for tag in tags)
        for length in range(1, len(segments) + 1)
    } - {""}


def _iterate_field_tags(raw_fields: Mapping[str, Any]) -> Iterator[str]:
    """Yield the items of `tags` and `tag`. Commas separate a string, and so does ` #`."""
    for name, field_value in raw_fields.items():
        if name.lower() in _TAG_FIELDS and field_value:
            items = field_value.split(",") if isinstance(field_value, str) else field_value
            for item in items if isinstance(items, Iterable) else [items]:
                if item and not isinstance(item, list | dict):
                    text = str(item).strip()
                    yield from re.split(r"\s+#", text) if text.startswith("#") else [text]


def _iterate_inline_tags(value: str) -> Iterator[str]:
    """Yield the tags in the markdown `value`, outside code, links and HTML."""
    if not any(_iterate_candidates(value)):
        return
    if re.search(r"`|~~~|    |\t", value):
        from keybook.model.markdown_spans import mask_code

        value = mask_code(value)
    yield from _iterate_candidates(re.sub(_LINK_OR_HTML, "\0", value, flags=re.MULTILINE))


def _iterate_candidates(text: str) -> Iterator[str]:
    """Yield each tag name that follows whitespace and `#` in `text`, regardless of context."""
    for match in re.finditer(_CANDIDATE, text):
        # An inner dot is part of the name, as in Dendron's `#stage.germ`.
        name = "".join(takewhile(_is_tag_character, match[1])).partition("..")[0].rstrip("./-")
        is_number = all(character.isdigit() or character in "./-_" for character in name)
        if not is_number and name[0] not in "./-" and not re.fullmatch(_HEX_COLOR, name):
            yield name


def _is_tag_character(character: str) -> bool:
    """Return whether `character` is a letter, mark, digit, emoji, `_`, `-`, `/` or `.`."""
    category = unicodedata.category(character)
    return category[0] in "LMN" or category == "So" or character in "_-/."
