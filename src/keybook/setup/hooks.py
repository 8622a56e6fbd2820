"""The hooks that `kb setup --hook` installs for each client."""

from typing import Any, NamedTuple

from keybook.model.keys import parse_project_id
from keybook.setup.clients import expand_path
from keybook.setup.editors.json_settings import HooksEditor
from keybook.setup.options import SetupOptions
from keybook.setup.steps import Step

TIMEOUT_SECONDS = 30


class HookSettings(NamedTuple):
    hook_name: str
    """The argument of `kb hook`."""
    file: str
    """Relative to the project root, or for the personal store to the home directory."""
    matchers: dict[str, str | None]
    """The events to install, each with its matcher."""
    timeout: int = TIMEOUT_SECONDS
    note: str = ""


HOOK_SETTINGS = {
    "claude-code": HookSettings(
        "claude",
        ".claude/settings.json",
        {
            "SessionStart": None,
            "UserPromptSubmit": None,
            "PostToolUse": "Read|Edit|MultiEdit|Write|NotebookEdit",
            "Stop": None,
        },
    ),
    "codex": HookSettings(
        "codex",
        ".codex/hooks.json",
        {
            "SessionStart": None,
            "UserPromptSubmit": None,
            "PostToolUse": "apply_patch|Bash",
            "Stop": None,
        },
        note="Codex runs them only after you trust them.",
    ),
    "gemini": HookSettings(
        "gemini",
        ".gemini/settings.json",
        {
            "SessionStart": None,
            "BeforeAgent": None,
            "AfterTool": "^(read_file|write_file|replace)$",
            "AfterAgent": None,
            "PreCompress": "manual",
        },
        timeout=1000 * TIMEOUT_SECONDS,  # in milliseconds
    ),
    "cursor": HookSettings(
        "cursor",
        ".cursor/hooks.json",
        {
            "sessionStart": None,
            "beforeSubmitPrompt": None,
            "postToolUse": "Read|Write",
            "stop": None,
            "preCompact": None,
        },
    ),
}


def build_hook_steps(client_name: str, options: SetupOptions) -> list[Step]:
    """Return the step that installs the hooks of `client_name`; none if it has no hooks."""
    if not (settings := HOOK_SETTINGS.get(client_name)):
        return []
    root, is_cursor = options.project_root, client_name == "cursor"
    arguments = "" if root else " --global"
    arguments += f" --project {parse_project_id(options.project)}" if options.project else ""
    command = f"kb hook {settings.hook_name}{arguments}"
    # The file is shared with people whose kb is missing or has no `hook` command, and exit status 2
    # would block their prompts. This suffix is valid in both sh and PowerShell.
    handler: dict[str, Any] = {"command": f"{command}; exit 0", "timeout": settings.timeout}
    if client_name == "codex":
        handler["commandWindows"] = command  # Codex may run it in cmd.exe.
    entry = handler if is_cursor else {"hooks": [{"type": "command", **handler}]}
    editor = HooksEditor(
        command,
        {
            event: {"matcher": matcher, **entry} if matcher else entry
            for event, matcher in settings.matchers.items()
        },
        version=1 if is_cursor else None,
        legacy_command=f"kb context{arguments}" if client_name == "claude-code" else None,
    )
    path = expand_path(settings.file, root)
    return [Step(client_name, "hooks", path, root, editor, note=settings.note)]
