"""Rendering of word-level diffs."""

from keybook.model.word_diff import diff_words
from keybook.render.buffer import DIM, Span, TextBuffer

_REMOVED_STYLE, _ADDED_STYLE = "red strike", "bold green"

_CONTEXT_LENGTH = 60


def format_word_diff(buffer: TextBuffer, old: str, new: str) -> list[Span]:
    """Return the diff as colored spans, or with git's [-old-]{+new+} marks if unstyled."""
    spans: list[Span] = []
    for is_equal, old_part, new_part in diff_words(old, new):
        if is_equal and len(old_part) > 4 * _CONTEXT_LENGTH:
            spans += [old_part[:_CONTEXT_LENGTH], (" … ", DIM), old_part[-_CONTEXT_LENGTH:]]
        elif is_equal:
            spans.append(old_part)
        else:
            trailing = " " if old_part.endswith(" ") and new_part.endswith(" ") else ""
            old_part, new_part = old_part.removesuffix(trailing), new_part.removesuffix(trailing)
            if old_part:
                spans.append((old_part if buffer.is_styled else f"[-{old_part}-]", _REMOVED_STYLE))
            if old_part and new_part and buffer.is_styled:
                spans.append(" ")
            if new_part:
                spans.append((new_part if buffer.is_styled else f"{{+{new_part}+}}", _ADDED_STYLE))
            spans.append(trailing)
    return spans
