"""Truncation and pagination of replies that exceed their token budget."""

from keybook.model.errors import InvalidInputError
from keybook.model.token_count import count_tokens, truncate_to_tokens

DEFAULT_TOKEN_BUDGET = 2000

_FOOTER_TOKENS = 30


def _fit_prefix(text: str, budget: int) -> str:
    """Return the prefix of `text` that fits `budget` with a footer, preferably whole lines."""
    part = truncate_to_tokens(text, max(budget - _FOOTER_TOKENS, 4)) or text[:1]
    end = part.rfind("\n", len(part) * 3 // 4)
    return part[: end + 1] if end >= 0 else part


def truncate_reply(text: str, hint: str) -> str:
    """Return `text`; if it exceeds `DEFAULT_TOKEN_BUDGET`, truncate it and append `hint`."""
    return (
        text
        if count_tokens(text) <= DEFAULT_TOKEN_BUDGET
        else f"{_fit_prefix(text, DEFAULT_TOKEN_BUDGET)}\n[Cut. {hint}]"
    )


def paginate_reply(text: str, offset: int, budget: int) -> str:
    """Return the page of `text` at character `offset`, with a footer that has the next offset."""
    if offset and offset >= len(text):
        raise InvalidInputError(
            f"Invalid offset {offset}: the reply has {len(text)} characters.",
            "Pass a smaller offset.",
        )
    rest = text[offset:]
    if count_tokens(rest) <= budget:
        return rest
    part = _fit_prefix(rest, budget)
    remaining_length = len(rest) - len(part)
    if not remaining_length:
        return part
    next_call = f"repeat this call with offset={offset + len(part)}"
    return f"{part}\n[{remaining_length:,} more characters: {next_call}]"
