"""Formatting of suggested commands as MCP tool calls."""

import json
from collections.abc import Collection
from dataclasses import replace
from typing import Self

from keybook.mcp.short_keys import KeyShortener
from keybook.model.findings import Finding
from keybook.model.hints import Suggestion, get_hint_parts, get_suggestions
from keybook.render.buffer import TextBuffer

# Each tool's parameter for each positional argument of its command. The default is ("keypath",).
_POSITIONAL_PARAMETERS = {
    "search": ("query",),
    "context": ("query",),
    "check": (),
    "resolve": ("id",),
    "set": ("keypath", "value"),
    "replace": ("keypath", "old", "new"),
    "move": ("keypath", "new_keypath"),
    "episode_start": ("task",),
    "episode_event": ("id", "text"),
    "episode_end": ("id", "outcome"),
    "episode_list": ("query",),
    "episode_show": ("id",),
}
# The tool argument for each command-line flag. The `resolve` tool accepts by default.
_FLAG_ARGUMENTS = {"all": "all=true", "recursive": "recursive=true", "accept": ""}
_SHARED_OPTIONS = ("keep", "why", "base", "expect", "session", "status")
_KEY_PARAMETERS = ("keypath", "new_keypath", "keep")


class HintTranslator:
    """Formats hints for a server that offers `tool_names`, each preceded by `prefix`.

    `project` is the sub-project of the call, whose keys are shortened. `project_id` is repeated in
    each suggested call that has arguments.
    """

    def __init__(
        self, prefix: str, tool_names: Collection[str], project: str = "", project_id: str = ""
    ) -> None:
        self.prefix, self._tool_names, self._project_id = prefix, tool_names, project_id
        self.shortener = KeyShortener(project)

    def translate_hint(self, hint: str) -> str:
        """Return `hint` with its suggestions as tool calls, and its other text unchanged."""
        return "".join(
            part if isinstance(part, str) else self._format_suggestion(part)
            for part in get_hint_parts(hint)
        )

    def translate_finding(self, finding: Finding, *, can_resolve: bool = True) -> Finding:
        """Translate `finding.fix`, and append a `resolve` call if it has none and can use one."""
        fix = self.translate_hint(finding.fix)
        suggests_resolve = any(each.command == "resolve" for each in get_suggestions(finding.fix))
        if can_resolve and "resolve" in self._tool_names and not suggests_resolve:
            accept_call = self._format_suggestion(Suggestion("resolve", (finding.id,)))
            fix = f"{fix.removesuffix('.')}; if it is fine, {accept_call}"
        return replace(finding, fix=fix)

    def _format_suggestion(self, suggestion: Suggestion) -> str:
        """Return the equivalent tool call, or the shell command if there is none."""
        command = suggestion.command
        tool_name = "replace" if command == "edit" else command.replace(" ", "_")
        arguments = _format_arguments(tool_name, suggestion, self.shortener)
        if not command:
            return str(suggestion) if arguments is None else arguments
        if tool_name not in self._tool_names or arguments is None:
            return f"`{suggestion.format_command_line()}` in a shell"
        if arguments and self._project_id:
            arguments += f", {_format_argument('project_id', self._project_id)}"
        return f"{self.prefix}_{tool_name}" + (f"({arguments})" if arguments else "")


def _format_arguments(
    tool_name: str, suggestion: Suggestion, shortener: KeyShortener
) -> str | None:
    """Return the argument list of the tool call; None if the tool lacks one of the parameters."""
    parameters = _POSITIONAL_PARAMETERS.get(tool_name, ("keypath",))
    if len(suggestion.arguments) > len(parameters):
        return None

    def format_argument(name: str, value: str) -> str:
        is_key = name in _KEY_PARAMETERS
        return _format_argument(name, shortener.shorten_key(value) if is_key else value)

    arguments = list(map(format_argument, parameters, suggestion.arguments))
    for name, value in suggestion.options:
        if value is None and name in _FLAG_ARGUMENTS:
            arguments.append(_FLAG_ARGUMENTS[name])
        elif name in _SHARED_OPTIONS:
            arguments.append(format_argument(name, "…" if value is None else value))
        else:
            return None
    # Placeholders for parameters that the tool requires and the command does not.
    if suggestion.command == "edit":
        arguments.append("old=…, new=…")
    elif suggestion.command == "set" and "status" in dict(suggestion.options):
        arguments.append("value=…")
    return ", ".join(filter(None, arguments))


def _format_argument(name: str, value: str) -> str:
    return f"{name}={json.dumps(value, ensure_ascii=False)}"


class ToolTextBuffer(TextBuffer):
    """Translates notes, which is where renderers put hints. Stored text is never a note."""

    def __init__(self, translator: HintTranslator) -> None:
        super().__init__()
        self._translator = translator

    def add_note(self, text: str, indent: str = "") -> Self:
        return super().add_note(self._translator.translate_hint(text), indent)
