"""The known front matter fields: lenient parsing for reads, strict validation for writes."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypedDict

from keybook.model import limits
from keybook.model.document import validate_text
from keybook.model.errors import InvalidInputError
from keybook.model.keys import slugify_segment
from keybook.model.sanitize import quote_value

STATUSES = ("active", "paused", "archived")
PER_VERSION_FIELDS = ("why", "source")
MAX_INLINE_LENGTH = 160
NARRATIVE_CATEGORY = "narrative"
"""The category of a report or a decision record, which describes a past state."""
MERGE_BASE_FIELD = "merge_base"
"""Hashes of what a remembered file last said, for the next three-way merge."""
DOCUMENT_FIELD = "document"
"""The origin of a memory: `FILE#PROPOSED_KEY`, or the title of a text without a file."""
OWNER_FIELD = "imported_from"
"""The user or namespace that an imported memory belonged to."""

_ACTIVE_SYNONYMS = ("accepted", "approved", "current", "published")
_BOOKKEEPING_FIELD = (
    r"(?i)(?:.*[ _.-])?(?:id|uid|uuid|guid|hash|created|updated|modified)(?:[ _-]?(?:at|on))?"
    r"|.*(?-i:[a-z]Id)|(?:nav|sidebar)[_-].*|cssclass(?:es)?"
)
_TITLE_FIELDS = ("title", "name", "desc", "description")
_SECONDS_BY_UNIT = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_GLOB_ITEM = r"(?:\{(?:[^{}]|\{[^{}]*\})*\}|[^,])+"
# Order matters: a badge is an image inside a link.
_MARKUP_REPLACEMENTS = (
    (r"^[ \t]*(```|~~~)(?s:.*?)(?:^[ \t]*\1|\Z)|<!--(?s:.*?)(?:-->|\Z)", ""),
    (r"!\[\[[^\[\]\n]*\]\]|!\[[^\[\]\n]*\]\([^()\n]*\)", ""),
    (r"\[\[([^\[\]|\n]*)(?:\|[^\[\]\n]*)?\]\]", r"\1"),
    (r"(?<!\w)\[([^\[\]\n]*)\]\((?:[^()\n]|\([^()\n]*\))*\)", r"\1"),
    (r"^[ \t>]*(?:[-*+] (?:\[[ xX]\])?)?", ""),
    (r"^(?:<.*|[-=|:* ]+)$", ""),
    (r"(?<!\w)\*\*(\w[^*\n]*)\*\*", r"\1"),
)


class FieldValues(TypedDict, total=False):
    """The fields that a write accepts. Omitted or None values leave a field unchanged."""

    why: str | None
    category: str | None
    tags: Iterable[str] | None
    source: str | None
    summary: str | None
    importance: float | None
    about: Iterable[str] | None
    status: str | None
    ttl: str | None
    pinned: bool | None


class Fields(NamedTuple):
    """The parsed values of the known front matter fields."""

    category: str | None = None
    tags: tuple[str, ...] = ()
    source: str | None = None
    why: str | None = None
    summary: str | None = None
    importance: float | None = None
    about: tuple[str, ...] = ()
    status: str = "active"
    expires: str | None = None
    pinned: bool = False


_NO_FIELDS = Fields()


def parse_known_fields(raw: Mapping[str, Any]) -> Fields:
    """Parse the front matter `raw`. Names are case-insensitive; invalid values get defaults."""
    if not raw:
        return _NO_FIELDS
    get_field = {name.lower(): value for name, value in raw.items()}.get
    status = (_parse_text(get_field("status")) or "").lower()
    return Fields(
        category=_parse_text(get_field("category")),
        tags=_parse_list(get_field("tags")),
        source=_parse_text(get_field("source")),
        why=_parse_text(get_field("why")),
        summary=_parse_text(get_field("summary")),
        importance=_parse_fraction(get_field("importance")),
        about=_parse_globs(get_field("about")),
        # Other tools use the field for their own states (accepted, draft), which are all live.
        status=status if status in STATUSES else "active",
        expires=_parse_text(get_field("expires")),
        pinned=_is_true(get_field("pinned")),
    )


def get_custom_fields(raw: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of the front matter `raw` that kb preserves but does not interpret."""
    return {
        name: value
        for name, value in raw.items()
        if name.lower() not in Fields._fields
        or (name.lower() == "status" and value not in STATUSES)
        or (name.lower() == "pinned" and not _is_true(value))
    }


def omit_origin_fields(raw_fields: Mapping[str, Any]) -> dict[str, Any]:
    """Return `raw_fields` without those in which `remember` and `import` track an origin."""
    return {k: v for k, v in raw_fields.items() if k not in (DOCUMENT_FIELD, OWNER_FIELD)}


