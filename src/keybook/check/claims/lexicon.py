"""The checker's vocabulary: known names and their categories, synonyms, and scope words.

A concept is the string that all spellings, inflections and synonyms of a word map to.
"""

from functools import cache, lru_cache
from typing import NamedTuple

from keybook.model.settings import CheckSettings
from keybook.text.key_normalization import load_abbreviations, normalize_word
from keybook.text.tokenizer import normalize_text, read_data_lines, split_words, stem_word

PARTICLES = frozenset(["out", "in", "up", "back", "over", "down"])


class KnownName(NamedTuple):
    concept: str
    """`@` followed by the name's first spelling."""
    needs_capital: bool
    """True if the spelling is also an ordinary word, as "Vault" is."""


@cache
def _read_labeled_lines(file_name: str) -> list[tuple[str, str]]:
    """Return (label, text) for each `label: text` line of the data file `file_name`."""
    return [line.partition(": ")[::2] for line in read_data_lines(__file__, f"../data/{file_name}")]


@cache
def get_marker_words(kind: str) -> frozenset[str]:
    """Return the words listed under `kind`, such as "not" or "if", in `markers.txt`."""
    # The words are separated by spaces, and the tokenizer's pattern is slow to compile.
    lines = (text for name, text in _read_labeled_lines("markers.txt") if name == kind)
    return frozenset(normalize_text(" ".join(lines)).split())


class Lexicon:
    """The built-in vocabulary, extended by the `check` settings of `kb.yaml`."""

    def __init__(self, settings: CheckSettings) -> None:
        self._concepts: dict[str, str] = {}
        self._terms: dict[str, list[str]] = {}
        self.names: dict[str, KnownName] = {}
        self.name_first_words: set[str] = set()
        self.categories: dict[str, list[str]] = {}
        """The categories of each known name, by concept."""
        self.category_members: dict[str, list[str]] = {}
        self.scopes: dict[str, tuple[str, str]] = {}
        """The (dimension, value) scope that each word stem denotes."""
        groups = [line.split() for line in read_data_lines(__file__, "../data/synonyms.txt")]
        for group in (*groups, *(split_words(" ".join(group)) for group in settings.synonyms)):
            self._add_synonyms([stem_word(word) for word in group])
        for category, text in (*_read_labeled_lines("kinds.txt"), *settings.kinds):
            for entry in filter(None, map(str.strip, text.split(","))):
                self._add_name(category, entry.split("|"))
        for name, aliases in settings.aliases:
            self._add_name(None, [name, *aliases])
        for dimension, text in (*_read_labeled_lines("scopes.txt"), *settings.scopes):
            for entry in text.lower().split(","):
                spellings = [spelling.strip() for spelling in entry.split("|")]
                self.scopes |= {stem_word(word): (dimension, spellings[0]) for word in spellings}
        self.scope_first_words = {stem.partition("-")[0] for stem in self.scopes if "-" in stem}
        self.get_concept = lru_cache(maxsize=50_000)(self._compute_concept)

    def _add_synonyms(self, stems: list[str]) -> None:
        concept = next((self._concepts[s] for s in stems if s in self._concepts), None) or stems[0]
        for word_stem in stems:
            if self._concepts.setdefault(word_stem, concept) == concept:
                self._terms.setdefault(concept, []).append(word_stem)

    def _add_name(self, category: str | None, spellings: list[str]) -> None:
        """Register `spellings` as one name. A leading `^` means that it needs a capital letter."""
        parts = [
            (name_words, text[0] == "^") for text in spellings if (name_words := split_words(text))
        ]
        if not parts:
            return
        known = self.names.get(" ".join(parts[0][0]))
        concept = known.concept if known else f"@{' '.join(parts[0][0])}"
        for name_words, needs_capital in parts:
            self.names.setdefault(" ".join(name_words), KnownName(concept, needs_capital))
            if len(name_words) > 1:
                self.name_first_words.add(name_words[0])
                self.names.setdefault("".join(name_words), KnownName(concept, needs_capital))
            self._terms.setdefault(concept, []).append(name_words[-1])
        if category and category not in self.categories.setdefault(concept, []):
            self.categories[concept].append(category)
            self.category_members.setdefault(category, []).append(concept)

    def _compute_concept(self, word: str) -> str:
        """Return the stem that `word` shares with its synonyms, abbreviations and inflections."""
        root = stem_word(word)
        if (
            root not in self._concepts
            and (expansion := normalize_word(word)) in load_abbreviations()
        ):
            root = stem_word(expansion)
        return self._concepts.get(root, root)

    def get_compound_concept(self, verb: str, particle: str) -> str | None:
        """Return the concept of a phrasal verb that is also one word: "times out" is "timeout"."""
        if particle not in PARTICLES:
            return None
        return self._concepts.get(stem_word(stem_word(verb) + particle))

    def get_index_terms(self, concept: str) -> set[str]:
        """Return the full-text index terms that match `concept`."""
        if concept[0] == "@":
            return set(map(stem_word, self._terms.get(concept, ())))
        stems, abbreviations = self._terms.get(concept, (concept,)), _get_abbreviation_stems()
        terms = set(stems)
        for stem in stems:
            terms.update(abbreviations.get(stem, ()))
        return terms


@cache
def _get_abbreviation_stems() -> dict[str, list[str]]:
    return {
        stem_word(long): list(map(stem_word, shorts))
        for long, shorts in load_abbreviations().items()
    }


@lru_cache(maxsize=4)
def get_lexicon(settings: CheckSettings) -> Lexicon:
    return Lexicon(settings)
