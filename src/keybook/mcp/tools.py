"""The tool table. Each tool calls a `KnowledgeBase` method and selects a renderer."""

from collections.abc import Callable
from dataclasses import replace
from types import SimpleNamespace as ToolArguments
from typing import Any, Literal, NamedTuple

from keybook.knowledge_base import KnowledgeBase
from keybook.mcp import replies
from keybook.mcp.arguments import Argument, parse_string_list
from keybook.mcp.hints import HintTranslator
from keybook.mcp.truncation import DEFAULT_TOKEN_BUDGET
from keybook.model.fields import FieldValues
from keybook.model.token_count import count_tokens
from keybook.render import check, history, read, sessions, write
from keybook.render.buffer import TextBuffer


class ServerContext(NamedTuple):
    """The server state that a tool can use, in addition to the store."""

    translator: HintTranslator
    open_personal_layer: Callable[[], KnowledgeBase | None]
    client: str | None
    project_notice: str
    """The lines that precede the reply if the project is empty and others are not."""


class Tool(NamedTuple):
    """The declaration of a tool. `run` returns the result that `render` formats."""

    description: str
    arguments: dict[str, Argument]
    run: Callable[[KnowledgeBase, ToolArguments, ServerContext], Any]
    render: Callable[[TextBuffer, Any], object]
    effect: Literal["reads", "writes", "removes"] = "reads"
    """A write is not destructive, as the value that it replaces stays in the history."""
    is_extended: bool = False
    """True if it is offered only with `--tools all`."""
    accepts_session: bool = False
    """True if it has a `session` argument with `--tools all`."""
    run_without_store: Callable[[str, ToolArguments], Any] | None = None
    """Runs in place of `run` in a repository that has no store. It takes the repository's path."""
    suggests_projects: bool = False
    """True if, in an empty project, its reply starts with the projects that have memories."""
    allows_missing_key: bool = False
    """True if a key without memories is an empty result instead of an error."""


# Agents ask for the whole project's outline at the start of every task, to see what keys there are.
_OVERVIEW_BUDGET = 400
_DEFAULT_SEARCH_LIMIT = 5
_DEFAULT_EPISODE_LIMIT = 10


def _get_memories(kb: KnowledgeBase, args: ToolArguments, _: ServerContext) -> object:
    """Call `kb.get` with a default budget. The memory at `keypath` is never truncated."""
    full = bool(args.include_content)
    budget = DEFAULT_TOKEN_BUDGET if full and args.budget is None else args.budget
    is_overview = budget is None and args.keypath in (None, "", ".", "/")
    result = kb.get(
        args.keypath,
        full=full,
        at=args.at_revision,
        budget=_OVERVIEW_BUDGET if is_overview else budget,
        session=args.session,
        prefer_keys=is_overview,
    )
    is_truncated = any(memory.truncated and memory.key == result.key for memory in result.memories)
    # Return the requested memory in full, so that `offset` can page through it.
    return (
        kb.get(args.keypath, at=args.at_revision, session=args.session) if is_truncated else result
    )


def _build_context(kb: KnowledgeBase, args: ToolArguments, server: ServerContext) -> object:
    # An explicit budget is hard: reserve tokens for the notice, and the footer's tool prefixes.
    reserved_tokens = (len(server.translator.prefix) - 1) // 2 + count_tokens(server.project_notice)
    budget = args.budget and max(args.budget - reserved_tokens, 1)
    paths, personal = parse_string_list("path", args.path or []), server.open_personal_layer()
    result = kb.context(
        args.query, paths=paths, budget=budget, session=args.session, personal=personal
    )
    if server.project_notice and not result.keys:
        return replace(result, text="")
    text = server.translator.translate_hint(result.text)
    return replace(result, text=server.translator.shortener.shorten_briefing(text))


