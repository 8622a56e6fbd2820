"""The `fix` text of findings: alternative commands, each of which changes only a disputed claim.

The first alternative never removes a claim, unless another memory states the same.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from keybook.model.credentials import redact_credentials
from keybook.model.findings import LIKELY, Finding, Place
from keybook.model.hints import join_hints, suggest_bare_command
from keybook.model.line_edits import expand_removal, expand_to_lines, is_unique
from keybook.model.shell import quote_argument
from keybook.store.index.files import Record

MAX_ARGUMENT_LENGTH = 600
MAX_SUCCESSOR_LENGTH = 40

GetRecord = Callable[[str], Record | None]


def set_fix(finding: Finding, *alternatives: str) -> Finding:
    """Return `finding` with the non-empty `alternatives` as its `fix`."""
    return replace(finding, fix=join_hints(", or ", filter(None, alternatives)))


def format_accept(finding: Finding) -> str:
    return suggest_bare_command("resolve", finding.id, accept=True)


def format_keep(finding: Finding, key: str) -> str:
    return suggest_bare_command("resolve", finding.id, keep=key)


def add_pair_fix(
    finding: Finding, get_record: GetRecord, *, successor: str = "", has_store: bool = True
) -> Finding:
    """Set the `fix` of a `conflict`, `stale` or `duplicate` finding.

    Args:
        finding: A finding with two places.
        get_record: Looks up a memory by its key.
        successor: For `stale`, the text that took the place of the disputed words, if known.
        has_store: False if the finding cannot be accepted, because there is no store.
    """
    accept = format_accept(finding) if has_store else ""
    first, second = finding.places
    if finding.rule == "duplicate":
        pairs = (
            (get_record(a.key), get_record(b.key)) for a, b in [(first, second), (second, first)]
        )
        kept = (b.key for a, b in pairs if a and b and not has_other_claims(finding, a, b))
        return set_fix(finding, *(format_keep(finding, key) for key in islice(kept, 1)), accept)
    removal = _format_removal(finding, first, second, get_record)
    if finding.rule != "stale":
        return set_fix(
            finding, accept, removal, _format_removal(finding, second, first, get_record)
        )
    record = get_record(first.key) if successor and finding.confidence == LIKELY else None
    update = record and format_claim_edit(record.value, record.line, first, successor)
    return set_fix(finding, update, accept) if update else set_fix(finding, accept, removal)


def add_reference_fix(
    finding: Finding, value: str, first_line: int, successor: str, reference_count: int
) -> Finding:
    """Set the `fix` of a `drift` finding in the memory `value`, which starts at `first_line`.

    A non-empty `successor` is substituted for the reference, unless its text occurs on the line
    more than `reference_count` times: the other occurrences mean something else.
    """
    place = finding.places[0]
    if successor:
        count = sum(len(_compile_word(word).findall(place.text)) for word in place.words)
        is_exact = count == reference_count
        edit = format_claim_edit(value, first_line, place, successor) if is_exact else ""
    elif _has_several_claims(value):
        edit = format_claim_edit(value, first_line, place)
    else:
        edit = suggest_bare_command("delete", place.key)
    return set_fix(finding, format_accept(finding), edit or suggest_bare_command("edit", place.key))


def add_about_fix(
    finding: Finding, record: Record, pattern: str, successor: str | None = None
) -> Finding:
    """Set the `fix` of a finding on `pattern`, an `about` entry of `record` that has no match.

    `successor` is the pattern that matches the renamed files, if there is one.
    """
    entries = (successor if entry == pattern else entry for entry in record.fields.about)
    about = list(dict.fromkeys(filter(None, entries)))
    edit = suggest_bare_command("set", record.key, about=about, unset=None if about else "about")
    accept = format_accept(finding)
    return set_fix(finding, edit, accept) if successor else set_fix(finding, accept, edit)


def has_other_claims(finding: Finding, record: Record, kept: Record | None) -> bool:
    """Return whether archiving `record` would hide a claim that `finding` does not dispute."""
    from keybook.check.claims.sentences import split_statements

    if finding.rule != "duplicate" or not kept:
        return _has_several_claims(record.value)
    # The rule has matched the current claims pairwise, but not the statements about the past.
    own, other = (list(split_statements(each.value)) for each in (record, kept))
    is_past_unique = any(s.current_text != s.text and s.text not in kept.value for s in own)
    return len(own) > len(other) or is_past_unique


def find_successor(old: str, new: str, dropped_text: str) -> str:
    """Return the text that replaced `dropped_text`, if `old` and `new` differ only in it."""
    prefix, found, suffix = old.partition(dropped_text)
    if not (found and new.startswith(prefix) and new.endswith(suffix)):
        return ""
    successor = new[len(prefix) : len(new) - len(suffix)]
    is_term = len(successor.split()) <= len(found.split()) + 1 and "\n" not in successor
    return successor if is_term and len(successor) <= MAX_SUCCESSOR_LENGTH else ""


def format_claim_edit(value: str, first_line: int, place: Place, successor: str = "") -> str:
    """Return the `kb replace` that removes the claim at `place`; "" if it cannot be printed.

    With `successor`, the command substitutes that for the claim's disputed words instead.
    """
    span = _find_claim_span(value, place.line - first_line, place)
    if not span or (successor and not place.words):
        return ""
    start, end = span
    old, new = value[start:end], ""
    if successor:
        new = _compile_word(place.words[0]).sub(lambda _: successor, old)
    if not is_unique(value, old):
        start, end = span if successor else expand_removal(value, start, end)
        left, right = expand_to_lines(value, start, end)
        while not is_unique(value, value[left:right]) and right - left <= MAX_ARGUMENT_LENGTH:
            left, right = expand_to_lines(value, max(left - 1, 0), min(right + 1, len(value)))
        old, new = value[left:right], value[left:start] + new + value[end:right]
    if (
        old == new
        or len(old) > MAX_ARGUMENT_LENGTH
        or any(redact_credentials(x) != x for x in (old, new))
    ):
        return ""
    return suggest_bare_command("replace", place.key, old, new)


def _compile_word(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(word)}(?!\w)")


def _format_removal(finding: Finding, place: Place, other: Place, get_record: GetRecord) -> str:
    if not place.key:
        return f"edit {quote_argument(place.path)}:{place.line}"
    record = get_record(place.key)
    if not record or _has_several_claims(record.value):
        removal = record and format_claim_edit(record.value, record.line, place)
        return removal or suggest_bare_command("edit", place.key)
    if other.key and get_record(other.key):
        return format_keep(finding, other.key)
    return suggest_bare_command("delete", place.key)


def _has_several_claims(value: str) -> bool:
    from keybook.check.claims.sentences import split_statements

    return len(list(islice(split_statements(value), 2))) > 1


def _find_claim_span(value: str, line_index: int, place: Place) -> tuple[int, int] | None:
    """Return the offsets in `value` of the one statement that `place` disputes."""
    from keybook.check.claims.sentences import split_statements

    offset = len(value) - len(value.split("\n", max(line_index, 0))[-1])
    quotation = re.compile(r"\s+".join(map(re.escape, place.text.split())))
    match = quotation.search(value, offset)
    if not match or "\n" in value[offset : match.start()]:
        return None
    claims = list(split_statements(match[0]))
    if len(claims) > 1:
        claims = [claim for claim in claims if any(word in claim.text for word in place.words)]
    if len(claims) != 1:
        return None
    start = match.start() + claims[0].start
    return start, start + len(claims[0].text)