def format_extra_fields(raw_fields: Mapping[str, Any], *, is_brief: bool = False) -> list[str]:
    """Return a `name: value` line for each non-empty custom field of `raw_fields`.

    Nested names are joined by dots and list items by commas. `is_brief` omits ids, timestamps and
    origin fields.
    """
    raw_fields = omit_origin_fields(raw_fields) if is_brief else raw_fields
    return [
        f"{path}: {text}"
        for name, value in get_custom_fields(raw_fields).items()
        if name != MERGE_BASE_FIELD
        for path, text in _flatten_field(name, value).items()
        if not (is_brief and re.fullmatch(_BOOKKEEPING_FIELD, path))
    ]


def summarize_extra_fields(raw_fields: Mapping[str, Any]) -> str:
    """Return the custom fields of `raw_fields` on one line, without titles, ids and timestamps."""
    fields = {name: item for name, item in raw_fields.items() if name.lower() not in _TITLE_FIELDS}
    return "; ".join(format_extra_fields(fields, is_brief=True))


def _flatten_field(name: str, value: Any) -> dict[str, str]:
    """Return the non-empty scalars of the field `name` as one line of text per dotted path."""
    if isinstance(value, dict):
        children = [(f"{name}.{child_name}", child) for child_name, child in value.items()]
    elif isinstance(value, list | tuple):
        children = [(name, item) for item in value]
    else:
        text = "" if value is None else " ".join(str(value).split())
        return {name: text} if text else {}
    texts: dict[str, list[str]] = {}
    for child_name, child in children:
        for path, text in _flatten_field(child_name, child).items():
            texts.setdefault(path, []).append(text)
    return {path: ", ".join(items) for path, items in texts.items()}


def describe_unreadable_fields(raw: Mapping[str, Any]) -> Iterator[str]:
    """Yield a message for each field of the front matter `raw` that has no effect as written.

    A message is part of a finding's id, so changing its text invalidates resolutions.
    """
    fields, values = parse_known_fields(raw), {name.lower(): value for name, value in raw.items()}
    if fields.expires and parse_expiry_time(fields.expires) is None:
        yield "`expires` is not a date such as 2031-02-03, so it has no effect"
    if fields.importance is None and values.get("importance"):
        yield "`importance` is not a number from 0 to 1, so it has no effect"
    status = _parse_text(values.get("status"))
    if status and status.lower() not in (*STATUSES, *_ACTIVE_SYNONYMS):
        word = repr(status) if re.fullmatch(r"[^\W\d_]{1,20}", status) else "unknown"
        yield f"`status` is {word}, not active, paused or archived, so it counts as active"
    if values.get("ttl") and not fields.expires:
        yield "`ttl` has no effect in a file: use `expires` with a date such as 2031-02-03"
    for name in ("tags", "about"):
        if isinstance(values.get(name), dict):
            yield f"`{name}` is a mapping, not a list, so only its keys are read"


def _parse_text(value: Any) -> str | None:
    """Return `value` as a string, a list as its unique items joined by commas; None if falsy."""
    if isinstance(value, list):
        return ", ".join(_parse_list(value)) or None
    return str(value) if value else None


def _parse_list(value: Any) -> tuple[str, ...]:
    """Return the unique, non-empty items of a list or of a comma-separated string."""
    items = value.split(",") if isinstance(value, str) else value or ()
    return tuple(dict.fromkeys(str(item).strip() for item in items if item and str(item).strip()))


def _parse_globs(value: Any) -> tuple[str, ...]:
    """Like `_parse_list`, but a comma inside braces does not separate items."""
    return _parse_list(re.findall(_GLOB_ITEM, value) if isinstance(value, str) else value)


def _is_true(value: Any) -> bool:
    """Return whether `value` is one of YAML's spellings of true."""
    return str(value).lower() in ("true", "yes", "on")


def _parse_fraction(value: Any) -> float | None:
    """Return `value` as a number from 0 to 1, or None if it is not one."""
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return number if 0 <= number <= 1 else None


def parse_expiry_time(expires: str | None) -> float | None:
    """Return the ISO 8601 date or time `expires` as a Unix timestamp, or None if it is invalid.

    A date expires at the end of that day. The default zone is UTC, so that all clones agree.
    """
    try:
        expiry = datetime.fromisoformat(expires or "")
    except ValueError:
        return None
    rest_of_day = _SECONDS_BY_UNIT["d"] * (len(expires or "") <= len("2031-02-03"))
    return expiry.replace(tzinfo=expiry.tzinfo or UTC).timestamp() + rest_of_day