def _get_field_values(args: ToolArguments) -> FieldValues:
    return FieldValues(
        why=args.why,
        category=args.category,
        tags=args.topics,
        about=args.about,
        importance=args.importance,
        pinned=args.pinned,
        ttl=args.ttl,
        status=args.status,
        source=args.source,
    )


def _set_memory(kb: KnowledgeBase, args: ToolArguments, _: ServerContext) -> object:
    return kb.set(
        args.keypath,
        args.value,
        append=bool(args.append),
        expect=args.expect,
        session=args.session,
        **_get_field_values(args),
    )


def _set_memories(kb: KnowledgeBase, args: ToolArguments, _: ServerContext) -> object:
    from keybook.operations.write.set import SetEntry

    entries = [
        SetEntry(
            key=entry.keypath,
            value=entry.value,
            append=bool(entry.append),
            expect=entry.expect,
            **_get_field_values(entry),
        )
        for entry in (ToolArguments(**values) for values in args.entries)
    ]
    return kb.set_many(entries, why=args.why, source=args.source)


def _resolve_findings(kb: KnowledgeBase, args: ToolArguments, _: ServerContext) -> object:
    """Resolve the comma- or space-separated ids in `args.id`; accept them unless `keep` is set."""
    ids = " ".join(parse_string_list("id", args.id)).replace(",", " ").split()
    return kb.resolve(ids, keep=args.keep, accept=not args.keep, why=args.why)


def _check_without_store(path: str, args: ToolArguments) -> object:
    from keybook.repository import check_repository

    return check_repository(path, args.base, all=bool(args.all))


_STRING, _REQUIRED_STRING = Argument(), Argument(required=True)
_INTEGER, _BOOLEAN = Argument("integer"), Argument("boolean")
_BUDGET = Argument("integer", "Token limit")
_NEW_PROJECT_ID = Argument(description="Omit: a new id creates a separate project")
_SESSION = Argument(description="A session's id: its memories are short-term and never committed")
_EPISODE_ID = Argument(description="The episode's id", required=True)

_COMMON_ARGUMENTS = {"project_id": _STRING, "root": _STRING}
_SET_ARGUMENTS = {
    "keypath": Argument(description="Dotted key, like auth.method", required=True),
    "value": _REQUIRED_STRING,
    "append": Argument("boolean", "Add value as a new line"),
    "why": _STRING,
    "category": _STRING,
    "topics": Argument("array"),
    "about": Argument("array", "Paths or globs that it describes"),
    "importance": Argument("number", "0 to 1"),
    "pinned": Argument("boolean", "A rule for every task"),
    "ttl": Argument(description="Expire after, like 7d"),
    "status": Argument(description="active, paused or archived"),
    "expect": Argument(description='Write only if it has this id; "" if new', allows_empty=True),
    "source": _STRING,
}
_ENTRIES = Argument(
    "array",
    required=True,
    item_arguments={name: each._replace(description="") for name, each in _SET_ARGUMENTS.items()},
)

