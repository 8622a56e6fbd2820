"""Detecting a running `git commit`, which holds no lock while its hooks or its editor run."""

import os
import sys
from collections.abc import Sequence

from keybook.git.discovery import RepositoryLayout

_OPTIONS_WITH_A_VALUE = ("-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env")
_STEPS_AFTER_REF_UPDATE = {"post-commit", "post-rewrite", "maintenance", "gc"}


def is_commit_running(layout: RepositoryLayout) -> bool:
    """Return whether a `git commit` in this working tree has yet to update its branch."""
    return any(_is_committing(process_id, layout) for process_id in _list_git_process_ids())


def _list_git_process_ids() -> list[int]:
    if sys.platform == "linux":  # five times faster than psutil, which is also slow to import
        process_ids = filter(str.isdigit, os.listdir("/proc"))
        return [int(each) for each in process_ids if _read_process_name(each) == b"git\n"]
    import psutil

    processes = psutil.process_iter(["name"])
    return [process.pid for process in processes if process.info["name"] in ("git", "git.exe")]


def _read_process_name(process_id: str) -> bytes:
    """Return Linux's name of the process, with a newline; empty if it has exited or is hidden."""
    try:
        descriptor = os.open(f"/proc/{process_id}/comm", os.O_RDONLY)
        try:
            return os.read(descriptor, 16)
        finally:
            os.close(descriptor)
    except OSError:
        return b""


def _is_committing(process_id: int, layout: RepositoryLayout) -> bool:
    import psutil

    try:
        process = psutil.Process(process_id)
        return (
            _get_subcommand(process.cmdline()) == "commit"
            and os.path.samefile(process.cwd(), layout.root)
            and not any(
                os.path.basename(argument) in _STEPS_AFTER_REF_UPDATE
                for child in process.children()
                for argument in child.cmdline()[:2]
            )
        )
    except (psutil.Error, OSError):  # it has exited, or belongs to another user
        return False


def _get_subcommand(command_line: Sequence[str]) -> str | None:
    """Return the subcommand of a git `command_line`, skipping git's global options."""
    arguments = iter(command_line[1:])
    for argument in arguments:
        if argument in _OPTIONS_WITH_A_VALUE:
            next(arguments, None)
        elif not argument.startswith("-"):
            return argument
    return None
