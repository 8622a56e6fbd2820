"""Credentials in markdown tables: after a label's cell, or in the column of a label."""

from collections.abc import Iterator
from itertools import pairwise

from keybook.model.credentials import translations
from keybook.model.credentials.labels import LABEL_HINTS, is_secret_value
from keybook.model.credentials.passwords import is_plain_password
from keybook.model.credentials.values import Credential, compile_pattern

_MAX_LABEL_LENGTH = 60
_MAX_VALUE_LENGTH = 200
_DECORATION = " \t\r`*\"'"
_DELIMITER_ROW = r"[ \t|:]*+-[ \t\r|:-]*+"
_LABEL = (
    r"(?:(?P<password>pass(?:word|wd|phrase)|[_.]p(?:ass|wd))|(?P<secret>secret)"
    r"|(?P<key>(?:api|access|secret)[ _-]?key)|(?P<token>(?:api|access|auth)[ _-]?token))"
    r"(?: \([^()]*\))?:?$"
)
# "Email/password" names a login method. As a label it would precede two values, not one word.
_LOGIN_METHOD = r"(?i)\b(?:e-?mail|user(?:name)?) ?(?:[/+&]|and) ?password"


def find_table_credentials(text: str, lowered: str) -> Iterator[Credential]:
    if not any(hint in lowered for hint in (*LABEL_HINTS, *translations.LABELS)):
        return
    offset = 0
    column_labels: list[str | None] = []
    for line, next_line in pairwise([*text.split("\n"), ""]):
        is_header = "|" in next_line and compile_pattern(_DELIMITER_ROW).fullmatch(next_line)
        if "|" not in line:
            column_labels = []
        elif is_header:
            column_labels = [_parse_label(cell) for cell in line.split("|")]
        elif column_labels or line.rstrip().endswith("|"):
            yield from _find_in_row(line, offset, column_labels)
        offset += len(line) + 1


def _find_in_row(line: str, offset: int, column_labels: list[str | None]) -> Iterator[Credential]:
    previous_cell = ""
    for index, cell in enumerate(line.split("|")):
        value = cell.strip(_DECORATION)
        label = column_labels[index] if index < len(column_labels) else None
        if not label and (label := _parse_label(previous_cell)):
            is_word = value.isalpha() and value[1:].islower()
            label = (
                None if is_word and compile_pattern(_LOGIN_METHOD).search(previous_cell) else label
            )
        if label and _is_secret_cell(label, value):
            start = offset + cell.index(value)
            yield Credential(f"a {label}", start, start + len(value))
        previous_cell = cell
        offset += len(cell) + 1


def _is_secret_cell(label: str, value: str) -> bool:
    if " " in value or len(value) > _MAX_VALUE_LENGTH:
        return False
    return is_secret_value(label, value, quoted=False, assigned=True) or (
        label == "password" and is_plain_password(value)
    )


def _parse_label(cell: str) -> str | None:
    """Return "password", "secret", "key" or "token" if `cell` is such a label."""
    name = cell.strip(_DECORATION).lower()
    if len(name) > _MAX_LABEL_LENGTH or name.count(" ") > 3:
        return None
    if name.endswith(translations.LABELS):
        return "password"
    match = compile_pattern(_LABEL).search(name)
    return match.lastgroup if match else None
