"""Reading and editing of YAML mappings, as in front matter and `kb.yaml`.

Every scalar is read as a string. An edit replaces only the source span of the changed field, which
preserves comments and formatting.
"""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

_MAX_DEPTH = 32
_MAX_EXPANDED_SIZE = 256_000
_NULLS = ("", "~", "null", "Null", "NULL")

_PLAIN_SCALAR = r"[\w(/$.](?:[^:#]|:(?=\S)|(?<=\S)#)*"
_FLOW_ITEM = r"\w[\w./*+-]*(?: [\w./*+-]+)*"
_FLAT_LINE = re.compile(
    rf"([A-Za-z_][\w-]{{0,99}}): (?:({_PLAIN_SCALAR})|\[((?:{_FLOW_ITEM}(?:, {_FLOW_ITEM})*)?)\]"
    r"""|'([^']*)'|"([^"\\]*)")"""
)
_NAME_AND_COLON = r"(?m)^[\w-]+\xa0?:\xa0?"
_QUOTED_OR_COMMENT = r"""(?<![\w\\])(?:"(?:[^"\\]|\\.)*"|'[^']*')|(?<=\s)(#.*)"""
# Scalars that other YAML parsers read as a number, a date, a boolean or null.
_NON_STRING_SCALAR = r"(?i)[\d.][\w.:+-]*|\d{4}-\d.*|true|false|yes|no|on|off|y|n|null"


class MappingError(ValueError):
    """The text is not a valid YAML mapping; `line` is the line number of the error.

    The message is hashed into finding ids, so rewording it invalidates stored resolutions.
    """

    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(cause)
        self.line = line


class _Entry(NamedTuple):
    """A top-level field, with the span of its source text."""

    name: str
    value: Any
    start: int
    end: int


def read_mapping(text: str) -> dict[str, Any]:
    """Parse `text` as a YAML mapping whose values are strings, None, lists and dicts."""
    return {entry.name: entry.value for entry in _parse_entries(text)}


@lru_cache(maxsize=1024)
def _parse_entries(text: str) -> list[_Entry]:
    if "\xa0" in text:  # A pasted no-break space next to a field's colon counts as a space.
        text = re.sub(_NAME_AND_COLON, lambda name: name[0].replace("\xa0", " "), text)
    entries = _parse_flat_entries(text)
    if entries is None:
        entries = _YamlReader(text).read_entries()
    seen = set()
    for entry in entries:
        if entry.name in seen:
            line = text.count("\n", 0, entry.start) + 1
            raise MappingError(f"the field {entry.name!r} stands twice", line)
        seen.add(entry.name)
    return entries


def _parse_flat_entries(text: str) -> list[_Entry] | None:
    """Parse one-line fields, 100 times faster than ruamel.yaml. Return None for other syntax."""
    entries = []
    start = 0
    for line in text.split("\n"):
        if not line.isprintable():
            return None
        if line and line[0] != "#":
            match = _FLAT_LINE.fullmatch(line.rstrip(" "))
            if not match:
                return None
            name, plain, items, single, double = match.groups()
            if items is not None:
                value: Any = [_parse_plain_scalar(item) for item in items.split(", ") if item]
            else:
                value = _parse_plain_scalar(plain) if plain else single or double or ""
            entries.append(_Entry(name, value, start, start + match.end()))
        start += len(line) + 1
    return entries


def _parse_plain_scalar(text: str) -> str | None:
    return None if text in _NULLS else text


