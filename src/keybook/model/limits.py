"""The documented size limits on input, and their validation."""

from keybook.model.errors import InvalidInputError

MAX_VALUE_BYTES = 1_000_000
MAX_FRONT_MATTER_BYTES = 64_000
MAX_FILE_BYTES = 2 * (MAX_VALUE_BYTES + MAX_FRONT_MATTER_BYTES)  # allows for CRLF line endings
MAX_REMEMBER_BYTES = 5_000_000
MAX_KEY_BYTES = 200
MAX_KEY_SEGMENTS = 16
MAX_QUERY_LENGTH = 10_000


def validate_size(max_bytes: int, text: str, subject: str) -> None:
    """Raise if `text` is over `max_bytes` in UTF-8. `subject` names it in the error."""
    if len(text) > max_bytes or len(text.encode(errors="replace")) > max_bytes:
        raise create_size_error(max_bytes, subject)


def is_session_id(text: str) -> bool:
    return 0 < len(text) <= 200 and text.isprintable()


def validate_query_length(query: str) -> None:
    if len(query) > MAX_QUERY_LENGTH:
        raise InvalidInputError(
            f"The query has {len(query):,} characters, over the limit of {MAX_QUERY_LENGTH:,}.",
            "Shorten it.",
        )


def create_size_error(max_bytes: int, subject: str) -> InvalidInputError:
    """Return the error for an input, named by `subject`, that is over `max_bytes`."""
    size = f"{max_bytes // 1_000_000} MB" if max_bytes >= 1_000_000 else f"{max_bytes // 1000} KB"
    return InvalidInputError(
        f"{subject} is over the limit of {size}.", "Shorten it, or split it into several parts."
    )
