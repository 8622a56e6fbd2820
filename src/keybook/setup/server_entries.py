"""Helpers for the MCP settings entry that starts kb's server."""

import os
import shutil
import sys
from typing import Any


def get_absolute_command() -> list[str]:
    """Return the command that runs this installation of kb without relying on PATH."""
    executable = shutil.which("kb", path=os.path.dirname(sys.executable)) or shutil.which("kb")
    return [os.path.abspath(executable)] if executable else [sys.executable, "-m", "keybook"]


def is_same_server(actual: object, expected: dict[str, Any]) -> bool:
    """Return whether `actual` equals `expected`, ignoring the directory of the executable."""
    return isinstance(actual, dict) and _strip_install_path(actual) == _strip_install_path(expected)


def _strip_install_path(entry: dict[str, Any]) -> dict[str, Any]:
    command = entry.get("command")
    program, *rest = command if isinstance(command, list) and command else [command]
    if isinstance(program, str) and os.path.isabs(program):
        return entry | {"command": ["/", os.path.basename(program), *rest]}
    return entry
