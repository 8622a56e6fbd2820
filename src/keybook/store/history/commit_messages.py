"""Composing and parsing kb's commit messages, which record reasons and moves."""

import re
from collections.abc import Iterable, Mapping

from keybook.git import escaping

_EARLIER_WRITES_HEADING = "\n\nAlso commits:\n"
_MOVE_TRAILER = re.compile(r"^Kb-Move: (\S+) (\S+)$", re.MULTILINE)
_ESCAPED_TRAILER = "Kb-Escaped: true"
"""The last line of a message whose body is escaped. Without it, a backslash is literal."""


def compose_message(
    subject: str,
    why: str | None,
    earlier: Mapping[str, str | None],
    moves: Iterable[tuple[str, str]],
) -> str:
    """Return a message in which no reason acts as a trailer, CI directive or control sequence.

    `earlier` has the reason, by key, of each earlier write in the commit. `moves` has (old key, new
    key) pairs. The back end escapes `subject` when it writes the commit.
    """
    reason = (why or "").strip()
    lines = (f"{key}: {' '.join((text or '').split())}" for key, text in earlier.items())
    listing = "\n".join(line.removesuffix(": ") for line in lines)
    trailers = [f"Kb-Move: {old} {new}" for old, new in moves]
    parts = ((reason, escaping.BODY_DIRECTIVE), (listing, escaping.LIST_DIRECTIVE))
    if any(escaping.needs_escaping(*part) for part in parts):
        reason, listing = (escaping.escape_text(*part) for part in parts)
        trailers.append(_ESCAPED_TRAILER)
    message = subject.replace("\n", " ") + (f"\n\n{reason}" if reason else "")
    if listing:
        message += _EARLIER_WRITES_HEADING + listing
    if trailers:
        message += "\n\n" + "\n".join(trailers)
    return message + "\n"


def parse_moves(message: str) -> dict[str, str]:
    """Return the old key of each new key in the `Kb-Move` trailers of `message`."""
    return {new: old for old, new in _MOVE_TRAILER.findall(message)}


def parse_reason(message: str, key: str) -> str | None:
    """Return the reason that `message` lists for `key`, or else the commit's own reason."""
    content, is_escaped, _ = message.partition(f"\n{_ESCAPED_TRAILER}\n")
    decode = _unescape_body if is_escaped else str
    own_text, _, earlier = _MOVE_TRAILER.sub("", content).partition(_EARLIER_WRITES_HEADING)
    for line in earlier.split("\n"):
        name, _, reason = decode(line).partition(": ")
        if name == key:
            return reason or None
    return decode(own_text.partition("\n\n")[2].strip()) or None


def unescape_message(message: str) -> str:
    """Return `message` without kb's escaping, for the credential scan."""
    return _unescape_body(message) if f"\n{_ESCAPED_TRAILER}\n" in message else message


def _unescape_body(text: str) -> str:
    # A commit from another tool can encode a lone surrogate, which cannot be printed or stored.
    return escaping.unescape_text(text).encode(errors="replace").decode()
