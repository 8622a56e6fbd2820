"""Parsing of a memory into claims, each with its subject, scopes, values and negation.

Most claims are never compared with another, so only their concepts are computed eagerly.
"""

import re
from bisect import bisect_left
from collections import Counter
from functools import cached_property, lru_cache
from itertools import chain, islice, zip_longest

from keybook.check.claims.lexicon import Lexicon, get_marker_words
from keybook.check.claims.negation import find_negated_concepts
from keybook.check.claims.sentences import Statement, split_statements
from keybook.check.claims.tokens import Word, tokenize_text
from keybook.check.values.parser import find_values
from keybook.check.values.types import Value
from keybook.text.tokenizer import split_words, stem_word

_NEARBY_CLAIMS = 12

_NAME_SPELLING = re.compile(r".[a-z]*[A-Z]|[A-Za-z]+\d|\w\.[a-z]{2}")
_API_VERSION = re.compile(r"v\d{1,2}")
_INACTIVE_STATUS = re.compile(
    r"status(?<!\wstatus)\W+(?:rejected|superseded|deprecated|withdrawn|proposed)"
)

Scopes = dict[str, set[str]]
"""The values of each dimension, such as "staging" of the environment."""


class KeyContext:
    """The concepts and scopes of a key, and of a heading under it."""

    def __init__(self, key: str, heading: str, lexicon: Lexicon) -> None:
        self.key, self._lexicon = key, lexicon
        self._name = f"{key.replace('.', ' ')} {heading}" if heading else key.replace(".", " ")
        self._tokens = tokenize_text(self._name, lexicon, is_key=True)
        self._leaf_words = leaf_words = split_words(heading or key.rpartition(".")[2])
        self.words = [word for word in self._tokens if word.concept]
        spellings = {word.concept: word.normalized for word in self.words}
        self.subject = frozenset(spellings)
        self.leaf = frozenset(
            [x for x, spelling in spellings.items() if spelling.rpartition(" ")[2] in leaf_words]
        )
        """The concepts of the heading, or else of the key's last segment."""

    @cached_property
    def first_segment(self) -> frozenset[str]:
        """The concepts that only the key's first segment has."""
        end = self._name.find(" ")
        return self.subject - {word.concept for word in self.words if word.start > end}

    @cached_property
    def scopes(self) -> Scopes:
        return _extend_scopes({}, self._tokens, self._lexicon)

    @property
    def is_negative(self) -> bool:
        """True for a key such as `signup.disabled`, under which "true" is a negation."""
        return not get_marker_words("off").isdisjoint(self._leaf_words)


_get_key_context = lru_cache(maxsize=64)(KeyContext)
"""The values of one key share its context."""


class Claim:
    """One statement, with the context from the memory's key and from the heading above it."""

    def __init__(self, statement: Statement, context: KeyContext, lexicon: Lexicon) -> None:
        self.text, self.start, _, self.current_text, self.is_code = statement
        self.context, self.subject, self.lexicon = context, context.subject, lexicon
        self.tokens = tokenize_text(self.current_text, lexicon, context.leaf)
        self.values: list[Value] = []
        value_offsets: set[int] = set()
        is_sentence = len(self.tokens) > 2
        for value in find_values(self.current_text, context.key):
            if not (is_sentence and _API_VERSION.fullmatch(self.text, value.start, value.end)):
                self.values.append(value)
                value_offsets.update(range(value.start, value.end))
        self._value_offsets = value_offsets
        self.content_words = [
            word for word in self.tokens if word.concept and word.start not in value_offsets
        ]
        self.words = frozenset([word.concept for word in self.content_words])
        self.all_words = self.words | self.subject

    @cached_property
    def scopes(self) -> Scopes:
        # A value sets no scope: not "staging" on its own, nor the "min" of "15 min".
        if " " not in self.text:
            return self.context.scopes
        offsets = self._value_offsets
        words = [x for x in self.tokens if x.normalized != "min" or x.start not in offsets]
        return _extend_scopes(self.context.scopes, words, self.lexicon)

    @cached_property
    def _negations(self) -> tuple[frozenset[str], frozenset[str]]:
        key_subject = self.context.leaf or self.subject  # `signup.enabled` is about signup
        negated, conditionally_negated = find_negated_concepts(
            self.tokens, self.current_text, self._value_offsets, key_subject
        )
        if not self.words and not self.values and self.context.is_negative:
            negated = key_subject - negated
        return negated, conditionally_negated

    @property
    def negated(self) -> frozenset[str]:
        return self._negations[0]

    @property
    def conditionally_negated(self) -> frozenset[str]:
        """The concepts that are negated only in a condition: "if there is no file"."""
        return self._negations[1]

    @property
    def affirmed_words(self) -> frozenset[str]:
        return self.words - self.negated

    @cached_property
    def names(self) -> dict[str, str]:
        """The text of each known name and of each word spelled like a name, by concept."""
        negated = self.negated
        sentence_start = self.tokens[0].start if len(self.tokens) > 2 else -1
        return {
            concept: text
            for concept, _, text, start in self.content_words
            if concept not in negated
            and (
                concept[0] == "@"
                or (text[0].isupper() and start != sentence_start)
                or _NAME_SPELLING.match(text)
            )
        }

    @cached_property
    def categories(self) -> set[str]:
        """The categories of the known names in `names`."""
        return {x for name in self.names for x in self.lexicon.categories.get(name, ())}


