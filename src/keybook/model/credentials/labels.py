"""Credentials that follow an English label, as in `DB_PASSWORD=...`."""

import re
from collections.abc import Iterator
from functools import cache

from keybook.model.credentials.passwords import (
    is_end_of_value,
    is_literal_password,
    is_plain_password,
)
from keybook.model.credentials.values import (
    PLACEHOLDER_WORDS,
    TECHNICAL_DESCRIPTION,
    Credential,
    compile_pattern,
    has_mixed_characters,
    is_placeholder,
    is_reference,
    is_slug,
    looks_like_token,
)

LABEL_HINTS = ("pass", "pwd", "secret", "token", "key", "credential")
_LABEL = r"""(?xi)
    (?: (?P<password> pass(?:word|wd|phrase|code) | (?<![a-z])pwd | (?<=[_.])pass )
      | (?P<secret> secret | credentials? )
      | (?P<key> (?:api|access|secret|private|account|signing|encryption|master|auth|app|
                    subscription|service[_-]role) [\ _.-]? key (?:_base)? )
      | (?P<token> token ) )
    (?: [_.-] (?:prod|production|staging|dev|test|live|admin|root|value|\d) )?
    (?: ["'`*]{0,3} [\ \t]{0,20} (?P<sign> :=|=>|[:=] ) (?:\*\*(?=\ ))? [\ \t]{0,20}
      | `? (?: \ (?:for|of|to|on) (?:\ [\w.@-]{1,40}){1,4}? )?
        (?: : | \ (?:is|was) (?:\ (?:now|still|set\ to|changed\ to))? :? | \ (?:changed\ )?to ) \ +
      | (?: (?<=--password) | (?<=--token) | (?<=--api-key) ) \ + )
"""
_KINDS = {"password": "a password", "secret": "a secret", "key": "a key", "token": "a token"}
_VALUE = r"""(["'`])([^"'`\n]{1,200})\1|["'`]?([^\s"'`]{1,200})"""
# Labels of things that are public, or that only point at a secret.
_NOT_SECRET = (
    r"(?i)(?:public|publishable|anon|page|next|continuation|cursor|sync|idempotency|design|"
    r"hashed|[be]os|pad)[ _.-]?(?:[a-z]+_)?$"
)
# `reset_password` and `show_password` name a feature, not a value.
_PASSWORD_FEATURE = (
    r"(?i)(?<![a-z])(?:reset|forgot(?:ten)?|change|update|show|hide|hash|require[sd]?|use|has|ask"
    r"|prompt|validate|verify|check|confirm|get|allow|enable|no|one.time)[ _.-]?$"
)
# `pass` and `pwd` have other meanings, as in `compiler.pass`, unless they follow an account.
_ACCOUNT = r"(?i)(?:db|database|sql|pg|redis|smtp|mail|ftp|ssh|vpn|wifi|admin|root|user)[_.]$|;$"


def find_labelled_credentials(text: str) -> Iterator[Credential]:
    """Yield secret-like values after a label, except public labels such as `page_token`."""
    secret_end = 0
    extract_secret = cache(_extract_secret)  # logs repeat the same values
    for label in compile_pattern(_LABEL).finditer(text):
        match = compile_pattern(_VALUE).match(text, label.end())
        if not match or label.start() < secret_end:
            continue
        if compile_pattern(_NOT_SECRET).search(text, max(0, label.start() - 24), label.start()):
            continue
        name = next(name for name in _KINDS if label[name])
        value = extract_secret(name, match[2] or match[3], match[1], bool(label["sign"]))
        if value := value or _get_plain_password(text, name, label, match):
            start = match.start(2 if match[2] else 3)
            secret_end = start + len(value)
            # Only a prefix of a long value is classified, but the span covers all of it.
            if len(value) > 190 and (
                rest := compile_pattern(r"[^\s\"'`]+").match(text, secret_end)
            ):
                secret_end = rest.end()
            yield Credential(_KINDS[name], start, secret_end)


def _get_plain_password(text: str, name: str, label: re.Match[str], match: re.Match[str]) -> str:
    """Return the value in `match` if only its context marks it as a password, else ""."""
    value = match[2] or _trim_unquoted_value(match[3])
    prefix = text[max(0, label.start() - 24) : label.start()]
    is_variable = label[0].isupper() and label[0].endswith("=") and " " not in label[0]
    is_option = prefix.endswith("--") and not label[0].endswith(": ")
    if name == "token" or not (name == "password" or is_variable):
        return ""
    if is_placeholder(match[0]) or compile_pattern(_PASSWORD_FEATURE).search(prefix):
        return ""
    if is_variable or is_option:
        return value if is_literal_password(value) else ""
    if label[name].lower() in ("pass", "pwd") and not compile_pattern(_ACCOUNT).search(prefix):
        return ""
    end = match.end() if match[2] else match.start(3) + len(value)
    return value if is_plain_password(value) and is_end_of_value(text, end) else ""


def _extract_secret(label: str, text: str, quote: str | None, assigned: bool) -> str:
    """Return the secret in `text`, or "". `quote` is the quotation mark around it, if any."""
    value = text if quote else _trim_unquoted_value(text)
    return (
        value
        if is_secret_value(label, value, quoted=quote in ('"', "'"), assigned=assigned)
        else ""
    )


def _trim_unquoted_value(word: str) -> str:
    """Cut off the next field of a query or connection string, and closing punctuation."""
    return compile_pattern(r"[&;,]\w+=|\\n").split(word, 1)[0].rstrip(".,;:)}")


def is_secret_value(label: str, value: str, *, quoted: bool, assigned: bool) -> bool:
    """Return whether `value` is a secret of type `label`: password, secret, key or token.

    `quoted` is true if it is in quotation marks, and `assigned` if it follows `:` or `=`.
    """
    if len(value) < 6 or not compile_pattern(r"[ -~\xc0-\u024f]+").fullmatch(value):
        return False
    if not _has_secret_shape(label, value, quoted=quoted, assigned=assigned):
        return False
    return not (
        is_reference(value)
        or compile_pattern(TECHNICAL_DESCRIPTION).fullmatch(value)
        or is_placeholder(value)
    )


def _has_secret_shape(label: str, value: str, *, quoted: bool, assigned: bool) -> bool:
    if label == "password":
        return _looks_like_password(value, quoted=quoted, assigned=assigned)
    if compile_pattern(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}").fullmatch(value):
        # Some providers issue UUIDs as keys, but a "token" is as often an identifier.
        return label != "token"
    if label != "token" and len(value) >= 8 and not is_slug(value) and has_mixed_characters(value):
        return True
    return looks_like_token(value)


def _looks_like_password(value: str, *, quoted: bool, assigned: bool) -> bool:
    if compile_pattern(rf"(?i)(?:[a-z]+[ _-]?)?(?:{PLACEHOLDER_WORDS})").fullmatch(value):
        return False
    if is_slug(value) and compile_pattern(r"[./:]").search(value):
        return False
    if has_mixed_characters(value) or value.isdigit() or looks_like_token(value):
        return True
    # Plain words count only if they are quoted, or assigned as a hyphenated passphrase.
    if not (quoted or (assigned and value.count("-") >= 3)):
        return False
    prose_word = (
        r"(?i)\b(?:pass\w*|required|optional|hidden|hashed|invalid|wrong|must|too|the|an?|is|in"
        r"|at|by|to|of|on|per|via|from|not?|with|every|only|see|ask|min|max)\b"
    )
    return not compile_pattern(prose_word).search(value)
