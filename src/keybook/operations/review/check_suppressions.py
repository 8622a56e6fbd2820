"""The suppressions that a change adds, relative to its merge base."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from keybook.check.code.source import Source
from keybook.check.ignore_comments import find_ignored_lines
from keybook.model.credentials import redact_credentials
from keybook.model.fields import shorten_text
from keybook.model.settings import RULE_LEVELS, Settings
from keybook.operations.review.check_result import Suppression

_MAX_MESSAGE_LENGTH = 240


def make_suppression(kind: str, path: str, line: int, message: str) -> Suppression:
    return Suppression(
        kind, path, line, shorten_text(redact_credentials(message), _MAX_MESSAGE_LENGTH)
    )


def find_added_ignore_comments(
    sources: Iterable[Source], base_texts: Mapping[str, str]
) -> Iterator[Suppression]:
    """Yield the ignore comments that are not in `base_texts`, the merge base's text by path."""
    for source in sources:
        if not (ignored := find_ignored_lines(source.text, source.first_line)):
            continue
        existing = Counter(find_ignored_lines(base_texts.get(source.path, "")).values())
        for line, text in ignored.items():
            existing[text] -= 1
            if existing[text] < 0:
                yield make_suppression("ignore", source.path, line, f"kb:ignore on: {text}")


def find_weakened_settings(path: str, old: Settings, new: Settings) -> Iterator[Suppression]:
    """Yield the edits to the `kb.yaml` at `path` that can hide a finding."""
    for edit in _describe_edits(old, new):
        yield make_suppression("setting", path, 1, f"{edit} (applies after the merge)")


def _describe_edits(old: Settings, new: Settings) -> Iterator[str]:
    """Yield a description of each difference from `old` to `new` that can hide a finding."""
    old_levels = dict(old.check.rules)
    for rule, level in new.check.rules:
        if RULE_LEVELS.index(level) > RULE_LEVELS.index(old_levels.get(rule, "on")):
            yield f"check.rules.{rule}: {level}"
    for name in ("kinds", "scopes", "aliases", "synonyms"):
        entries = set(getattr(old.check, name)) ^ set(getattr(new.check, name))
        if entries:
            yield f"check.{name} changes {', '.join(sorted({entry[0] for entry in entries}))}"
    edits = [
        *(f"adds {g}" for g in new.documents if g.startswith("!") and g not in old.documents),
        *(f"removes {g}" for g in old.documents if g[0] != "!" and g not in new.documents),
    ]
    yield from (f"documents {edit}" for edit in edits)
    common = [glob for glob in old.documents if glob in new.documents]
    if common != [g for g in new.documents if g in common] and any(g[0] == "!" for g in common):
        yield "documents changes the order of its globs"
    if new.base != old.base:
        yield f"base: {new.base}" if new.base else f"base: {old.base} is removed"