class _YamlReader:
    """Builds values from ruamel.yaml's events, with limits on depth and alias expansion."""

    def __init__(self, text: str) -> None:
        from ruamel.yaml import YAML

        self.text = text
        self.events: Iterator[Any] = iter(YAML(typ="base", pure=True).parse(text))
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.expanded_size = 0
        self.end_offset = 0

    def read_entries(self) -> list[_Entry]:
        from ruamel.yaml.error import YAMLError

        try:
            return self._read_top_level()
        except (YAMLError, ValueError, AssertionError, OverflowError) as error:
            if isinstance(error, MappingError):
                raise
            mark = getattr(error, "context_mark", None) or getattr(error, "problem_mark", None)
            parts = [getattr(error, name, None) for name in ("context", "problem", "reason")]
            cause = ", ".join(filter(None, parts)) or "it is not valid YAML"
            raise MappingError(cause, mark.line + 1 if mark else 1) from None

    def _read_top_level(self) -> list[_Entry]:
        entries = []
        for event in self.events:
            if _get_event_type(event) == "MappingStart":
                for key in self._iterate_collection():
                    name = str(self._read_value(key, 1))
                    value = self._read_value(next(self.events), 1)
                    start = key.start_mark.index
                    end = start + len(self.text[start : self.end_offset].rstrip())
                    entries.append(_Entry(name, value, start, end))
            elif not _get_event_type(event).startswith(("Stream", "Document")):
                raise MappingError("it is not a list of `name: value` fields")
        return entries

    def _iterate_collection(self) -> Iterator[Any]:
        """Yield events until the current collection ends. The caller consumes nested ones."""
        for event in self.events:
            if _get_event_type(event).endswith("End"):
                # A block ends where the next field starts, past any comments; a bracket is exact.
                if event.end_mark.index > event.start_mark.index:
                    self.end_offset = event.end_mark.index
                return
            yield event

    def _read_value(self, event: Any, depth: int) -> Any:
        """Return the value that starts at `event`, at nesting level `depth`."""
        kind, size_before, line = (
            _get_event_type(event),
            self.expanded_size,
            event.start_mark.line + 1,
        )
        if depth > _MAX_DEPTH:
            raise MappingError("it is nested too deeply", line)
        if kind == "Alias":
            if event.anchor not in self.anchors:
                raise MappingError(f"the alias *{event.anchor} has no anchor", line)
            value, size = self.anchors[event.anchor]
            if depth + _measure_depth(value) > _MAX_DEPTH:
                raise MappingError("it is nested too deeply", line)
            self.expanded_size += size
            self.end_offset = event.end_mark.index
            if self.expanded_size > _MAX_EXPANDED_SIZE:
                raise MappingError("its aliases expand too far", line)
            return value
        if kind == "Scalar":
            text = event.value.encode("utf-16", "surrogatepass").decode("utf-16")
            value = text if event.style else _parse_plain_scalar(text)
            self.expanded_size += len(text)
            if text or event.style:
                self.end_offset = event.end_mark.index
            elif self.text[self.end_offset : self.end_offset + 1] == ":":
                self.end_offset += 1
        elif kind == "SequenceStart":
            value = [self._read_value(item, depth + 1) for item in self._iterate_collection()]
        else:
            value = {
                str(self._read_value(key, depth + 1)): self._read_value(
                    next(self.events), depth + 1
                )
                for key in self._iterate_collection()
            }
        self.expanded_size += 1
        if event.anchor:
            self.anchors[event.anchor] = (value, self.expanded_size - size_before)
        return value


def _measure_depth(value: Any) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return max((1 + _measure_depth(item) for item in items), default=0)


def _get_event_type(event: object) -> str:
    return type(event).__name__.removesuffix("Event")


def edit_mapping(text: str, changes: Mapping[str, Any]) -> str:
    """Return `text` with `changes` applied. Names are case-insensitive; None removes a field."""
    entries = _parse_entries(text)
    new_values = {name.lower(): value for name, value in changes.items()}
    added_names = {name.lower(): name for name in changes}
    expected = {
        entry.name: entry.value for entry in entries if entry.name.lower() not in new_values
    }
    edited = text
    for entry in reversed(entries):
        name = entry.name.lower()
        if name in new_values:
            added_names.pop(name, None)
            edited = _replace_entry(edited, entry, new_values[name])
    edited += _format_fields({added_names[name]: new_values[name] for name in added_names})
    if not text or _contains_fields(edited, expected):
        return edited
    # The edit broke other fields (flow style, or a removed anchor), so rewrite the whole mapping.
    null_lines = (
        f"{_format_value(name, _FLOW_ITEM)}:\n" for name, value in expected.items() if value is None
    )
    return "".join(null_lines) + _format_fields({**expected, **changes})


def _replace_entry(text: str, entry: _Entry, value: Any) -> str:
    """Return `text` with `entry` set to `value`, or removed if `value` is None."""
    # Comments among the old items move above the field. In a string, # starts no comment.
    old = "" if isinstance(entry.value, str) else text[entry.start : entry.end]
    comments = filter(None, re.findall(_QUOTED_OR_COMMENT, old))
    before, after = text[: entry.start] + "".join(f"{c}\n" for c in comments), text[entry.end :]
    if value is None:
        return before + after.lstrip(" ").removeprefix("\n")
    return before + _format_fields({entry.name: value}).removesuffix("\n") + after


def _contains_fields(text: str, expected: dict[str, Any]) -> bool:
    try:
        return expected.items() <= read_mapping(text).items()
    except MappingError:
        return False


def _format_fields(fields: Mapping[str, Any]) -> str:
    """Return `fields` as YAML lines, omitting those whose value is None."""
    return "".join(
        f"{_format_value(name, _FLOW_ITEM)}: {_format_value(value, _PLAIN_SCALAR)}\n"
        for name, value in fields.items()
        if value is not None
    )


def _format_value(value: Any, plain_pattern: str) -> str:
    """Return `value` in YAML flow style. Only strings that match `plain_pattern` are unquoted."""
    if isinstance(value, list | tuple):
        return "[" + ", ".join(_format_value(item, _FLOW_ITEM) for item in value) + "]"
    if isinstance(value, dict):
        pairs = (
            f"{_format_value(name, _FLOW_ITEM)}: {_format_value(item, _FLOW_ITEM)}"
            for name, item in value.items()
        )
        return "{" + ", ".join(pairs) + "}"
    if not isinstance(value, str):
        return json.dumps(value)
    if value.isprintable() and re.fullmatch(plain_pattern, value.rstrip(" ")) and value[-1] != " ":
        return (
            f'"{value}"'
            if re.fullmatch(_NON_STRING_SCALAR, value) and not set(value) & set('"\\')
            else value
        )
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)
