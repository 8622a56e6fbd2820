"""The `replace` operation."""

from keybook.model import document
from keybook.model.credential_policy import redact_optional_value, reject_credentials
from keybook.model.errors import InvalidInputError
from keybook.model.fields import shorten_text
from keybook.model.hints import suggest_command
from keybook.model.line_edits import expand_to_lines, is_unique, replace_span
from keybook.operations.scope import Scope
from keybook.operations.transaction import open_transaction
from keybook.operations.write.set import (
    SetResult,
    apply_single_write,
    plan_value,
    require_unchanged,
    require_well_formed,
    validate_fields,
    validate_value,
)

_MAX_LINES_SEARCHED = 2000
_MAX_QUOTE_LENGTH = 160


def replace_text(
    scope: Scope,
    key: str,
    old: str,
    new: str,
    why: str | None,
    source: str | None,
    expect: str | None,
    allow_secret: bool,
) -> SetResult:
    """Replace the only occurrence of `old` in the value of `key` by `new`."""
    old, new = _normalize_argument("old", old), _normalize_argument("new", new)
    if not old:
        raise InvalidInputError(
            "The argument old is empty.", "Give the text to replace, or append a line instead."
        )
    fields = validate_fields(scope, {"why": why, "source": source})
    with open_transaction(scope, allow_secret) as transaction:
        key = scope.resolve_key(key)
        require_unchanged(transaction, key, expect)
        if (data := transaction.read_file(key)) is None:
            raise scope.make_not_found_error(key)
        current = require_well_formed(key, document.parse_document(data)).value
        if not is_unique(current, old):
            raise _create_mismatch_error(key, current, old)
        start = current.index(old)
        value = replace_span(current, start, start + len(old), new)
        if not value.strip():
            raise InvalidInputError(
                f"Removing that text would leave {key} empty.",
                "To remove the memory, use " + suggest_command("delete", key) + ".",
            )
        if not allow_secret:
            # A credential that was allowed earlier must not block an edit of another line.
            left, right = expand_to_lines(value, start, start + len(new))
            edited_lines = value[left:right] if new else ""
            has_credential = redact_optional_value(key, current) != current
            reject_credentials(key, edited_lines if has_credential else value, fields)
        plan = plan_value(transaction, key, validate_value(value), fields)
        return apply_single_write(transaction, plan, fields.get("why"))


def _normalize_argument(name: str, text: object) -> str:
    """Validate `text`, the value of parameter `name`, and convert its line endings to LF."""
    if not isinstance(text, str):
        raise InvalidInputError(
            f"The argument {name} must be a str, not {type(text).__name__}.", "Pass a str."
        )
    document.validate_text(text, f"The argument {name}")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _create_mismatch_error(key: str, value: str, old: str) -> InvalidInputError:
    """Build the error for an `old` that occurs in `value` several times or not at all."""
    quoted = repr(shorten_text(redact_optional_value(key, old) or "", _MAX_QUOTE_LENGTH))
    if old in value:
        first, last = (
            value.count("\n", 0, offset) + 1 for offset in (value.find(old), value.rfind(old))
        )
        lines = f"on line {first}" if first == last else f"from line {first} to line {last}"
        return InvalidInputError(
            f"{quoted} occurs {max(value.count(old), 2)} times in {key}, {lines} of its value.",
            "Include adjacent text in old and new, so that old occurs exactly once.",
        )
    from rapidfuzz import fuzz, process

    candidates = (redact_optional_value(key, value) or "").split("\n")[:_MAX_LINES_SEARCHED]
    closest = process.extractOne(
        old[:_MAX_QUOTE_LENGTH],
        candidates,
        scorer=fuzz.WRatio,
        processor=str.lower,
        score_cutoff=60,
    )
    hint = "The text must match exactly: see " + suggest_command("get", key) + "."
    suggestion = f" The closest line is {closest[0][:_MAX_QUOTE_LENGTH]!r}." if closest else ""
    return InvalidInputError(f"{quoted} does not occur in {key}.{suggestion}", hint)
