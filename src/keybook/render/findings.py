"""Text output of findings, in full or in the brief form that follows a write."""

from collections.abc import Iterable, Sequence

from keybook.model.fields import shorten_text
from keybook.model.findings import LIKELY, Finding, Place
from keybook.model.hints import suggest_command
from keybook.model.sanitize import format_count, split_at_words
from keybook.render.buffer import DIM, KEY, Span, TextBuffer

_MAX_BRIEF_LIKELY, _MAX_BRIEF_POSSIBLE = 3, 2
_BRIEF_QUOTE_LENGTH = 120
_QUOTING_RULES = ("conflict", "stale")


def render_findings(
    buffer: TextBuffer, findings: Sequence[Finding], limit: int | None = None
) -> None:
    """Render the first `limit` findings with their places and fixes, and count the rest."""
    for finding in findings[:limit]:
        _render_title(buffer, finding)
        for place in finding.places:
            if (
                finding.rule in (*_QUOTING_RULES, "drift")
                or place.text not in finding.message
                or len(finding.places) > 1
            ):
                buffer.add_line(
                    (format_location(place), DIM), *_highlight_words(place), indent="  "
                )
        if finding.replacement:
            buffer.add_line(("replace: ", DIM), describe_replacement(finding), indent="  ")
        buffer.add_line(("fix: ", DIM), finding.fix, indent="  ")
    _render_omitted_count(buffer, len(findings) - len(findings[:limit]))


def format_location(place: Place) -> str:
    """Return the prefix of `place.text`. A place that stands for a whole file has no text."""
    return f"{place.path}:{place.line}: " if place.text else place.path


def describe_replacement(finding: Finding) -> str:
    replacement = finding.replacement
    return f"{replacement.old} -> {replacement.new}" if replacement else ""


def render_brief_findings(buffer: TextBuffer, findings: Sequence[Finding]) -> None:
    """Render the first few findings of a write, with both claims, and count the rest."""
    likely = [finding for finding in findings if finding.confidence == LIKELY]
    possible = [finding for finding in findings if finding.confidence != LIKELY]
    for finding in (*likely[:_MAX_BRIEF_LIKELY], *possible[:_MAX_BRIEF_POSSIBLE]):
        is_likely = finding.confidence == LIKELY
        if is_likely and finding.rule not in _QUOTING_RULES:
            render_findings(buffer, [finding])
            continue
        _render_title(buffer, finding)
        for place in finding.places if finding.rule in _QUOTING_RULES else ():
            quote = _highlight_words(place, _BRIEF_QUOTE_LENGTH)
            buffer.add_line((place.key or place.path, KEY), ": ", *quote, indent="  ")
        if is_likely:
            buffer.add_line(("fix: ", DIM), finding.fix, indent="  ")
    if possible:
        accept = suggest_command("resolve", possible[0].id, accept=True)
        advice = "If it is wrong, use " + suggest_command("replace") + "; if not, " + accept
        buffer.add_note(advice, indent="  ")
    shown_count = len(likely[:_MAX_BRIEF_LIKELY]) + len(possible[:_MAX_BRIEF_POSSIBLE])
    _render_omitted_count(buffer, len(findings) - shown_count)


def _render_title(buffer: TextBuffer, finding: Finding) -> None:
    style = "bold red" if finding.confidence == LIKELY else "yellow"
    title = f"{finding.confidence} {finding.rule}"
    buffer.add_line((title, style), (f" {finding.id}", DIM), ": ", finding.message)


def _render_omitted_count(buffer: TextBuffer, count: int) -> None:
    if count > 0:
        command = suggest_command("check", all=True)
        buffer.add_note(f"{format_count(count, 'more finding')}: see " + command + ".")


def _highlight_words(place: Place, length: int = 400) -> list[Span]:
    """Return about `length` characters of `place.text`, with `place.words` highlighted."""
    first_word_offset = place.text.find(place.words[0]) if place.words else 0
    start = (
        place.text.rfind(" ", 0, first_word_offset - length // 2) + 1
        if first_word_offset > length - 30
        else 0
    )
    text = "…" * bool(start) + shorten_text(place.text[start:], length)
    parts = split_at_words(text, place.words)
    return [(part, "bold underline" if index % 2 else "") for index, part in enumerate(parts)]


def sort_likely_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: finding.confidence != LIKELY)


def format_finding_counts(findings: Sequence[Finding]) -> str:
    likely_count = sum(finding.confidence == LIKELY for finding in findings)
    return (
        f"Findings: {likely_count} likely, {len(findings) - likely_count} possible."
        if findings
        else "No findings."
    )
