"""`check` as markdown, for a job summary or a pull request comment.

Stored text is untrusted. GitHub creates mentions and links in spite of backslashes, but not in code
spans, so everything but a plain word is put in one. Stored text never starts a line.
"""

import re
from collections.abc import Iterable
from itertools import islice

from keybook.model.findings import UNSUPPRESSIBLE_RULES, Change, Finding, Place
from keybook.model.sanitize import escape_control_characters, format_count, split_at_words
from keybook.model.suggested_commands import split_at_commands
from keybook.operations.review.check_result import CheckResult, Suppression
from keybook.render.buffer import TextBuffer
from keybook.render.check import describe_scope
from keybook.render.findings import format_finding_counts, sort_likely_first
from keybook.render.line_counts import describe_line_counts

# Together the sections stay under the 65,536 characters of a comment.
_MAX_TABLE_ROWS, _MAX_TABLE_BYTES = 30, 14_000
_MAX_FINDINGS, _MAX_FINDINGS_BYTES = 25, 34_000
_MAX_LIST_ITEMS, _MAX_SUPPRESSIONS_BYTES, _MAX_FIXED_BYTES = 100, 8_000, 3_000
_MAX_NOTICES = 4
MAX_PLACES = 4
"""The number of places of one finding in each CI format."""
_MAX_CELL_LENGTH = 160
_WORD = re.compile(r"[(\"]*[^\W_]+(?:['’-][^\W_]+)*[)\",.;:!?]*")
_TOKEN = re.compile(r'([("]*)`([^`]+)`([)",.;:!?]*)(?![^ ])|[^ ]+')
"""A code span with the punctuation around it, or else a word."""
_PUNCTUATED_WORD = re.compile(r'([("]*)(.+?)([)"]?(?:(?<![./])[,.;:!?])?[)"]?)')
_AUTOLINK = re.compile(r"www\.|gh-\d|[0-9a-f]{7}", re.IGNORECASE)


def render_markdown_check(buffer: TextBuffer, result: CheckResult) -> None:
    buffer.add_line(f"## kb check {'passed' if result.passed else 'failed'}").add_line("")
    buffer.add_line(
        f"**{format_finding_counts(result.findings)}**"
        f" Checked {_escape_prose(format_single_line(describe_scope(result)))}."
    )
    if result.incomplete:
        buffer.add_line("").add_line(
            f"**Incomplete:** {_escape_prose(format_single_line(result.incomplete))}"
        )
    for notice in result.notices[:_MAX_NOTICES]:
        buffer.add_line("").add_line(
            f"Note: {_escape_prose(format_single_line(notice, _MAX_CELL_LENGTH))}"
        )
    suppressions = [_format_suppression(suppression) for suppression in result.suppressions]
    _add_list(buffer, "Suppressions that this change adds", suppressions, _MAX_SUPPRESSIONS_BYTES)
    fixed = [
        f"- At {_format_location(f.places[0])}: {_format_replacement(f) or 'regenerated'}"
        for f in result.fixed
    ]
    _add_list(buffer, "Fixed", fixed, _MAX_FIXED_BYTES)
    if result.changes:
        involved = {key for finding in result.findings for key in finding.keys}
        changes = sorted(result.changes, key=lambda change: change.key not in involved)
        buffer.add_line("").add_line("| Key | Old | New | Why |\n|---|---|---|---|")
        omitted_count = len(changes) - _add_blocks(
            buffer, map(_format_change_row, changes), _MAX_TABLE_ROWS, _MAX_TABLE_BYTES
        )
        if omitted_count:
            buffer.add_line("").add_line(
                f"And {format_count(omitted_count, 'more change')}: run `kb diff` with the base."
            )
    sections = (
        _format_finding_section(finding, result) for finding in sort_likely_first(result.findings)
    )
    if omitted_count := len(result.findings) - _add_blocks(
        buffer, sections, _MAX_FINDINGS, _MAX_FINDINGS_BYTES
    ):
        buffer.add_line("").add_line(
            f"And {format_count(omitted_count, 'more finding')}: run `kb check --json` to see them."
        )


def _add_list(buffer: TextBuffer, title: str, items: list[str], max_bytes: int) -> None:
    if items:
        buffer.add_line("").add_line(f"### {title}").add_line("")
        if omitted_count := len(items) - _add_blocks(buffer, items, _MAX_LIST_ITEMS, max_bytes):
            buffer.add_line(f"- And {omitted_count:,} more: `--format json` lists all.")


def _format_suppression(suppression: Suppression) -> str:
    location = _format_code(f"{format_single_line(suppression.path)}:{suppression.line}")
    return f"- At {location}: {_escape_prose(format_single_line(suppression.message))}"


def _format_location(place: Place) -> str:
    return _format_code(f"{format_single_line(place.path)}:{place.line}")


def _format_replacement(finding: Finding) -> str:
    texts = (finding.replacement.old, finding.replacement.new) if finding.replacement else ()
    return " → ".join(_format_code(format_single_line(text)) for text in texts)


def format_accept_command(finding: Finding, result: CheckResult) -> str | None:
    """Return the `kb resolve` command that accepts `finding`.

    Return None if there is no store, if `finding.fix` already has the command, or if the rule
    cannot be suppressed.
    """
    is_named = f"{finding.id} --accept" in finding.fix
    if not result.has_store or finding.rule in UNSUPPRESSIBLE_RULES or is_named:
        return None
    return f'kb resolve {finding.id} --accept --why "REASON"'


