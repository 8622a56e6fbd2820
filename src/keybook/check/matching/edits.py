"""A change to a memory as edits: the claims that it added, removed or rewrote."""

import re
from functools import cached_property, lru_cache
from itertools import chain

from keybook.check.claims.parser import Claim, ParsedMemory
from keybook.check.values.types import Value, are_values_compatible, have_equal_value

_TOKEN = re.compile(r"[\w.#@/~-]*\w(?:[\w./:@+=-]*\w)?")
_LITERAL = re.compile(r"\w[./:@_=-]\w|^[./#@~-]+\w|[a-z][A-Z]|[A-Za-z]\d|\d{3}")
_CODE_SPAN = re.compile(r"`([^`]{2,80})`")
_MIN_REWRITE_SIMILARITY = 0.25


@lru_cache(4096)
def extract_literals(text: str) -> frozenset[str]:
    """Paths, hosts, flags, identifiers and code spans: text that others quote exactly."""
    tokens = (x for x in _TOKEN.findall(text) if not (x.isalpha() and x.islower()))
    literals = {*filter(_LITERAL.search, tokens), *_CODE_SPAN.findall(text)}
    literals.update(
        [part for token in literals for part in token.split("/") if _LITERAL.search(part)]
    )
    return frozenset(literals)


class ClaimEdit:
    """One claim before and after a change. An added claim has no `old`, a removed one no `new`."""

    def __init__(
        self, old: Claim | None, new: Claim | None, before: ParsedMemory, after: ParsedMemory
    ) -> None:
        self.old, self.new, self.before, self.after = old, new, before, after
        claim = new or old
        assert claim
        self.claim = claim
        self.memory = after if new else before
        old_words = old.affirmed_words if old else frozenset()
        self.removed_words = old_words - new.affirmed_words if old and new else old_words
        self.all_words = claim.all_words | old_words if old else claim.all_words
        self.removed_terms = frozenset(
            word
            for word in self.removed_words
            if old and (word in old.names or len(old.words) <= 2)
        )
        """The removed names, and the removed words that were the whole value."""

    def find_removed_text(self, claim: Claim) -> str:
        """How `claim` spells something that this edit removed; empty if it has nothing of it."""
        literals = (x for x in self.removed_literals if contains_literal(claim.current_text, x))
        values = (
            claim.text[value.start : value.end]
            for value in claim.values
            if any(are_values_compatible(value, x) for x in self.removed_values)
        )
        terms, words = (
            [x.text for x in claim.content_words if x.concept in concepts - claim.negated]
            for concepts in (self.removed_terms, self.removed_words)
        )
        return max(literals, key=len, default="") or next(chain(terms, values, words), "")

    def shares_only_fragments(self, claim: Claim) -> bool:
        """Whether all that `claim` has of the removed text is words inside a replaced literal.

        `npm run test` does not rely on `test-coverage`, but `security/` relies on `src/security/`.
        """
        held_words = self.removed_words & claim.words
        if not (held_words and held_words <= self._literal_fragments):
            return False
        text = claim.current_text
        if any(contains_literal(text, x) for x in self.removed_literals) or have_equal_value(
            self.removed_values, claim.values
        ):
            return False
        old_literals = "\n".join(self.removed_literals)
        return not any(
            re.search(rf"(?<![\w.:-]){re.escape(part.strip('/'))}(?![\w:-]|\.\w)", old_literals)
            and not (self.new and contains_literal(self.new.current_text, part))
            for part in extract_literals(text)
            if part.strip("/")
        )

    @cached_property
    def _literal_fragments(self) -> frozenset[str]:
        """The removed words, except known names, that occur only as parts of replaced literals."""
        if not (self.old and self.new):
            return frozenset()
        text = self.old.current_text
        if extract_literals(self.new.current_text) <= extract_literals(text):
            return frozenset()
        offsets = {
            offset
            for literal in self.removed_literals
            if not literal.isalnum()
            for match in re.finditer(re.escape(literal), text)
            for offset in range(*match.span())
        }
        return self.removed_words.difference(
            word.concept
            for word in self.old.content_words
            if word.start not in offsets or word.concept[0] == "@"
        )

    def list_added_texts(self) -> list[str]:
        words = [x.text for x in self.claim.content_words if x.concept in self.added_words]
        return [self.claim.text[value.start : value.end] for value in self.added_values] or words

    @cached_property
    def added_words(self) -> frozenset[str]:
        new_words = self.new.affirmed_words if self.new else frozenset()
        return new_words - self.old.affirmed_words if self.old else new_words

    @cached_property
    def kept_words(self) -> frozenset[str]:
        old_words = self.old.affirmed_words if self.old else frozenset()
        return (old_words - self.removed_words) | self.claim.subject

    @cached_property
    def removed_values(self) -> list[Value]:
        return _subtract_values(self.old, self.new)

    @cached_property
    def added_values(self) -> list[Value]:
        return _subtract_values(self.new, self.old)

    @cached_property
    def removed_literals(self) -> list[str]:
        return _subtract_literals(self.old, self.new)

    @cached_property
    def added_literals(self) -> list[str]:
        return _subtract_literals(self.new, self.old)


