"""The input of the rules: the store after the changes, the changes, and shared caches."""

from __future__ import annotations

import zlib
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from keybook.check.open_findings import DELETED_PLACE_TEXT
from keybook.model.credentials import redact_credentials
from keybook.model.fields import shorten_text
from keybook.model.findings import Change, Finding, Place, compute_finding_id
from keybook.model.keys import key_to_path
from keybook.store.index.files import Record
from keybook.store.index.full_text import Index
from keybook.store.store import Store

if TYPE_CHECKING:
    from keybook.check.claims.lexicon import Lexicon
    from keybook.check.claims.parser import Claim, ParsedMemory
    from keybook.check.matching.candidates import CandidateFinder
    from keybook.check.matching.pipeline import Disagreement
    from keybook.check.matching.term_statistics import TermStatistics
    from keybook.store.history.versions import History, Timeline


MAX_FINDINGS_PER_MEMORY = 200
"""The limit applies to each rule separately."""
_MIN_BULK_SIZE = 100
"""For this many memories, one query over all keys is faster than a query for each."""


class CheckContext:
    """The state of one check. Claim parsing is imported on first use: drift needs none."""

    def __init__(
        self,
        store: Store,
        changes: Sequence[Change],
        *,
        is_full_check: bool = False,
        index: Index | None = None,
        merge_base: str | None = None,
        target_records: list[Record] | None = None,
        is_write: bool = False,
        skipped_rules: Collection[str] = (),
    ) -> None:
        """Select the memories to check: by default, those that `changes` names.

        Args:
            store: The store, which provides the settings and the history.
            changes: The changes that led to the checked state.
            is_full_check: Check every memory.
            index: An index to use instead of the store's, such as an overlay.
            merge_base: The commit against which a branch is checked.
            target_records: Check exactly these memories.
            is_write: The check is part of a write or a read, so invalid settings must not fail it.
            skipped_rules: The rules whose findings the caller already has.
        """
        self.store, self.changes = store, changes
        self.is_full_check, self.merge_base = is_full_check, merge_base
        self.skipped_rules = skipped_rules
        self.is_write = is_write
        self.index = index or store.index
        self.is_review = not is_full_check and target_records is None
        """True if the check reports on `changes` to their author."""
        if target_records is None:
            keys = [change.key for change in changes]
            target_records = (
                self.index.list_memories() if is_full_check else self.index.get_records(keys)
            )
        self.target_records = target_records
        self._records = {record.id: record for record in target_records}
        self._timelines: dict[str, Timeline] = {}
        self._namesake_ids: dict[str, list[int]] = {}
        self.disagreements: list[Disagreement] | None = None
        """The cache of `pipeline.find_disagreements`."""
        self.shard = 0, 1
        """The index of this process and the process count, when the comparisons are parallel."""

    @cached_property
    def lexicon(self) -> Lexicon:
        from keybook.check.claims.lexicon import get_lexicon

        return get_lexicon(self.store.settings.check._replace(rules=()))

    @cached_property
    def history(self) -> History:
        return self.store.load_history()

    @cached_property
    def term_statistics(self) -> TermStatistics:
        from keybook.check.matching.term_statistics import TermStatistics

        return TermStatistics(self.index, self.lexicon)

    @cached_property
    def candidate_finder(self) -> CandidateFinder:
        from keybook.check.matching.candidates import CandidateFinder

        return CandidateFinder(self.term_statistics, self.lexicon, self.get_records)

    def is_in_shard(self, key: str) -> bool:
        """Return whether this process compares the memory `key` with the others."""
        index, count = self.shard
        return zlib.crc32(key.encode()) % count == index

    def list_namesakes(self, key: str, project: str) -> list[Record]:
        """Return the live memories whose keys are other spellings of `key`."""
        is_bulk = len(self.target_records) >= _MIN_BULK_SIZE and key in self._target_keys
        if is_bulk and key not in self._keys_with_namesakes:
            return []
        if (ids := self._namesake_ids.get(key)) is None:
            keys = [each for each in self.index.list_equivalent_keys(key, project) if each != key]
            records = self.index.get_records(keys) if keys else ()
            ids = self._namesake_ids[key] = [record.id for record in records if record.is_live]
        return self.get_records(ids) if ids else []

    @cached_property
    def _target_keys(self) -> set[str]:
        return {record.key for record in self.target_records}

    @cached_property
    def _keys_with_namesakes(self) -> set[str]:
        return self.index.list_keys_with_equivalents()

    def get_records(self, ids: Collection[int]) -> list[Record]:
        """Return the records with these `ids`, cached. Unknown ids are omitted."""
        if missing_ids := [record_id for record_id in ids if record_id not in self._records]:
            self._records |= self.index.get_records_by_id(missing_ids)
        return [self._records[record_id] for record_id in ids if record_id in self._records]

    def get_timeline(self, key: str) -> Timeline:
        """Return the version history of `key`, cached."""
        if key not in self._timelines:
            self._timelines[key] = self.history.get_timeline(
                key, self._working_tree_records.get(key)
            )
        return self._timelines[key]

    @cached_property
    def _working_tree_records(self) -> dict[str, Record]:
        """The target records by key; empty for an overlay, which is not the working tree."""
        return (
            {} if self.index.is_overlay else {record.key: record for record in self.target_records}
        )

    def parse_record(self, record: Record) -> ParsedMemory:
        return self.candidate_finder.parse_record(record)

    def make_place(self, record: Record, line: int, text: str, words: Sequence[str] = ()) -> Place:
        """Return the place at `line` of `record`, with `text` redacted and shortened.

        `words` are the parts of `text` to highlight.
        """
        excerpt = shorten_text(redact_credentials(text), 400)
        path = self.store.get_repository_path(record.path)
        return Place(
            record.key, path, line, excerpt, tuple(word for word in words if word in excerpt)
        )

    def make_place_at_offset(self, record: Record, offset: int, words: Sequence[str] = ()) -> Place:
        """Return the place of the line that contains character `offset` of `record.value`."""
        start = max(record.value.rfind("\n", 0, offset) + 1, offset - 200)
        line = record.value[start : offset + 600].partition("\n")[0]
        return self.make_place(record, record.get_line_number(offset), line, words)

    def make_claim_place(self, record: Record, claim: Claim, words: Sequence[str] = ()) -> Place:
        return self.make_place(record, record.get_line_number(claim.start), claim.text, words)

    def make_changed_key_place(self, key: str) -> Place:
        """Return the first line of the changed memory, or a placeholder if it was deleted."""
        if record := self.index.get_record(key):
            return self.make_place_at_offset(record, 0)
        return Place(key, self.store.get_repository_path(key_to_path(key)), 1, DELETED_PLACE_TEXT)


def estimate_check_cost(record: Record) -> int:
    """Return the cost of checking `record`, in characters."""
    return 100 + len(record.value)


def take_within_cost(records: Iterable[Record], max_cost: int) -> list[Record]:
    """Return the longest prefix of `records` within `max_cost`, and at least one record."""
    taken: list[Record] = []
    for record in records:
        if (max_cost := max_cost - estimate_check_cost(record)) < 0 and taken:
            break
        taken.append(record)
    return taken


def make_finding(
    rule: str,
    confidence: str,
    places: Sequence[Place],
    message: str,
    fix: str,
    other_keys: Sequence[str] = (),
    weight: float = 1.0,
    id_discriminator: str = "",
) -> Finding:
    """Return a finding whose id is derived from `rule`, `places` and `id_discriminator`.

    `other_keys` are keys that are involved but have no place. `id_discriminator` distinguishes two
    findings on the same lines.
    """
    keys = tuple(dict.fromkeys([*(place.key for place in places if place.key), *other_keys]))
    finding_id = compute_finding_id(rule + id_discriminator, places)
    return Finding(
        finding_id,
        rule,
        confidence,
        keys,
        message,
        tuple(places),
        fix,
        round(weight, 2),
    )
