"""Tokenization of a claim or a key into words, each with its concept."""

import re
from functools import cache, lru_cache, partial
from typing import NamedTuple

from keybook.check.claims.lexicon import PARTICLES, Lexicon, get_marker_words
from keybook.text.tokenizer import extract_query_terms, is_unspaced, load_stop_words, split_words

_CHUNK = re.compile(r"[,;:()—–，、：]|[^\s,;:()—–，、：\[\]{}\"“”«»/_*`=!?<>|~-]+")
CLAUSE_SEPARATORS = frozenset(
    [*",;:()—–，、：", "but", "so", "because", "unless", "until", "except", "while", "when", "if"]
)
_BOUND_WORDS = {"least": "minimum", "most": "maximum"}
_OPTION_PREFIXES = ("no", "without")


class Word(NamedTuple):
    concept: str
    """Empty for a stop word or a marker word."""
    normalized: str
    text: str
    start: int


_make_word = partial(tuple.__new__, Word)
"""`Word._make` without a Python-level call."""


def tokenize_text(
    text: str, lexicon: Lexicon, leaf: frozenset[str] = frozenset(), *, is_key: bool = False
) -> list[Word]:
    """Return the words of `text` with their concepts; a multi-word known name is one word.

    `leaf` has the concepts of the key's last segment. `is_key` is true if `text` is a key.
    """
    words = [
        _make_word((concept, normalized, spelling, chunk.start()))
        for chunk in _CHUNK.finditer(text)
        for concept, normalized, spelling in _analyze_chunk(chunk[0], lexicon)
    ]
    # A word that is the entire value is never ignored, as in `log.level: info`.
    if len(words) == 1 and not is_key and words[0].normalized in get_marker_words("empty"):
        words[0] = words[0]._replace(concept=lexicon.get_concept(words[0].normalized))
    tokens: list[Word] = []
    contextual_words, consumed_end = _get_contextual_words(lexicon), 0
    for index, word in enumerate(words):
        if index < consumed_end:
            continue
        normalized = word.normalized
        if normalized not in contextual_words:
            tokens.append(word)
        elif index > consumed_end and (
            compound := lexicon.get_compound_concept(tokens[-1].normalized, normalized)
        ):
            tokens[-1], consumed_end = tokens[-1]._replace(concept=compound), index + 1
        elif normalized in _OPTION_PREFIXES and text.endswith("--", 0, word.start):
            consumed_end = index + 1  # --no-cache is an option name, not a negation.
        elif normalized in _BOUND_WORDS and index and words[index - 1].normalized == "at":
            bound = _BOUND_WORDS[normalized]
            tokens.append(word._replace(concept=lexicon.get_concept(bound), normalized=bound))
        elif match := _match_name(text, words, index, leaf, lexicon):
            name, consumed_end = match
            tokens.append(name)
        else:
            tokens.append(word)
    return tokens


@lru_cache(maxsize=4)
def _get_contextual_words(lexicon: Lexicon) -> frozenset[str]:
    """Return the words whose concept may depend on their neighbors."""
    return PARTICLES.union(_OPTION_PREFIXES, _BOUND_WORDS, lexicon.names, lexicon.name_first_words)


@cache
def _get_ignored_words() -> frozenset[str]:
    kinds = ("not", "off", "on", "if", "empty")
    return load_stop_words().union(CLAUSE_SEPARATORS, *map(get_marker_words, kinds))


@lru_cache(maxsize=50_000)
def _analyze_chunk(chunk: str, lexicon: Lexicon) -> list[tuple[str, str, str]]:
    """Return (concept, normalized word, spelling) for each word of `chunk`, out of context."""
    ignored_words, spelling = _get_ignored_words(), chunk.rstrip(".") or chunk
    analyses = []
    for word in _normalize_chunk(chunk):
        is_ignored = word in ignored_words or (len(word) == 1 and word.isascii())
        analyses.append(("" if is_ignored else lexicon.get_concept(word), word, spelling))
    return analyses


def _normalize_chunk(chunk: str) -> list[str]:
    """Return the normalized words of `chunk`. A contraction with "n't" becomes "not"."""
    if (chunk.isascii() and chunk.isalnum()) or chunk in CLAUSE_SEPARATORS:
        return [chunk.lower()]
    if "'" in chunk or "’" in chunk:
        if re.search(r"n['’]t\b", chunk):
            return ["not"]
        chunk = re.sub(r"['’](?:s|re|ve|ll|d|m)\b", "", chunk)
    return [
        term
        for word in split_words(chunk)
        for term in (extract_query_terms(word) if is_unspaced(word) else [word])
    ]


def _match_name(
    text: str, words: list[Word], index: int, leaf: frozenset[str], lexicon: Lexicon
) -> tuple[Word, int] | None:
    """Return the longest known name that starts at `words[index]`, and the index after it."""
    _, normalized, spelling, start = words[index]
    for length in (3, 2, 1) if normalized in lexicon.name_first_words else (1,):
        part = words[index : index + length]
        phrase = " ".join([word.normalized for word in part])
        if not (name := lexicon.names.get(phrase)):
            continue
        # A sentence-initial capital does not make "Make" or "Next" a name.
        is_capital = not spelling.islower() and (
            index or len(words) < 8 or _is_sentence_subject(words[length])
        )
        if (
            not name.needs_capital
            or is_capital
            or (index + length == len(words) and _is_category_in_key(name.concept, leaf, lexicon))
            or (text.endswith("`", 0, start) and text.count("`", 0, start) % 2)  # a command
            or _is_marked_as_name(name.concept, text, start + len(phrase), lexicon)
        ):
            name_text = text[start : part[-1].start + len(part[-1].text)]
            return Word(name.concept, phrase, name_text, start), index + length
    return None


def _is_marked_as_name(concept: str, text: str, end: int, lexicon: Lexicon) -> bool:
    """Return whether `text` uses an ordinary word as a name, as in "node version".

    Naming its multi-word category also counts: "yarn as package manager".
    """
    kinds = lexicon.categories.get(concept, ())
    return text.startswith(" version", end) or any(" " in k and k in text.lower() for k in kinds)


def _is_category_in_key(concept: str, leaf: frozenset[str], lexicon: Lexicon) -> bool:
    """Return whether `leaf` names a category of `concept`, as "formatter" does for "black"."""
    kinds = lexicon.categories.get(concept, ())
    return any(leaf.issuperset(map(lexicon.get_concept, split_words(kind))) for kind in kinds)


def _is_sentence_subject(following: Word) -> bool:
    """Return whether `following`, the word after a name, is a verb or the rest of the name."""
    word = following.normalized
    return word.endswith("s") or not following.text.islower() or word in ("for", "with", "on")
