"""The Jinja environment, with autoescaping, and its filters and globals."""

from datetime import datetime

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from keybook.model.credentials import redact_credentials
from keybook.model.fields import format_extra_fields, shorten_text
from keybook.model.sanitize import escape_control_characters, format_count
from keybook.web import diff, highlight, markdown
from keybook.web.fix_buttons import get_fix_buttons


def _format_datetime(timestamp: str) -> Markup:
    """Return the ISO `timestamp` as a `<time>` element in the local time zone."""
    local = datetime.fromisoformat(timestamp).astimezone()
    label = f"{_format_date(local.isoformat())}, {local:%H:%M}"
    return Markup('<time datetime="{}">{}</time>').format(timestamp, label)


def _format_date(date: str) -> str:
    day = datetime.fromisoformat(date)
    return f"{day.day} {day:%b %Y}"


templates = Environment(
    loader=PackageLoader("keybook.web"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
    finalize=lambda value: escape_control_characters(value) if type(value) is str else value,
)
templates.filters |= {
    "format_datetime": _format_datetime,
    "format_date": _format_date,
    "render_inline_code": highlight.render_inline_code,
    "format_extra_fields": format_extra_fields,
    "format_count": format_count,
    "format_number": "{:,}".format,
    "shorten_text": lambda text, length=80: shorten_text(str(text), length),
    "highlight_words": highlight.highlight_words,
    "redact_credentials": redact_credentials,
    "get_fix_buttons": get_fix_buttons,
}
templates.globals |= {
    "render_diff": diff.render_diff,
    "render_markdown": markdown.render_markdown,
}
