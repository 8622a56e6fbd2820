"""Plan and run the steps of `kb setup`."""

import os
import shlex
import shutil
from dataclasses import dataclass, replace

from keybook.model.errors import InvalidInputError
from keybook.setup import targets
from keybook.setup.clients import CLIENTS, Client, expand_default_path, expand_path
from keybook.setup.hooks import HOOK_SETTINGS, build_hook_steps
from keybook.setup.instruction_files import build_import_steps, build_reference_steps
from keybook.setup.manifest import Manifest
from keybook.setup.options import SetupOptions, locate_project
from keybook.setup.steps import SetupChange, Step, apply_step, describe_step, is_step_applied


@dataclass(frozen=True)
class SetupResult:
    root: str | None
    removing: bool
    changes: list[SetupChange]
    commands: list[str]
    """Commands to run for user-level files, which change only when the client is named."""
    notes: list[str]


def run_setup(
    directory: str = ".",
    client: str | None = None,
    *,
    project: str | None = None,
    personal: bool = False,
    user: bool = False,
    hook: bool = False,
    remove: bool = False,
    print_only: bool = False,
    source: str | None = None,
) -> SetupResult:
    """Add kb to the configuration of `client`, or of every detected client if None.

    `directory` is any directory in the project. `personal` selects the personal store, `user` the
    user-level settings, and `hook` the clients' hooks. `remove` reverts the edits and
    `print_only` only reports them. `source` is the install URL for the GitHub workflow.
    """
    target = None if client is None else targets.resolve_target_name(client)
    if hook and target not in (None, *HOOK_SETTINGS):
        raise InvalidInputError(
            f"Invalid --hook for {target}: kb has no hooks for it.",
            f"Use --hook with one of {', '.join(HOOK_SETTINGS)}.",
        )
    if target in targets.NON_CLIENT_TARGETS and (personal or user):
        raise InvalidInputError(
            f"Invalid scope for {target}: it is configured per repository.",
            "Omit --global and --user.",
        )
    if source is not None and target != "github":
        raise InvalidInputError(
            f"Invalid --from for {target or 'detected clients'}: only the workflow installs kb.",
            "Use --from with `kb setup github`.",
        )
    options = SetupOptions(
        *locate_project(directory, personal), project, user, hook, remove, source
    )
    steps = _plan_steps(target, options)
    obsolete = [] if remove or print_only else _plan_obsolete_steps(target, options)
    deferred = [] if target or print_only else [step for step in steps if not step.boundary]
    steps = [step for step in steps if step not in deferred]
    manifest = Manifest(options.git_directory)
    changes = [apply_step(step, manifest, remove=True) for step in obsolete]
    changes += [
        describe_step(s, "printed") if print_only else apply_step(s, manifest, remove)
        for s in steps
    ]
    commands = list(dict.fromkeys(_format_setup_command(step, options) for step in deferred))
    notes = [] if remove else _build_notes(target, options, steps + deferred)
    return SetupResult(
        str(options.project_root) if options.project_root else None,
        remove,
        changes,
        commands,
        notes,
    )


def _plan_steps(target: str | None, options: SetupOptions) -> list[Step]:
    """Return the steps for `target`, or for every detected client if None."""
    if target in targets.NON_CLIENT_TARGETS:
        steps = targets.NON_CLIENT_TARGETS[target](options)
        return _add_reference_steps(steps, target, options)
    if options.remove:
        steps = _plan_removal(target, options)
        return _add_reference_steps(steps + _plan_default_hook_removal(steps), target, options)
    steps = []
    for client in CLIENTS:
        if client.name == target or (not target and _is_client_in_use(client, options)):
            steps += [
                targets.build_server_step(client, options),
                *build_import_steps(client, options),
                *(build_hook_steps(client.name, options) if options.hook else ()),
            ]
    # If no detected client has hooks, --hook still means Claude Code's.
    has_hook_client = any(step.target in HOOK_SETTINGS for step in steps)
    hook = build_hook_steps("claude-code", options) if options.hook and not has_hook_client else []
    return _add_reference_steps(steps + hook + targets.build_agents_steps(options), target, options)


