"""Render a word diff as HTML."""

from html import escape

from markupsafe import Markup

from keybook.model.sanitize import escape_control_characters
from keybook.model.word_diff import diff_words

_CONTEXT_LENGTH, _MAX_PREVIEW_LENGTH = 100, 3_000


def render_diff(old: str, new: str, full_url: str | None = None) -> Markup:
    """Return every change from `old` to `new` as HTML, with long unchanged text elided.

    With `full_url`, a long diff ends after `_MAX_PREVIEW_LENGTH` characters with a link to it.
    """
    parts, length = [], 0
    for is_equal, removed, added in diff_words(old, new):
        part = (
            _render_context(removed)
            if is_equal
            else _render_change("del", removed) + _render_change("ins", added)
        )
        length += len(part)
        if full_url and length > _MAX_PREVIEW_LENGTH and not is_equal:
            parts.append(f' <a href="{escape(full_url)}">Show the whole difference</a>')
            break
        parts.append(part)
    return Markup("".join(parts))


def _escape_text(text: str) -> str:
    return escape(escape_control_characters(text))


def _render_change(tag: str, text: str) -> str:
    return f"<{tag}>{_escape_text(text)}</{tag}>" if text else ""


def _render_context(text: str) -> str:
    """Return the unchanged `text`; if it is long, at most `_CONTEXT_LENGTH` of each end."""
    if len(text) <= 3 * _CONTEXT_LENGTH:
        return _escape_text(text)
    # Cut at spaces if there are any, so that no partial word looks like a change.
    head = text[:_CONTEXT_LENGTH].rsplit(" ", 1)[0]
    tail = text[-_CONTEXT_LENGTH:].split(" ", 1)[-1]
    elided_length = len(text) - len(head) - len(tail)
    gap = f'<span class="gap" title="{elided_length} unchanged characters"> … </span>'
    return _escape_text(head) + gap + _escape_text(tail)
