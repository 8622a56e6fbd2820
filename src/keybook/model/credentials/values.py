"""Predicates on a candidate value, shared by the detectors."""

import re
from functools import cache
from typing import NamedTuple

_PLACEHOLDER = (
    r"(?i)example|placeholder|redacted|change[_-]?(?:me|this|it)|replace[_-]?(?:me|this|with)"
    r"|(?:^|[_-])(?:your|insert)[_-]|^your|[_-]here$|\.\.\.|\u2026|\*\*\*|\u2022\u2022"
)


PLACEHOLDER_WORDS = "pass|password|passwd|pwd|pw|secret|token|key|test|string|none|null|true|false"
_REFERENCE = (
    r"[<\[{(*]|\$[{(]|\$[A-Z_][A-Z0-9_]*(?![a-z])|\$[a-z_][A-Za-z_:]*\b|%[(\w]+[%)]|%s$|#\{|!Ref"
    r"|[A-Z]+(?:_[A-Z0-9]+)+$|[A-Za-z_][\w.:]*[(\[](?:$|[\])]|[A-Za-z_][\w.]*(?:$|[\])(\[]))"
    r"|[A-Za-z_][\w:]*<[\w<>\[\]]+$|[a-z][\w+-]*://|(?:vault|arn|env|ssm|file|secrets?|kv)[:/]"
    r"|~?\.{0,2}/[a-z.][a-z._-]+/|/Users/|[\w.+-]++@[a-z-]+\.[a-z.]+$"
    r"|pk_|pk\.|phc_|ssh-|\$(?:2[aby]|argon2)"
)
# What is said about a password rather than used as one: algorithms, stores, sizes and dates.
TECHNICAL_DESCRIPTION = (
    r"(?i)(?:(?:argon2(?:id|i|d)?|[bs]crypt|pbkdf2|sha|md5|hmac|aes|gcm|cbc|rsa|[hrep]s(?=\d)|jwt"
    r"|ed25519|base(?=\d)|oauth|fido|[2m]fa|1password|auth0|k8s|s3|utf|scram|varchar|v(?=\d)"
    r"|nist|owasp|zxcvbn)"
    r"\d{0,4}(?![a-z]).*"
    r"|(?:min|max)?[<>=~-]*\d{1,4}\+?-?(?:chars?|characters?|bits?|bytes?|digits?|days?|[a-z])?"
    r"|\d{4}-\d\d-\d\d.*)"
)


class Credential(NamedTuple):
    """A secret's span in a text. It does not hold the secret, so it is safe to print."""

    kind: str
    start: int
    end: int


@cache
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """Compile `pattern` with `re.ASCII` on first use, and cache it."""
    return re.compile(pattern, re.ASCII)


def is_placeholder(value: str) -> bool:
    return bool(
        compile_pattern(r"[xX0*#_.=-]*|[\w-]{0,13}[xX]{6}[xX_-]*").fullmatch(value)
        or compile_pattern(_PLACEHOLDER).search(value)
    )


def is_slug(value: str) -> bool:
    """Tell whether `value` is words joined into a name, such as `learn-pipeline-v2`."""
    parts = compile_pattern(r"[-_./:]+").split(value)
    word = compile_pattern(
        r"(?:[a-z]{1,15}|[A-Z]{1,15}|[A-Z][a-z]{1,14})\d{0,3}|\d{0,4}[a-z]{0,3}|[ks]\ds"
    )
    return len(parts) > 1 and all(word.fullmatch(part) for part in parts)


def is_reference(value: str) -> bool:
    """Return whether `value` is a variable, path, URL, hash or public key instead of a secret."""
    return bool(compile_pattern(_REFERENCE).match(value))


def has_mixed_characters(value: str) -> bool:
    """Return whether `value` is one word with a letter and a digit or symbol."""
    return " " not in value and bool(
        compile_pattern(r"[A-Za-z]").search(value)
        and compile_pattern(r"\d|[!@#$%^&]").search(value)
    )


def looks_like_token(value: str) -> bool:
    """Return whether `value` is long and random enough for a token, and is not an identifier."""
    if len(value) < 12 or " " in value or is_slug(value):
        return False
    if compile_pattern(r"([A-Za-z]{1,8})\1{2}[A-Za-z]*").fullmatch(value):
        return True  # No name repeats itself like this.
    is_name = compile_pattern(
        r"(?:_?[a-z]{1,15}|[A-Z][a-z]{1,14})(?:[A-Z][a-z]{1,14}|[._]+[a-z]{1,15})*"
    )
    if is_name.fullmatch(value.replace("this.", "", 1)) and not compile_pattern(
        r"[a-z]{20}"
    ).search(value):
        return False
    return has_mixed_characters(value) or bool(compile_pattern(r"[A-Za-z0-9]{20}").search(value))
