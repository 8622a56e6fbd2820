"""`check --fix`: applying the findings' replacements."""

from __future__ import annotations

import codecs
import difflib
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from keybook.check.documents.discovery import decode_document
from keybook.model.credentials import redact_credentials
from keybook.model.findings import Finding
from keybook.store.atomic_write import write_file_atomically


class FileFix(NamedTuple):
    path: str
    old: bytes
    new: bytes
    findings: list[Finding]
    """Those with at least one applied replacement."""


def group_by_path(findings: Iterable[Finding]) -> dict[str, list[Finding]]:
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.places[0].path, []).append(finding)
    return groups


def decode_losslessly(data: bytes) -> tuple[bytes, str]:
    """Return the byte order mark of `data`, if any, and its text with invalid bytes escaped."""
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    return bom, data[len(bom) :].decode(errors="surrogateescape")


def apply_replacements(path: str, data: bytes, findings: Sequence[Finding]) -> FileFix:
    """Apply the replacements to `data`, and preserve every other byte.

    A replacement is skipped if `old` is not at its column or if it overlaps a longer one.
    """
    bom, text = decode_losslessly(data)
    # Lines are at the even indexes, and their terminators at the odd ones.
    parts = re.split(r"(\r\n|\r|\n)", text)
    candidates = [
        (2 * (finding.places[0].line - 1), column, finding.replacement, finding)
        for finding in findings
        if finding.replacement
        for column in finding.places[0].columns
    ]
    edits: dict[int, list[tuple[int, int, str]]] = {}
    applied: dict[Finding, None] = {}
    for index, start, replacement, finding in sorted(candidates, key=lambda c: -len(c[2].old)):
        end = start + len(replacement.old)
        if not 0 <= index < len(parts) or parts[index][start:end] != replacement.old:
            continue
        line_edits = edits.setdefault(index, [])
        if all(end <= left or right <= start for left, right, _ in line_edits):
            line_edits.append((start, end, replacement.new))
            applied[finding] = None
    for index, line_edits in edits.items():
        for start, end, new in sorted(line_edits, reverse=True):
            parts[index] = parts[index][:start] + new + parts[index][end:]
    new_data = bom + "".join(parts).encode(errors="surrogateescape")
    return FileFix(path, data, new_data, [finding for finding in findings if finding in applied])


def fix_documents(repository_root: str, findings: Iterable[Finding]) -> list[FileFix]:
    """Apply the replacements of `findings` to their instruction files."""
    fixes = []
    for path, file_findings in group_by_path(findings).items():
        file = Path(repository_root, path)
        fix = apply_replacements(path, file.read_bytes(), file_findings)
        if fix.findings:
            write_file_atomically(file, fix.new)
            fixes.append(fix)
    return fixes


def format_diff(fixes: Iterable[FileFix]) -> str:
    """Return a unified diff without context lines, with credentials redacted."""
    lines: list[str] = []
    for fix in sorted(fixes, key=lambda fix: fix.path):
        old, new = (decode_document(data).split("\n") for data in (fix.old, fix.new))
        lines += difflib.unified_diff(old, new, f"a/{fix.path}", f"b/{fix.path}", n=0, lineterm="")
    return "".join(f"{redact_credentials(line)}\n" for line in lines)
