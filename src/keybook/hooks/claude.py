"""The hook format of Claude Code: https://code.claude.com/docs/en/hooks"""

import re

from keybook.hooks.common_format import format_common_response, parse_common_event
from keybook.hooks.events import EventKind, HookEvent, Payload

EVENT_KINDS: dict[str, EventKind] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PostToolUse": "file",
    "Stop": "stop",
}
_INSTRUCTION_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")


def parse_event(payload: Payload) -> HookEvent | None:
    return parse_common_event(payload, EVENT_KINDS)


def format_response(payload: Payload, event: HookEvent, text: str) -> Payload:
    return format_common_response(payload, event, text, "block")


def read_instructions(project_root: str) -> dict[str, str]:
    """AGENTS.md is loaded in every version only if CLAUDE.md imports it or links to it."""
    from keybook.hooks.instruction_files import iter_rule_files, read_with_imports

    rules = iter_rule_files(project_root, ".claude/rules/**/*.md")
    unscoped_paths = [path for path, header in rules if not re.search(r"(?m)^paths\s*:", header)]
    return read_with_imports(project_root, [*_INSTRUCTION_FILES, *unscoped_paths])
