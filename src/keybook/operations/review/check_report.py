"""Preparing findings for output: their order, their `fix` text and redaction."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from keybook.model.credentials import redact_credentials
from keybook.model.findings import LIKELY, Finding
from keybook.model.hints import suggest_bare_command
from keybook.model.shell import quote_argument
from keybook.operations.review.check_result import CheckRequest


def is_fixable(finding: Finding) -> bool:
    """Whether `--fix` applies the finding's replacement."""
    return bool(finding.confidence == LIKELY and finding.replacement and finding.places[0].columns)


def redact_finding(finding: Finding) -> Finding:
    """Redact the quoted lines. A replacement that holds a credential is dropped."""
    texts = (finding.replacement.old, finding.replacement.new) if finding.replacement else ()
    places = []
    for place in finding.places:
        text = redact_credentials(place.text)
        places.append(replace(place, text=text, words=tuple(w for w in place.words if w in text)))
    return replace(
        finding,
        message=redact_credentials(finding.message),
        places=tuple(places),
        replacement=finding.replacement
        if all(redact_credentials(text) == text for text in texts)
        else None,
    )


def prepare_findings(
    findings: Iterable[Finding], request: CheckRequest, base: str, incoming_keys: Collection[str]
) -> tuple[Finding, ...]:
    """Sort `findings`, and give each drift finding a `fix` that works as printed.

    `incoming_keys` are the memories whose checked text is that of `base`, not the working tree's.
    """
    command = suggest_bare_command(
        "check", all=request.all, base=request.base or None, document=request.documents, fix=True
    )
    prepared = []
    for finding in findings:
        place = finding.places[0] if finding.rule == "drift" else None
        if place and place.key in incoming_keys:
            places = (replace(place, columns=()), *finding.places[1:])
            fix = f"Merge {quote_argument(base)}, then check again"
            finding = replace(finding, places=places, fix=fix)
        elif is_fixable(finding):
            finding = replace(finding, fix=command)
        elif place and finding.replacement:
            from keybook.check.code.reporting import format_edit_fix

            finding = replace(finding, fix=format_edit_fix(place))
        prepared.append(finding)
    return _group_copies(sorted(prepared, key=_get_sort_key))


def _group_copies(findings: list[Finding]) -> tuple[Finding, ...]:
    """Put the drift findings on copies of one line, as in a file and its import, together."""
    groups: dict[object, list[Finding]] = {}
    for index, finding in enumerate(findings):
        line = finding.places[0].text.strip() if finding.rule == "drift" else index
        groups.setdefault((finding.confidence, line), []).append(finding)
    return tuple(finding for group in groups.values() for finding in group)


def _get_sort_key(finding: Finding) -> tuple[object, ...]:
    """Order by confidence, then by weight; `likely` drift follows other `likely` findings."""
    is_likely = finding.confidence == LIKELY
    if finding.rule == "drift" and is_likely:
        return (0, 1, finding.places[0].path, finding.places[0].line)
    return (0 if is_likely else 1, 0, -finding.weight)
