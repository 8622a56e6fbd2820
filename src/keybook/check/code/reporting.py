"""Converting breakages to findings."""

from collections.abc import Iterable

from keybook.check.code.breakage import Breakage
from keybook.check.code.lines import Line
from keybook.model.credentials import redact_credentials
from keybook.model.fields import shorten_text
from keybook.model.findings import LIKELY, POSSIBLE, Finding, Place, Replacement, compute_finding_id
from keybook.model.hints import suggest_bare_command
from keybook.model.shell import quote_argument

RULE = "drift"

_MAX_QUOTE_LENGTH = 400


def create_findings(breakages: Iterable[Breakage]) -> list[Finding]:
    """Create a redacted finding per reference and line, skipping those inside a credential."""
    groups: dict[tuple[Line, str, str | None], list[Breakage]] = {}
    for breakage in sorted(breakages, key=lambda x: (x.line.source.path, x.line.number, x.start)):
        if breakage.text in redact_credentials(breakage.line.text):
            group_key = breakage.line, breakage.text, breakage.replacement
            groups.setdefault(group_key, []).append(breakage)
    findings: dict[str, Finding] = {}
    for group in groups.values():
        # Identical lines in one file are told apart by their order.
        repetition = 0
        while (finding := _create_finding(group, repetition)).id in findings:
            repetition += 1
        findings[finding.id] = finding
    return list(findings.values())


def _create_finding(breakages: list[Breakage], repetition: int) -> Finding:
    """Build one redacted finding for the `breakages` of a reference; its id has `repetition`."""
    first = breakages[0]
    line, source, cause = first.line, first.line.source, first.cause
    is_long = len(line.text) > _MAX_QUOTE_LENGTH
    start = max(first.start - _MAX_QUOTE_LENGTH // 2, 0) if is_long else 0
    quote = "…" * bool(start) + _shorten_quote(redact_credentials(line.text)[start:])
    words = (first.text,) if first.text and first.text in quote else ()
    replacement, successor, message = None, "", first.message
    columns: tuple[int, ...] = ()
    if redact_credentials(cause.text) != cause.text:
        message = f"`{cause.path}` changed a line that this one refers to"
    elif first.replacement and first.is_likely:
        replacement = Replacement(first.text, first.replacement)
        columns = tuple(breakage.start for breakage in breakages)
    elif first.replacement:
        successor = first.replacement
    place = Place(source.key, source.path, line.number, quote, words, columns)
    finding = Finding(
        id=compute_finding_id(f"{RULE}\0{first.text}\0{repetition}", [place]),
        rule=RULE,
        confidence=LIKELY if first.is_likely else POSSIBLE,
        keys=(source.key,) if source.key else (),
        message=redact_credentials(message),
        places=(
            place,
            Place("", cause.path, cause.line, _shorten_quote(redact_credentials(cause.text))),
        ),
        fix=suggest_bare_command("check", fix=True) if replacement else format_edit_fix(place),
        replacement=replacement,
    )
    if replacement or not source.key:
        return finding
    from keybook.check.fixes import add_reference_fix

    return add_reference_fix(finding, source.text, source.first_line, successor, len(breakages))


def format_edit_fix(place: Place) -> str:
    """Return the `fix` text for a manual edit of `place`."""
    if place.key:
        return suggest_bare_command("edit", place.key)
    return f"Edit {quote_argument(place.path)}:{place.line}"


def _shorten_quote(text: str) -> str:
    """Return `text` on one line, truncated to `_MAX_QUOTE_LENGTH`, without adding quotes."""
    return shorten_text(text.strip(), _MAX_QUOTE_LENGTH)
