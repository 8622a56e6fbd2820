"""Choosing the claims of other memories that an edit may concern."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from keybook.check.claims.lexicon import Lexicon
from keybook.check.claims.parser import Claim, ParsedMemory, parse_memory
from keybook.check.matching.edits import ClaimEdit, contains_literal
from keybook.check.matching.mismatches import MAX_COMPARED_VALUES
from keybook.check.matching.term_statistics import TermStatistics
from keybook.check.values.types import are_values_compatible, have_equal_value
from keybook.store.index.files import Record, is_narrative
from keybook.text.tokenizer import split_words

_SIMILAR_MEMORIES = 6
_CLAIMS_PER_MEMORY = 2
_MAX_RANK = 3
_MIN_LEAD = 0.5
_MAX_COMMON_WORD_HOLDERS = 6
_MAX_EXHAUSTIVE_PAIRS = 2000
_EDITS_PER_HOLDER = 4
_MAX_SCANNED_CLAIMS = 30
"""The claims of a longer memory are looked up by word."""


class Candidate(NamedTuple):
    """An edit, and a claim of another memory that it may have made wrong."""

    edit: ClaimEdit
    record: Record
    memory: ParsedMemory
    claim: Claim
    overlap: float
    is_dependant: bool
    """True if the claim holds a name, literal or value that the edit removed."""
    rank: int
    """The number of memories that overlap more with the edit. Dependants do not compete."""
    lead: float
    """The overlap relative to the best other memory's."""