TOOLS = {
    "context": Tool(
        "Memories for a task. Call it before you start.",
        {
            "query": Argument(description="The task"),
            "path": Argument(description="A file or directory to work on"),
            "budget": _BUDGET,
        },
        _build_context,
        read.render_context,
        suggests_projects=True,
        accepts_session=True,
    ),
    "search": Tool(
        "Find memories by a question or keywords.",
        {
            "query": _REQUIRED_STRING,
            "limit": _INTEGER,
            "keypath_prefix": _STRING,
            "offset": _INTEGER,
        },
        lambda kb, args, _: kb.search(
            args.query,
            limit=_DEFAULT_SEARCH_LIMIT if args.limit is None else args.limit,
            under=args.keypath_prefix,
            session=args.session,
        ),
        read.render_search_results,
        suggests_projects=True,
        accepts_session=True,
    ),
    "get": Tool(
        "Read a memory and outline the keys under it, or with no keypath all keys.",
        {
            "keypath": _STRING,
            "include_content": Argument("boolean", "Whole values"),
            "at_revision": Argument(description="A commit, snapshot or date"),
            "budget": _INTEGER,
            "offset": _INTEGER,
        },
        _get_memories,
        replies.render_memories,
        suggests_projects=True,
        accepts_session=True,
    ),
    "history": Tool(
        "Versions of a key or subtree, with author and reason.",
        {
            "keypath": _STRING,
            "limit": _INTEGER,
            "all": Argument("boolean", "Also other git branches"),
            "offset": _INTEGER,
        },
        lambda kb, args, _: kb.history(args.keypath, all=bool(args.all), limit=args.limit),
        history.render_history,
        suggests_projects=True,
    ),
    "set": Tool(
        "Store one fact. When it changes, set the same key and say why.",
        _SET_ARGUMENTS | {"project_id": _NEW_PROJECT_ID},
        _set_memory,
        write.render_set,
        "writes",
        accepts_session=True,
    ),
    "set_many": Tool(
        "Store several facts in one write, each as with set.",
        {"entries": _ENTRIES, "why": _STRING, "source": _STRING, "project_id": _NEW_PROJECT_ID},
        _set_memories,
        replies.render_batch,
        "writes",
    ),
    "replace": Tool(
        "Change part of a memory. old must occur once; an empty new removes it.",
        {
            "keypath": _REQUIRED_STRING,
            "old": _REQUIRED_STRING,
            "new": _REQUIRED_STRING,
            "why": _STRING,
        },
        lambda kb, args, server: kb.replace(
            args.keypath, args.old, args.new, why=args.why, source=server.client
        ),
        write.render_set,
        "writes",
    ),
    "remember": Tool(
        "Store markdown as many memories. Headings give the key, up to 4 words each: `# Auth`,"
        " `## OAuth`, `- Flow: PKCE` is auth.oauth.flow. Each `Label: value` line is a memory and"
        " replaces that key's value; the rest of a section is one memory. A dotted heading or label"
        " is the whole key. Generic headings (Overview) add nothing.",
        {
            "content": _REQUIRED_STRING,
            "source": _STRING,
            "context": Argument(description="Why"),
            "project_id": _NEW_PROJECT_ID,
        },
        lambda kb, args, _: kb.remember(args.content, source=args.source, context=args.context),
        write.render_remember,
        "writes",
    ),
    "delete": Tool(
        "Delete a memory or subtree. History keeps it.",
        {"keypath": _REQUIRED_STRING, "recursive": _BOOLEAN, "why": _STRING},
        lambda kb, args, _: kb.delete(
            args.keypath, recursive=bool(args.recursive), why=args.why, session=args.session
        ),
        write.render_changed_keys,
        "removes",
        accepts_session=True,
    ),
    "delete_project": Tool(
        "Delete a whole sub-project.",
        {"project_id": _REQUIRED_STRING, "why": _STRING},
        lambda kb, args, _: kb.delete_project(args.project_id, why=args.why),
        write.render_changed_keys,
        "removes",
    ),
    "check": Tool(
        "Find memories and AGENTS.md lines that this branch's code or memories made wrong.",
        {
            "base": Argument(description="Revision to compare with"),
            "all": Argument("boolean", "Check all history"),
            "offset": _INTEGER,
        },
        lambda kb, args, _: kb.check(args.base, all=bool(args.all)),
        check.render_paginated_check,
        run_without_store=_check_without_store,
    ),
    "resolve": Tool(
        "Resolve findings (id: a,b). Without keep, accepts them.",
        {
            "id": _REQUIRED_STRING,
            "keep": Argument(description="The key that is right; the other is archived"),
            "why": _STRING,
        },
        _resolve_findings,
        write.render_resolve,
        "writes",
    ),
    "feedback": Tool(
        "Say whether a memory helped. It orders near-ties in later searches.",
        {"keypath": _REQUIRED_STRING, "useful": Argument("boolean", required=True)},
        lambda kb, args, _: kb.feedback(args.keypath, useful=args.useful),
        read.render_feedback,
        "writes",
        is_extended=True,
    ),
    "restore": Tool(
        "Restore a deleted memory or an earlier version.",
        {
            "keypath": Argument(description="KEY, KEY@VERSION or KEY@ID", required=True),
            "recursive": _BOOLEAN,
            "why": _STRING,
        },
        lambda kb, args, _: kb.restore(args.keypath, recursive=bool(args.recursive), why=args.why),
        write.render_changed_keys,
        "writes",
        is_extended=True,
    ),
    "move": Tool(
        "Rename a key or subtree. History and links follow.",
        {"keypath": _REQUIRED_STRING, "new_keypath": _REQUIRED_STRING, "why": _STRING},
        lambda kb, args, _: kb.move(args.keypath, args.new_keypath, why=args.why),
        write.render_changed_keys,
        "writes",
    ),
    "promote": Tool(
        "Make a session's short-term memory durable.",
        {"keypath": _REQUIRED_STRING, "session": _REQUIRED_STRING, "why": _STRING},
        lambda kb, args, _: kb.promote(args.keypath, session=args.session, why=args.why),
        write.render_set,
        "writes",
        is_extended=True,
    ),
    "episode_start": Tool(
        "Begin a record of a task; the reply starts with its id. It notes what you read and write.",
        {"task": _REQUIRED_STRING},
        lambda kb, args, _: kb.episode_start(args.task),
        sessions.render_episode_summary,
        "writes",
        is_extended=True,
    ),
    "episode_event": Tool(
        "Note a step in an open episode.",
        {"id": _EPISODE_ID, "text": _REQUIRED_STRING},
        lambda kb, args, _: kb.episode_event(args.id, args.text),
        sessions.render_episode_summary,
        "writes",
        is_extended=True,
    ),
    "episode_end": Tool(
        "End an episode, and say how it went.",
        {
            "id": _EPISODE_ID,
            "outcome": _STRING,
            "keep": Argument("boolean", "Commit a summary as a memory"),
        },
        lambda kb, args, _: kb.episode_end(args.id, args.outcome, keep=bool(args.keep)),
        sessions.render_episode_summary,
        "writes",
        is_extended=True,
    ),
    "episode_list": Tool(
        "The newest episodes, or those most like a query.",
        {"query": _STRING, "limit": _INTEGER, "offset": _INTEGER},
        lambda kb, args, _: kb.episode_list(
            args.query, limit=_DEFAULT_EPISODE_LIMIT if args.limit is None else args.limit
        ),
        sessions.render_episodes,
        is_extended=True,
    ),
    "episode_show": Tool(
        "An episode's task, steps and outcome, and the memories that it read and wrote.",
        {"id": _EPISODE_ID, "offset": _INTEGER},
        lambda kb, args, _: kb.episode_show(args.id),
        sessions.render_episode,
        is_extended=True,
    ),
    "stats": Tool(
        "Size, growth, writers, readers, the most and never read memories, and open findings.",
        {"offset": _INTEGER},
        lambda kb, _, __: kb.stats(),
        sessions.render_stats,
        is_extended=True,
    ),
}


def select_tools(*, read_only: bool, extended: bool) -> dict[str, Tool]:
    """Return the tools to offer, by name without the prefix, with their shared arguments added."""
    return {
        name: tool._replace(arguments=_add_shared_arguments(tool, extended))
        for name, tool in TOOLS.items()
        if (extended or not tool.is_extended) and (tool.effect == "reads" or not read_only)
    }


def _add_shared_arguments(tool: Tool, extended: bool) -> dict[str, Argument]:
    shared = (
        {"session": _SESSION} if extended and tool.accepts_session else {}
    ) | _COMMON_ARGUMENTS
    return tool.arguments | {
        name: argument for name, argument in shared.items() if name not in tool.arguments
    }
