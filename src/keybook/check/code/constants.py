"""Ports, limits, defaults and other literals whose value the code changed."""

import math
import re
from collections.abc import Iterator, Sequence

from keybook.check.code.breakage import Breakage, Cause
from keybook.check.code.change import CodeChange
from keybook.check.code.edits import ValueEdit, iterate_value_edits
from keybook.check.code.file_types import is_auxiliary, is_configuration
from keybook.check.code.lines import Line, join_lines
from keybook.check.code.names import split_identifier
from keybook.check.code.version_mentions import is_feature_version, select_requirements

_LITERAL = re.compile(r"(?<![\w.])(?:\d{1,3}(?:,\d{3})+(?!\d)|\d[\d_]*(?:\.\d+)*)(?!\.?\d)")
_TOKEN = re.compile(r"\w(?:[\w./@-]*\w)?")
_CLAUSE_SEPARATOR = re.compile(r"[,;.] |[()|—]| (?:and|but|so|with|for|per) ")
_DIGIT = re.compile(r"\d")
_LIST_MARKER = re.compile(r"^\d+[.)] ")
_NAME = re.compile(r"[A-Za-z][\w-]*")
_NAMED_CONSTANT = re.compile(r"(?<![\w/-])[A-Za-z]\w*(?:[a-z][A-Z]|_)\w+")
_UNIT_SCALES = {
    r"s|secs?|seconds?": (1000,),
    r"m|mins?|minutes?": (60, 60_000),
    r"h|hrs?|hours?": (60, 3600, 3_600_000),
    r"d|days?": (24, 86_400, 86_400_000),
    r"k": (1000,),
    r"ki?b": (1000, 2**10),
    r"mi?b": (10**6, 2**20, 2**10),
    r"gi?b": (10**9, 2**30, 2**10),
}
_ALL_SCALES = {1, *(scale for scales in _UNIT_SCALES.values() for scale in scales)}
_GENERIC_WORD_TEXT = """
const let var val final static pub public private export int u8 u16 u32 u64 i32 i64 usize f32 f64
number float str string self this default defaults value the of to in is if return new from get set
env os process time duration ms sec secs seconds millis minutes bytes version name type uses
"""
_GENERIC_WORDS = frozenset(_GENERIC_WORD_TEXT.split())
_SYNONYMS = {
    "maximum": "max",
    "minimum": "min",
    "limit": "max",
    "localhost": "port",
    "len": "length",
}
_MAX_CONFIGURATION_DEPTH = 2
_PLAUSIBLE, _CERTAIN = 1, 2


