import json
import os
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support import KB_COMMAND, run_kb_process, write_file

MARKUP = "use set[str]; logs in [/var]; :rocket:"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX terminals and pipes")


@posix_only
@pytest.mark.parametrize(
    "line", ["get", "get a", "get a --raw", "search logs", "history a", "diff HEAD~1", "export"]
)
def test_stored_text_is_escaped_on_terminal(kb, repo, line):
    kb.set("a", f"{MARKUP} \x1b]0;title\x07 \x9b2J", why="\x1b[2J")
    output = run_in_terminal(repo, line)
    assert MARKUP in output
    assert not any(control in output for control in ("\x1b]", "\x07", "\x9b", "\x1b[2J"))


@posix_only
def test_long_summary_is_truncated_to_terminal_width(kb, repo):
    kb.set("a", "word " * 100)
    row = re.sub(r"\x1b\[[\d;]*m", "", run_in_terminal(repo, "get", COLUMNS="40")).splitlines()[1]
    assert (len(row), row[-1]) == (40, "…")


@posix_only
def test_diff_uses_markers_without_color(kb, repo):
    kb.set("db", "Postgres 15")
    kb.set("db", "Postgres 16")
    assert "[-15-]" in run_in_terminal(repo, "diff HEAD~1", NO_COLOR="1")


def run_in_terminal(repo, line, **variables):
    master_fd, slave_fd = os.openpty()
    env = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    with subprocess.Popen([*KB_COMMAND, *line.split()], cwd=repo, stdout=slave_fd, env=env):
        os.close(slave_fd)
        output = b""
        with suppress(OSError):  # Linux raises EIO when the slave end is closed
            while chunk := os.read(master_fd, 4096):
                output += chunk
    os.close(master_fd)
    return output.decode()


@posix_only
@pytest.mark.parametrize(
    ("line", "code"), [("list", 0), ("export", 0), ("get --json", 0), ("check --all", 1)]
)
def test_broken_pipe_is_silent_and_keeps_exit_code(kb, repo, line, code):
    write_file(repo / "kb/a.md", "See [[missing.key]]" if code else "text")
    reader, writer = os.pipe()
    os.close(reader)
    process = subprocess.run(
        [*KB_COMMAND, *line.split()], cwd=repo, stdout=writer, stderr=subprocess.PIPE
    )
    os.close(writer)
    assert (process.returncode, process.stderr) == (code, b"")


def test_windows_code_page_output_is_utf8(kb, repo):
    kb.set("a", text := "数据库 → café 😀")
    env = os.environ | {"PYTHONIOENCODING": "cp1252"}
    for arguments in ["get", "a"], ["context"]:
        output = subprocess.check_output([*KB_COMMAND, *arguments], cwd=repo, env=env)
        assert text.encode() in output
    assert run_kb_process(repo, "get", "a", "--json", env=env).json["memories"][0]["value"] == text
    assert json.loads(run_kb_process(repo, "export", env=env).out)["value"] == text
