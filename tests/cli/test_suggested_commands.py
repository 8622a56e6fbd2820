"""Suggested commands run as printed, and file names cannot inject commands into a CI log."""

import os
import re
import shlex
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keybook.model.shell import quote_argument
from tests.support import KB_COMMAND, run_git, write_file


def run_in_bash(command, directory=None):
    script = f'kb() {{ {shlex.join(KB_COMMAND)} "$@"; }}\n{command}'
    return subprocess.run(["bash", "-c", script], cwd=directory, capture_output=True, check=True)


@settings(derandomize=True, max_examples=30, deadline=None, database=None)
@given(st.lists(st.text(st.characters(min_codepoint=1, codec="utf-8")), max_size=8))
def test_quoted_arguments_reach_program_unchanged(arguments):
    arguments += ["a;touch x;.txt", "~", "it's\n$(id)", "\x1b[2J"]
    quoted = " ".join(map(quote_argument, arguments))
    assert quoted.isprintable()
    output = run_in_bash(f"printf '%s\\0' {quoted}").stdout
    assert output.decode().split("\0")[:-1] == arguments


def test_commands_for_key_with_leading_dash(kb, shell, repo):
    kb.set("--global", "First value")
    kb.delete("--global")
    commands = re.findall("`(kb .*?)`", shell("get", "--", "--global").err)
    assert len(commands) == 2
    for command in commands:
        run_in_bash(command, repo)
    assert kb.list().keys == ("--global",)

    write_file(repo / "kb/--global.md", "DB_PASSWORD=swordfish")
    (finding,) = (each for each in kb.check(all=True).findings if each.rule == "secret")
    run_in_bash(finding.fix.partition("then: ")[2], repo)
    assert not (repo / "kb/--global.md").exists()


def test_fix_command_for_branch_with_shell_syntax(shell, repo):
    write_file(repo / "src/old_name.py", "def main():\n    return 1\n")
    write_file(repo / "AGENTS.md", "The entry point is `src/old_name.py`.\n")
    run_git(repo, "add", ".")
    run_git(repo, "commit", "-m", "Add instructions")
    run_git(repo, "branch", "a;>x;b")
    run_git(repo, "mv", "src/old_name.py", "src/new_name.py")
    (finding,) = shell("check", "--base", "a;>x;b", "--json").json["findings"]
    run_in_bash(finding["fix"], repo)
    assert "new_name" in (repo / "AGENTS.md").read_text()
    assert not (repo / "x").exists()


@pytest.mark.skipif(os.name == "nt", reason="Windows does not allow these file names")
@pytest.mark.parametrize("output_format", ["text", "markdown", "github", "gitlab", "json"])
@pytest.mark.parametrize("name", ["a\n::error::x", "::error::x", "a\r::error::x\x1b[2J"])
def test_file_name_is_inert_in_check_output(shell, repo, name, output_format):
    write_file(repo / "src/old_name.py", "def main():\n    return 1\n")
    write_file(repo / name / "AGENTS.md", "The entry point is `src/old_name.py`.\n")
    run_git(repo, "add", ".")
    run_git(repo, "commit", "-m", "Add instructions")
    run_git(repo, "rm", "src/old_name.py")
    write_file(repo / f"kb/{name}.md", "---\n[unclosed\n---\nText")
    reply = shell("check", "--base", "HEAD", "--format", output_format)
    assert reply.code == 1
    assert "old_name.py" in reply.out
    assert "\x1b" not in reply.out
    assert not [line for line in reply.out.splitlines() if line.lstrip().startswith("::error::")]
