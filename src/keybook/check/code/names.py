"""Names that left the code. Symbols, flags and environment variables share this logic."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from keybook.check.code.breakage import Breakage, Cause
from keybook.check.code.change import CodeChange
from keybook.check.code.edits import iterate_substitutes
from keybook.check.code.file_types import is_auxiliary
from keybook.check.code.lines import Line
from keybook.check.code.occurrences import Occurrence


class NameReference(NamedTuple):
    line: Line
    start: int
    text: str
    spellings: tuple[str, ...]
    """The forms in which code may hold the name. Any one of them makes the reference hold."""


class Rename(NamedTuple):
    name: str
    cause: Cause


OwnershipTest = Callable[[NameReference, list[Occurrence]], Occurrence | None]
"""Given a name's old occurrences, returns one which shows that the repository defined it.

A name that the code only used, such as a library's function, is still valid without that use.
"""


def find_removed_names(
    references: Iterable[NameReference], change: CodeChange, find_definition: OwnershipTest
) -> Iterator[Breakage]:
    """Yield breakages for names that left the code; record the files that still use others."""
    candidates = [x for x in references if any(map(change.may_have_removed, x.spellings))]
    if not candidates:
        return
    terms = {term for reference in candidates for term in reference.spellings}
    used_terms = change.new.find_used_terms(terms, change.changed_paths + change.added_paths)
    candidates = [x for x in candidates if used_terms.isdisjoint(x.spellings)]
    terms = {term for reference in candidates for term in reference.spellings}
    old = _group_by_term(change.old.find_occurrences(terms, change.changed_paths))
    candidates = [x for x in candidates if not old.keys().isdisjoint(x.spellings)]
    terms = {term for reference in candidates for term in reference.spellings}
    # What is left is in tests and examples.
    auxiliary_paths = (x for x in change.new.code_paths if x not in change.new.product_paths)
    new = _group_by_term(change.new.find_occurrences(terms, auxiliary_paths))
    renames: dict[str, Rename | None] = {}
    for reference in candidates:
        before = [found for term in reference.spellings for found in old.get(term, ())]
        after = [found for term in reference.spellings for found in new.get(term, ())]
        in_product = [found for found in before if not is_auxiliary(found.path)]
        definition = find_definition(reference, in_product or before)
        if after and not (in_product and definition):
            change.new.record_dependency([after[0].path])
            continue
        if not definition and not (in_product and reference.line.get_code_span(reference.start)):
            continue  # a word of prose, or one that only a test used
        origin = definition or (in_product or before)[0]
        if origin.term not in renames:
            renames[origin.term] = find_rename(origin, before, change)
        message, replacement = f"`{reference.text}` was removed from the code", None
        cause = origin.as_removed()
        if rename := renames[origin.term]:
            replacement, cause = _respell(reference.text, origin.term, rename.name), rename.cause
            message = f"`{reference.text}` was renamed to `{replacement or rename.name}`"
        is_likely = definition is not None and not any(
            found.is_global_declaration for found in after
        )
        yield Breakage(
            *(reference.line, reference.start, reference.text, message, cause, is_likely),
            replacement,
            evidence_paths=tuple(dict.fromkeys(found.path for found in in_product or before)),
            is_specific=origin.is_declaration and len(split_identifier(reference.text)) > 1,
        )


def _group_by_term(occurrences: Iterable[Occurrence]) -> dict[str, list[Occurrence]]:
    """Group `occurrences` by term, dropping those in comments, messages and docstrings."""
    groups: dict[str, list[Occurrence]] = {}
    for found in occurrences:
        if not found.is_prose:
            groups.setdefault(found.term, []).append(found)
    return groups


def find_rename(
    origin: Occurrence, occurrences: list[Occurrence], change: CodeChange
) -> Rename | None:
    """The one new name that took the place of `origin.term`, and where it did."""
    paths = [origin.path, *(found.path for found in occurrences)]
    substitutes: dict[str, Cause] = {}
    is_origin_edited = False
    for file_diff in change.iterate_explaining_diffs(paths):
        for name, line, text in iterate_substitutes(file_diff, origin.term):
            is_origin = text == origin.text.replace(origin.term, name)
            if is_origin or name not in substitutes:
                substitutes[name] = Cause(file_diff.new_path, line, text.strip())
            is_origin_edited |= is_origin
    if len(substitutes) != 1 or not is_origin_edited:
        return None
    ((name, cause),) = substitutes.items()
    is_merged = any(x.is_definition for x in change.old.find_occurrences([name], [origin.path]))
    return None if is_merged else Rename(name, cause)


def _respell(text: str, old_term: str, new_term: str) -> str | None:
    """Apply a rename to `text`, which may spell `old_term` in another case style."""
    if old_term in text:
        return text.replace(old_term, new_term)
    for separator, convert in (("-", str.lower), ("_", str.upper)):
        old, new = (convert(separator.join(split_identifier(x))) for x in (old_term, new_term))
        if text.endswith(old):
            return text.removesuffix(old) + new
    return None


def split_identifier(name: str) -> list[str]:
    """The lower-case words of a name in any case style."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+", name)]


def list_spellings(words: list[str]) -> tuple[str, ...]:
    """`words` in kebab, snake, constant, camel and Pascal case."""
    pascal = "".join(word.capitalize() for word in words)
    snake = "_".join(words)
    spellings = ("-".join(words), snake, snake.upper(), words[0] + pascal[len(words[0]) :], pascal)
    return tuple(dict.fromkeys(spellings))
