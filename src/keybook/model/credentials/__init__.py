"""Find credentials in text: by their format, or by the label they are assigned to.

This runs on every write, so a pattern is compiled and run only when a substring test says it
could match. To stay linear, a repeat is bounded, or cannot fail once it has run far, or cannot
start again inside the text it has just scanned.
"""

from functools import lru_cache

from keybook.model.credentials.commands import find_command_passwords
from keybook.model.credentials.formats import (
    find_header_credentials,
    find_private_keys,
    find_provider_tokens,
    find_url_passwords,
)
from keybook.model.credentials.labels import LABEL_HINTS, find_labelled_credentials
from keybook.model.credentials.tables import find_table_credentials
from keybook.model.credentials.translations import find_translated_passwords
from keybook.model.credentials.values import Credential

__all__ = ["Credential", "find_credentials", "redact_credentials"]

_MAX_SHORT_TEXT_LENGTH = 2000


def find_credentials(text: str) -> list[Credential]:
    """Return the credentials in `text`, in order and without overlaps."""
    # A write, its check and each later read scan the same text.
    scan = _scan_short_text if len(text) <= _MAX_SHORT_TEXT_LENGTH else _scan_long_text
    return list(scan(text))


def _scan_text(text: str) -> list[Credential]:
    lowered = text.lower()
    # Among equal spans the first detector sets `kind`, which is part of a `secret` finding's id.
    credentials = list(find_provider_tokens(text, lowered))
    if "private key" in lowered:
        credentials.extend(find_private_keys(text))
    if "@" in text and "://" in text:
        credentials.extend(find_url_passwords(text))
    if "bearer" in lowered or "basic" in lowered or "authorization" in lowered:
        credentials.extend(find_header_credentials(text))
    for hint in LABEL_HINTS:
        if hint in lowered:
            credentials.extend(find_labelled_credentials(text))
            break
    credentials.extend(find_command_passwords(text, lowered))
    credentials.extend(find_translated_passwords(text, lowered))
    if "|" in text:
        credentials.extend(find_table_credentials(text, lowered))
    return _merge_overlaps(credentials) if credentials else credentials


_scan_short_text = lru_cache(maxsize=2**14)(_scan_text)
_scan_long_text = lru_cache(maxsize=16)(_scan_text)


def redact_credentials(text: str) -> str:
    """Return `text` with each secret replaced by "[redacted]"."""
    segments: list[str] = []
    position = 0
    for credential in find_credentials(text):
        segments.append(text[position : credential.start])
        position = credential.end
    return "[redacted]".join([*segments, text[position:]])


def _merge_overlaps(credentials: list[Credential]) -> list[Credential]:
    merged: list[Credential] = []
    # The sort is stable, so a provider's name wins over the vaguer kind of a label.
    for credential in sorted(credentials, key=lambda item: item.start):
        if merged and credential.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(merged[-1].end, credential.end))
        else:
            merged.append(credential)
    return merged
