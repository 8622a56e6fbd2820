"""Tool arguments: their JSON schema, and lenient parsing of the values that agents send."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from keybook.model.credentials import redact_credentials
from keybook.model.errors import InvalidInputError


class Argument(NamedTuple):
    """The declaration of one tool argument."""

    json_type: Literal["string", "integer", "number", "boolean", "array"] = "string"
    description: str = ""
    required: bool = False
    allows_empty: bool = False
    """True if "" is a value of this optional argument, and does not mean that it is omitted."""
    item_arguments: "Mapping[str, Argument] | None" = None
    """The properties of each item, if it is an array of objects instead of strings."""


def build_input_schema(arguments: Mapping[str, Argument]) -> dict[str, Any]:
    """Return an inline schema. Some clients drop a tool with $ref, anyOf or a type array."""
    properties = {
        name: {"type": argument.json_type}
        | ({"items": _build_item_schema(argument)} if argument.json_type == "array" else {})
        | ({"description": argument.description} if argument.description else {})
        for name, argument in arguments.items()
    }
    required = [name for name, argument in arguments.items() if argument.required]
    schema = {"type": "object", "properties": properties}
    return schema | ({"required": required} if required else {})


def _build_item_schema(array: Argument) -> dict[str, Any]:
    return build_input_schema(array.item_arguments) if array.item_arguments else {"type": "string"}


def parse_arguments(
    arguments: Mapping[str, Argument], received: Mapping[str, Any]
) -> dict[str, Any]:
    """Convert `received` to the declared types. Omitted or empty optional arguments are None."""
    hint = f"The arguments are {', '.join(arguments)}."
    for name in received:
        if name not in arguments:
            raise InvalidInputError(f"Unknown argument {name[:60]!r}.", hint)
    values = dict.fromkeys(arguments)
    for name, argument in arguments.items():
        value = received.get(name)
        if value is None and argument.required:
            raise InvalidInputError(f"The argument {name} is missing.", hint)
        # Some models fill in every argument, with empty values for those that they mean to omit.
        if (
            argument.required
            or value not in (None, "", [])
            or (argument.allows_empty and value == "")
        ):
            values[name] = (
                _parse_object_list(name, value, argument.item_arguments)
                if argument.item_arguments
                else _PARSERS[argument.json_type](name, value)
            )
    return values


def _parse_object_list(
    name: str, value: object, arguments: Mapping[str, Argument]
) -> list[dict[str, Any]]:
    """Parse `value`, which is a list of objects with `arguments`, one object, or either as JSON."""
    from keybook.operations.write.set import name_entry_in_errors

    decoded = _decode_json(value)
    items = [_decode_json(item) for item in (decoded if isinstance(decoded, list) else [decoded])]
    if not items or not all(isinstance(item, dict) for item in items):
        raise InvalidInputError(
            f"Invalid {name} {_quote_value(value)}.",
            'Pass a list of objects, such as [{"keypath": "a.b", "value": "c"}].',
        )
    parsed = []
    for index, item in enumerate(items):
        with name_entry_in_errors(index):
            parsed.append(parse_arguments(arguments, item))
    return parsed


def _decode_json(value: object) -> Any:
    """Return the list or object that the string `value` encodes, else `value`."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _quote_value(value: object) -> str:
    """Return `repr(value)` with credentials redacted, then truncated to 60 characters."""
    return redact_credentials(repr(value))[:60]


def _parse_string(name: str, value: object) -> str:
    """Return a string `value` unchanged, and any other JSON-encoded. `name` is unused."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _parse_integer(name: str, value: object) -> int:
    """Return `value` as an int; raise unless it is a whole number from 0 to 2**31 - 1."""
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        with suppress(ValueError, OverflowError):
            if (number := float(value)).is_integer() and 0 <= number < 2**31:
                return int(number)
    raise InvalidInputError(
        f"Invalid {name} {_quote_value(value)}.", "Pass a non-negative integer."
    )


def _parse_number(name: str, value: object) -> float:
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        with suppress(ValueError, OverflowError):
            return float(value)
    raise InvalidInputError(f"Invalid {name} {_quote_value(value)}.", "Pass a number.")


def _parse_boolean(name: str, value: object) -> bool:
    if (word := str(value).lower()) in ("true", "false", "1", "0"):
        return word in ("true", "1")
    raise InvalidInputError(f"Invalid {name} {_quote_value(value)}.", "Pass true or false.")


def parse_string_list(name: str, value: object) -> list[str]:
    """Parse the argument `name`, whose `value` is a list, a JSON-encoded list or one item."""
    if isinstance(decoded := _decode_json(value), list):
        value = decoded
    items = value if isinstance(value, list) else [value]
    if any(item is None or isinstance(item, list | dict) for item in items):
        raise InvalidInputError(
            f"Invalid {name} {_quote_value(value)}.", 'Pass a list of strings, such as ["a", "b"].'
        )
    return [_parse_string(name, item) for item in items]


_PARSERS = {
    "string": _parse_string,
    "integer": _parse_integer,
    "number": _parse_number,
    "boolean": _parse_boolean,
    "array": parse_string_list,
}
