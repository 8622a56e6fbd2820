"""A change removed a name, a value or a key, and another memory still relies on it.

Every memory that holds the removed term is read. One that speaks of it as past, rules it out or
already has the new value is not stale.

Example: `queue.broker` goes from "RabbitMQ" to "SQS", and a runbook still says to open RabbitMQ.
"""

from collections.abc import Iterator

from keybook.check.claims.parser import parse_memory
from keybook.check.context import CheckContext, make_finding
from keybook.check.fixes import add_pair_fix, find_successor
from keybook.check.matching.classifier import LIKELY_THRESHOLD, get_confidence
from keybook.check.matching.pipeline import Disagreement, find_disagreements, was_moved
from keybook.model.findings import LIKELY, Finding
from keybook.model.keys import get_project_of_key, get_project_prefix

NAME = "stale"


def find_violations(context: CheckContext) -> Iterator[Finding]:
    yield from (_create_finding(context, x) for x in find_disagreements(context) if x.is_stale)
    created_values = {change.new for change in context.changes if change.old is None}
    for change in context.changes:
        is_deleted = change.new is None and change.old and change.old not in created_values
        if is_deleted and context.is_in_shard(change.key):
            yield from _find_key_references(context, change.key, change.old or "")


def _find_key_references(context: CheckContext, key: str, old_value: str) -> Iterator[Finding]:
    """Yield a finding for each memory that names the deleted, dotted `key` outside a link."""
    project = get_project_of_key(key, context.index.get_project_ids())
    deleted = parse_memory(
        key.removeprefix(get_project_prefix(project)), old_value, context.lexicon
    )
    for record, claim in context.candidate_finder.find_key_references(deleted, project):
        if _was_deleted_after(context, key, record.key):
            places = [
                context.make_claim_place(record, claim, [deleted.key]),
                context.make_changed_key_place(key),
            ]
            message = f'{record.key} relies on "{deleted.key}", and {key} was deleted'
            finding = make_finding(NAME, LIKELY, places, message, "", weight=LIKELY_THRESHOLD)
            yield add_pair_fix(finding, context.index.get_record)


def _was_deleted_after(context: CheckContext, key: str, other_key: str) -> bool:
    """Return whether `key` was deleted, not moved, no earlier than `other_key` was created."""
    if was_moved(context, key):
        return False
    versions, number, _ = context.get_timeline(key)
    other_versions = context.get_timeline(other_key).versions
    return not (number and other_versions) or versions[number - 1].order >= other_versions[0].order


def _create_finding(context: CheckContext, disagreement: Disagreement) -> Finding:
    key, record, candidate, probability = disagreement
    edit, dependant = candidate.edit, candidate.record
    held_text = edit.find_removed_text(candidate.claim)
    if record and edit.new:
        added_text = edit.list_added_texts()[:3]
        changed_place = context.make_claim_place(record, edit.new, added_text)
    else:
        changed_place = context.make_changed_key_place(key)
    places = [
        context.make_claim_place(dependant, candidate.claim, [held_text] if held_text else []),
        changed_place,
    ]
    term = f'"{places[0].words[0]}"' if places[0].words else ""
    if not record:
        message = f"{dependant.key} relies on {term or key}, and {key} was deleted"
    elif term:
        message = f"{dependant.key} still says {term}, which {key} no longer does"
    else:
        old_text = context.make_place(record, 1, edit.old.text if edit.old else "").text
        message = f'{dependant.key} relies on a claim that {key} removed: "{old_text}"'
    finding = make_finding(
        NAME, get_confidence(probability), places, message, "", weight=probability
    )
    successor = (
        find_successor(edit.old.text, edit.new.text, held_text)
        if edit.old and edit.new and term
        else ""
    )
    return add_pair_fix(finding, context.index.get_record, successor=successor)