def format_single_line(text: str, limit: int = 400) -> str:
    """Return `text` on one line of at most `limit` characters, with the CI command `##[` split."""
    text = escape_control_characters(" ".join(text.split())).replace("##[", "## [")
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def _add_blocks(buffer: TextBuffer, blocks: Iterable[str], max_count: int, max_bytes: int) -> int:
    """Append `blocks` until `max_count` or `max_bytes` is reached; return the number added."""
    count = 0
    for block in islice(blocks, max_count):
        if (max_bytes := max_bytes - len(block.encode(errors="replace")) - 1) < 0:
            break
        buffer.add_line(block)
        count += 1
    return count


def _format_change_row(change: Change) -> str:
    old, new = (" ".join((text or "").split()) for text in (change.old, change.new))
    # Drop a long common prefix, or the values would be truncated before they differ.
    pairs = enumerate(zip(old, new, strict=False))
    common_length = next(
        (index for index, (old_char, new_char) in pairs if old_char != new_char),
        min(len(old), len(new)),
    )
    if old != new and common_length > _MAX_CELL_LENGTH // 2:
        start = old.find(" ", common_length - 40, common_length) + 1 or common_length - 40
        old, new = f"…{old[start:]}", f"…{new[start:]}"
    old, new, why = (
        _escape_prose(format_single_line(text, _MAX_CELL_LENGTH))
        for text in (old, new, change.why or "")
    )
    if change.action == "created":
        old = "*new*"
    elif change.action == "deleted":
        new = "*deleted*"
    elif change.old == change.new:
        fields = _escape_prose(format_single_line(", ".join(change.fields), _MAX_CELL_LENGTH))
        new = f"*same value*; changed: {fields}" if fields else "*same value*"
    if counts := describe_line_counts(change.old, change.removed_lines, change.added_lines):
        new += f" ({counts})"
    return f"| {_format_code(format_single_line(change.key))} | {old} | {new} | {why} |"


def _format_finding_section(finding: Finding, result: CheckResult) -> str:
    title = f"{finding.confidence.capitalize()} {finding.rule}"
    lines = ["", f"### {title}: {_escape_prose(format_single_line(finding.message))}", ""]
    for place in finding.places[:MAX_PLACES]:
        lines.append(
            f"- At {_format_location(place)}" + (f": {_format_claim(place)}" * bool(place.text))
        )
    if (omitted_count := len(finding.places) - MAX_PLACES) > 0:
        lines.append(f"- And {format_count(omitted_count, 'more place')}")
    if finding.replacement:
        lines += ["", f"Replace: {_format_replacement(finding)}"]
    lines += ["", f"Fix: {_format_fix(finding.fix)}"]
    if command := format_accept_command(finding, result):
        lines += ["", f"If it is fine as it is: {_format_code(command)}"]
    return "\n".join(lines)


def _format_fix(fix: str) -> str:
    """Format the commands in `fix` as code, unshortened: `kb replace` matches text exactly."""
    parts = split_at_commands(
        escape_control_characters(fix.replace("\n", " ")).replace("##[", "## [")
    )
    spans = (
        _format_code(part) if index % 2 else _escape_prose(part.strip())
        for index, part in enumerate(parts)
    )
    # Without a space between them, the backticks of two code spans would merge.
    return "".join(span if span[0] == "," else f" {span}" for span in spans if span).lstrip()


def _format_claim(place: Place) -> str:
    """Return `place.text` as escaped markdown, with `place.words` in bold."""
    parts = split_at_words(format_single_line(place.text), map(format_single_line, place.words))
    if any(part.count("`") % 2 for part in parts):  # A bold word splits a code span.
        parts = [part.replace("`", "") for part in parts]
    # Use a tag, because ** is not emphasis next to punctuation.
    return "".join(
        f"<b>{_escape_prose(p)}</b>" if n % 2 else _escape_prose(p) for n, p in enumerate(parts)
    )


def _escape_prose(line: str) -> str:
    """Keep the code spans of `line`, and put each word that could be interpreted into one."""
    return _TOKEN.sub(_escape_token, line)


def _escape_token(token: re.Match[str]) -> str:
    """Format a match of `_TOKEN`, with the sentence's punctuation outside the code span."""
    if token[2]:
        return token[1] + _format_code(token[2]) + token[3]
    if _is_plain_word(token[0]):
        return token[0]
    parts = _PUNCTUATED_WORD.fullmatch(token[0])
    assert parts
    prefix, word, suffix = parts.groups()
    if word.count("(") > word.count(")") and ")" in suffix:  # a call, such as `close()`
        inner, parenthesis, suffix = suffix.partition(")")
        word += inner + parenthesis
    return prefix + _format_code(word) + suffix


def _is_plain_word(word: str) -> bool:
    return not word.strip(",.;…") or bool(_WORD.fullmatch(word) and not _AUTOLINK.search(word))


def _format_code(line: str) -> str:
    """Format `line` as code. Pipes stay outside: renderers disagree on them in a table's spans."""
    return "&#124;".join(map(_format_code_span, line.split("|")))


def _format_code_span(text: str) -> str:
    if not text.strip():
        return text
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    pad = " " if {text[0], text[-1]} & {"`", " "} else ""
    return f"{fence}{pad}{text}{pad}{fence}"
