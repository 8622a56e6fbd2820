"""What the features need of one claim or one key, computed once for all of its comparisons."""

from functools import lru_cache
from itertools import pairwise

from keybook.check.claims.lexicon import Lexicon, get_marker_words
from keybook.check.claims.parser import Claim, KeyContext, ParsedMemory
from keybook.check.matching.edits import extract_literals
from keybook.check.matching.similarity import extract_ngrams
from keybook.check.values.types import Value
from keybook.text.key_normalization import compute_key_signature, split_key_words

Features = dict[str, float]

_MAX_LABEL_LENGTH = 40


class KeyProfile:
    def __init__(self, context: KeyContext) -> None:
        key = context.key
        self.context, self.segments = context, key.split(".")
        self.signature = compute_key_signature(key)
        self.numbers = [x for x in split_key_words(key) if len(x) == 1 or x[-1].isdigit()]
        self.ngrams = extract_ngrams(" ".join(self.segments[1:] or self.segments))
        """Without the first segment, which only files the key."""


class ClaimProfile:
    def __init__(self, claim: Claim, memory: ParsedMemory) -> None:
        key_context, self.memory_words = memory.key_context, memory.words
        self.claim, self.key = claim, _get_key_profile(key_context)
        self.topic = claim.subject - key_context.first_segment or claim.subject
        """The concepts of the key and heading, without a first segment that only files the key."""
        self.is_value_only = len(claim.words.difference(claim.names)) <= 1
        """Whether the claim is little more than a value, so that its key supplies the subject."""
        self.ngrams = extract_ngrams(claim.text) | extract_ngrams(key_context.key)
        self.bigrams, self.literals = list_bigrams(claim), extract_literals(claim.current_text)
        label, colon, rest = claim.text.partition(":")
        self.label = label if colon and rest[:1] == " " and len(label) <= _MAX_LABEL_LENGTH else ""
        words = {word.normalized for word in claim.tokens}
        self.is_conditional = not words.isdisjoint(get_marker_words("if"))
        self.has_exception = bool(claim.negated and words & get_marker_words("exception"))
        self.has_precondition = not words.isdisjoint(get_marker_words("precondition"))
        self.shape = (
            len(claim.words),
            len(claim.values),
            self.is_value_only,
            bool(claim.negated),
            claim.current_text != claim.text,
            len(words & get_marker_words("quantifier")),
            len(words & get_marker_words("change")),
        )
        """The values of `SHAPE_NAMES`."""


SHAPE_NAMES = (
    "word_count",
    "value_count",
    "is_value_only",
    "is_negated",
    "has_past_clause",
    "is_quantified",
    "announces_change",
)

_get_key_profile = lru_cache(4096)(KeyProfile)
get_claim_profile = lru_cache(4096)(ClaimProfile)


def list_bigrams(claim: Claim | None) -> set[tuple[str, str]]:
    return set(pairwise([word.concept for word in claim.content_words])) if claim else set()


def list_neighbors(claim: Claim, value: Value) -> set[str]:
    """The two concepts on each side of `value`."""
    before = [word.concept for word in claim.content_words if word.start < value.start][-2:]
    return {*before, *[word.concept for word in claim.content_words if word.start >= value.end][:2]}


def compare_nouns(own: Value, other: Value, lexicon: Lexicon) -> int:
    """Whether two values count the same thing; -1 if either does not say."""
    get_concept = lexicon.get_concept
    return get_concept(own.noun) == get_concept(other.noun) if own.noun and other.noun else -1
