"""Parsing of JSON input: JSON Lines, an array of objects, or an object that wraps such arrays."""

import json
import re
from collections.abc import Iterator
from typing import Any

from keybook.extract.importers.base import JsonItem, MalformedImportError
from keybook.model.errors import InvalidInputError

FORMATS_HINT = (
    "kb reads a directory of markdown, a kb store, or the JSON of `kb export`, the MCP memory"
    " server, Remembrane's export or mem0's get_all (saved with json.dump)."
)

_WRAPPER_FIELDS = ("results", "memories", "entities", "relations")
_NON_WHITESPACE = re.compile(r"\S")


def parse_json_items(text: str, file_name: str) -> Iterator[JsonItem]:
    """Yield each object in `text`. `file_name` is used in item locations and errors."""
    for line, value in _decode_values(text, file_name):
        wrapper = None
        if isinstance(value, dict) and not (value.keys() & {"key", "type", "memory", "content"}):
            lists = [value[name] for name in _WRAPPER_FIELDS if value.get(name) is not None]
            if lists and all(isinstance(each, list) for each in lists):
                wrapper, value = value, [record for each in lists for record in each]
        is_list = isinstance(value, list)
        for number, record in enumerate(value if is_list else [value], 1):
            name = f"{file_name}:{line}"
            if is_list:
                name = f"{name if line > 1 else file_name}, item {number}"
            if not isinstance(record, dict):
                raise MalformedImportError(name, "the item is not a JSON object")
            yield JsonItem(name, record, wrapper)


def _decode_values(text: str, file_name: str) -> Iterator[tuple[int, Any]]:
    """Yield (first line number, value) for each top-level JSON value in `text`."""
    decoder = json.JSONDecoder(object_pairs_hook=_build_object)
    line, start, end = 1, 0, 0
    while match := _NON_WHITESPACE.search(text, end):
        line, start = line + text.count("\n", start, match.start()), match.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            position = f"line {error.lineno}, column {error.colno}"
            cause = f"invalid JSON ({error.msg.removesuffix(' at')} at {position})"
            # A truncated line fails only on the next line, so name the value's first line too.
            if end:
                raise MalformedImportError(f"{file_name}:{line}", cause) from None
            raise MalformedImportError(file_name, cause, FORMATS_HINT) from None
        except RecursionError:
            raise MalformedImportError(
                f"{file_name}:{line}", "the JSON is nested too deeply"
            ) from None
        except ValueError:
            raise MalformedImportError(
                f"{file_name}:{line}", "a number has too many digits"
            ) from None
        except InvalidInputError as error:
            raise MalformedImportError(f"{file_name}:{line}", error.message) from None
        yield line, value


def _build_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build a dict, rejecting a duplicate field, which `json` would silently overwrite."""
    record: dict[str, Any] = {}
    for name, value in pairs:
        if name in record:
            raise InvalidInputError(f"an object has the field {name!r:.200} twice")
        record[name] = value
    return record
