"""`check` as a GitLab Code Quality report."""

from collections import Counter
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from keybook.model.findings import LIKELY, Finding
from keybook.operations.review.check_result import CheckResult
from keybook.render.findings import describe_replacement
from keybook.render.markdown import MAX_PLACES, format_single_line

_MAX_DESCRIPTION_LENGTH = 1000


def build_report(result: CheckResult) -> list[dict[str, Any]]:
    entries = [
        entry for finding in result.findings for entry in _build_finding_entries(finding, result)
    ]
    for suppression in result.suppressions:
        digest = sha256(
            ascii((suppression.kind, suppression.path, suppression.message)).encode()
        ).hexdigest()[:8]
        text = f"Suppression added: {suppression.message}"
        entries.append(
            _build_entry(text, "suppression", digest, "info", suppression.path, suppression.line)
        )
    if result.incomplete:
        entries.append(_build_entry(result.incomplete, "incomplete", "incomplete", "major", ".", 1))
    # GitLab merges entries with equal fingerprints.
    counts: Counter[str] = Counter()
    for entry in entries:
        fingerprint = entry["fingerprint"]
        counts[fingerprint] += 1
        if counts[fingerprint] > 1:
            entry["fingerprint"] = f"{fingerprint}-{counts[fingerprint]}"
    return entries


def _build_finding_entries(finding: Finding, result: CheckResult) -> Iterator[dict[str, Any]]:
    """Yield one entry for the first place, and an `info` entry for each other existing one."""
    replacement = f" Replace: {describe_replacement(finding)}." if finding.replacement else ""
    text = f"{finding.message.removesuffix('.')}.{replacement} Fix: {finding.fix}"
    first, *others = dict.fromkeys((p.path, p.line) for p in finding.places[:MAX_PLACES])
    severity = "major" if finding.confidence == LIKELY else "minor"
    yield _build_entry(text, finding.rule, finding.id, severity, *first)
    for path, line in others:
        if path not in result.missing_paths:
            related = f"Related to {first[0]}:{first[1]}: {text}"
            yield _build_entry(related, finding.rule, finding.id, "info", path, line)


def _build_entry(
    description: str, check_name: str, fingerprint: str, severity: str, path: str, line: int
) -> dict[str, Any]:
    return {
        "description": format_single_line(description, _MAX_DESCRIPTION_LENGTH),
        "check_name": check_name,
        "fingerprint": fingerprint,
        "severity": severity,
        "location": {"path": path, "lines": {"begin": max(line, 1)}},
    }
