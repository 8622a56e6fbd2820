"""The hook format of Gemini CLI: docs/hooks/reference.md in google-gemini/gemini-cli."""

import re

from keybook.hooks.common_format import format_common_response, parse_common_event
from keybook.hooks.events import EventKind, HookEvent, Payload, read_project_file

EVENT_KINDS: dict[str, EventKind] = {
    "SessionStart": "start",
    "BeforeAgent": "prompt",
    "AfterTool": "file",
    "AfterAgent": "stop",
    "PreCompress": "compaction",
}
_CONTEXT_SETTING_PATTERN = r'"fileName"\s*:\s*(\[[^\]]*\]|"[^"]*")'


def parse_event(payload: Payload) -> HookEvent | None:
    event = parse_common_event(payload, EVENT_KINDS)
    # The `auto` trigger precedes the size test, so it also fires when nothing is compressed.
    if event and event.kind == "compaction" and payload.get("trigger") != "manual":
        return None
    return event


def format_response(payload: Payload, event: HookEvent, text: str) -> Payload:
    return format_common_response(payload, event, text, "deny")


def read_instructions(project_root: str) -> dict[str, str]:
    from keybook.hooks.instruction_files import read_with_imports

    settings = read_project_file(project_root, ".gemini/settings.json")
    setting = re.search(_CONTEXT_SETTING_PATTERN, settings)
    names = re.findall(r'"([^"\0]+)"', setting[1]) if setting else ["GEMINI.md"]
    return read_with_imports(project_root, names)
