"""How two claims differ word by word."""

from functools import cache, lru_cache
from typing import NamedTuple

from keybook.check.claims.lexicon import get_marker_words
from keybook.check.claims.parser import Claim
from keybook.check.claims.tokens import Word

_EQUIVALENT_WORDS = {"must": "shall", "will": "shall", "should": "shall"}
_ARTICLES = ("a", "an", "the", "The", "An")
_NEGATING_PREFIXES = ("un", "in", "im", "non", "dis", "a")


class Alignment(NamedTuple):
    similarity: float
    edit_count: int
    first_edit_position: float
    """From 0 at the start of the claims to 1 at their end."""
    differing: tuple[list[Word], list[Word]]


def align_claims(one: Claim, other: Claim) -> Alignment:
    """Compare the claims' words, ignoring punctuation, articles and modal verbs."""
    from rapidfuzz.distance.Indel import opcodes

    (own_words, ours), (other_words, theirs) = _list_aligned_words(one), _list_aligned_words(other)
    differing: tuple[list[Word], list[Word]] = ([], [])
    starts, equal_count, previous_tag = [], 0, "equal"
    for tag, a_start, a_end, b_start, b_end in opcodes(ours, theirs).as_list():
        if tag == "equal":
            equal_count += a_end - a_start
        else:
            starts += [a_start] if previous_tag == "equal" else []
            differing[0].extend(own_words[a_start:a_end])
            differing[1].extend(other_words[b_start:b_end])
        previous_tag = tag
    similarity = 2 * equal_count / max(len(ours) + len(theirs), 1)
    position = starts[0] / max(len(ours), 1) if starts else 1
    return Alignment(similarity, len(starts), position, differing)


@lru_cache(4096)
def _list_aligned_words(claim: Claim) -> tuple[list[Word], list[str]]:
    """Return the words of `claim` that are aligned, and the string by which each is compared."""
    words = [x for x in claim.tokens if x.normalized[0].isalnum() and x.text not in _ARTICLES]
    return words, [x.concept or _EQUIVALENT_WORDS.get(x.normalized, x.normalized) for x in words]


def has_antonyms(alignment: Alignment) -> bool:
    """Whether one claim has the opposite of a word that only the other has."""
    ours, theirs = [{word.normalized for word in words} for words in alignment.differing]
    return not all(map((theirs - ours).isdisjoint, map(_list_antonyms, ours - theirs)))


@lru_cache(50_000)
def _list_antonyms(word: str) -> list[str]:
    antonyms = list(_load_opposites().get(word, ()))
    if len(word) > 3:
        antonyms += [prefix + word for prefix in _NEGATING_PREFIXES]
        stems = (word[len(x) :] for x in _NEGATING_PREFIXES if word.startswith(x))
        antonyms += [stem for stem in stems if len(stem) > 3]
    return antonyms


@cache
def _load_opposites() -> dict[str, list[str]]:
    opposites: dict[str, list[str]] = {}
    for pair in get_marker_words("opposite"):
        first, _, second = pair.partition("/")
        opposites.setdefault(first, []).append(second)
        opposites.setdefault(second, []).append(first)
    return opposites
