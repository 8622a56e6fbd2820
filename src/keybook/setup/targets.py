"""Build the steps for each target of `kb setup`."""

import os
import re
import shlex
from collections.abc import Callable
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from keybook.git.discovery import find_repository
from keybook.model.errors import InvalidInputError
from keybook.setup import install_source
from keybook.setup.agents_block import load_block_body
from keybook.setup.clients import CLIENTS, Client, expand_default_path, expand_path
from keybook.setup.editors import files
from keybook.setup.editors.base import CannotEditError, Editor
from keybook.setup.editors.github_workflow import SOURCE_VARIABLE, WorkflowEditor, parse_source
from keybook.setup.editors.json_settings import JsonServerEditor
from keybook.setup.editors.markdown_blocks import BlockEditor
from keybook.setup.editors.pre_commit import PreCommitEditor
from keybook.setup.editors.toml_settings import TomlServerEditor
from keybook.setup.options import SetupOptions
from keybook.setup.server_entries import get_absolute_command
from keybook.setup.steps import Step


def build_agents_steps(options: SetupOptions) -> list[Step]:
    """Return the step that adds instructions to AGENTS.md; none for the personal store."""
    if not (root := options.project_root):
        return []
    editor = BlockEditor(load_block_body(None if options.remove else root))
    return [Step("agents", "instructions for agents", root / "AGENTS.md", root, editor)]


def build_github_steps(options: SetupOptions) -> list[Step]:
    """Return the step that writes the GitHub workflow."""
    root, check_command = _get_root_and_check_command(options)
    path = root / ".github/workflows/kb.yml"
    source = (
        _read_workflow_source(path, root) or install_source.get_installed_source()
        if options.source is None
        else install_source.validate_source(options.source)
    )
    note = (
        f"It installs kb from {source}, unless the repository variable {SOURCE_VARIABLE} is set."
        if source
        else f"The job fails until it has a source for kb, which is not on PyPI. Run this again"
        f" with `--from {install_source.EXAMPLE_SOURCE}`,"
        f" or set the repository variable {SOURCE_VARIABLE}."
    )
    workflow = WorkflowEditor(check_command, source)
    return [Step("github", "check of pull requests", path, root, workflow, note=note)]


def _read_workflow_source(path: Path, root: Path) -> str | None:
    """Return the install URL of the existing workflow at `path`, if CI can use it."""
    with suppress(CannotEditError, OSError):
        source = parse_source(files.read_text(files.resolve_path(path, root)) or "")
        return source if source and install_source.is_usable_source(source) else None
    return None


def build_pre_commit_steps(options: SetupOptions) -> list[Step]:
    """Return the step that adds the hook to `.pre-commit-config.yaml`."""
    root, check_command = _get_root_and_check_command(options)
    path, note = root / ".pre-commit-config.yaml", "Run `pre-commit install` if you have not."
    return [
        Step("pre-commit", "kb check hook", path, root, PreCommitEditor(check_command), note=note)
    ]


def _get_root_and_check_command(options: SetupOptions) -> tuple[Path, str]:
    """Return the repository root, and the `kb check` command that finds the store from there."""
    assert options.project_root
    layout = find_repository(str(options.project_root))
    repository_root = Path(layout.root) if layout else options.project_root
    directory = options.project_root.relative_to(repository_root).as_posix()
    if "${{" in directory or not directory.isprintable():
        raise InvalidInputError(
            f"Invalid directory {directory[:80]!r}: it cannot be written safely in YAML.",
            "Rename it.",
        )
    return repository_root, "kb check" if directory == "." else shlex.join(
        ["kb", "check", f"--root={directory}"]
    )


# The targets that are not MCP clients. Each is set up only when it is named.
NON_CLIENT_TARGETS: dict[str, Callable[[SetupOptions], list[Step]]] = {
    "agents": build_agents_steps,
    "github": build_github_steps,
    "pre-commit": build_pre_commit_steps,
}


def resolve_target_name(name: str) -> str:
    """Return the target that `name` or its alias denotes, ignoring case and separators."""

    def normalize_name(spelling: str) -> str:
        return re.sub(r"[\s_-]|\.md$", "", spelling.lower())

    known = {normalize_name(s): c.name for c in CLIENTS for s in (c.name, *c.aliases)}
    known |= {normalize_name(other): other for other in NON_CLIENT_TARGETS}
    if normalize_name(name) in known:
        return known[normalize_name(name)]
    matches = get_close_matches(normalize_name(name), known, 1, 0.7)
    suggestion = f"Did you mean {known[matches[0]]}? " if matches else ""
    names = ", ".join(dict.fromkeys(known.values()))
    raise InvalidInputError(f"Unknown client {name[:80]!r}.", f"{suggestion}Choose from {names}.")


def build_server_step(client: Client, options: SetupOptions) -> Step:
    """Return the step that registers the MCP server in the project or user settings of `client`."""
    root = options.project_root
    if root and client.project_files and not options.user:
        paths, name, boundary = [root / file for file in client.project_files], "kb", root
    else:
        paths = [expand_path(file) for file in client.user_files]
        directory = next((path.parent for path in paths if os.path.isdir(path.parent)), None)
        paths = [path for path in paths if path.parent == directory] or paths
        name, boundary = options.user_entry_name, None
    path = next(filter(os.path.lexists, paths), paths[0] if paths else None)
    return _build_entry_step(client, options, path, boundary, name)


def list_server_steps(client: Client, options: SetupOptions) -> list[Step]:
    """Return a step for each file and name under which any version can have registered kb."""
    root = options.project_root
    steps = [
        _build_entry_step(client, options, root / file, root, "kb")
        for file in client.project_files
        if root and not options.user
    ]
    user_paths = [
        *map(expand_path, client.user_files),
        *map(expand_default_path, client.user_files),
    ]
    return steps + [
        _build_entry_step(client, options, path, None, name)
        for path in dict.fromkeys(user_paths)
        for name in dict.fromkeys([options.user_entry_name, options.unicode_entry_name])
    ]


def _build_entry_step(
    client: Client, options: SetupOptions, path: Path | None, boundary: Path | None, name: str
) -> Step:
    """Return the step for the server `name` in `path`, a user file if `boundary` is None."""
    root, project = options.project_root, ["--project", options.project] if options.project else []
    note = ""
    if boundary:
        command = ["kb", "mcp", *client.project_args, *project]
        if client.may_start_outside_project:
            note = f"If it finds no store, run `kb setup {client.name} --user`."
    else:
        store = ["--root", str(root)] if root else ["--global"]
        command = [*get_absolute_command(), "mcp", *store, *project]
    entry: dict[str, Any] = {"command": command[0], "args": command[1:]}
    if client.name == "kilo":
        entry = {"type": "local", "command": command}
    editor: Editor = JsonServerEditor((client.servers_key, name), entry)
    if client.name == "codex":
        editor = TomlServerEditor(client.servers_key, name, entry)
    description = f'server "{name}" for {client.title}'
    return Step(client.name, description, path, boundary, editor, client.is_path_certain, note)
