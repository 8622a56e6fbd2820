"""Helpers that tests share."""

import json
import subprocess
import sys
from typing import NamedTuple

from keybook.cli.main import run_cli

KB_COMMAND = [sys.executable, "-m", "keybook"]


def run_git(directory, *arguments, check=True):
    process = subprocess.run(["git", *arguments], cwd=directory, capture_output=True, text=True)
    assert not check or process.returncode == 0, process.stderr
    return process.stdout.rstrip("\n")


def configure_git_identity(directory):
    run_git(directory, "config", "user.name", "Tester")
    run_git(directory, "config", "user.email", "tester@example.com")


def make_repository(directory, *init_options):
    """Create a repository on `main` with one commit that adds app.py."""
    directory.mkdir(parents=True)
    run_git(directory, "init", "-q", "-b", "main", *init_options)
    configure_git_identity(directory)
    (directory / "app.py").write_text("print('hello')\n")
    run_git(directory, "add", ".")
    run_git(directory, "commit", "-qm", "Start")
    return directory


def clone_repository(source, directory, *options):
    run_git(source, "clone", "-q", *options, source.as_uri(), str(directory))
    configure_git_identity(directory)
    return directory


def write_file(path, text):
    """Write `text` (str or bytes) to `path`, creating parent directories."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)


def get_value(kb, key, **options):
    return kb.get(key, **options).memories[0].value


class CommandResult(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class CliRunner:
    """Run `kb` commands in this process and capture their output."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, *arguments):
        code = run_cli([str(argument) for argument in arguments])
        return CommandResult(code, *self._capsys.readouterr())


def run_kb_process(directory, *arguments, **options):
    """Run `kb` with `arguments` in a subprocess; `options` go to `subprocess.run`."""
    process = subprocess.run(
        [*KB_COMMAND, *arguments], cwd=directory, capture_output=True, **options
    )
    return CommandResult(
        process.returncode, *(s.decode(errors="replace") for s in (process.stdout, process.stderr))
    )
