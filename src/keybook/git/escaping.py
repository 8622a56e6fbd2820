"""Reversible backslash escapes for commit message text that git, CI or a terminal would act on."""

import re

from keybook.model.sanitize import CONTROL_CHARACTER, escape_control_characters

_DIRECTIVE = (
    r"\[[^\[\]\n]{0,40}(?:skip|no[ _-]?ci)[^\[\]\n]{0,40}\]"  # [skip ci], [actions skip], [no ci]
    r"|no_ci|skip-checks[ \t]*:|(?<=\w)-by[ \t]*:"
)
SUBJECT_DIRECTIVE = re.compile(rf"{_DIRECTIVE}|^(?:fixup|squash|amend)!", re.IGNORECASE)
BODY_DIRECTIVE = re.compile(
    rf"{_DIRECTIVE}|^[ \t]*(?!https?://)(?:[a-z0-9-]+|also commits|breaking change)[ \t]*:",
    re.IGNORECASE | re.MULTILINE,
)
LIST_DIRECTIVE = re.compile(rf"{_DIRECTIVE}|^\w+-[\w-]*:", re.IGNORECASE | re.MULTILINE)
"""For `key: reason` lines. Git reads no trailers there, but a host may, from a hyphenated key."""

_ESCAPE_SEQUENCE = re.compile(r"\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|(.))", re.DOTALL)


def needs_escaping(text: str, directive: re.Pattern[str]) -> bool:
    """Return whether `text` has a control character or a match of `directive`."""
    return bool(CONTROL_CHARACTER.search(text) or directive.search(text))


def escape_text(text: str, directive: re.Pattern[str]) -> str:
    """Escape backslashes, control characters and the punctuation in each `directive` match."""
    text = text.replace("\\", "\\\\")
    text = directive.sub(lambda match: re.sub(r"[\[\]:!_]", r"\\\g<0>", match[0]), text)
    return escape_control_characters(text)


def unescape_text(text: str) -> str:
    """Invert `escape_text`."""

    def decode(match: re.Match[str]) -> str:
        if code := match[1] or match[2]:
            return chr(int(code, 16))
        return "\r" if match[3] == "r" else match[3]

    return _ESCAPE_SEQUENCE.sub(decode, text)


def escape_subject(message: str) -> str:
    """Return `message` with its first line escaped, if that line needs it."""
    subject, newline, body = message.partition("\n")
    if needs_escaping(subject, SUBJECT_DIRECTIVE):
        subject = escape_text(subject, SUBJECT_DIRECTIVE)
    return subject + newline + body


def unescape_subject(message: str) -> str:
    """Invert `escape_subject`. A subject that it cannot have produced is returned unchanged."""
    subject, newline, body = message.partition("\n")
    if "\\" in subject:
        original = unescape_text(subject)
        if escape_subject(original) == subject and not re.search("[\ud800-\udfff]", original):
            return original + newline + body
    return message
