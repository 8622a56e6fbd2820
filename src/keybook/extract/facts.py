"""Conversion of statements to facts: a key path, the current value and the value it replaced."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from keybook.extract.key_naming import (
    clean_name,
    derive_qualifiers,
    derive_segments,
    find_parentheticals,
    has_obsolete_marker,
    load_word_class,
    parse_dotted_key,
    split_name_words,
)
from keybook.extract.labeled_values import Statement, is_step, split_change_label

_VERBS = "changed|switched|moved|migrated|(?:up|down)graded|(?:in|de)creased|raised|lowered|reduced"
_CHANGE_PATTERNS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<new>.+?)(?<!\s)\s*+"
        rf"\((?:was|previously|formerly|(?:{_VERBS}|up|down) from):? (?!\w+ed by )(?P<old>[^()]+)\)"
        r"(?:\.| [-—–] (?P<reason>.+))?",
        r"~~(?P<old>[^~]+)~~\s*+(?:→|->|=>)?\s*+(?P<new>[^~]+)",
        rf"(?:{_VERBS}) from (?P<old>(?:(?! to ).)+) to (?P<new>(?:(?! to ).)+)",
        r"(?:was|previously|formerly) (?P<old>.+?)[,;.] now (?P<new>.+)",
    )
]
_ARROW = re.compile(r"(?P<old>[^→>]+?) (?:→|->|=>) (?P<new>[^→>]+)")
_STATUS_SUFFIX = re.compile(r"(?<=\S) \((?:unchanged|no change|new|new key|updated)\)$", re.I)
_MAX_SHARED_REASONS = 3
_MAX_REASON_LENGTH = 4000
"""A reason is copied to each change of its section, so a longer one becomes a memory."""


class Fact(NamedTuple):
    path: list[str]
    value: str
    why: str
    has_explicit_key: bool
    line_ranges: list[range]
    """The lines of each statement that the fact consumes."""


def extract_facts(
    statements: Sequence[Statement], path: list[str], arrows_are_changes: bool
) -> Iterator[Fact]:
    """Yield the facts of `statements` under `path`. A repeated label gives no fact."""
    names = [(clean_name(s.label).lower(), *derive_qualifiers(s.label)) for s in statements]
    counts = Counter(names)
    candidates = [
        statement
        for statement, name in zip(statements, names, strict=True)
        if counts[name] == 1 and not has_obsolete_marker(statement.label) and _has_value(statement)
    ]
    candidates = _remove_steps(candidates)
    paired_labels: set[str] = set()
    for fact, consumed in _pair_changes(candidates, path):
        paired_labels.update(statement.label for statement in consumed)
        yield fact
    for statement in candidates:
        label, explicit_path = statement.label, parse_dotted_key(statement.label)
        is_remark = load_word_class("admonition").issuperset(split_name_words(clean_name(label)))
        if label in paired_labels or is_remark or split_change_label(label)[0] == "old":
            continue
        if explicit_path:
            fact_path = explicit_path + derive_qualifiers(label)
        else:
            fact_path = path + derive_segments(label, path)
        children = list(extract_facts(statement.children, fact_path, arrows_are_changes))
        if sum(len(child.line_ranges) for child in children) >= len(statement.children) > 0:
            yield from (child._replace(line_ranges=[statement.lines]) for child in children)
        elif fact_path:
            value, why = _parse_value(statement, arrows_are_changes)
            yield Fact(fact_path, value, why, bool(explicit_path), [statement.lines])


def _remove_steps(statements: list[Statement]) -> list[Statement]:
    """Return `statements` without the Before and After steps, and the other side of each."""
    labels = [split_change_label(statement.label) for statement in statements]
    step_names = {
        name.lower()
        for statement, (_, name) in zip(statements, labels, strict=True)
        if is_step(statement.label, statement.value)
    }
    return [
        statement
        for statement, (side, name) in zip(statements, labels, strict=True)
        if side not in ("old", "new") or name.lower() not in step_names
    ]


def _pair_changes(
    statements: list[Statement], path: list[str]
) -> Iterator[tuple[Fact, list[Statement]]]:
    """Yield a fact for each pair such as Before and After, with the statements that it consumes."""
    by_side = {
        (side, name.lower(), tuple(derive_qualifiers(statement.label))): statement
        for statement in statements
        for side, name in [split_change_label(statement.label)]
    }
    reasons = [
        statement
        for (side, *_), statement in by_side.items()
        if side == "reason" and len(statement.value) <= _MAX_REASON_LENGTH
    ]
    reasons = reasons if len(reasons) <= _MAX_SHARED_REASONS else []
    for (side, name, qualifiers), new in by_side.items():
        old = by_side.get(("old", name, qualifiers))
        if side == "new" and (old or not name) and (base := path + derive_segments(name, path)):
            consumed = [new, *([old] if old else []), *reasons]
            why = format_reason(old.value if old else "", " ".join(s.value for s in reasons))
            line_ranges = [statement.lines for statement in consumed]
            value = _strip_bold(new.value)
            yield Fact([*base, *qualifiers], value, why, False, line_ranges), consumed


def _parse_value(statement: Statement, arrows_are_changes: bool) -> tuple[str, str]:
    """Return the current value of `statement`, and a `why` with its old value and reason."""
    value = _STATUS_SUFFIX.sub("", statement.value)
    old, reason = statement.old_value, statement.reason
    if _means_unchanged(value):
        value, old = old, ""
    patterns = [*_CHANGE_PATTERNS, *[_ARROW] * arrows_are_changes]
    matches = (pattern.fullmatch(value) for pattern in patterns if not old and len(value) < 500)
    if match := next(filter(None, matches), None):
        value, old, reason = match["new"], match["old"], match.groupdict().get("reason") or reason
    value = _strip_bold(value)
    for text in find_parentheticals(statement.label):
        if text.lower() in load_word_class("unit") and re.fullmatch(r"[\d.,]+", value):
            value += f" {text}"
        elif re.search(r"[\d`]| .* ", text) and not derive_qualifiers(statement.label):
            value += f" ({text})"
    return value, format_reason(old, reason)


def _means_unchanged(value: str) -> bool:
    words = set(split_name_words(value[:60]))
    remainder = words - load_word_class("unchanged_context")
    is_negated = not words.isdisjoint(("no", "not", "same", "unchanged", "untouched"))
    return is_negated and len(remainder) == 1 and remainder <= load_word_class("unchanged")


def _has_value(statement: Statement) -> bool:
    """Return False for "unchanged", a test result, or a dash in the new column."""
    if statement.old_value:
        return bool(statement.value.strip("-—– "))
    is_result = statement.value.startswith(("✅", "✔", "✓", "❌")) and load_word_class(
        "outcome"
    ).issuperset(split_name_words(statement.value[:60])[-1:])
    return not is_result and not _means_unchanged(statement.value)


def format_reason(old_value: str, reason: str) -> str:
    """Return the one-line `why` of a change: "Was: `old_value`. `reason`"."""
    reason = re.sub(r"\n\s*([-*+] )?", lambda gap: "; " if gap[1] else " ", f"\n{reason}")
    reason = " ".join(reason.split()).removeprefix("; ")
    old_value = " ".join(_strip_bold(old_value).split()).rstrip(".")
    return f"Was: {old_value}. {reason}".strip() if old_value.strip("-—– ") else reason


def _strip_bold(value: str) -> str:
    match = re.fullmatch(r"\*\*([^*]+)\*\*", value.strip())
    return match[1] if match and match[1].strip() else value.strip()
