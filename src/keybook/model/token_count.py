"""Estimation of the number of language model tokens in a text."""

import re

_OTHER_SCRIPT = "[^\0-\u024f]"
_IDEOGRAPHIC = "[^\0-\u2e7f]"


def count_tokens(text: str) -> int:
    """Estimate the tokens in `text`: 1/4 per Latin character, 1 per ideograph, else 1/2."""
    quarters = len(text)
    if not text.isascii():
        quarters += len(re.findall(_OTHER_SCRIPT, text)) + 2 * len(re.findall(_IDEOGRAPHIC, text))
    return -(-quarters // 4)


def truncate_to_tokens(text: str, budget: int) -> str:
    """Return approximately the longest prefix of `text` that has at most `budget` tokens."""
    text = text[: max(budget, 0) * 4]
    while (excess := count_tokens(text) - max(budget, 0)) > 0:
        text = text[:-excess]
    return text
