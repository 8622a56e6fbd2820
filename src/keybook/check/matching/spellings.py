"""The concepts that two claims share although they spell them differently."""

from functools import lru_cache

from keybook.check.claims.lexicon import Lexicon
from keybook.check.claims.parser import Claim
from keybook.text.tokenizer import split_words

_SEPARATOR = "\0"
_MIN_KEY_AFFIX_LENGTH, _MIN_TEXT_AFFIX_LENGTH = 3, 4
_MIN_KEY_ACRONYM_LENGTH, _MIN_TEXT_ACRONYM_LENGTH = 2, 3


class _Spellings:
    """The spellings of one claim's concepts, prepared for comparisons with many claims."""

    def __init__(self, claim: Claim) -> None:
        self.claim = claim
        self.implied_concepts = set(claim.all_words)
        """The concepts, plus the names' words and categories: PostgreSQL is a database."""
        names = [word.normalized for word in claim.content_words if word.concept[0] == "@"]
        for text in (*claim.categories, *names):
            self.implied_concepts.update(_list_concepts(text, claim.lexicon))
        self.stems = {concept.lstrip("@") for concept in claim.all_words}
        self.joined_stems = f"{_SEPARATOR}{_SEPARATOR.join(self.stems)}{_SEPARATOR}"
        key_words, text_words = claim.context.words, claim.content_words
        self.acronyms = [*key_words, *[word for word in text_words if word.text.isupper()]]
        self.initials = [
            ("".join([word.normalized[0] for word in words]), words, min_length)
            for words, min_length in (
                (key_words, _MIN_KEY_ACRONYM_LENGTH),
                (text_words, _MIN_TEXT_ACRONYM_LENGTH),
            )
        ]

    def find_affix_matches(self, other: "_Spellings") -> set[str]:
        """Return what `other` implies, and the concepts that it abbreviates or extends."""
        covered, subject = set(other.implied_concepts), self.claim.subject
        for concept in self.claim.all_words - covered:
            min_length = _MIN_KEY_AFFIX_LENGTH if concept in subject else _MIN_TEXT_AFFIX_LENGTH
            as_prefix, as_suffix, prefixes = _list_affixes(concept, min_length)
            if prefixes and (
                as_prefix in other.joined_stems
                or as_suffix in other.joined_stems
                or not other.stems.isdisjoint(prefixes)
            ):
                covered.add(concept)
        return covered

    def find_acronym_matches(self, other: "_Spellings") -> list[str]:
        """Return the concepts of each acronym of `other`, and of the words that it stands for."""
        concepts = []
        for initials, words, min_length in self.initials:
            for concept, acronym, _, _ in other.acronyms:
                if acronym in initials and len(acronym) >= min_length:
                    start = initials.find(acronym)
                    concepts += [concept, *(x.concept for x in words[start : start + len(acronym)])]
        return concepts


_get_spellings = lru_cache(4096)(_Spellings)


@lru_cache(4096)
def _list_concepts(text: str, lexicon: Lexicon) -> list[str]:
    return list(map(lexicon.get_concept, split_words(text)))


@lru_cache(50_000)
def _list_affixes(concept: str, min_length: int) -> tuple[str, str, list[str]]:
    """Return the search strings for `joined_stems`, and the prefixes of `min_length` or more."""
    stem = concept.lstrip("@")
    prefixes = [stem[:length] for length in range(min_length, len(stem) + 1)]
    return _SEPARATOR + stem, stem + _SEPARATOR, prefixes


def get_implied_concepts(claim: Claim) -> set[str]:
    return _get_spellings(claim).implied_concepts


def find_covered_concepts(one: Claim, other: Claim) -> tuple[set[str], set[str]]:
    """Return, for each claim, the concepts that the other has, implies or spells otherwise.

    `auth` spells "authentication", and TTL "time to live".
    """
    ours, theirs = _get_spellings(one), _get_spellings(other)
    covered = ours.find_affix_matches(theirs), theirs.find_affix_matches(ours)
    if acronyms := ours.find_acronym_matches(theirs) + theirs.find_acronym_matches(ours):
        for concepts in covered:
            concepts.update(acronyms)
    return covered