def _subtract_values(claim: Claim | None, other: Claim | None) -> list[Value]:
    other_values = other.values if other else []
    return [
        x
        for x in (claim.values if claim else ())
        if not any(are_values_compatible(x, y) for y in other_values)
    ]


def _subtract_literals(claim: Claim | None, other: Claim | None) -> list[str]:
    literals = extract_literals(claim.current_text) if claim else frozenset()
    return sorted(x for x in literals if not (other and contains_literal(other.current_text, x)))


def contains_literal(text: str, literal: str) -> bool:
    """Whether `text` has `literal`, and not just as the start or end of a longer word."""
    start = text.find(literal)
    while start >= 0:
        end = start + len(literal)
        is_joined_left = literal[0].isalnum() and text[start - 1 : start].isalnum()
        if not (is_joined_left or text[end : end + 1].isalnum()):
            return True
        start = text.find(literal, end)
    return False


def list_edits(before: ParsedMemory, after: ParsedMemory) -> list[ClaimEdit]:
    """Pair each added claim with the removed claim that it most resembles."""
    if not before.claims:
        return [ClaimEdit(None, claim, before, after) for claim in after.prose_claims]
    old_texts, new_texts = ({claim.text for claim in x.claims} for x in (before, after))
    removed = [claim for claim in before.claims if claim.text not in new_texts]
    added = [claim for claim in after.claims if claim.text not in old_texts]
    by_word: dict[str, list[int]] = {}
    for index, claim in enumerate(removed):
        for word in claim.words:
            by_word.setdefault(word, []).append(index)
    similarities = sorted(
        (-len(new.words & removed[i].words) / len(new.words | removed[i].words), i, j)
        for j, new in enumerate(added)
        for i in {i for word in new.words for i in by_word.get(word, ())[:20]}
    )
    old_by_new: dict[int, int] = {}
    unpaired = dict.fromkeys(range(len(removed)))
    for similarity, i, j in similarities:
        if -similarity >= _MIN_REWRITE_SIMILARITY and i in unpaired and j not in old_by_new:
            old_by_new[j] = i
            del unpaired[i]
    # A claim that was replaced whole has no word in common with its successor.
    rest = [j for j in range(len(added)) if j not in old_by_new]
    if len(unpaired) == 1 or len(unpaired) == len(rest):
        for i, j in zip(list(unpaired), rest, strict=False):
            old_by_new[j] = i
            del unpaired[i]
    edits = [
        ClaimEdit(removed[old_by_new[j]] if j in old_by_new else None, new, before, after)
        for j, new in enumerate(added)
        if j in old_by_new or not new.is_code
    ]
    return edits + [ClaimEdit(removed[i], None, before, after) for i in unpaired]
