"""Replay recorded agent calls over MCP: python -m benchmarks.agent_calls DATA_DIRECTORY"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

from keybook import KnowledgeBase
from tests.support import KB_COMMAND, make_repository

STARTUP_RUN_COUNT = 7


def create_client(repo):
    arguments = [*KB_COMMAND[1:], "mcp", "--prefix", "memstate", "--root", str(repo)]
    # The SDK's default environment omits PYTHONPATH, which may select the code to measure.
    server = StdioServerParameters(command=KB_COMMAND[0], args=arguments, env=dict(os.environ))
    return Client(server)


async def replay_calls(path, repo, replies, questions):
    """Replay the recording at `path`, appending the outcomes to `replies` and `questions`."""
    async with create_client(repo) as client:
        for number, stage in enumerate(json.loads(path.read_text("utf-8"))["stages"], 1):
            label = f"{path.stem} stage {number}"
            for call in stage["calls"]:
                start = time.perf_counter()
                reply = await client.call_tool(f"memstate_{call['tool']}", call["args"])
                outcome = {
                    "text": reply.content[0].text,
                    "failed": reply.is_error,
                    "label": label,
                }
                replies.append(call | outcome | {"seconds": time.perf_counter() - start})
            for question in stage["questions"]:
                search = {"query": question["question"], "limit": 5}
                text = (await client.call_tool("memstate_search", search)).content[0].text[:2000]
                missing_patterns = [p for p in question["patterns"] if not re.search(p, text, re.I)]
                questions.append((label, question["question"], missing_patterns))


def measure_time_to_line(command, line_count, messages=()):
    """Send `messages` to `command`; return the seconds until line `line_count`, and that line."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(
            "".join(json.dumps({"jsonrpc": "2.0"} | m) + "\n" for m in messages).encode()
        )
        process.stdin.flush()
        line = [process.stdout.readline() for _ in range(line_count)][-1]
        return time.perf_counter() - start, line


def report_startup(repo):
    client = {"name": "benchmark", "version": "1"}
    initialize_params = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    messages = [
        {"id": 1, "method": "initialize", "params": initialize_params},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    import_command = [
        sys.executable,
        "-uc",
        "import mcp.server.lowlevel, mcp.server.stdio; print()",
    ]
    imports, starts = [], []
    for _ in range(STARTUP_RUN_COUNT):
        imports.append(measure_time_to_line(import_command, 1)[0])
        seconds, listing = measure_time_to_line(
            [*KB_COMMAND, "mcp", "--root", str(repo)], 2, messages
        )
        starts.append(seconds)
    sdk, kb = statistics.median(imports) * 1000, statistics.median(starts) * 1000
    print(f"tools/list: {len(listing):,} bytes (target under 7,000)")
    print(f"Start-up: {kb:.0f} ms, {kb - sdk:+.0f} ms over the SDK's import (target under 150)")


def report_replies(replies, questions):
    writes = [reply for reply in replies if reply["tool"] in ("set", "remember")]
    print(f"Failed writes: {sum(reply['failed'] for reply in writes)} of {len(writes)}")
    for reply in replies:
        if reply["failed"]:
            print(f"  {reply['label']}, {reply['tool']}: {' '.join(reply['text'].split())}")
    recorded_sizes, reply_sizes = Counter(), Counter()
    for reply in replies:
        recorded_sizes[reply["tool"]] += reply["recorded_chars"]
        reply_sizes[reply["tool"]] += len(reply["text"])
    print(f"Replies: {recorded_sizes.total() / reply_sizes.total():.2f} times smaller (target 6)")
    for tool, size in reply_sizes.most_common():
        tool_replies = [reply for reply in replies if reply["tool"] == tool]
        print(
            f"  {tool}: {len(tool_replies)} calls,"
            f" {size:,} characters against {recorded_sizes[tool]:,},"
            f" largest {max(len(reply['text']) for reply in tool_replies):,},"
            f" median {statistics.median(reply['seconds'] for reply in tool_replies) * 1000:.0f} ms"
        )
    missed = [question for question in questions if question[2]]
    answered = len(questions) - len(missed)
    print(f"Answered: {answered} of {len(questions)}, {answered / len(questions):.1%} (target 92%)")
    for label, question, missing_patterns in missed:
        print(f"  {label}: {question} Missing: {', '.join(missing_patterns)}")


def main(data_directory):
    paths = sorted(Path(data_directory, "agent-calls").glob("*.json"))
    if not paths:
        sys.exit(f"No agent-calls/*.json in data directory {data_directory!r}.")
    replies, questions = [], []
    with tempfile.TemporaryDirectory() as directory:
        for path in paths:
            repo = make_repository(Path(directory, path.stem, "app"))
            KnowledgeBase.init(repo).close()
            anyio.run(replay_calls, path, repo, replies, questions)
        report_replies(replies, questions)
        report_startup(repo)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
