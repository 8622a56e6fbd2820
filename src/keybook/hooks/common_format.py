"""The JSON fields that Claude Code, Codex and Gemini CLI share."""

from collections.abc import Callable, Iterable, Mapping

from keybook.hooks.events import EventKind, HookEvent, Payload, get_string, resolve_paths


def list_file_paths(payload: Payload) -> Iterable[str]:
    return [get_string(payload.get("tool_input"), name) for name in ("file_path", "notebook_path")]


def parse_common_event(
    payload: Payload,
    kinds: Mapping[str, EventKind],
    list_paths: Callable[[Payload], Iterable[str]] = list_file_paths,
) -> HookEvent | None:
    """Parse `payload`. `kinds` maps the client's event names to event kinds."""
    kind = kinds.get(get_string(payload, "hook_event_name"))
    if not kind or not (session := get_string(payload, "session_id")):
        return None
    # In plan mode the agent cannot correct a memory.
    if kind == "stop" and (
        payload.get("stop_hook_active") or payload.get("permission_mode") == "plan"
    ):
        return None
    agent, directory = get_string(payload, "agent_id"), get_string(payload, "cwd") or "."
    return HookEvent(
        kind,
        f"{session}/{agent}" if agent else session,
        directory,
        prompt=get_string(payload, "prompt"),
        paths=resolve_paths(directory, list_paths(payload)) if kind == "file" else (),
        is_context_reset=get_string(payload, "source") in ("compact", "clear"),
    )


def format_common_response(
    payload: Payload, event: HookEvent, text: str, stop_decision: str
) -> Payload:
    """Return `text` as additional context, or for a stop as the reason for `stop_decision`."""
    if event.kind == "stop":
        return {"decision": stop_decision, "reason": text}
    output = {"hookEventName": payload["hook_event_name"], "additionalContext": text}
    return {"hookSpecificOutput": output}
