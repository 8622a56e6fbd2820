"""From a check's changes to disagreements: edits, candidates, features, probabilities.

A write, `--base` and `--all` agree, because each judges a pair of claims from the later one's edit.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from keybook.check.claims.parser import ParsedMemory, parse_memory
from keybook.check.matching.candidates import Candidate
from keybook.check.matching.classifier import POSSIBLE_THRESHOLD, compute_probability
from keybook.check.matching.edits import ClaimEdit, list_edits
from keybook.check.matching.features.extraction import extract_features
from keybook.model.keys import get_project_of_key, get_project_prefix
from keybook.store.history.recent_changes import iter_past_changes
from keybook.store.index.files import Record, is_narrative

if TYPE_CHECKING:
    from keybook.check.context import CheckContext

_FRONT_MATTER = re.compile(r"\A---\n(?=[\w-]+:).*?\n---$", re.DOTALL | re.MULTILINE)
_NARRATIVE_FACTOR = 0.65
"""A report describes its own time, so a disagreement with it is never `likely`."""


class Disagreement(NamedTuple):
    key: str
    """The memory that was edited."""
    record: Record | None
    """None if it was deleted."""
    candidate: Candidate
    probability: float

    @property
    def is_stale(self) -> bool:
        """Whether the other claim relies on what the edit removed, or contradicts what it added."""
        edit = self.candidate.edit
        return (
            not edit.new
            or self.candidate.is_dependant
            or bool(edit.removed_words & self.candidate.claim.words)
        )


class _Revision(NamedTuple):
    """The values of one key that a check compares."""

    key: str
    past_values: list[str]
    """Newest first."""
    baseline: str | None
    """The value whose claims an earlier check has judged."""


def find_disagreements(context: CheckContext) -> list[Disagreement]:
    """The most probable disagreement of each changed memory with each other memory, cached."""
    if context.disagreements is None:
        context.disagreements = _judge_revisions(context)
    return context.disagreements


def _judge_revisions(context: CheckContext) -> list[Disagreement]:
    records = {record.key: record for record in context.target_records}
    projects = context.index.get_project_ids()
    is_only_change = context.is_write and context.is_review and len(context.changes) == 1
    best: dict[tuple[str, str], Disagreement] = {}
    for revision in _list_revisions(context):
        key = revision.key
        if not context.is_in_shard(key):
            continue
        record = records.get(key) or context.index.get_record(key)
        if record and not record.is_live:
            continue
        project = get_project_of_key(key, projects)
        namesakes = context.list_namesakes(key, project)
        edits = list(_list_revision_edits(context, revision, record, project))
        for candidate in context.candidate_finder.find_candidates(edits, key, project, namesakes):
            probability = compute_probability(extract_features(candidate, context.term_statistics))
            if is_narrative(candidate.record) or (record and is_narrative(record)):
                probability *= _NARRATIVE_FACTOR
            pair = key, candidate.record.key
            to_beat = best[pair].probability if pair in best else 0
            is_better = probability >= POSSIBLE_THRESHOLD and probability > to_beat
            if is_better and (is_only_change or _is_later(context, key, candidate)):
                best[pair] = Disagreement(key, record, candidate, probability)
    return list(best.values())


def _list_revisions(context: CheckContext) -> Iterator[_Revision]:
    if not context.is_review:  # `changes` lead from each past value to the present one
        past_values: dict[str, list[str]] = {record.key: [] for record in context.target_records}
        for change in context.changes:
            past_values.setdefault(change.key, []).extend(filter(None, [change.old]))
        yield from (_Revision(key, values, None) for key, values in past_values.items())
        return
    created_values = {change.new for change in context.changes if change.old is None}
    deleted_values = {change.old for change in context.changes if change.new is None}
    keys = (change.key for change in context.changes)
    revised_keys = context.history.filter_keys_with_history(keys) if context.merge_base else ()
    for change in context.changes:
        if change.new is None and (change.old in created_values or was_moved(context, change.key)):
            continue
        values = []
        is_move = change.old is None and change.new in deleted_values
        if change.key in revised_keys and not is_move:  # a branch's intermediate values count too
            for past in iter_past_changes(
                context.history, change.key, context.get_timeline(change.key)
            ):
                if past.old == change.old or past.new != change.new:
                    break
                values.append(past.old or "")
                if change.old is None and past.old in deleted_values:
                    break
        baseline = change.old
        if baseline is None:  # a moved memory was judged under its old key
            baseline = next((x for x in (change.new, *values) if x in deleted_values), None)
        elif "status" in change.fields or "expires" in change.fields:
            baseline = None  # it may not have been live
        yield _Revision(change.key, [*values, *filter(None, [change.old])], baseline)


def was_moved(context: CheckContext, key: str) -> bool:
    versions, number, _ = context.get_timeline(key)
    return bool(number and context.history.get_move_target(versions[number - 1]))


def _list_revision_edits(
    context: CheckContext, revision: _Revision, record: Record | None, project: str
) -> Iterator[ClaimEdit]:
    """The edit that wrote each present claim, and the edit that removed each past claim."""
    name = revision.key.removeprefix(get_project_prefix(project))
    empty = ParsedMemory(name, "", context.lexicon)

    def parse_value(value: str | None) -> ParsedMemory:
        """The value of a malformed version includes its front matter, which has no claims."""
        if not value:
            return empty
        return parse_memory(name, _FRONT_MATTER.sub("", value), context.lexicon)

    current = context.parse_record(record) if record else empty
    unjudged = {x.text for x in current.claims} - {
        x.text for x in parse_value(revision.baseline).claims
    }
    removed_texts: set[str] = set()
    for value in (*revision.past_values, None):
        for edit in list_edits(parse_value(value), current):
            is_new = bool(edit.new and edit.new.text in unjudged)
            if is_new or (edit.old and edit.old.text not in removed_texts):
                yield edit
            unjudged.discard(edit.new.text if edit.new else "")
            removed_texts.add(edit.old.text if edit.old else "")


def _is_later(context: CheckContext, key: str, candidate: Candidate) -> bool:
    """Whether the edit was made no earlier than the other claim, or its dependant, was written."""
    edit = candidate.edit
    if edit.old:
        edit_order = _find_order(context, key, edit.old.text, is_present=False)
    else:
        edit_order = _find_order(context, key, edit.claim.text, is_present=True)
    # A dependant that was reworded since, and kept the removed term, is as stale as before.
    other_text = "" if candidate.is_dependant else candidate.claim.text
    other_order = _find_order(context, candidate.record.key, other_text, is_present=True)
    return not (edit_order and other_order) or edit_order >= other_order


def _find_order(
    context: CheckContext, key: str, text: str, *, is_present: bool
) -> tuple[float, float] | None:
    """The position in history since which `key` has had `text`, or has lacked it."""
    versions, number, _ = context.get_timeline(key)
    order, words = None, " ".join(text.split())
    for version in reversed(versions[:number]):
        document = context.history.read_document(version)
        if (document is not None and words in " ".join(document.value.split())) != is_present:
            break
        order = version.order
    return order
