"""The steps that make each client read both kb's block and the user's instruction files."""

import os
import tomllib
from contextlib import suppress
from pathlib import Path

from keybook.git.discovery import find_repository
from keybook.setup.agents_block import load_block_body
from keybook.setup.clients import Client, expand_path
from keybook.setup.editors import files
from keybook.setup.editors.base import CannotEditError
from keybook.setup.editors.json_settings import GeminiContextEditor
from keybook.setup.editors.markdown_blocks import BlockEditor
from keybook.setup.editors.toml_settings import TomlMinimumEditor
from keybook.setup.options import SetupOptions
from keybook.setup.steps import Step, is_step_applied

_AGENTS_FILE = "AGENTS.md"
_CLAUDE_IMPORTS = {
    "CLAUDE.md": "@AGENTS.md",
    ".claude/CLAUDE.md": "@../AGENTS.md",
    "CLAUDE.local.md": "@AGENTS.md",
}
_CODEX_OVERRIDE_FILE = "AGENTS.override.md"
_CODEX_LIMIT_KEY = "project_doc_max_bytes"
_CODEX_DEFAULT_LIMIT = 32 * 1024
_CODEX_RESERVED_BYTES = 8 * 1024  # for memories that are pinned later
# Zed reads only the first file that exists, in this order.
_ZED_FILES_BEFORE_AGENTS = (
    ".rules",
    ".cursorrules",
    ".windsurfrules",
    ".clinerules",
    ".github/copilot-instructions.md",
    "AGENT.md",
)
_ZED_FILES_AFTER_AGENTS = ("CLAUDE.md", "GEMINI.md")


def build_import_steps(client: Client, options: SetupOptions) -> list[Step]:
    """Return the steps that make `client` read kb's block, if it does not by default.

    With `options.remove`, return every step that an earlier run can have applied.
    """
    if not (root := options.project_root):
        return []
    if client.name == "claude-code":
        return _build_claude_steps(root, options.remove)
    if client.name == "codex":
        return [
            *_build_override_steps("codex", root, (_CODEX_OVERRIDE_FILE,), options.remove),
            *_build_codex_limit_steps(root, options.remove),
        ]
    if client.name == "zed":
        return _build_override_steps("zed", root, _ZED_FILES_BEFORE_AGENTS, options.remove)
    if client.name == "gemini" and not _is_agents_file(root, "GEMINI.md"):
        path = root / ".gemini/settings.json"
        return [Step("gemini", "AGENTS.md as a context file", path, root, GeminiContextEditor())]
    return []


def build_reference_steps(root: Path, remove: bool) -> list[Step]:
    """Return the step that refers Zed to the file that an AGENTS.md created by kb would hide."""
    name = next((name for name in _ZED_FILES_AFTER_AGENTS if (root / name).is_file()), "")
    is_hidden = (
        name
        and _has_user_text(root, name)
        and not _has_user_text(root, _AGENTS_FILE)
        and not any((root / other).is_file() for other in _ZED_FILES_BEFORE_AGENTS)
    )
    if not (is_hidden or remove):
        return []
    name = name or _ZED_FILES_AFTER_AGENTS[0]
    body = f"Before any task, read `{name}` and follow it, unless it is already in your context."
    editor = BlockEditor(body, "kb-reference")
    return [Step("agents", f"reference to {name} for Zed", root / _AGENTS_FILE, root, editor)]


def _is_agents_file(root: Path, name: str) -> bool:
    return os.path.realpath(root / name) == os.path.realpath(root / _AGENTS_FILE)


def _has_user_text(root: Path, name: str) -> bool:
    """Return whether the file `name` has text outside kb's blocks; True if it is unreadable."""
    try:
        text = files.read_text(files.resolve_path(root / name, root)) or ""
        for block_name in "kb", "kb-import", "kb-reference":
            text = BlockEditor("", block_name).remove_entry(text, set())
    except (CannotEditError, OSError):
        return True
    return bool(text.strip())


