"""Splitting of a memory into statements, and detection of clauses that describe the past."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_MAX_STATEMENT_LENGTH = 600
_SENTENCE_END = r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)[.!?;](?=\s)|[。！？；]|$"
_SENTENCE = re.compile(
    rf"(?=\S)(?:(?:\([^()]{{0,300}}\)|.)[^(.!?;。！？；\n]*+)+?(?:{_SENTENCE_END})"
)
_LINE = re.compile(".+")
_HARD_WRAP = re.compile(r"\n(?=[a-z])(?<=[^\n]{59}[a-z,]\n)")
_BULLET = re.compile(r"\s*(?:(?:[-*+>]|\d+[.)])\s+)*(?:\[[ x]\]\s)?")
_TABLE_RULE = re.compile(r"\r?\n\|[ :]*-")
_LINK_OR_COMMENT = re.compile(r"\]\([^()\s]*\)|\[\[[^\[\]]*\]\]")

# The patterns for the past match the result of `_fold_case`: `re.IGNORECASE` is much slower.
_PAST_VERB = (
    r"was|were|had|did|(?<!be )(?<!is )(?<!are )(?<!not )used to"
    r"|ran|took|became|went|lost|drove|tried|tested"
    r"|evaluated|considered|proposed|trialled|trialed|experimented"
)
_PAST_TIME = (
    r"previously|formerly|originally|initially|historically|back in|back then|at the time|ago"
    r"|in the past(?! \w+ (?:day|hour|week|month))"
    r"|(?:until|before|in|during|through) (?:\w+ )?(?:19|20[0-2])\d\d?"
    r"|(?:last|that) (?:spring|summer|autumn|fall|winter)|^last year|at first"
)
_ENDED = (
    r"(?<!is )(?<!are )(?<!be )rejected|superseded|deprecated|abandoned|retired|decommissioned"
    r"|discontinued|no longer|any ?more|(?:has|have) been (?:removed|dropped|replaced)"
    r"|(?:is|are) gone|(?:fully|completely|entirely) (?:removed|eliminated)"
    r"|replaced by|ruled out|decided against"
)
# A hypothetical statement is not current either.
_HYPOTHETICAL = (
    r"(?:we|i) (?:might|could)|(?:are|is|am|'re) (?:considering|evaluating)|maybe|someday"
)
_PAST_MARKER = re.compile(
    rf"\b(?:{_PAST_VERB}|{_PAST_TIME}|{_ENDED}|{_HYPOTHETICAL})\b"
    r"|^\W*(?:(?:(?:under )?(?:the|our) )?(?:old|previous|former)\b"
    r"|(?:before|reasons?|why|rationale)\**:)"
    r"|\bREMOVED\b|(?<!is )(?<!are )\b(?:removed|dropped)\W*$|以前|曾经|已废弃|かつて|廃止"
)
# "We served it with X", "The prototype relied on X": a regular past tense with no "is" before it.
_PAST_TENSE = re.compile(
    r"^(?:[^,]{0,40}, )?(?:we|they|she|he|i|it) (?:\w+ly )?(?!need|feed|embed|exceed|decided|agreed"
    r"|switched|moved|migrated|upgraded|changed|adopted|picked|settled|standardi[sz]ed)"
    r"(?:\w{2,}ed|left|quit|gave up)\b"
)
_ENDS_IN_PAST = re.compile(r"\w{2}ed\b.*\b(?:until|before) (?:we|the|v?\d)")
_PRESENT = re.compile(r"\b(?:is|are|now|currently|today|must|should|shall|can|will)\b")
_REPLACED_PHRASE = re.compile(
    r"\b(?:replac(?:es|ing|ed(?! by| with))|supersed(?:es|ing|ed(?! by))|instead of|rather than"
    r"|in place of|(?:chosen|preferred) over|(?:mov|migrat|switch|upgrad|chang|rais|lower"
    r"|renam|reduc|increas)(?:e|ed|ing|ion|)(?: [\w-]+){0,4}? (?:from|off)|replacement of"
    r"|(?:up|down) from|previously|formerly)\b"
    r"(?:(?! to | with |[,;()\]|]).)*|~~[^~]+~~"
)
_PARENTHETICAL = re.compile(r"\([^()]*\)")
_PAST_PARENTHETICAL = re.compile(r"\b(?:from|until|before|since|removed|dropped)\b")
_CLAUSE = re.compile(r"(?:(?! [—–|] |, (?:but|which|because|so|now) | because ).)+.?")


class Statement(NamedTuple):
    text: str
    start: int
    heading: str
    current_text: str
    """`text` with spaces in place of its clauses about the past."""
    is_code: bool = False


def split_statements(value: str) -> Iterator[Statement]:
    """Yield each sentence, list item, table row and line of code in `value`."""
    heading, columns, is_in_fence = "", "", False
    for start, line in _unwrap_lines(value):
        columns = columns if line.startswith("|") else ""
        if line.lstrip().startswith(("```", "~~~")):
            is_in_fence = not is_in_fence
        elif is_in_fence:
            for offset, text in _split_long_text(line):
                yield Statement(text, start + offset, heading, text, is_code=True)
        elif line.startswith("#") and line.lstrip("#")[:1] == " ":
            heading = line.lstrip("# ")[:200]
        elif line.startswith("|") and _TABLE_RULE.match(value, start + len(line)):
            # The header of a wider table is mostly irrelevant to any one cell.
            columns = line[:200].replace("|", " ") if line.count("|") <= 3 else ""
        else:
            context_heading = heading + columns
            bullet = _BULLET.match(line)
            for sentence in _SENTENCE.finditer(line, bullet.end() if bullet else 0):
                for offset, text in _split_long_text(sentence[0]):
                    position = start + sentence.start() + offset
                    yield Statement(text, position, context_heading, blank_past_clauses(text))


def _split_long_text(text: str) -> Iterator[tuple[int, str]]:
    """Yield (offset, part) for parts within `_MAX_STATEMENT_LENGTH`, cut at spaces if possible."""
    offset = 0
    while len(text) - offset > _MAX_STATEMENT_LENGTH:
        limit = offset + _MAX_STATEMENT_LENGTH
        end = text.rfind(" ", offset + 1, limit) + 1 or limit
        yield offset, text[offset:end]
        offset = end
    yield offset, text[offset:]


def _unwrap_lines(value: str) -> Iterator[tuple[int, str]]:
    """Yield (offset, line), with the lines of a hard-wrapped sentence joined."""
    if "<!--" in value:  # a comment may span sentences and lines
        value = re.sub(r"(?s)(?<!`)<!--(?:(?!<!--).)*?-->", lambda x: re.sub(".", " ", x[0]), value)
    if "\n" in value:
        value = _HARD_WRAP.sub(" ", value)
    return ((line.start(), line[0]) for line in _LINE.finditer(value))


def _blank_match(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _fold_case(text: str) -> str:
    """Return `text` in lower case, preserving offsets and the marker "REMOVED"."""
    return "REMOVED".join(map(str.lower, text.replace("İ", "I").split("REMOVED")))


def blank_past_clauses(text: str) -> str:
    """Replace links, comments and clauses about the past with spaces, preserving offsets."""
    if "](" in text or "[[" in text:
        text = _LINK_OR_COMMENT.sub(_blank_match, text)
    if "(" in text:
        text = _PARENTHETICAL.sub(_blank_past_parenthetical, text)
    folded = _fold_case(text)
    for phrase in _REPLACED_PHRASE.finditer(folded):
        text = text[: phrase.start()] + _blank_match(phrase) + text[phrase.end() :]
        folded = _fold_case(text)
    if not (_PAST_MARKER.search(folded) or _PAST_TENSE.match(folded) or _ends_in_past(folded)):
        return text
    clauses = list(_CLAUSE.finditer(text))
    if _is_past_clause(clauses[0][0]) and " | " not in text:
        return "".join(
            p[0] if re.search(r"\bnow\b", p[0]) and p.start() else _blank_match(p) for p in clauses
        )
    return "".join(
        _blank_match(clause) if _is_past_clause(clause[0]) else clause[0] for clause in clauses
    )


def _ends_in_past(text: str) -> bool:
    return ("until " in text or "before " in text) and bool(_ENDS_IN_PAST.search(text))


def _is_past_clause(clause: str) -> bool:
    clause = _fold_case(clause)
    if marker := _PAST_MARKER.search(clause):
        if marker[0][-1].isdigit() and _PRESENT.search(clause):
            return False  # "it is valid until 2029"
        # In "exit 1 when duplicates were found" the verb belongs to a condition that still holds.
        before = clause[: marker.start()]
        is_verb = re.fullmatch(_PAST_VERB, marker[0])
        subordinator = re.search(r"\b(?:if|when|that|who|what\w*|which|unless|once)\b", before)
        return not (is_verb and (subordinator or _PRESENT.search(clause)))
    has_ended = _ends_in_past(clause) and not _PRESENT.search(clause)
    return bool(has_ended or _PAST_TENSE.match(clause))


def _blank_past_parenthetical(parenthetical: re.Match[str]) -> str:
    text = _fold_case(parenthetical[0][1:-1])
    is_past = (
        _PAST_MARKER.search(text)
        or _PAST_PARENTHETICAL.search(text)
        or _REPLACED_PHRASE.search(text)
    )
    return _blank_match(parenthetical) if is_past else parenthetical[0]
