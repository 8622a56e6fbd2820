"""Text output of `init`, `commit`, `projects`, `index` and `doctor`."""

from __future__ import annotations

import posixpath
from typing import TYPE_CHECKING

from keybook.model.hints import suggest_bare_command
from keybook.model.name_lists import format_name_list
from keybook.model.sanitize import format_count
from keybook.render.buffer import DIM, KEY, TextBuffer, format_memory_count
from keybook.render.write import (
    format_commit_state,
    render_changed_keys,
    render_notices_and_findings,
)

if TYPE_CHECKING:
    from keybook.operations.admin.doctor import DoctorResult
    from keybook.operations.admin.index import IndexResult
    from keybook.operations.admin.init import InitResult
    from keybook.operations.admin.projects import ProjectsResult
    from keybook.operations.transaction import KeysResult

_MODE_DESCRIPTIONS = {
    "stage": "each write is staged, and goes into your next commit or into `kb commit`.",
    "auto": "each write is a commit of its own on the current branch, so a later"
    " `git commit --amend` amends kb's commit. To stage instead: kb init --commit stage",
    "manual": "kb writes files, which go into your own commits or into `kb commit`.",
}


def render_init(buffer: TextBuffer, result: InitResult) -> None:
    verb = {"created": "Made", "updated": "Updated", "unchanged": "Found"}[result.action]
    buffer.add_line(
        f"{verb} the store of ",
        (result.project, KEY),
        f" in {result.root}",
        format_commit_state(result),
    )
    render_notices_and_findings(buffer, result)
    buffer.add_line(
        "Commit mode is ", (result.mode, "bold"), f": {_MODE_DESCRIPTIONS[result.mode]}"
    )
    _render_importable_files(buffer, result)


def _render_importable_files(buffer: TextBuffer, result: InitResult) -> None:
    for paths, noun in ((result.instruction_files, "instruction file"), (result.adr_files, "ADR")):
        if paths:
            buffer.add_line(f"Found {format_count(len(paths), noun)}: ", format_name_list(paths))
    if result.instruction_files or result.adr_files:
        globs = {
            posixpath.join(posixpath.dirname(p) or "/", "*" + posixpath.splitext(p)[1])
            for p in result.adr_files
        }
        check_command = suggest_bare_command("check", all=True, document=sorted(globs))
        buffer.add_line("To check them in place: ", (check_command, "bold"), indent="  ")
        buffer.add_line(
            "To move them in: ",
            ("kb import", "bold"),
            " (--dry-run shows the keys; the files are not edited)",
            indent="  ",
        )
    if result.claude_memory:
        buffer.add_line(
            "Found Claude Code's personal memory for this repository. To share it: ",
            (suggest_bare_command("import", result.claude_memory), "bold"),
        )


def render_commit(buffer: TextBuffer, result: KeysResult) -> None:
    if result.commit or result.keys:
        render_changed_keys(buffer, result)
    else:
        buffer.add_line("Nothing to commit.")
        render_notices_and_findings(buffer, result)


def render_projects(buffer: TextBuffer, result: ProjectsResult) -> None:
    for project in result.projects:
        location = f"keys {project.prefix}*" if project.prefix else "the store's own"
        buffer.add_line(
            (project.id, KEY), f": {format_memory_count(project.memories)}", (f" ({location})", DIM)
        )


def render_index(buffer: TextBuffer, result: IndexResult) -> None:
    note = "" if result.path else ", but only in memory: the store cannot be written"
    buffer.add_line(f"Indexed {format_memory_count(result.memories)}{note}.")
    buffer.add_notes(result.notices)


def render_doctor(buffer: TextBuffer, result: DoctorResult) -> None:
    for check in result.checks:
        status_label = ("ok   ", "green") if check.ok else ("fix  ", "bold red")
        buffer.add_line(status_label, (check.name, "bold"), f": {check.detail}")
