"""Errors as text."""

from keybook.model.errors import KeybookError
from keybook.render.buffer import TextBuffer


def render_error(error: KeybookError) -> TextBuffer:
    message, hint = sanitize_error(error)
    return TextBuffer().add_line(("error: ", "bold red"), message).add_line(("hint: ", "dim"), hint)


def sanitize_error(error: KeybookError) -> list[str]:
    """Return the message and the hint, each on one line and with credentials redacted."""
    from keybook.model.credentials import redact_credentials

    return [" ".join(redact_credentials(text).splitlines()) for text in (error.message, error.hint)]
