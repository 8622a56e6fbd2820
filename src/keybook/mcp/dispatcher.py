"""Execution of a tool call: parse the arguments, run the tool and render the reply."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple

from keybook.git.locks import defer_signals
from keybook.knowledge_base import KnowledgeBase
from keybook.mcp import arguments, memstate, truncation
from keybook.mcp.hints import HintTranslator, ToolTextBuffer
from keybook.mcp.store_pool import StorePool
from keybook.mcp.tools import TOOLS, ServerContext, Tool
from keybook.model.errors import InvalidInputError, KeybookError, NoStoreError, NotFoundError
from keybook.model.keys import parse_project_id
from keybook.render.buffer import format_memory_count
from keybook.render.errors import render_error, sanitize_error

_DEFAULT_CLIENT_NAME = "mcp"  # the client name is optional in the newer protocol revision
_MAX_SUGGESTED_PROJECTS = 3


class UnknownToolError(InvalidInputError):
    """The server does not offer the tool. It is a protocol error, not a tool result."""


class Reply(NamedTuple):
    text: str
    is_error: bool = False


class ToolDispatcher:
    """Runs `tools` on `stores`, independently of the transport. Tool names start with `prefix`."""

    def __init__(self, stores: StorePool, prefix: str, tools: Mapping[str, Tool]) -> None:
        self._stores, self._prefix = stores, prefix
        self._tool_names = tuple(tools)
        self._commit_states: dict[str | None, tuple[bool, bool]] = {}
        """By client: whether its last write was staged, and whether it was committed."""
        tools = memstate.adapt_tools(dict(tools)) if prefix == memstate.PREFIX else tools
        self.tools = {f"{prefix}_{name}": tool for name, tool in tools.items()}

    @property
    def instructions(self) -> str:
        prefix = self._prefix
        write_instructions = (
            f" Record what you learn with {prefix}_set or {prefix}_set_many, one fact per key, or"
            f" {prefix}_remember for markdown."
            f" When a fact changes, set the same key, or {prefix}_replace one line of it,"
            " and give why. Act on the findings in a reply. Never store credentials."
        )
        return (
            f"This project's memory, shared through git. Before a task call {prefix}_context;"
            f" look things up with {prefix}_search and {prefix}_get."
            f"{write_instructions if f'{prefix}_set' in self.tools else ''}"
            " Omit project_id unless a reply names a sub-project or the user asks for one."
            " Pass root, the directory, only when you work in another git worktree."
        )

    def call_tool(self, name: str, received: Mapping[str, Any], client: str | None) -> Reply:
        """Run the tool `name` with the `received` arguments.

        Raises `UnknownToolError`. Other errors become error replies.
        """
        tool = self._get_tool(name)
        translator, notice = HintTranslator(self._prefix, self._tool_names), ""
        is_error = True
        try:
            values = {"session": None} | arguments.parse_arguments(tool.arguments, received)
            if "source" in values:
                values["source"] = values["source"] or client
            root, project, args = values["root"], values["project_id"], SimpleNamespace(**values)
            with nullcontext() if tool.effect == "reads" else defer_signals():
                if tool.run_without_store and (
                    path := self._stores.find_path_without_store(root, project)
                ):
                    result = tool.run_without_store(path, args)
                else:
                    # Only the tools that add memories create a personal store.
                    kb = self._stores.open_store(root, project, create="source" in values)
                    translator = self._create_translator(kb, project)
                    if tool.suggests_projects and not args.session:
                        notice = self._describe_other_projects(kb, name, values)
                    server = ServerContext(
                        translator, self._stores.open_personal_layer, client, notice
                    )
                    result = tool.run(kb.as_client(client or _DEFAULT_CLIENT_NAME), args, server)
            if tool.effect != "reads":
                result = self._omit_repeated_commit_state(result, client)
            text = f"{notice}{self._render_result(tool, result, translator)}".rstrip("\n")
            return Reply(self._fit_reply(tool, text, values))
        except OSError as cause:
            error = KeybookError(f"{cause}.", "Check the path and its permissions.")
        except NoStoreError as no_store_error:
            error = no_store_error  # its hint is for the server's administrator
            is_error = name != f"{self._prefix}_context"  # as on the command line
        except KeybookError as cause:
            hint = translator.translate_hint(translator.shortener.shorten_hint(cause.hint))
            error = KeybookError(translator.shortener.shorten_key(cause.message), hint)
            is_error = not (tool.allows_missing_key and isinstance(cause, NotFoundError))
        text = render_error(error).to_plain_text() if is_error else " ".join(sanitize_error(error))
        return Reply(truncation.truncate_reply(notice + text, "The call failed."), is_error)

    def _create_translator(self, kb: KnowledgeBase, project_id: str | None) -> HintTranslator:
        """Return the translator for a call to `kb`, which `project_id` selected."""
        default_project, root_project = self._stores.default_project, kb.in_project(None).project
        default_project = parse_project_id(default_project) if default_project else root_project
        return HintTranslator(
            self._prefix,
            self._tool_names,
            "" if kb.project == root_project else kb.project,
            kb.project if project_id and kb.project != default_project else "",
        )

    def _describe_other_projects(
        self, kb: KnowledgeBase, name: str, values: Mapping[str, Any]
    ) -> str:
        """If the project of `kb` is empty, return a line for each of the largest other projects."""
        key = values.get("keypath") or values.get("keypath_prefix") or ""
        if values.get("memory_id") or key.startswith("project.") or kb.complete("").keys:
            return ""
        projects = [project for project in kb.projects().projects if project.memories]
        projects.sort(key=lambda project: -project.memories)
        other_arguments = ", …" if key or values.get("query") else ""
        return "".join(
            f"The project {project.id} has {format_memory_count(project.memories)}:"
            f' call {name}(project_id="{project.id}"{other_arguments}).\n'
            for project in projects[:_MAX_SUGGESTED_PROJECTS]
        )

    def _omit_repeated_commit_state(self, result: Any, client: str | None) -> Any:
        """Omit "staged" or the commit from `result` if the last write of `client` said the same."""
        from keybook.operations.transaction import WriteResult

        if not isinstance(result, WriteResult):
            return result
        if not any(state := (result.staged, bool(result.commit))):
            if result.uncommitted:
                self._commit_states.pop(client, None)
            return result
        is_repeated = self._commit_states.get(client) == state
        self._commit_states[client] = state
        return replace(result, staged=False, commit=None) if is_repeated else result

    def _render_result(self, tool: Tool, result: Any, translator: HintTranslator) -> str:
        result = translator.shortener.shorten_result(result)
        if isinstance(findings := getattr(result, "findings", None), tuple):  # not in stats
            has_store = getattr(result, "has_store", True)
            translated = (
                translator.translate_finding(finding, can_resolve=has_store) for finding in findings
            )
            result = replace(result, findings=tuple(translated))
        buffer = ToolTextBuffer(translator)
        tool.render(buffer, result)
        return buffer.to_plain_text()

    def _fit_reply(self, tool: Tool, text: str, values: Mapping[str, Any]) -> str:
        """Truncate the reply `text` of a write, or return the requested page of a read."""
        if tool.effect != "reads":
            prefix = self._prefix
            return truncation.truncate_reply(
                text, f"It is saved: see {prefix}_history and {prefix}_check."
            )
        if "offset" not in values:  # `context` enforces its own budget
            return text
        budget = values.get("budget") or truncation.DEFAULT_TOKEN_BUDGET
        return truncation.paginate_reply(text, values["offset"] or 0, budget)

    def _get_tool(self, name: str) -> Tool:
        if name in self.tools:
            return self.tools[name]
        hint = f"The tools are {', '.join(self.tools)}."
        if (
            name.removeprefix(f"{self._prefix}_") in TOOLS
            and f"{self._prefix}_set" not in self.tools
        ):
            hint = f"This server is read-only. {hint}"
        raise UnknownToolError(f"Unknown tool {name[:80]!r}.", hint)
