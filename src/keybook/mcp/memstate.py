"""Memstate's ways to address a memory, which `--prefix memstate` translates to keys."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace as ToolArguments
from typing import TYPE_CHECKING

from keybook.knowledge_base import KnowledgeBase
from keybook.mcp.arguments import Argument
from keybook.mcp.tools import ServerContext, Tool
from keybook.model.document import ID_LENGTH
from keybook.model.errors import InvalidInputError, NotFoundError
from keybook.model.hints import suggest_command
from keybook.model.keys import is_within
from keybook.model.name_lists import format_name_list
from keybook.render.buffer import TextBuffer

if TYPE_CHECKING:
    from keybook.operations.read.history import HistoryResult, Version

PREFIX = "memstate"

_NO_LIMIT = 2**31 - 1
_MEMORY_ID = {"memory_id": Argument(description="An id or key")}


def adapt_tools(tools: dict[str, Tool]) -> dict[str, Tool]:
    """Return `tools` with `get` and `history` accepting Memstate's arguments."""
    get, history = tools["get"], tools["history"]

    def run_get(kb: KnowledgeBase, args: ToolArguments, server: ServerContext) -> object:
        if args.memory_id:
            args.keypath, version = _resolve_memory_id(kb, args.memory_id)
            if version and not version.current and not args.at_revision:
                return _select_versions(kb, args.keypath, version.version or 0)
        try:
            return get.run(kb, args, server)
        except InvalidInputError:  # A git revision or a snapshot with that name takes precedence.
            if args.session or not re.fullmatch(r"[0-9]{1,9}", args.at_revision or ""):
                raise
            return _select_versions(kb, args.keypath, int(args.at_revision))

    def run_history(kb: KnowledgeBase, args: ToolArguments, server: ServerContext) -> object:
        if args.memory_id:
            args.keypath, _ = _resolve_memory_id(kb, args.memory_id)
        return history.run(kb, args, server)

    def render_get(buffer: TextBuffer, result: object) -> None:
        (_render_versions if hasattr(result, "versions") else get.render)(buffer, result)  # type: ignore[arg-type]

    return tools | {
        "get": get._replace(
            arguments=get.arguments | _MEMORY_ID,
            run=run_get,
            render=render_get,
            allows_missing_key=True,
        ),
        "history": history._replace(
            arguments=history.arguments | _MEMORY_ID, run=run_history, allows_missing_key=True
        ),
    }


def _resolve_memory_id(kb: KnowledgeBase, memory_id: str) -> tuple[str, "Version | None"]:
    """Return the key that `memory_id` names, and the version if it is a version id."""
    if re.fullmatch(rf"[0-9a-fA-F]{{{ID_LENGTH}}}", memory_id):
        # An id is a hash of the file, so equal files share it. Search the call's project first.
        for all_projects in (False, True):
            versions = kb.history(limit=_NO_LIMIT, all_projects=all_projects).versions
            matches = [version for version in versions if version.id == memory_id.lower()]
            matches = [version for version in matches if version.current] or matches
            if len(keys := sorted({version.key for version in matches})) > 1:
                raise InvalidInputError(
                    f"Ambiguous memory_id {memory_id!r}: {format_name_list(keys)} have it.",
                    "Pass one of them as keypath.",
                )
            if matches:
                return keys[0], matches[0]
    with suppress(InvalidInputError, NotFoundError):
        return kb.history(memory_id, limit=1).key, None
    raise InvalidInputError(
        f"No memory has the memory_id {memory_id[:60]!r}.",
        "Pass an id or a key from a reply, or use " + suggest_command("search") + ".",
    )


def _select_versions(kb: KnowledgeBase, key: str | None, number: int) -> "HistoryResult":
    """Return the latest version up to `number` of `key` and of each memory under it."""
    result = kb.history(key, limit=_NO_LIMIT)
    latest: dict[str, Version] = {}
    for version in _iterate_subtree_versions(kb, result):
        if (version.version or 0) <= number:
            latest.setdefault(version.key, version)
    versions = tuple(latest[name] for name in sorted(latest) if latest[name].value is not None)
    return replace(result, versions=versions)


def _iterate_subtree_versions(kb: KnowledgeBase, result: "HistoryResult") -> Iterator["Version"]:
    """Yield the versions of `result`, and those of its descendants, which a memory's omits."""
    yield from result.versions
    if any(version.key == result.key for version in result.versions):
        with suppress(NotFoundError):
            for key in kb.list(result.key).keys:
                if key != result.key and is_within(key, result.key):
                    yield from kb.history(key).versions


def _render_versions(buffer: TextBuffer, result: "HistoryResult") -> None:
    for version in result.versions:
        state = "" if version.current else " (past value)"
        value = (version.value or "").replace("\n", "\n  ")
        buffer.add_line(f"{version.key} v{version.version} id {version.id}{state}: {value}")
    if not result.versions:
        buffer.add_note("No memory has a value at that version.")
