"""Redaction of stored memories for the results of reads."""

import json

from keybook.model.credential_policy import extract_secrets, redact_fields, redact_value
from keybook.store.history.versions import History, Timeline
from keybook.store.index.files import Record


def redact_record(record: Record) -> Record:
    """Return `record` redacted. Call this before truncating: a partial token is not detected."""
    fields = record.raw_fields
    redacted_fields = redact_fields(fields)
    header = record.fields_json if redacted_fields == fields else json.dumps(redacted_fields)
    return record._replace(value=redact_value(record.key, record.value), fields_json=header)


def are_secrets_allowed(record: Record, history: History, timeline: Timeline) -> bool:
    """Whether each credential in `record.value` first appeared in a write by kb in this clone.

    Such a write needs `--allow-secret`. A manual edit or pulled commit does not qualify, even if kb
    later moved or restored the text.
    """
    remaining = extract_secrets(record.key, record.value)
    for version in timeline.versions:
        if not remaining:
            break
        document = history.read_document(version)
        introduced = {secret for secret in remaining if document and secret in document.value}
        if introduced and not (version.journal_record and version.journal_record.written):
            return False
        remaining -= introduced
    return not remaining
