"""Validation and normalization of keys, and conversion between keys and file paths."""

import re
import unicodedata

from keybook.model.errors import InvalidInputError
from keybook.model.hints import suggest_command
from keybook.model.limits import MAX_KEY_BYTES, MAX_KEY_SEGMENTS
from keybook.model.sanitize import normalize_unicode, quote_value

_PLAIN_KEY = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(?:com|lpt)[0-9]")
_MAX_INPUT_LENGTH = 4 * MAX_KEY_BYTES


def _is_key_character(character: str) -> bool:
    category = unicodedata.category(character)
    return category[0] in "LM" or category == "Nd" or character in "_-"


def _normalize_case(text: str) -> str:
    # Per segment: the lower case of a Greek sigma depends on the next letter, even across a dot.
    return normalize_unicode("NFC", ".".join(part.lower() for part in text.split(".")))


def _is_within_limits(key: str) -> bool:
    return len(key.encode()) <= MAX_KEY_BYTES and key.count(".") < MAX_KEY_SEGMENTS


def slugify_segment(text: str) -> str:
    """Convert `text` to one key segment; empty if it has no valid key character."""
    spaced = "".join(c if _is_key_character(c) else " " for c in _normalize_case(text))
    return "_".join(spaced.split())


def normalize_key(text: str) -> str:
    """Convert `text` to a key by normalizing its separators, case and punctuation."""
    if _PLAIN_KEY.fullmatch(text):
        return text
    return ".".join(filter(None, map(slugify_segment, re.split(r"[./\\]", text))))


def parse_key(text: str) -> str:
    """Return the user input `text` as a lower-case key, or raise. Slashes count as dots."""
    validate_key_length(text)
    key = _normalize_case(text.replace("/", "."))
    normalized_key = normalize_key(key)
    if not key or key != normalized_key:
        hint = f"Try {normalized_key}" if normalized_key else "A key looks like auth.method"
        if versioned := re.fullmatch(r"([\w.-]+)@[0-9a-f]+", key):
            hint += ", or for earlier versions " + suggest_command("history", versioned[1])
        raise InvalidInputError(
            f"{quote_value(text, MAX_KEY_BYTES)} is not a valid key:"
            " keys are letters, digits, _ and -, joined by dots.",
            hint,
        )
    if not _is_within_limits(key):
        raise _create_key_length_error(text)
    return key


def validate_key_length(text: str) -> None:
    """Raise if `text` is far too long for a key. Call it before any expensive processing."""
    if len(text) > _MAX_INPUT_LENGTH:
        raise _create_key_length_error(text)


def _create_key_length_error(key: str) -> InvalidInputError:
    return InvalidInputError(
        f"The key {quote_value(key)} is over the limit of"
        f" {MAX_KEY_SEGMENTS} segments or {MAX_KEY_BYTES} bytes.",
        "Use a shorter key, and put the detail in the value.",
    )


def parse_project_id(text: str) -> str:
    """Return `text` as a normalized project id, or raise: `My-App` becomes `my_app`."""
    validate_key_length(text)
    name = slugify_segment(text.replace("-", " "))
    if not name:
        raise InvalidInputError(
            f"{quote_value(text)} is not a project id.", "An id looks like my_app"
        )
    return parse_key(name)


def segment_to_file_name(segment: str) -> str:
    """Return the file name for `segment`. A Windows device name gets a `~`, which reads ignore."""
    return f"{segment}~" if _WINDOWS_DEVICE.fullmatch(segment) else segment


def key_to_path(key: str) -> str:
    """Return the default file path of `key`, relative to the store root."""
    return "/".join(map(segment_to_file_name, key.split("."))) + ".md"


def is_memory_path(path: str) -> bool:
    """Return whether `path`, relative to the store root, is a non-hidden markdown file."""
    return path[-3:].lower() == ".md" and "/." not in f"/{path}"


def path_to_key(path: str) -> str:
    """Return the key of the file at `path` in the store; empty if it has no valid key."""
    key = normalize_key(path[:-3].replace("/", ".")) if is_memory_path(path) else ""
    return key if _is_within_limits(key) else ""


CONFLICT_COPY_PREFIX = "conflict-"
"""`kb sync` stores the other version of a conflicting key at `KEY.conflict-ID`."""


def parse_conflict_copy_key(key: str) -> tuple[str, str] | None:
    """Return the original key and the version id if `key` is a conflict copy, else None."""
    match = CONFLICT_COPY_PREFIX in key and re.fullmatch(
        rf"(.+)\.{CONFLICT_COPY_PREFIX}([0-9a-f]{{8}})", key
    )
    return (match[1], match[2]) if match else None


def is_within(key: str, parent: str) -> bool:
    """Return whether `key` is `parent` or a descendant. An empty `parent` contains all keys."""
    return not parent or key == parent or key.startswith(f"{parent}.")


def get_project_prefix(project: str) -> str:
    """Return the key prefix of the sub-project `project`; empty for the store's own project."""
    return f"project.{project}." if project else ""


def get_project_root_key(project: str) -> str:
    """Return the parent of all keys of `project`; empty for the store's own project."""
    return get_project_prefix(project)[:-1]


def get_project_of_key(key: str, projects: frozenset[str]) -> str:
    """Return which of `projects` contains `key`; empty for the store's own project."""
    segments = key.split(".", 2)
    return (
        segments[1]
        if len(segments) == 3 and segments[0] == "project" and segments[1] in projects
        else ""
    )
