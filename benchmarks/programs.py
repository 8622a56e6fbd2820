"""Run kb and Remembrane as subprocesses: commands, and MCP servers with a minimal client."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.mcp.clients import send_call, send_message

KB_EXECUTABLE = Path(sys.executable).with_name("kb")
# Remembrane's server needs version 1 of the MCP SDK, and kb version 2.
PEER_BIN_DIRECTORY = Path(os.environ.get("KB_BENCH_PEER", ".venv-peer/bin")).absolute()
TRIVIAL_COMMAND = [
    sys.executable,
    "-c",
    "import typer\ndef main(): print('hello')\ntyper.run(main)",
]


def run_command(directory, *command, **environment):
    process = subprocess.run(
        command, cwd=directory, env=os.environ | environment, capture_output=True
    )
    assert process.returncode in (0, 1) and b"Traceback" not in process.stderr, process.stderr
    return process.stdout


def complete_key(directory, prefix):
    environment = {"COMP_WORDS": f"kb get {prefix}", "COMP_CWORD": "2"}
    assert run_command(
        directory, KB_EXECUTABLE, _KB_COMPLETE="complete_bash", **environment
    ).strip()


class McpProcess:
    def __init__(self, process):
        self._process = process

    def __call__(self, tool, **arguments):
        send_call(self._process, 1, tool, **arguments)
        reply = json.loads(self._process.stdout.readline())
        assert "result" in reply and not reply["result"].get("isError"), (tool, reply)

    def get_peak_megabytes(self):
        """Return the process's peak resident set size."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


@contextmanager
def start_server(directory, *command):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=directory, **pipes) as process:
        client = {"name": "benchmark", "version": "1"}
        initialize_params = {
            "protocolVersion": "2025-06-18",
            "capabilities": {},
            "clientInfo": client,
        }
        send_message(process, id=0, method="initialize", params=initialize_params)
        process.stdout.readline()
        send_message(process, method="notifications/initialized")
        yield McpProcess(process)
