"""Editing of a memory in the user's text editor."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from keybook.model.errors import InvalidInputError, KeybookError, SecretError
from keybook.model.shell import format_command

# Any other `$EDITOR` may be a script, which needs no terminal.
_INTERACTIVE_EDITOR_PATTERN = (
    r"(?i)(?:^|[\s/\\'\"])(?:[gmn]?vim?|view|nano|pico|emacs(?:client)?|micro|hx|helix|kak|joe|jed"
    r"|mg|ne|mcedit|(?:sensible-)?editor|notepad(?:\+\+)?|code(?:-insiders)?|codium|cursor|subl|zed"
    r"|mate|gedit|kate)(?:\.(?:exe|basic|tiny))?(?:$|[\s'\"])"
)


@contextmanager
def create_edit_callback(key: str) -> Iterator[Callable[[bytes], bytes]]:
    """Yield a function that edits the file of `key`. If the block fails, keep the draft."""
    is_windows = os.name == "nt"
    command = (
        os.environ.get("VISUAL") or os.environ.get("EDITOR") or ("notepad" if is_windows else "vi")
    )
    if not (sys.stdin and sys.stdin.isatty()) and re.search(_INTERACTIVE_EDITOR_PATTERN, command):
        raise InvalidInputError(
            f"The editor {command!r} is interactive, and standard input is not a terminal.",
            f"Use `{format_command('kb', 'replace', key, 'OLD', 'NEW')}` to change part of it.",
        )
    descriptor, draft_path = tempfile.mkstemp(prefix="kb-", suffix=".md")
    os.close(descriptor)
    path, original = Path(draft_path), b""

    def edit_text(text: bytes) -> bytes:
        nonlocal original
        path.write_bytes(original := text)
        # As in git, the setting is a shell command, which may have arguments of its own.
        quoted_path = f'"{draft_path}"' if is_windows else shlex.quote(draft_path)
        if exit_code := subprocess.call(f"{command} {quoted_path}", shell=True):
            raise KeybookError(
                f"Nothing was saved: the editor {command!r} exited with status {exit_code}.",
                "Check $EDITOR.",
            )
        return path.read_bytes()

    try:
        yield edit_text
    except KeybookError as error:
        if path.read_bytes() == original or isinstance(error, SecretError):
            path.unlink()
        else:
            error.hint += f" Your text is in {draft_path}."
        raise
    path.unlink()