class ParsedMemory:
    """The claims of a memory that describe the present."""

    def __init__(self, key: str, value: str, lexicon: Lexicon) -> None:
        """`key` has no project prefix."""
        self.key, self.key_context = key, _get_key_context(key, "", lexicon)
        self.claims: list[Claim] = []
        if not value or _is_historical_name(key) or _INACTIVE_STATUS.search(value[:2000].lower()):
            return
        seen: set[tuple[str, str]] = set()
        for statement in split_statements(value):
            if (statement.text, heading := statement.heading) in seen:
                continue
            seen.add((statement.text, heading))
            if statement.current_text.strip(" .") and not _is_historical_name(heading):
                context = _get_key_context(key, heading, lexicon)
                self.claims.append(Claim(statement, context, lexicon))

    @property
    def prose_claims(self) -> list[Claim]:
        return [claim for claim in self.claims if not claim.is_code]

    @cached_property
    def words(self) -> frozenset[str]:
        return self.key_context.subject.union(*[claim.all_words for claim in self.prose_claims])

    @property
    def names(self) -> set[str]:
        return {name for claim in self.prose_claims for name in claim.names}

    @property
    def values(self) -> list[Value]:
        return [value for claim in self.prose_claims for value in claim.values]

    @cached_property
    def affirmed_words(self) -> set[str]:
        return {word for claim in self.claims for word in claim.affirmed_words}

    @cached_property
    def current_text(self) -> str:
        return "\n".join(claim.current_text for claim in self.claims)

    @cached_property
    def claims_by_word(self) -> dict[str, list[Claim]]:
        """By concept, and by normalized spelling."""
        claims: dict[str, list[Claim]] = {}
        for claim in self.claims:
            for word in claim.all_words.union(token.normalized for token in claim.tokens):
                claims.setdefault(word, []).append(claim)
        return claims

    def find_similar_claims(self, concepts: frozenset[str], limit: int) -> list[Claim]:
        """Return up to `limit` claims that have the rarest of `concepts`."""
        postings = sorted(filter(None, map(self.claims_by_word.get, sorted(concepts))), key=len)
        counts = Counter(islice(chain.from_iterable(postings), 10 * limit))
        return sorted(counts, key=counts.__getitem__, reverse=True)[:limit]

    def list_nearby_claims(self, claim: Claim) -> list[Claim]:
        """Return `claim` and its neighbors, which in a short memory are all claims."""
        index = bisect_left(self.claims, claim.start, key=lambda each: each.start)
        return self.claims[max(index - _NEARBY_CLAIMS, 0) : index + _NEARBY_CLAIMS]


@lru_cache(maxsize=4096)
def parse_memory(key: str, value: str, lexicon: Lexicon) -> ParsedMemory:
    """Return the claims of `value`, cached."""
    return ParsedMemory(key, value, lexicon)


@lru_cache(maxsize=64)
def _is_historical_name(name: str) -> bool:
    """Return whether the key or heading `name` marks its text as a record of the past."""
    is_chronicle = name.partition(".")[0].lower() in get_marker_words("chronicle")
    return is_chronicle or not get_marker_words("past").isdisjoint(
        split_words(name.replace(".", " "))
    )


def _extend_scopes(inherited: Scopes, tokens: list[Word], lexicon: Lexicon) -> Scopes:
    """Return `inherited` plus the scopes that `tokens` name, such as an environment."""
    scopes = {dimension: set(values) for dimension, values in inherited.items()}
    for word, following in zip_longest(tokens, tokens[1:]):
        normalized, scope = word.normalized, None
        if following and normalized in lexicon.scope_first_words:
            scope = lexicon.scopes.get(stem_word(f"{normalized}-{following.normalized}"))
        # A name is a scope only before its noun: "part-time staff", but not "works part-time".
        single = normalized.replace(" ", "-") if following and following.concept else normalized
        if scope := scope or lexicon.scopes.get(stem_word(single)):
            scopes.setdefault(scope[0], set()).add(scope[1])
        elif normalized[0] == "v" and len(tokens) > 1 and _API_VERSION.fullmatch(normalized):
            scopes.setdefault("API version", set()).add(normalized)
    return scopes
