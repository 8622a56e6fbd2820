"""Rejection and redaction of credentials in the key, value and fields of a memory."""

from collections.abc import Iterator, Mapping
from typing import Any

from keybook.model.credentials import find_credentials, redact_credentials
from keybook.model.document import Document
from keybook.model.errors import SecretError
from keybook.model.keys import validate_key_length

_MAX_LABEL_LENGTH = 100
_HEADER_FIRST_LINE = 2  # after the opening `---`


class CredentialError(SecretError):
    """A credential of type `kind` was found in `subject`, on `line` if that is known."""

    def __init__(self, kind: str, line: int | None = None, subject: str = "the input") -> None:
        self.kind, self.line = kind, line
        self.description = f"{kind} on line {line}" if line else kind
        super().__init__(
            f"Nothing was saved: {subject} holds {self.description}.",
            "Store a reference instead, such as $DEPLOY_TOKEN. From the shell, --allow-secret"
            " overrides this.",
        )


def scan_for_credentials(
    key: str, value: str, fields: Mapping[str, Any]
) -> Iterator[tuple[str, int | None]]:
    """Yield each credential's kind and its offset in `value` (None if in `key` or `fields`)."""
    # The key is the value's label: under `db.password`, a plain word is a password.
    for credential in find_credentials(f"{key}: {value}"):
        offset = credential.start - len(key) - 2
        yield credential.kind, offset if offset >= 0 else None
    if fields:
        for credential in find_credentials("\n".join(_flatten_field("", dict(fields)))):
            yield credential.kind, None


def _flatten_field(name: str, value: Any) -> Iterator[str]:
    """Yield a `name: value` line for each truthy scalar in `value`, and each overlong name."""
    if isinstance(value, dict):
        for child_name, item in zip(map(str, value), value.values(), strict=True):
            # A long name is scanned once; only its suffix is repeated as each item's label.
            if len(child_name) > _MAX_LABEL_LENGTH:
                yield child_name
            yield from _flatten_field(child_name[-_MAX_LABEL_LENGTH:], item)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _flatten_field(name, item)
    elif value:
        yield f"{name}: {value}"


class _FileHeader(dict[str, Any]):
    """The fields of `file` to scan. `file` is kept so that errors can give its line numbers."""

    def __init__(self, file: Document) -> None:
        comments = [line.partition("#")[2] for line in file.header.split("\n")]
        super().__init__({"": [file.fields, *file.fields, *comments]})
        self.file = file


def get_header_fields_to_scan(file: Document) -> dict[str, Any]:
    """Return `file`'s field names, values and comments as `fields` for `reject_credentials`."""
    return _FileHeader(file)


def reject_credentials(
    key: str, value: str, fields: Mapping[str, Any], subject: str = "the input"
) -> None:
    """Raise `CredentialError` for the first credential. `subject` names the text in the error."""
    validate_key_length(key)
    for kind, offset in scan_for_credentials(key, value, fields):
        file = fields.file if isinstance(fields, _FileHeader) else None
        line = None
        if offset is not None:
            line = (file.line if file else 1) + value.count("\n", 0, offset)
        elif file and (header_credentials := find_credentials(file.header)):
            line = _HEADER_FIRST_LINE + file.header.count("\n", 0, header_credentials[0].start)
        raise CredentialError(kind, line, subject)


def extract_secrets(key: str, value: str) -> set[str]:
    """Return the text of each credential in `value`, with `key` as its label."""
    text = f"{key}: {value}"
    return {text[credential.start : credential.end] for credential in find_credentials(text)}


def redact_optional_value(key: str, value: str | None) -> str | None:
    """Return `redact_value(key, value)`, or `value` itself if it is None or empty."""
    return value and redact_value(key, value)


def redact_value(key: str, value: str) -> str:
    """Return `value` with its credentials redacted, with `key` as its label."""
    return redact_credentials(f"{key}: {value}").partition(": ")[2]


def redact_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return front matter with the credentials in its names and values redacted."""
    return {
        redact_credentials(str(name)): _redact_field(str(name), item)
        for name, item in fields.items()
    }


def _redact_field(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return redact_fields(value)
    if isinstance(value, list | tuple):
        return [_redact_field(name, item) for item in value]
    # A name may contain ": ", which `redact_value` takes for the end of the label.
    label = name[-_MAX_LABEL_LENGTH:].rpartition(": ")[2]
    text = redact_value(label, str(value))
    return value if text == str(value) else text
