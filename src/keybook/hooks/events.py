"""The client-independent hook event, and the interface of a client's module."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, Protocol

Payload = Mapping[str, Any]
EventKind = Literal["start", "compaction", "prompt", "file", "stop"]


class HookEvent(NamedTuple):
    kind: EventKind
    session: str
    """Identifies one context window: a session, or one of its subagents."""
    directory: str
    prompt: str = ""
    paths: tuple[str, ...] = ()
    """Absolute paths of the files that the agent read or edited."""
    accepts_context: bool = True
    """If false, the client ignores the output, so it is deferred to the next event."""
    is_context_reset: bool = False
    """Whether a `start` event follows a compaction or a cleared context."""


class ClientFormat(Protocol):
    def parse_event(self, payload: Payload) -> HookEvent | None:
        """Return the event in `payload`, or None if it needs no response."""

    def format_response(self, payload: Payload, event: HookEvent, text: str) -> Payload:
        """Return the JSON object that passes `text` to the agent."""

    def read_instructions(self, project_root: str) -> dict[str, str]:
        """Return the text that the client loads at the start of a session, by real path."""


def get_string(payload: object, name: str) -> str:
    """Return the field `name` of `payload`; empty if it is missing or is not a string."""
    value = payload.get(name) if isinstance(payload, dict) else None
    return value if isinstance(value, str) else ""


def resolve_paths(directory: str, paths: Iterable[str]) -> tuple[str, ...]:
    """Return the unique non-empty `paths`, made absolute against `directory`."""
    return tuple(dict.fromkeys(os.path.abspath(os.path.join(directory, p)) for p in paths if p))


def read_project_file(project_root: str, name: str, limit: int = 1_000_000) -> str:
    """Return up to `limit` bytes of the file `name`; empty if it is not a regular file."""
    if not os.path.isfile(path := os.path.join(project_root, name)):
        return ""
    with open(path, "rb") as file:
        return file.read(limit).decode("utf-8-sig", errors="replace")
