"""The types and helpers shared by all import formats."""

import json
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from keybook.extract.key_naming import split_name_words
from keybook.model import document, limits
from keybook.model.credentials import redact_credentials
from keybook.model.errors import InvalidInputError
from keybook.model.fields import shorten_text

_MAX_SEGMENT_BYTES = 48
_MAX_QUOTED_LENGTH = 60
_RETRY_HINT = "Correct the input and import it again."
_MARKUP = re.compile(r"\x1b\[[\d;]*m|</?(?:[abipu]|br|em|strong|code|span|div)>|&\w+;")


class ImportedMemory(NamedTuple):
    """A memory that an importer has read. `data` is the content of its file."""

    key: str
    """The key without the project prefix."""
    data: bytes
    project: str = ""
    owner: str = ""
    """The originating user or namespace. Owners with similar names get separate projects."""
    has_generated_key: bool = False
    """True if the key was derived from the text, so that only the text identifies the memory."""
    is_stub: bool = False
    """True if it exists only as a link target; any existing memory at its key replaces it."""
    value_line: int = 1
    """The line of the imported file on which the value starts."""


class ImportSource(NamedTuple):
    """One item of an input, which is read on demand."""

    name: str
    """The location shown in messages: a file, a line or an item number."""
    read_memory: Callable[[], ImportedMemory]
    """Raises `InvalidInputError` or `OSError` with the cause."""


class JsonItem(NamedTuple):
    """An object in a JSON file. `name` is its location, for messages."""

    name: str
    record: dict[str, Any]
    wrapper: dict[str, Any] | None = None
    """The object whose array contains `record`, such as one page of results."""


def make_item_error(cause: str) -> InvalidInputError:
    """Return the error for one invalid item; the caller adds the item's location to `cause`."""
    return InvalidInputError(cause, _RETRY_HINT)


def describe_invalid_field(field: str, value: Any, expected: str) -> str:
    """Return the cause of an error. An array or object is not quoted: it may hold a credential."""
    if isinstance(value, list | dict):
        quoted = "[…]" if isinstance(value, list) else "{…}"
    elif isinstance(value, str):
        quoted = repr(shorten_text(redact_credentials(value), _MAX_QUOTED_LENGTH))
    else:
        quoted = shorten_text(json.dumps(value), _MAX_QUOTED_LENGTH)
    return f"invalid `{field}` {quoted}: expected {expected}"


class MalformedImportError(InvalidInputError):
    """An error at the location `name` that aborts the whole import."""

    def __init__(self, name: str, cause: str, hint: str = _RETRY_HINT) -> None:
        cause = redact_credentials(cause.removesuffix("."))
        super().__init__(f"Nothing was imported: {redact_credentials(name)}: {cause}.", hint)


def get_string_field(item: JsonItem, field: str, default: str | None = None) -> str:
    """Return the string `field` of `item`. The field is required unless there is a `default`."""
    text = item.record.get(field)
    if text is None and default is not None:
        return default
    if field not in item.record:
        raise MalformedImportError(item.name, f"field `{field}` is missing")
    if not isinstance(text, str):
        raise MalformedImportError(item.name, describe_invalid_field(field, text, "a string"))
    return text


def render_memory_file(value: str, fields: dict[str, Any], header: str = "") -> bytes:
    """Return the file content for `value`, with `fields` merged into the front matter `header`."""
    limits.validate_size(limits.MAX_VALUE_BYTES, value, "the value")
    document.validate_text(value + header, "the memory")
    try:
        return document.render_document(document.clean_value(value), header, fields)
    except RecursionError:
        raise make_item_error("the metadata is nested too deeply") from None


def extract_key_words(text: str) -> list[str]:
    """Return the first words of `text`, without markup and credentials."""
    return split_name_words(_MARKUP.sub(" ", redact_credentials(text[:1000])[:200]))


def make_key_segment(words: list[str]) -> str:
    """Join as many of `words` as fit in `_MAX_SEGMENT_BYTES`."""
    name = "_".join(words).encode()
    if len(name) > _MAX_SEGMENT_BYTES:
        name = name[: _MAX_SEGMENT_BYTES + 1].rpartition(b"_")[0] or name[:_MAX_SEGMENT_BYTES]
    return name.decode(errors="ignore")