def _build_claude_steps(root: Path, remove: bool) -> list[Step]:
    """Claude Code ignores AGENTS.md if `root` or an ancestor has a file of `_CLAUDE_IMPORTS`."""
    existing = [name for name in _CLAUDE_IMPORTS if os.path.lexists(root / name)]
    # Worktrees often share CLAUDE.local.md through a link, which kb cannot edit.
    names = [n for n in existing if n != "CLAUDE.local.md" or not (root / n).is_symlink()]
    if not remove:
        user_file = Path.home().resolve() / ".claude/CLAUDE.md"
        inherited = (parent / name for parent in root.parents for name in _CLAUDE_IMPORTS)
        if any(_is_agents_file(root, name) for name in (names or existing)[:1]):
            return []
        if existing or any(path != user_file and os.path.isfile(path) for path in inherited):
            names = names[:1] or ["CLAUDE.md"]
    pattern = r"(?<!\S)@(\.\.?/)?AGENTS\.md\b"
    return [
        Step("claude-code", "import of AGENTS.md", root / name, root, editor)
        for name in names
        if not _is_agents_file(root, name)
        for editor in [BlockEditor(_CLAUDE_IMPORTS[name], "kb-import", pattern)]
    ]


def _build_override_editor() -> BlockEditor:
    # The pinned memories are not copied, because `kb check` updates them only in AGENTS.md.
    reference = "- Before any task, read kb's block in `AGENTS.md` and follow its standing rules."
    return BlockEditor(f"{load_block_body(None)}\n{reference}")


def _build_override_steps(
    target: str, root: Path, names: tuple[str, ...], remove: bool
) -> list[Step]:
    """Return the step for the first existing file of `names`, which replaces AGENTS.md."""
    existing = [name for name in names if (root / name).is_file()]
    steps = [
        Step(target, "instructions for agents", root / name, root, _build_override_editor())
        for name in (existing if remove else existing[:1])
        if not _is_agents_file(root, name)
    ]
    return [step for step in steps if not remove or is_step_applied(step)]


def _build_codex_limit_steps(root: Path, remove: bool) -> list[Step]:
    """Return the step that raises Codex's size limit, if it would truncate the instructions."""
    size = 0 if remove else _measure_codex_instructions(root) + _CODEX_RESERVED_BYTES
    if not remove and size <= _CODEX_DEFAULT_LIMIT:
        return []
    limit = (size // _CODEX_DEFAULT_LIMIT + 1) * _CODEX_DEFAULT_LIMIT
    # The project's value takes precedence, so it must not be lower than the user's.
    with suppress(OSError, ValueError, TypeError):
        user_settings = tomllib.loads(expand_path("~/.codex/config.toml").read_text("utf-8"))
        limit = max(limit, int(user_settings.get(_CODEX_LIMIT_KEY, 0)))
    editor = TomlMinimumEditor(_CODEX_LIMIT_KEY, size - _CODEX_RESERVED_BYTES, limit)
    step = Step("codex", "size limit for instructions", root / ".codex/config.toml", root, editor)
    return [step] if not remove or is_step_applied(step) else []


def _measure_codex_instructions(root: Path) -> int:
    """Return the bytes of instructions from the repository root to `root`, with kb's block."""
    layout = find_repository(str(root))
    parents = [parent for parent in root.parents if layout and parent.is_relative_to(layout.root)]
    size = 0
    for directory in root, *parents:
        name = (
            _CODEX_OVERRIDE_FILE if (directory / _CODEX_OVERRIDE_FILE).is_file() else _AGENTS_FILE
        )
        with suppress(CannotEditError, OSError):
            text = files.read_text(directory / name) or ""
            if directory == root:
                is_agents = _is_agents_file(root, name)
                editor = (
                    BlockEditor(load_block_body(root)) if is_agents else _build_override_editor()
                )
                text = editor.add_entry(text, set())
            size += len(text.encode())
    return size
