"""Render text as HTML with highlighted words."""

import re
from collections.abc import Iterable, Sequence

from markupsafe import Markup

from keybook.model.sanitize import escape_control_characters, split_at_words


def highlight_words(text: str, words: Sequence[str]) -> Markup:
    """Return `text` as HTML with each of `words` in a `<mark>` element."""
    return _wrap_odd_parts("mark", map(escape_control_characters, split_at_words(text, words)))


def render_inline_code(text: str, words: Sequence[str] = ()) -> Markup:
    """Like `highlight_words`, and render backtick spans as `<code>` elements."""
    parts = (highlight_words(part, words) for part in re.split(r"`([^`]+)`", text))
    return _wrap_odd_parts("code", parts)


def _wrap_odd_parts(tag: str, parts: Iterable[str]) -> Markup:
    """Join `parts` as escaped HTML, with each one at an odd index in a `tag` element."""
    return Markup().join(
        Markup("<{0}>{1}</{0}>").format(tag, part) if index % 2 else part
        for index, part in enumerate(parts)
    )