def parse_duration(text: str) -> int:
    """Return the number of seconds in a duration such as `30s`, `2h` or `7d`."""
    match = re.fullmatch(r"([0-9]{1,9}) ?([smhdw])", text.strip().lower())
    seconds = int(match[1]) * _SECONDS_BY_UNIT[match[2]] if match else 0
    if not 0 < seconds <= 100 * 365 * _SECONDS_BY_UNIT["d"]:
        raise InvalidInputError(
            f"Invalid duration {quote_value(text)}: expected 1 second to 100 years, with a unit.",
            "Use an integer and a unit: 30s, 15m, 2h, 7d or 4w.",
        )
    return seconds


def has_expired(expires: str | None) -> bool:
    expiry_time = parse_expiry_time(expires)
    return expiry_time is not None and expiry_time <= time.time()


def format_timestamp(seconds: float) -> str:
    """Return the Unix timestamp `seconds` in ISO 8601 format, in UTC."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def validate_field_values(values: Mapping[str, Any]) -> dict[str, Any]:
    """Validate the `FieldValues` of a write and return them as front matter changes.

    `ttl` is converted to `expires`. An empty or false value becomes None, which removes the field.
    """
    if unknown := values.keys() - FieldValues.__optional_keys__:
        raise InvalidInputError(
            f"Unknown field {quote_value(min(unknown))}.",
            f"The fields are {', '.join(FieldValues.__annotations__)}.",
        )
    fields = {name: value for name, value in values.items() if value is not None}
    if "ttl" in fields:
        fields["expires"] = format_timestamp(
            time.time() + parse_duration(str(fields.pop("ttl"))) + 0.999
        )
    if fields.get("status", "active") not in STATUSES:
        raise InvalidInputError(
            f"Invalid status {quote_value(fields['status'])}.", f"Use one of {', '.join(STATUSES)}."
        )
    for name, value in fields.items():
        if name == "importance":
            fields[name] = _parse_fraction(value)
            if fields[name] is None:
                raise InvalidInputError(
                    f"Invalid importance {quote_value(value)}.",
                    "Use a number from 0 to 1, such as 0.8.",
                )
            continue
        if name == "pinned":
            if not isinstance(value, bool):
                raise InvalidInputError(
                    f"Invalid pinned {quote_value(value)}.", "Use true or false."
                )
            fields[name] = value or None
            continue
        parse_items = {"tags": _parse_list, "about": _parse_globs}.get(name)
        fields[name] = (parse_items(value) if parse_items else str(value)) or None
        text = "".join(fields[name]) if isinstance(fields[name], tuple) else fields[name] or ""
        limits.validate_size(limits.MAX_FRONT_MATTER_BYTES, text, f"The field {name}")
        validate_text(text, f"The field {name}")
    return {name: fields[name] for name in Fields._fields if name in fields}


def summarize_memory(value: str, raw: Mapping[str, Any], key: str = "") -> str:
    """Return a one-line summary: a short `value`, else a summary field, else its opening text.

    A value without prose is summarized by its title and the custom fields of the front matter
    `raw`. A title that only repeats the last segment of `key` is not used.
    """
    if value and len(value) <= MAX_INLINE_LENGTH and "\n" not in value:
        return value
    text_fields = {name.lower(): text for name, text in raw.items() if isinstance(text, str)}
    if (
        summary := text_fields.get("summary")
        or text_fields.get("description")
        or text_fields.get("desc")
    ):
        return shorten_text(summary, 100)
    lines = strip_markup(value[:4000]).split("\n")
    prose = " ".join(line for line in lines if not line.startswith("#")).strip()
    heading = next((line.lstrip("# ") for line in lines if line.startswith("#")), "")
    last_segment = slugify_segment(key.rpartition(".")[2].replace("-", " "))
    titles = (text_fields.get("title", ""), heading)
    title = next(
        (
            text
            for text in titles
            if text and slugify_segment(text.replace("-", " ")) != last_segment
        ),
        "",
    )
    if prose:
        return shorten_text(prose, 100)
    name = text_fields.get("name", "")
    parts = (title or ("" if any(titles) else value or name), summarize_extra_fields(raw))
    return shorten_text("; ".join(filter(None, parts)), 100)


def strip_markup(text: str) -> str:
    """Return the visible text of the markdown `text`, without code blocks."""
    for pattern, replacement in _MARKUP_REPLACEMENTS:
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


def shorten_text(text: str, max_length: int) -> str:
    """Return `text` on one line, truncated to `max_length` at a word boundary with an ellipsis."""
    text = " ".join(text[: max_length * 8].split())
    if len(text) <= max_length:
        return text
    space_index = text.rfind(" ", max_length // 2, max_length)
    return text[: space_index if space_index > 0 else max_length - 1] + "…"
