"""Assembly of `kb context` output: sections of lines within a token budget."""

from collections.abc import Iterable
from typing import NamedTuple

from keybook.model.fields import shorten_text
from keybook.model.token_count import count_tokens

_ARTICLES = ("an", "the")  # "a" can be a name, as in "plan A"
_MIN_DUPLICATE_WORDS = 6
"""A shorter value means little without its key: two memories may both be `true`."""
_MAX_OVERSIZED_LINES = 8


class ContextLine(NamedTuple):
    key: str
    """The memory that it shows; empty for a line about several."""
    text: str
    value: str = ""
    """What is compared to detect duplicates."""


class ContextBuilder:
    """Collects lines under headings, without duplicates, in at most `budget` tokens."""

    def __init__(self, budget: int, excluded_keys: Iterable[str] = ()) -> None:
        self.remaining_tokens = budget
        self.keys: list[str] = []
        self._sections: dict[str, list[str]] = {}
        self._skipped_keys = set(excluded_keys)
        self._keys_by_words: dict[tuple[str, ...], list[str]] = {}

    def add_lines(
        self, heading: str, lines: Iterable[ContextLine], budget_fraction: float = 1.0
    ) -> None:
        """Add non-duplicate `lines`, shortened or dropped to fit `budget_fraction` of the rest."""
        section_budget, oversized_count = self.remaining_tokens * budget_fraction, 0
        for line in lines:
            if line.key and line.key in self._skipped_keys:
                continue
            words = _normalize_value(line.value)
            duplicate_keys = self._keys_by_words.get(words, ())
            if any(not _is_same_attribute(line.key, key) for key in duplicate_keys):
                continue
            heading_tokens = 0 if heading in self._sections else count_tokens(f"## {heading}\n")
            text = f"- {line.text}"
            if heading_tokens + count_tokens(f"{text}\n") > section_budget:
                text = shorten_text(text, 140)
            if (token_count := heading_tokens + count_tokens(f"{text}\n")) > section_budget:
                if (oversized_count := oversized_count + 1) == _MAX_OVERSIZED_LINES:
                    return
                continue
            section_budget -= token_count
            self._append_line(heading, line, text)

    def add_required_lines(self, heading: str, lines: Iterable[ContextLine]) -> int:
        """Add `lines` in full, even beyond the budget, and return their token count."""
        initial_tokens = self.remaining_tokens
        for line in lines:
            if line.key not in self._skipped_keys:
                self._append_line(heading, line, f"- {line.text}")
        return initial_tokens - self.remaining_tokens

    def _append_line(self, heading: str, line: ContextLine, text: str) -> None:
        if heading not in self._sections:
            self.remaining_tokens -= count_tokens(f"## {heading}\n")
        self.remaining_tokens -= count_tokens(f"{text}\n")
        self._sections.setdefault(heading, []).append(text)
        self.keys += [line.key] if line.key else []
        self._skipped_keys.add(line.key)
        if len(words := _normalize_value(line.value)) >= _MIN_DUPLICATE_WORDS:
            self._keys_by_words.setdefault(words, []).append(line.key)

    def render_lines(self, heading_order: Iterable[str]) -> list[str]:
        """Return the markdown lines of the non-empty sections, in `heading_order`."""
        headings = (heading for heading in heading_order if heading in self._sections)
        return [line for name in headings for line in (f"## {name}", *self._sections[name])]


def _normalize_value(value: str) -> tuple[str, ...]:
    """Return the words of `value` without case, articles and sentence punctuation."""
    words = (word.rstrip(".,;") for word in value.casefold().split())
    return tuple(word for word in words if word not in _ARTICLES)


def _is_same_attribute(key: str, other_key: str) -> bool:
    """Return whether the keys are one attribute of two subjects, as staging.db and prod.db."""
    segments, other_segments = key.split("."), other_key.split(".")
    return len(segments) == len(other_segments) > 1 and segments[-1] == other_segments[-1]
