"""The hook format of Codex: https://github.com/openai/codex/tree/main/codex-rs/hooks"""

import os
import re

from keybook.hooks.claude import EVENT_KINDS
from keybook.hooks.common_format import format_common_response, parse_common_event
from keybook.hooks.events import HookEvent, Payload, get_string

_PATCH_PATH_PATTERN = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)"
_SHELL_WORD_PATTERN = r"""'([^'\n]*)'|"([^"\n]*)"|([^\s'";|&<>()]+)"""
_MAX_SHELL_COMMAND_LENGTH = 2000
_MAX_PROJECT_DOCUMENT_BYTES = 32 * 1024


def parse_event(payload: Payload) -> HookEvent | None:
    return parse_common_event(payload, EVENT_KINDS, _list_paths)


def _list_paths(payload: Payload) -> list[str]:
    """Return the files of a patch, or those that a shell command names: Codex has no read tool."""
    command = get_string(payload.get("tool_input"), "command")
    if payload.get("tool_name") == "apply_patch":
        return re.findall(_PATCH_PATH_PATTERN, command)
    words = map("".join, re.findall(_SHELL_WORD_PATTERN, command[:_MAX_SHELL_COMMAND_LENGTH]))
    directory = get_string(payload, "cwd")
    return [word for word in words if os.path.isfile(os.path.join(directory, word))]


def format_response(payload: Payload, event: HookEvent, text: str) -> Payload:
    return format_common_response(payload, event, text, "block")


def read_instructions(project_root: str) -> dict[str, str]:
    from keybook.hooks.instruction_files import read_files

    has_override = os.path.exists(os.path.join(project_root, "AGENTS.override.md"))
    name = "AGENTS.override.md" if has_override else "AGENTS.md"
    return read_files(project_root, [name], _MAX_PROJECT_DOCUMENT_BYTES)
