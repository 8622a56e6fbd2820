"""Time every operation on one store through Python, the command line and MCP."""

import statistics
from itertools import count
from typing import NamedTuple

from benchmarks.programs import KB_EXECUTABLE, run_command, start_server
from benchmarks.timing import measure_seconds, print_row, print_table_header
from keybook import KnowledgeBase

_ROUND_NUMBERS = count()


class Operation(NamedTuple):
    name: str
    python: object
    command: list
    tool: str | None = None
    arguments: dict | None = None


def generate_operations(corpus, keys):
    """Return one round of operations with fresh inputs. Later ones depend on earlier writes."""
    key, question = corpus.random.choice(keys), corpus.generate_question()
    prefix, number = key.partition(".")[0], next(_ROUND_NUMBERS)
    new_key, moved_key, value, new_value = (
        corpus.generate_key(),
        f"moved.key{number}",
        corpus.generate_value(),
        corpus.generate_value(),
    )
    (owner,) = corpus.sample_words(1)
    note = f"## Topic {number}\n- Owner: {owner}\n- Limit: {number} seconds\n\n{value}"
    session, snapshot = {"session": "benchmark"}, f"mark{number}"
    return [
        Operation("get KEY", lambda kb: kb.get(key), ["get", key], "get", {"keypath": key}),
        Operation(
            "get BRANCH", lambda kb: kb.get(prefix), ["get", prefix], "get", {"keypath": prefix}
        ),
        Operation("get", lambda kb: kb.get(), ["get"], "get", {}),
        Operation("list", lambda kb: kb.list(), ["list"]),
        Operation(
            "search",
            lambda kb: kb.search(question),
            ["search", question],
            "search",
            {"query": question},
        ),
        Operation(
            "context",
            lambda kb: kb.context(question),
            ["context", question],
            "context",
            {"query": question},
        ),
        Operation(
            "set, new",
            lambda kb: kb.set(new_key, value),
            ["set", new_key, value],
            "set",
            {"keypath": new_key, "value": value},
        ),
        Operation(
            "set, changed",
            lambda kb: kb.set(new_key, new_value),
            ["set", new_key, new_value],
            "set",
            {"keypath": new_key, "value": new_value},
        ),
        Operation(
            "set, short-term",
            lambda kb: kb.set(new_key, value, **session),
            ["set", new_key, value, "--session", "benchmark"],
            "set",
            {"keypath": new_key, "value": value, **session},
        ),
        Operation(
            "history KEY",
            lambda kb: kb.history(new_key),
            ["history", new_key],
            "history",
            {"keypath": new_key},
        ),
        Operation("history", lambda kb: kb.history(), ["history"]),
        Operation(
            "get KEY --at",
            lambda kb: kb.get(new_key, at="HEAD~1"),
            ["get", new_key, "--at", "HEAD~1"],
            "get",
            {"keypath": new_key, "at_revision": "HEAD~1"},
        ),
        Operation("diff", lambda kb: kb.diff("HEAD~2"), ["diff", "HEAD~2"]),
        Operation(
            "check --base",
            lambda kb: kb.check("HEAD~2"),
            ["check", "--base", "HEAD~2"],
            "check",
            {"base": "HEAD~2"},
        ),
        Operation("status", lambda kb: kb.status(), ["status"]),
        Operation(
            "restore",
            lambda kb: kb.restore(new_key),
            ["restore", new_key],
            "restore",
            {"keypath": new_key},
        ),
        Operation(
            "move",
            lambda kb: kb.move(new_key, moved_key),
            ["move", new_key, moved_key],
            "move",
            {"keypath": new_key, "new_keypath": moved_key},
        ),
        Operation(
            "delete",
            lambda kb: kb.delete(moved_key),
            ["delete", moved_key],
            "delete",
            {"keypath": moved_key},
        ),
        Operation(
            "remember",
            lambda kb: kb.remember(note),
            ["remember", note],
            "remember",
            {"content": note},
        ),
        Operation("snapshot", lambda kb: kb.snapshot(snapshot), ["snapshot", snapshot]),
        Operation("prune", lambda kb: kb.prune(), ["prune"]),
        Operation("export", lambda kb: kb.export(), ["export"]),
    ]


def measure_operations(title, repo, corpus, rounds=3):
    """Print a table of median times over `rounds` rounds, after a warm-up per interface."""
    times = {}
    with (
        KnowledgeBase.open(repo, embedder=False) as kb,
        start_server(repo, KB_EXECUTABLE, "mcp", "--tools", "all") as tool,
    ):
        keys = kb.list().keys
        interfaces = (
            lambda operation: operation.python(kb),
            lambda operation: run_command(repo, KB_EXECUTABLE, *operation.command),
            lambda operation: (
                operation.tool and tool(f"kb_{operation.tool}", **operation.arguments)
            ),
        )
        for column, interface in enumerate(interfaces):
            for _ in range(rounds + 1):
                for operation in generate_operations(corpus, keys):
                    columns = times.setdefault(
                        operation.name, [[], [], [] if operation.tool else None]
                    )
                    if columns[column] is not None:
                        columns[column].append(1000 * measure_seconds(interface, operation))
        print_table_header(f"{title}, ms", "Python", "Command", "MCP")
        for name, columns in times.items():
            print_row(
                name, *(statistics.median(samples[1:]) if samples else "" for samples in columns)
            )
        kb.index()  # drops the cached result
        print_row("check --all", 1000 * measure_seconds(lambda: kb.check(all=True)), "", "")
