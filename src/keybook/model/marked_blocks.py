"""Generated blocks in a markdown file, between the comments `NAME:begin` and `NAME:end`."""

import re
from collections.abc import Iterator


class MarkerError(ValueError):
    """A text has markers, but not exactly one pair in the right order."""


def render_marked_block(body: str, name: str = "kb") -> str:
    return f"<!-- {name}:begin -->\n{body}\n<!-- {name}:end -->"


def iter_prose_lines(text: str) -> Iterator[re.Match[str]]:
    """Yield the non-empty lines outside code fences; a marker inside one is only an example."""
    fence = ""
    for line in re.finditer(r"[^\r\n]+", text):
        match = re.fullmatch(r"\s*(`{3,}(?!.*`)|~{3,})(.*)", line[0])
        if fence:
            if match and match[1].startswith(fence) and not match[2].strip():
                fence = ""
        elif match:
            fence = match[1]
        else:
            yield line


def find_block_span(text: str, name: str = "kb") -> tuple[int, int] | None:
    """Return the start and end offsets of the block `name` with its markers, or None if absent."""
    begin_marker, _, end_marker = render_marked_block("", name).split("\n")
    markers = [
        line for line in iter_prose_lines(text) if line[0].strip() in (begin_marker, end_marker)
    ]
    if not markers:
        return None
    if [line[0].strip() for line in markers] != [begin_marker, end_marker]:
        raise MarkerError(f"it needs one {begin_marker} and then one {end_marker}, or neither")
    return markers[0].start(), markers[1].end()


def detect_line_ending(text: str) -> str:
    """Return the last line ending in `text`, or LF if it has none."""
    index = max(text.rfind("\n"), text.rfind("\r"))
    return "\n" if index < 0 else "\r\n" if text.endswith("\r\n", 0, index + 1) else text[index]


def replace_block(text: str, span: tuple[int, int], block: str) -> str:
    """Return `text` with `block` at `span`, converted to the line ending of the old block."""
    start, stop = span
    return text[:start] + block.replace("\n", detect_line_ending(text[:stop])) + text[stop:]


def blank_generated_block(text: str) -> str:
    """Return `text` with the lines of kb's block emptied, unless its markers are invalid."""
    try:
        span = find_block_span(text) if "kb:begin" in text else None
    except MarkerError:
        return text
    return text[: span[0]] + "\n" * text.count("\n", *span) + text[span[1] :] if span else text