class CandidateFinder:
    def __init__(
        self,
        statistics: TermStatistics,
        lexicon: Lexicon,
        load_records: Callable[[Collection[int]], list[Record]],
    ) -> None:
        self._statistics, self._lexicon, self._load_records = statistics, lexicon, load_records
        self._memories: dict[int, ParsedMemory] = {}
        self._scores: dict[tuple[frozenset[str], str], dict[int, float]] = {}

    def parse_record(self, record: Record) -> ParsedMemory:
        """Return the claims of `record`. A check may read more than `parse_memory` caches."""
        if (memory := self._memories.get(record.id)) is None:
            memory = parse_memory(record.relative_key, record.value, self._lexicon)
            self._memories[record.id] = memory
            self._statistics.load_frequencies(memory.words)
        return memory

    def find_similar_records(
        self, concepts: frozenset[str], key: str, project: str
    ) -> list[Record]:
        """The few live memories, other than `key`, that share the most weight with `concepts`."""
        if (scores := self._scores.get((concepts, project))) is None:
            scores = self._statistics.score_similar_memories(concepts, project)
            self._scores[concepts, project] = scores
        others = [record for record in self._load_records(scores) if record.key != key]
        others.sort(key=lambda record: (-round(scores[record.id], 6), record.key))
        return others[:_SIMILAR_MEMORIES]

    def find_candidates(
        self, edits: Sequence[ClaimEdit], key: str, project: str, namesakes: Collection[Record]
    ) -> Iterator[Candidate]:
        """Yield the best matches of each of `edits`, and the claims that hold what they removed.

        `edits` are those of the memory `key`. `namesakes` have other spellings of that key.
        """
        for edit, holders in zip(edits, self._assign_holders(edits, project), strict=True):
            similar = self.find_similar_records(edit.all_words, key, project)
            if records := {x.id: x for x in (*similar, *namesakes, *holders) if x.key != key}:
                yield from self._match_edit(edit, records.values())

    def _match_edit(self, edit: ClaimEdit, records: Collection[Record]) -> Iterator[Candidate]:
        """Match a claim that only shares words with a replaced literal to the new claim alone."""
        independent_claims = set()
        for candidate in self._match_records(edit, records):
            if edit.shares_only_fragments(candidate.claim):
                independent_claims.add(candidate.claim)
            else:
                yield candidate
        if independent_claims and not edit.claim.is_code:
            addition = ClaimEdit(None, edit.new, edit.before, edit.after)
            candidates = self._match_records(addition, records)
            yield from (x for x in candidates if x.claim in independent_claims)

    def _assign_holders(self, edits: Sequence[ClaimEdit], project: str) -> list[list[Record]]:
        """Return, for each of `edits`, the memories that hold something that it removed.

        Rewriting a long memory removes the same terms from many claims. Every holder is then still
        compared, but only with the edits that share the most with it.
        """
        holders = [
            self._load_records(self._find_holders(edit, edit.old, project)) if edit.old else []
            for edit in edits
        ]
        if sum(map(len, holders)) <= _MAX_EXHAUSTIVE_PAIRS:
            return holders
        edit_indexes: dict[Record, list[int]] = {}
        for index, records in enumerate(holders):
            for record in records:
                edit_indexes.setdefault(record, []).append(index)
        assigned: list[list[Record]] = [[] for _ in edits]
        for record, indexes in edit_indexes.items():
            words, weigh = self.parse_record(record).words, self._statistics.sum_weights
            shared = sorted((-weigh(edits[index].all_words & words), index) for index in indexes)
            for _, index in shared[:_EDITS_PER_HOLDER]:
                assigned[index].append(record)
        return assigned

    def _match_records(self, edit: ClaimEdit, records: Iterable[Record]) -> Iterator[Candidate]:
        """Yield the dependants of `edit` in `records`, and the claims that overlap most with it."""
        matches = []
        for record in records:
            memory = self.parse_record(record)
            if claims := self._select_claims(edit, memory):
                matches.append((claims, record, memory))
        matches.sort(key=lambda match: (-round(match[0][0][0], 6), match[1].key))
        overlaps = [claims[0][0] for claims, _, _ in matches] + [0]
        for rank, (claims, record, memory) in enumerate(matches):
            for overlap, is_dependant, claim in claims:
                lead = overlap / (overlaps[rank == 0] + 0.5)
                if is_dependant or not rank or (rank <= _MAX_RANK and lead >= _MIN_LEAD):
                    standing = 0 if is_dependant else rank, lead
                    yield Candidate(edit, record, memory, claim, overlap, is_dependant, *standing)

    def find_key_references(
        self, deleted: ParsedMemory, project: str
    ) -> Iterator[tuple[Record, Claim]]:
        """Yield each memory's first claim that names the dotted key of `deleted` outside a link."""
        name, context, statistics = deleted.key, deleted.key_context, self._statistics
        if not ("." in name and deleted.claims and context.subject):
            return
        statistics.load_frequencies(context.subject)
        rarest = min(context.subject, key=lambda concept: (statistics.counts[concept], concept))
        pattern = re.compile(rf"(?<![\w./-]){re.escape(name)}(?![\w-]|\.\w)")
        for record in self._load_records(sorted(statistics.get_holders(rarest, project))):
            if name not in record.value or is_narrative(record):
                continue
            for claim in self.parse_record(record).claims:
                if pattern.search(claim.current_text) and not claim.negated & context.leaf:
                    yield record, claim
                    break

    def _find_holders(self, edit: ClaimEdit, old: Claim, project: str) -> set[int]:
        """The ids of all memories with a removed name, literal, value or rare word."""
        statistics = self._statistics
        concepts = {
            word
            for word in edit.removed_words
            if word in edit.removed_terms or statistics.counts[word] <= _MAX_COMMON_WORD_HOLDERS
        }
        values = (old.text[value.start : value.end] for value in edit.removed_values)
        for text in (*edit.removed_literals, *values):
            parts = [self._lexicon.get_concept(word) for word in split_words(text)]
            if held_parts := [part for part in parts if statistics.counts[part]]:
                concepts.add(min(held_parts, key=lambda part: (statistics.counts[part], part)))
        return {id for concept in concepts for id in statistics.get_holders(concept, project)}

    def _select_claims(
        self, edit: ClaimEdit, memory: ParsedMemory
    ) -> list[tuple[float, bool, Claim]]:
        """The claims that overlap most with `edit`, each with whether it holds a removed term."""
        claims = memory.claims
        if len(claims) > _MAX_SCANNED_CLAIMS:
            similar = memory.find_similar_claims(edit.all_words, _MAX_SCANNED_CLAIMS)
            claims = list(dict.fromkeys([*similar, *_list_dependants(edit, memory)]))
        scored = [score for claim in claims if (score := self._score_overlap(edit, claim))[0]]
        scored.sort(key=itemgetter(0), reverse=True)
        return scored[:_CLAIMS_PER_MEMORY]

    def _score_overlap(self, edit: ClaimEdit, claim: Claim) -> tuple[float, bool, Claim]:
        weigh, own = self._statistics.sum_weights, edit.claim
        values = claim.values[:MAX_COMPARED_VALUES]
        removed_count, removed_weight = 0, 0.0
        if edit.old:
            removed_count = (
                (not edit.removed_terms.isdisjoint(claim.words))
                + any(contains_literal(claim.current_text, x) for x in edit.removed_literals)
                + have_equal_value(edit.removed_values, values)
            )
            removed_weight = removed_count + 0.5 * weigh(edit.removed_words & claim.words)
        if claim.is_code and not removed_weight:
            return 0, False, claim
        words = edit.all_words & claim.all_words
        shared = weigh(words) + 0.3 * weigh(words & claim.words) if words else 0
        has_rival = bool(own.categories) and not own.categories.isdisjoint(claim.categories)
        is_comparable = bool(shared and values and own.values) and any(
            are_values_compatible(x, y) is not None
            for x in own.values[:MAX_COMPARED_VALUES]
            for y in values
        )
        overlap = shared + removed_weight + 0.5 * has_rival + 0.3 * is_comparable
        return overlap, bool(removed_count), claim


def _list_dependants(edit: ClaimEdit, memory: ParsedMemory) -> Iterator[Claim]:
    """The claims of a long memory that have a word of a term that `edit` removed."""
    texts = (
        *edit.removed_literals,
        *(edit.old.text[x.start : x.end] for x in edit.removed_values if edit.old),
    )
    for word in (
        *sorted(edit.removed_terms),
        *(max(split_words(x), key=len, default="") for x in texts),
    ):
        yield from memory.claims_by_word.get(word, ())
