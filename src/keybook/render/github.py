"""`check` as GitHub workflow commands, which become annotations on a pull request."""

import re
from collections.abc import Iterator

from keybook.model.findings import LIKELY, Finding, Place
from keybook.model.sanitize import escape_control_characters, format_count
from keybook.operations.review.check_result import CheckResult
from keybook.render.buffer import TextBuffer
from keybook.render.findings import (
    describe_replacement,
    format_finding_counts,
    format_location,
    sort_likely_first,
)
from keybook.render.markdown import MAX_PLACES, format_accept_command, format_single_line

# GitHub shows fewer annotations than this; the rest can still be read in the log.
_MAX_FINDINGS = 50
_MAX_LINE_LENGTH = 500  # eight lines stay under the runner's limit of 4,096 characters
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def render_github_check(buffer: TextBuffer, result: CheckResult) -> None:
    for finding in sort_likely_first(result.findings)[:_MAX_FINDINGS]:
        for line in _format_annotations(finding, result):
            buffer.add_line(line)
    if (omitted_count := len(result.findings) - _MAX_FINDINGS) > 0:
        buffer.add_line(
            f"{format_count(omitted_count, 'more finding')}: run `kb check --json` to see them."
        )
    for suppression in result.suppressions:
        place = Place("", suppression.path, suppression.line, "")
        message = _escape_line(f"{suppression.path}:{suppression.line}: {suppression.message}")
        buffer.add_line(
            _format_workflow_command("notice", place, "kb: suppression added", message, result)
        )
    for finding in result.fixed:
        location = format_location(finding.places[0])
        edit = describe_replacement(finding) or "regenerated"
        buffer.add_line(format_single_line(f"Fixed {location}{edit}"))
    for notice in result.notices:
        buffer.add_line(f"Note: {format_single_line(notice)}")
    if result.incomplete:
        buffer.add_line(
            _format_workflow_command(
                "error", None, "kb: incomplete", _escape_line(result.incomplete), result
            )
        )
    buffer.add_line(
        f"Checked {format_single_line(result.compared)}. {format_finding_counts(result.findings)}"
    )


def _format_annotations(finding: Finding, result: CheckResult) -> Iterator[str]:
    """Yield an error or warning at the first place of `finding`, and a notice at each other.

    The notices are needed because the pull request's diff may contain only those other places.
    """
    places = finding.places[:MAX_PLACES]
    command = format_accept_command(finding, result)
    lines = [
        finding.message,
        *(f"{format_location(place)}{place.text}" for place in places),
        *([f"Replace: {describe_replacement(finding)}"] if finding.replacement else []),
        f"Fix: {finding.fix}",
        *([f"If it is fine as it is: {command}"] if command else []),
    ]
    message = "\n".join(map(_escape_line, lines))
    title = f"kb: {finding.confidence} {finding.rule} {finding.id}"
    level = "error" if finding.confidence == LIKELY else "warning"
    yield _format_workflow_command(level, places[0] if places else None, title, message, result)
    seen = {(place.path, place.line) for place in places[:1]}
    for place in places[1:]:
        if (place.path, place.line) not in seen and place.path not in result.missing_paths:
            seen.add((place.path, place.line))
            role = "cause" if finding.rule == "drift" else "other side"
            yield _format_workflow_command("notice", place, f"{title} ({role})", message, result)


def _escape_line(line: str) -> str:
    """Escape a leading `::`, which the runner would execute when it logs the message."""
    return re.sub("^::", ": :", format_single_line(line, _MAX_LINE_LENGTH))


def _format_workflow_command(
    level: str, place: Place | None, title: str, message: str, result: CheckResult
) -> str:
    """Return a `::level` workflow command, attached to `place` if that file can be named."""
    properties = {"title": format_single_line(title)}
    # `##[` has no escape, so a file with it in its name is only named in the message.
    if (
        place
        and place.path not in result.missing_paths
        and "##[" not in place.path
        and place.path.isprintable()
    ):
        properties = {
            "file": escape_control_characters(place.path),
            "line": str(max(place.line, 1)),
            **properties,
        }
    property_list = ",".join(
        f"{name}={text.translate(_PROPERTY_ESCAPES)}" for name, text in properties.items()
    )
    return f"::{level} {property_list}::{message.translate(_MESSAGE_ESCAPES)}"