def _add_reference_steps(
    steps: list[Step], target: str | None, options: SetupOptions
) -> list[Step]:
    """Return `steps` with Zed's reference, which is added and removed with the AGENTS.md block."""
    if not options.project_root or not any(step.target == "agents" for step in steps):
        return steps
    references = build_reference_steps(options.project_root, options.remove)
    if options.remove:
        return [*filter(is_step_applied, references), *steps]
    zed = next(client for client in CLIENTS if client.name == "zed")
    return steps + references if target == "zed" or _is_client_in_use(zed, options) else steps


def _plan_obsolete_steps(target: str | None, options: SetupOptions) -> list[Step]:
    """Return the entries that setting up `target` replaces: other names in the same file."""
    return [
        step
        for client in CLIENTS
        if client.name == target
        for current in [targets.build_server_step(client, options)]
        for step in targets.list_server_steps(client, options)
        if step.path == current.path and step != current and is_step_applied(step)
    ]


def _plan_removal(target: str | None, options: SetupOptions) -> list[Step]:
    """Return the steps that remove `target`, or every client if None.

    The AGENTS.md block stays while another client is still configured.
    """
    if options.hook:
        return [s for name in HOOK_SETTINGS for s in _plan_hook_removal(name, target, options)]
    steps: list[Step] = []
    is_block_needed = False
    for client in CLIENTS:
        default_step = targets.build_server_step(client, options)
        servers = targets.list_server_steps(client, options)
        if target not in (None, client.name):
            is_block_needed |= any(map(is_step_applied, servers))
            continue
        steps += [default_step] if not default_step.path and target else []
        steps += [
            s
            for s in servers
            if is_step_applied(s) or (s == default_step and (target or s.boundary))
        ]
        steps += build_import_steps(client, options)
        steps += _plan_hook_removal(client.name, target, options)
    return steps + ([] if is_block_needed else targets.build_agents_steps(options))


def _plan_default_hook_removal(steps: list[Step]) -> list[Step]:
    """Return the hooks of `steps` that earlier versions wrote outside `CLAUDE_CONFIG_DIR`."""
    name = "~/.claude/settings.json"
    path, default_path = expand_path(name), expand_default_path(name)
    moved = [
        replace(step, path=default_path) for step in steps if step.path == path != default_path
    ]
    return list(filter(is_step_applied, moved))


def _plan_hook_removal(client_name: str, target: str | None, options: SetupOptions) -> list[Step]:
    steps = build_hook_steps(client_name, options) if target in (None, client_name) else []
    return [step for step in steps if target or step.boundary or is_step_applied(step)]


def _is_client_in_use(client: Client, options: SetupOptions) -> bool:
    return any(
        os.path.lexists(expand_path(path, options.project_root)) for path in client.marker_paths
    )


def _format_setup_command(step: Step, options: SetupOptions) -> str:
    """Return the `kb setup` command line that applies a deferred `step`."""
    arguments = ["kb", "setup", step.target]
    arguments += ["--global"] if not options.project_root else ["--user"] if options.user else []
    arguments += ["--project", options.project] if options.project else []
    arguments += ["--hook"] if options.hook and step.target in HOOK_SETTINGS else []
    return shlex.join([*arguments, "--remove"] if options.remove else arguments)


def _build_notes(target: str | None, options: SetupOptions, steps: list[Step]) -> list[str]:
    """Return warnings about a missing client, store or `kb` executable."""
    notes = []
    if not target and all(step.target == "agents" for step in steps):
        names = ", ".join(client.name for client in CLIENTS)
        notes.append(f"Found no client in use. Name one, as in `kb setup cursor`: {names}.")
    if not options.has_store and target not in ("github", "pre-commit"):  # `kb check` needs none
        notes.append(
            f"There is no store yet: run `kb init{'' if options.project_root else ' --global'}`."
        )
    if target != "github" and any(step.boundary for step in steps) and not shutil.which("kb"):
        caller = "pre-commit" if target == "pre-commit" else "agents"
        notes.append(f"kb is not on your PATH, where {caller} will look for it.")
    return notes
