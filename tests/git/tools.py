"""Helpers for tests that inspect git, kill a process or need a read-only directory."""

import ctypes
import os
import subprocess
import sys
import traceback
from contextlib import contextmanager

import pytest

from tests.support import run_git

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")


def list_commit_files(repo, commit="HEAD"):
    return run_git(repo, "show", "--format=", "--name-only", commit).splitlines()


def get_git_status(repo):
    return run_git(repo, "--no-optional-locks", "status", "--porcelain")


def list_version_values(kb, key):
    return [version.value for version in kb.history(key).versions]


def write_script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def start_forked(function):
    """Run `function` in a forked child, far faster than a new interpreter; return its pid."""
    if pid := os.fork():
        return pid
    try:
        os._exit(function() or 0)
    except KeyboardInterrupt:
        os._exit(130)
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(99)


def wait_for_exit_code(pid):
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def drop_root_privileges():
    """A `preexec_fn` that makes root obey file modes. The uid stays, to reach Python."""
    drop_from_bounding_set, override_file_modes = 24, 1
    if os.geteuid() == 0 and ctypes.CDLL(None).prctl(drop_from_bounding_set, override_file_modes):
        raise PermissionError("cannot drop CAP_DAC_OVERRIDE")


@contextmanager
def make_read_only(*directories):
    subprocess.run(["chmod", "-R", "a-w", *directories], check=True)
    try:
        for directory in directories:
            touch = ["touch", directory / "probe"]
            probe = subprocess.run(touch, preexec_fn=drop_root_privileges, capture_output=True)
            assert probe.returncode, f"{directory} can still be written"
        yield
    finally:
        subprocess.run(["chmod", "-R", "u+w", *directories], check=True)
