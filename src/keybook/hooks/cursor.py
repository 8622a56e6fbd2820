"""The hook format of Cursor: https://cursor.com/docs/hooks"""

import re

from keybook.hooks.events import (
    EventKind,
    HookEvent,
    Payload,
    get_string,
    resolve_paths,
)

EVENT_KINDS: dict[str, EventKind] = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "postToolUse": "file",
    "stop": "stop",
    "preCompact": "compaction",
}
_ALWAYS_APPLY_PATTERN = r"(?m)^alwaysApply\s*:\s*true\b"
_PATH_FIELDS = ("file_path", "path")  # Cursor does not document the fields of `tool_input`.


def parse_event(payload: Payload) -> HookEvent | None:
    kind = EVENT_KINDS.get(get_string(payload, "hook_event_name"))
    session = get_string(payload, "conversation_id") or get_string(payload, "session_id")
    if not kind or not session:
        return None
    if kind == "stop" and (payload.get("status") != "completed" or payload.get("loop_count")):
        return None
    # A user-level hook runs in ~/.cursor, and only tool events have `cwd`.
    directory = get_string(payload, "cwd") or (payload.get("workspace_roots") or ["."])[0]
    paths = (get_string(payload.get("tool_input"), name) for name in _PATH_FIELDS)
    return HookEvent(
        kind,
        session,
        directory,
        prompt=get_string(payload, "prompt"),
        paths=resolve_paths(directory, paths),
        accepts_context=kind != "prompt",
    )


def format_response(payload: Payload, event: HookEvent, text: str) -> Payload:
    return {"followup_message" if event.kind == "stop" else "additional_context": text}


def read_instructions(project_root: str) -> dict[str, str]:
    from keybook.hooks.instruction_files import iter_rule_files, read_files

    rules = iter_rule_files(project_root, ".cursor/rules/**/*.mdc")
    always_on_paths = [path for path, header in rules if re.search(_ALWAYS_APPLY_PATTERN, header)]
    return read_files(project_root, ["AGENTS.md", *always_on_paths])