def find_breakages(lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    edits = change.summary.value_edits if change.summary else _list_edits(lines, change)
    numeric_edits: dict[float, list[ValueEdit]] = {}
    textual_edits: dict[str, list[ValueEdit]] = {}
    for edit in edits:
        if (number := _parse_number(edit.old)) is None:
            textual_edits.setdefault(edit.old.lower(), []).append(edit)
        elif _parse_number(edit.new) != number:
            numeric_edits.setdefault(number, []).append(edit)
    text = join_lines(lines).lower() if textual_edits else ""
    textual_edits = {old: group for old, group in textual_edits.items() if old in text}
    for line in lines:
        if numeric_edits and not numeric_edits.keys().isdisjoint(line.extract(_scale_numbers)):
            yield from _check_numbers(line, numeric_edits, change)
        if textual_edits and not textual_edits.keys().isdisjoint(line.extract(_list_tokens)):
            yield from _check_words(line, textual_edits, change)


def _scale_numbers(line: Line) -> set[float]:
    """Return each number of `line`, multiplied by each of `_ALL_SCALES`."""
    numbers = map(_parse_number, _LITERAL.findall(line.text))
    return {number * scale for number in numbers if number is not None for scale in _ALL_SCALES}


def _list_tokens(line: Line) -> Iterator[str]:
    return map(str.lower, _TOKEN.findall(line.text_without_urls))


def _list_constant_names(line: Line) -> list[str]:
    return _NAMED_CONSTANT.findall(line.text)


def _list_edits(lines: Sequence[Line], change: CodeChange) -> list[ValueEdit]:
    """Literal edits in shallow config and files of constants in `lines`; records dependencies."""
    numeric_lines = [x for x in lines if _DIGIT.search(_LIST_MARKER.sub("", x.text))]
    if not numeric_lines:
        return []
    names = {name for line in numeric_lines for name in line.extract(_list_constant_names)}
    paths = {
        found.path
        for found in change.new.find_occurrences(names)
        if found.is_definition and _DIGIT.search(found.text)
    }
    paths.update(
        path
        for path in change.new.code_paths
        if path.count("/") < _MAX_CONFIGURATION_DEPTH and is_configuration(path)
    )
    change.new.record_dependency(paths)
    selected = [x for x in change.changed_paths if x in paths and not is_auxiliary(x)]
    return [
        edit for file in change.iterate_file_diffs(selected) for edit in iterate_value_edits(file)
    ]


def _parse_number(text: str) -> float | None:
    """The value of a decimal literal or a product of them; None for any other text."""
    factors = re.sub(r"[_,]|(?<=\d)[Lf]$", "", text).split(" * ")
    is_numeric = all(re.fullmatch(r"\d{1,15}(?:\.\d{1,15})?", factor) for factor in factors)
    return math.prod(map(float, factors)) if is_numeric else None


def _check_numbers(
    line: Line, edits: dict[float, list[ValueEdit]], change: CodeChange
) -> Iterator[Breakage]:
    by_literal: dict[str, list[Breakage]] = {}
    for match in _LITERAL.finditer(line.text):
        number, after = _parse_number(match[0]), line.text[match.end() :]
        is_list_marker = not line.text[: match.start()].strip("# ") and after.startswith((".", ")"))
        if number is None or is_list_marker or after.startswith(">"):
            continue
        is_quantity = "." not in match[0] and re.match(r"[ -]?[A-Za-z%]", after)
        if not is_quantity and is_feature_version(line, *match.span()):
            continue
        scales = [1]
        for unit, unit_scales in _UNIT_SCALES.items():
            if any(number * x in edits for x in unit_scales) and re.match(
                rf"[ -]?(?:{unit})\b", after, re.IGNORECASE
            ):
                scales += unit_scales
        candidates = [
            (edit, _format_number(edit.new, scale, match[0]))
            for scale in scales
            for edit in edits.get(number * scale, ())
        ]
        if breakage := _select_breakage(line, match, candidates, change):
            by_literal.setdefault(match[0], []).append(breakage)
    for literal, breakages in by_literal.items():
        yield from (select_requirements if "." in literal else _select_settings)(breakages)


def _select_settings(breakages: list[Breakage]) -> list[Breakage]:
    """Filter the `breakages` of one number in one line to those whose clause names the setting.

    Any other may be a consequence of the setting or unrelated, so then none has a replacement.
    """
    if sum(x.is_likely for x in breakages) < 2:
        return breakages
    named = []
    for breakage in breakages:
        text = breakage.line.text
        before = _CLAUSE_SEPARATOR.split(text[: breakage.start])[-1].rpartition(breakage.text)[2]
        after = _CLAUSE_SEPARATOR.split(text[breakage.end :])[0].partition(breakage.text)[0]
        if _extract_stems(f"{before} {after}") & _extract_stems(breakage.cause.text):
            named.append(breakage)
    if named == breakages:
        return breakages
    return [x._replace(replacement=None) for x in named or breakages]


def _format_number(literal: str, scale: int, template: str) -> str | None:
    """`literal` divided by `scale`, with the digit grouping of `template`; None if inexact."""
    number = _parse_number(literal)
    if number is None or (scale != 1 and number % scale):
        return None
    if not (number / scale).is_integer() or "." in template:
        return literal if scale == 1 and "*" not in literal else None
    separator = next((x for x in ",_" if x in template), "")
    return f"{int(number / scale):{separator}}"


def _check_words(
    line: Line, edits: dict[str, list[ValueEdit]], change: CodeChange
) -> Iterator[Breakage]:
    for match in _TOKEN.finditer(line.text_without_urls):
        matching = edits.get(match[0].lower())
        if matching and not (_DIGIT.search(match[0]) and is_feature_version(line, *match.span())):
            candidates = [
                (edit, edit.new.upper() if match[0] == edit.old.upper() != edit.old else edit.new)
                for edit in matching
            ]
            if breakage := _select_breakage(line, match, candidates, change):
                yield breakage


def _extract_stems(text: str) -> set[str]:
    """Return the word stems of `text`, synonyms merged, without generic words or numbers."""
    words = (
        _SYNONYMS.get(word, word) for word in split_identifier(text) if word not in _GENERIC_WORDS
    )
    return {
        re.sub(r"(?:ies|y|ing|ed|es|e|s)$", "", word) if len(word) > 4 else word
        for word in words
        if word[0].isalpha()
    }


def _get_setting_name(edit: ValueEdit) -> str:
    """The nearest name before the literal that says what it is."""
    prefix = re.sub(r"(?<=\w): [\w\[\]<>&' |]+(?= =)", "", edit.prefix)  # a type annotation
    return next((name for name in reversed(_NAME.findall(prefix)) if _extract_stems(name)), "")


def _score_edit(line: Line, match: re.Match[str], edit: ValueEdit, change: CodeChange) -> int:
    """Whether the line states the edited setting: `_CERTAIN`, `_PLAUSIBLE` or 0."""
    name = _get_setting_name(edit)
    name_words = _extract_stems(name)
    nearby = line.text[max(match.start() - 80, 0) : match.end() + 60]
    if not _DIGIT.search(line.text, 0, match.start()):  # a label describes only the first number
        nearby = f"{line.label} {nearby}"
    shared_words = name_words & _extract_stems(nearby)
    is_named = len(split_identifier(name)) > 1 and name in nearby
    if _parse_number(edit.old) is not None:
        texts = (x.text for x in (line, *line.iterate_ancestors()))
        context = _extract_stems(" ".join([line.source.key, *texts]))
        is_distinctive = len(edit.old.strip("0._")) > 2 or len(edit.old) > 3
        is_covered = name_words <= context and (is_distinctive or len(name_words) > 1)
        if is_named or len(shared_words) > 1 or (shared_words and is_covered):
            return _PLAUSIBLE if _has_value_elsewhere(name, edit, change) else _CERTAIN
        return _PLAUSIBLE if shared_words and (is_distinctive or shared_words == name_words) else 0
    has_digit = _DIGIT.search(edit.old) is not None  # as in es2018 or a model's name
    if not (is_named or has_digit or (shared_words and line.get_code_span(match.start()))):
        return 0
    if not change.new.find_used_terms([edit.old], change.changed_paths):
        return _CERTAIN if shared_words or not edit.old[0].isdigit() else _PLAUSIBLE
    if is_named:
        return _PLAUSIBLE if _has_value_elsewhere(name, edit, change) else _CERTAIN
    return _PLAUSIBLE if shared_words and has_digit else 0


def _has_value_elsewhere(name: str, edit: ValueEdit, change: CodeChange) -> bool:
    """Whether a setting of the same name, no deeper in the tree, still has the old value."""
    value = re.compile(rf"(?<![\w.]){re.escape(edit.old)}(?!\w|\.\d)")
    depth = edit.path.count("/") if is_configuration(edit.path) else math.inf
    paths = (x for x in change.new.product_paths if x.count("/") <= depth)
    return any(
        value.search(found.text, found.column) and not found.is_comment
        for found in change.new.find_occurrences([name], paths)
    )


def _select_breakage(
    line: Line,
    match: re.Match[str],
    candidates: Sequence[tuple[ValueEdit, str | None]],
    change: CodeChange,
) -> Breakage | None:
    """The breakage for the best-scoring edit whose new text is not in `line` yet, or None."""
    scored = [
        (score, edit, new_text)
        for edit, new_text in candidates
        if not (new_text and re.search(rf"(?<![\w.]){re.escape(new_text)}(?!\w|\.\d)", line.text))
        if (score := _score_edit(line, match, edit, change))
    ]
    if not scored:
        return None
    best_score, edit, replacement = max(scored, key=lambda entry: entry[0])
    is_unanimous = all(text == replacement for score, _, text in scored if score == best_score)
    name = _get_setting_name(edit)
    subject = f"`{name}`" if name else "a value"
    return Breakage(
        *(line, match.start(), match[0]),
        f"{subject} changed from {edit.old} to {edit.new} in `{edit.path}`",
        Cause(edit.path, edit.line, edit.text.strip()),
        is_likely=best_score == _CERTAIN,
        replacement=replacement if is_unanimous else None,
        is_specific=name in line.text and len(split_identifier(name)) > 1,
    )
