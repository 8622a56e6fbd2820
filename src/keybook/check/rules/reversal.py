"""A change restores a value that was replaced earlier. The finding shows the reason given then.

It is never `likely`, because the reversal may be intended. `kb restore` does not report it.

Example: `auth.method` changed from "JWT" to "Sessions" because JWTs could not be revoked, and is
now set to "JWT" again.
"""

from collections.abc import Iterator

from keybook.check.claims.parser import ParsedMemory, parse_memory
from keybook.check.context import CheckContext, make_finding
from keybook.check.fixes import format_accept, set_fix
from keybook.check.values.types import are_values_compatible
from keybook.model.changes import compute_change
from keybook.model.credentials import redact_credentials
from keybook.model.fields import shorten_text
from keybook.model.findings import POSSIBLE, Change, Finding
from keybook.model.hints import suggest_bare_command
from keybook.store.index.files import Record

NAME = "reversal"

_MAX_SEARCHED_VERSIONS = 30


def find_violations(context: CheckContext) -> Iterator[Finding]:
    changes = {change.key: change for change in context.changes if change.old != change.new}
    keys_with_history = (
        context.history.filter_keys_with_history(changes) if context.is_review else ()
    )
    for record in context.target_records:
        if record.key in keys_with_history and record.is_live:
            yield from _find_reversal(context, record, changes[record.key])


def _find_reversal(context: CheckContext, record: Record, change: Change) -> Iterator[Finding]:
    """Yield a finding if the new value of `record` equals a version that was later replaced."""
    history = context.history
    events, current, _ = context.get_timeline(record.key)
    if current < 3:
        return
    current_memory = context.parse_record(record)
    if change.old and _are_equivalent(
        current_memory, parse_memory(record.relative_key, change.old, context.lexicon)
    ):
        return
    version_numbers = range(current - 2, max(0, current - 2 - _MAX_SEARCHED_VERSIONS), -1)
    history.preload_versions(events[version_numbers[-1] - 1 : current])
    for version in version_numbers:
        earlier, successor = (
            history.read_document(event) for event in events[version - 1 : version + 1]
        )
        if not earlier or not (
            earlier.value == record.value
            or _are_equivalent(
                current_memory, parse_memory(record.relative_key, earlier.value, context.lexicon)
            )
        ):
            continue
        if successor and (
            successor.value == earlier.value
            or _are_equivalent(
                current_memory, parse_memory(record.relative_key, successor.value, context.lexicon)
            )
        ):
            continue
        why = (
            history.get_reason(events[version])
            or compute_change(record.key, earlier, successor).why
        )
        if not successor and not why:
            continue  # A deletion without a reason was undone.
        previous_event = events[current - 2]
        undo = (
            suggest_bare_command("delete", record.key)
            if previous_event.is_deletion
            else suggest_bare_command("restore", f"{record.key}@{current - 1}")
        )
        reason = (
            f": {shorten_text(redact_credentials(why), 300)}" if why else ", with no reason given"
        )
        message = f"{record.key} is back at version {version}'s value, which was dropped{reason}"
        place = context.make_place_at_offset(record, 0)
        finding = make_finding(NAME, POSSIBLE, [place], message, "")
        yield set_fix(finding, format_accept(finding), undo)
        return


def _are_equivalent(first: ParsedMemory, other: ParsedMemory) -> bool:
    """Return whether two short memories agree in negation, values and known names.

    If either has no known name, their words must be equal.
    """
    if (
        not first.prose_claims
        or not other.prose_claims
        or max(len(first.prose_claims), len(other.prose_claims)) > 3
    ):
        return False
    if any(claim.negated for claim in first.prose_claims) != any(
        claim.negated for claim in other.prose_claims
    ):
        return False
    if len(first.values) != len(other.values) or not all(
        map(are_values_compatible, first.values, other.values)
    ):
        return False
    known_names = [{name for name in side.names if name[0] == "@"} for side in (first, other)]
    return known_names[0] == known_names[1] if all(known_names) else first.words == other.words
