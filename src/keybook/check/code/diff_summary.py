"""What a diff removed and edited, reduced in one pass so that memory stays bounded."""

from collections.abc import Iterable, Sequence

from keybook.check.code.behavior import BehaviorMatcher
from keybook.check.code.edits import ValueEdit, iterate_value_edits
from keybook.check.code.file_types import is_auxiliary
from keybook.check.code.lines import Line
from keybook.check.code.occurrences import MAX_LINE_LENGTH, split_term, split_words
from keybook.git.diff import FileDiff


class DiffSummary:
    def __init__(self, file_diffs: Iterable[FileDiff], lines: Sequence[Line]) -> None:
        """Summarize `file_diffs`, and match their removed code against `lines`."""
        self._removed_words: set[bytes] = set()
        self.value_edits: list[ValueEdit] = []
        self.behavior = BehaviorMatcher(lines)
        for file_diff in file_diffs:
            removed = (line for hunk in file_diff.hunks for line in hunk.removed)
            short_lines = "\n".join(line for line in removed if len(line) < MAX_LINE_LENGTH)
            self._removed_words |= split_words(short_lines.encode())
            if not is_auxiliary(file_diff.old_path or file_diff.new_path):
                self.value_edits += iterate_value_edits(file_diff)
                self.behavior.add_file(file_diff)

    @property
    def has_removals(self) -> bool:
        return bool(self._removed_words)

    def has_removed_any_word(self, text: str) -> bool:
        """Whether at least one word of `text` is on some removed line."""
        return not self._removed_words.isdisjoint(split_words(text.encode(errors="replace")))

    def has_removed(self, term: str) -> bool:
        """Whether each word of `term` is on some removed line, even if it was added again."""
        return self._removed_words.issuperset(split_term(term))
