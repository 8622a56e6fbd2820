"""Whether a line asserts that a reference exists, forbids it, or describes it as past."""

import re
from enum import Enum, auto

from keybook.check.code.lines import COMMENT_MARKER, Line

_CONTEXT_LINES = 3
_CONTEXT_CHARACTERS = 300

# These are compiled on first use: most checks never need them.
_CLAUSE_END = r"[.!?;](?:[*_)\"]*)(?<!e\.g\.)(?<!i\.e\.)(?:\s|$)|\s[—–]\s|\s--?\s"
_NEGATION = r"\b(?:never|not|no|don['’]?t|avoid\w*|without|stop|nor|(?:mustn|shouldn|doesn)['’]t)\b"
_CONTRAST = r"\b(?:but|use|prefer|run|see|instead|unless|except|only|always|from|in|under)\b"
_PROTECTED = (
    r"(?:\W+\w+){0,2}?\W+(?:edit|modif|chang|touch|delet|remov|renam|forget|skip|overwrit|bypass"
    r"|hand-edit|updat|writ|put|plac|commit|push|merg)"
)
_PAST_BEFORE = (
    r"\b(?:formerly|previously|originally|historically|used to|no longer|instead of|rather than"
    r"|in place of|replac(?:es|ed(?! by| with)|ing|ement for)|supersede[sd]|successor"
    r"|(?:migrat|mov|renam|switch|port|upgrad|extract|fork)\w*(?: \w+){0,2} (?:from|off)"
    r"|removed|dropped|deleted|retired|renamed|was|were|had|(?:old|former|deprecated|obsolete)"
    r"|forbidden|banned|prohibited|disallowed|until|prefer .{1,60} over)\b"
    r"(?:(?!\b(?:to|now|by|with|use|in|into|see|via|when|if|and then)\b)[^)]){0,60}$"
)
_PAST_AFTER = (
    r"(?:(?!\b(?:which|that|when|if|for|to|so|after|use)\b)[^(:]){0,50}?(?:"
    r"\b(?:was|were|is|are|ha(?:s|ve) been|got|being|will be)(?: \w+)? (?:removed|deleted|dropped"
    r"|renamed|replaced|retired|deprecated|gone|moved|merged|superseded|forbidden|banned|obsolete"
    r"|prohibited|not allowed|not used|unsupported|not supported)"
    r"|\bno longer\b|\bused to be\b|\bdo(?:es)?(?: not|n['’]t) exist|\banymore\b|\bbecame\b"
    r"|[(:]\W*(?:now\b|removed|deprecated|deleted|obsolete|do not use|don['’]t use))"
)
_NEGATIVE_LABEL = (
    r"❌|🚫|⛔|✗|^\W*(?:\d+\W+)?(?:(?:bad|wrong|incorrect|before|old)\W*(?:$|[:(-])"
    r"|(?:don['’]?ts?|do not|never|avoid)(?: use| do)?(?: th\w+)?\W*$"
    r"|(?:anti-?patterns?|forbidden|banned|deprecated|removed|history|historical|changelog"
    r"|recent changes|rejected|obsolete)\b[^.`]{0,30}$)"
)
_POSITIVE_LABEL = r"✅|✓|^\W*(?:good|correct|right|after|new|do(?! not)|instead)\b"


class Polarity(Enum):
    ASSERTED = auto()
    PROTECTED = auto()
    """As in "never edit X": a rename makes the line wrong, and a removal does not."""
    DENIED = auto()
    """The line forbids the reference or describes it as past."""


def get_polarity(line: Line, start: int, end: int) -> Polarity:
    """Classify the reference at `line.text[start:end]` by its clause and its headings."""
    before, after = _get_clause(line, start, end)
    if has_negative_label(line) or re.search(_PAST_BEFORE, before) or re.match(_PAST_AFTER, after):
        return Polarity.DENIED
    negations = list(re.finditer(_NEGATION, before))
    if not negations:
        return Polarity.ASSERTED
    governed = before[negations[-1].end() :]
    if re.match(_PROTECTED, governed):
        return Polarity.PROTECTED
    # The verb that the negation governs does not end its scope; a later one does.
    remainder = re.sub(r"^\W*(?:(?:ever|directly)\W+)?\w+", "", governed)
    remainder = re.sub(r"\((?:e\.g\.|such as|like|x|or|and|\W)*$", "", remainder)  # examples of it
    scope_words = 20 if re.match(r"\W*(?:use|add|import|(?:re-?)?introduce)\b", governed) else 7
    is_out_of_scope = (
        re.search(rf"{_CONTRAST}|[():|]", remainder) or len(governed.split()) > scope_words
    )
    return Polarity.ASSERTED if is_out_of_scope else Polarity.DENIED


def _get_clause(line: Line, start: int, end: int) -> tuple[str, str]:
    """The lower-case prose before and after a reference, with other code spans as `x`."""
    if line.is_fenced:
        comment = re.search(COMMENT_MARKER, line.text)
        if not comment or comment.start() > start:
            return "", ""
        before, after = line.text[comment.end() : start], line.text[end:]
    else:
        start, end = next(
            ((a - 1, b + 1) for a, b in line.code_spans if a <= start < b), (start, end)
        )
        index = line.block_index
        preceding = line.block[max(index - _CONTEXT_LINES, 0) : index]
        following = line.block[index + 1 : index + 1 + _CONTEXT_LINES]
        before = " ".join([*(other.text.strip() for other in preceding), line.text[:start]])
        after = " ".join([line.text[end:], *(other.text.strip() for other in following)])
    before, after = (
        re.sub("`[^`]*`", "x", text).replace("*", "").lower() for text in (before, after)
    )
    return (
        re.split(_CLAUSE_END, before[-_CONTEXT_CHARACTERS:])[-1],
        re.split(_CLAUSE_END, after[:_CONTEXT_CHARACTERS])[0],
    )


def has_negative_label(line: Line) -> bool:
    """Whether the nearest label marks the line as a counterexample or as history."""
    labels = [line.text] if re.search("[❌🚫⛔✗✅✓]", line.text) else []
    if line.is_fenced:
        nearby = line.block[max(line.block_index - 12, 0) : line.block_index + 1]
        comments = (re.search(f"{COMMENT_MARKER}(.*)", other.text) for other in reversed(nearby))
        labels += (comment[1] for comment in comments if comment)
    labels += (ancestor.text for ancestor in line.iterate_ancestors())
    for label in labels:
        if re.search(_POSITIVE_LABEL, label[:_CONTEXT_CHARACTERS], re.IGNORECASE):
            return False
        if re.search(_NEGATIVE_LABEL, label[:_CONTEXT_CHARACTERS], re.IGNORECASE):
            return True
    return False
