"""Comparison of a file with memories that were remembered from it before `merge_base` existed.

Those were split at other boundaries, so a line counts as edited only if it differs from the file
as a whole, not merely from the matching fragment.
"""

import re
from difflib import SequenceMatcher

from keybook.extract.key_naming import split_name_words
from keybook.extract.splitter import Fragment
from keybook.operations.write.merge_bases import MIN_DISTINCTIVE_LENGTH, MergeBase


class LegacyComparison:
    """Compares the current `text` of a file with the legacy ones among its `bases`."""

    def __init__(self, text: str, bases: list[MergeBase]) -> None:
        self._bases = [base for base in bases if base.legacy_text]
        lines = text.split("\n") if self._bases else []
        self._file_lines = set(map(_normalize_line, lines))
        self._headings = {_normalize_line(line) for line in lines if line.startswith("#")}
        self._base_lines = {
            _normalize_line(line) for base in self._bases for line in base.legacy_text.split("\n")
        }

    def is_stored(self, fragment: Fragment) -> bool:
        """Return whether the legacy memories contain every line of `fragment`."""
        first, *others = fragment.value.split("\n")
        is_known = (
            fragment.is_fact
            and any(_ends_with_value(line, fragment.path[-1], first) for line in self._base_lines)
        ) or (
            (not fragment.is_fact or len(first) >= MIN_DISTINCTIVE_LENGTH) and self._is_known(first)
        )
        return bool(self._bases) and is_known and all(map(self._is_known, others))

    def is_in_file(self, base: MergeBase) -> bool:
        """Return whether the file still contains every line of the legacy `base`."""
        lines = base.legacy_text.split("\n")
        return bool(base.legacy_text) and all(self._is_present(base, line) for line in lines)

    def apply_edits(self, base: MergeBase, fragment: Fragment) -> str:
        """Return the text of `base` with those differences from `fragment` that are edits."""
        old, new = base.legacy_text.split("\n"), fragment.value.split("\n")
        if not base.legacy_text or (fragment.is_fact and not self.is_in_file(base)):
            return fragment.value
        if self.is_in_file(base) and self.is_stored(fragment):
            return base.legacy_text
        lines = []
        for tag, start, stop, new_start, new_stop in SequenceMatcher(None, old, new).get_opcodes():
            lines += [s for s in old[start:stop] if tag == "equal" or self._is_present(base, s)]
            lines += [s for s in new[new_start:new_stop] if not self._is_known(s)]
        is_replaced_fact = fragment.is_fact and len(old) == len(new) == 1
        return fragment.value if is_replaced_fact else "\n".join(lines)

    def _is_known(self, line: str) -> bool:
        line = _normalize_line(line)
        return (
            not line
            or line in self._base_lines
            or line in self._headings
            or any(_ends_with_value(line, b.proposed_key, b.legacy_text) for b in self._bases)
        )

    def _is_present(self, base: MergeBase, line: str) -> bool:
        return (
            line.startswith("```")
            or _normalize_line(line) in self._file_lines
            or any(_ends_with_value(each, base.proposed_key, line) for each in self._file_lines)
        )


def _normalize_line(line: str) -> str:
    return re.sub(r"[*|]", "", line).strip("#- \t")


def _ends_with_value(line: str, key: str, value: str) -> bool:
    """Return whether the normalized `line` is a label, as in `key`, and then `value`."""
    value = _normalize_line(value.partition("\n")[0])
    if not value or not line.endswith(value):
        return False
    label = line.removesuffix(value)
    has_key_word = key.rpartition(".")[2].partition("_")[0] in split_name_words(label)
    is_label = label.endswith(("  ", ": ", "= ", "— ", "=", "："))
    return is_label and (has_key_word or len(value) >= MIN_DISTINCTIVE_LENGTH)
