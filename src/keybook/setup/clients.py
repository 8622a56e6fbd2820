"""The supported MCP clients and the paths of their settings files."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Client:
    """An MCP client. Its paths are in the notation of `expand_path`."""

    name: str
    title: str
    project_files: tuple[str, ...]
    """Candidates; the first that exists is used, or else the first."""
    user_files: tuple[str, ...]
    """Candidates; likewise, in the first directory that exists. Empty if the path is unknown."""
    marker_paths: tuple[str, ...]
    """Paths in the repository or home directory whose presence shows that the client is in use."""
    aliases: tuple[str, ...] = ()
    servers_key: str = "mcpServers"
    """The settings key that holds the MCP servers."""
    project_args: tuple[str, ...] = ()
    is_path_certain: bool = True
    """If false, a missing settings file is not created."""
    may_start_outside_project: bool = False
    """Whether the client may start the server in a directory outside the project."""


def expand_path(path: str, project_root: Path | None = None) -> Path:
    """Return `expand_default_path(path, project_root)`, or where the client has relocated it."""
    default_path, home = expand_default_path(path, project_root), Path.home()
    # Each entry: a default location, the variable that replaces it, and the path under its value.
    relocations = [
        (home / ".claude.json", "CLAUDE_CONFIG_DIR", ".claude.json"),
        (home / ".claude", "CLAUDE_CONFIG_DIR", ""),
        (home / ".codex", "CODEX_HOME", ""),
        (home / ".gemini", "GEMINI_CLI_HOME", ".gemini"),
    ]
    if sys.platform == "win32":
        relocations += [
            (expand_default_path("CONFIG/zed"), "APPDATA", "Zed"),
            (expand_default_path("CONFIG/devin"), "APPDATA", "devin"),
        ]
    for location, variable, suffix in relocations:
        if default_path.is_relative_to(location) and (directory := os.environ.get(variable)):
            if project_root and project_root.is_relative_to(location) and path[:2] != "~/":
                break  # The project itself is inside the client's directory.
            return Path(os.path.abspath(directory), suffix, default_path.relative_to(location))
    return default_path


def expand_default_path(path: str, project_root: Path | None = None) -> Path:
    """Return the absolute form of a `path` in `CLIENTS`, ignoring the clients' own variables.

    The prefixes `~`, `APPS` and `CONFIG` mean the home, application settings and XDG config
    directories. Any other path is relative to `project_root`, or to the home directory if None.
    """
    prefix, _, rest = path.partition("/")
    config_directory = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    applications_directory = {
        "darwin": Path.home() / "Library/Application Support",
        "win32": Path(os.environ.get("APPDATA") or Path.home() / "AppData/Roaming"),
    }.get(sys.platform, config_directory)
    base_directory = {
        "~": Path.home(),
        "APPS": applications_directory,
        "CONFIG": config_directory,
    }.get(prefix)
    return base_directory / rest if base_directory else (project_root or Path.home()) / path


_WORKSPACE_ARGUMENTS = ("--root", "${workspaceFolder}")

CLIENTS = (
    Client(
        "claude-code",
        "Claude Code",
        (".mcp.json",),
        ("~/.claude.json",),
        (".mcp.json", "CLAUDE.md", ".claude", "~/.claude", "~/.claude.json"),
        ("claude",),
    ),
    Client(
        "claude-desktop",
        "Claude Desktop",
        (),
        ("APPS/Claude/claude_desktop_config.json",),
        ("APPS/Claude",),
    ),
    Client(
        "cursor",
        "Cursor",
        (".cursor/mcp.json",),
        ("~/.cursor/mcp.json",),
        (".cursor", ".cursorrules", "~/.cursor"),
        project_args=_WORKSPACE_ARGUMENTS,
    ),
    Client(
        "vscode",
        "VS Code",
        (".vscode/mcp.json",),
        (),
        (".vscode", ".github/copilot-instructions.md"),
        ("code", "copilot"),
        servers_key="servers",
        project_args=_WORKSPACE_ARGUMENTS,
    ),
    Client(
        "windsurf",
        "Windsurf",
        (".devin/mcp_config.json",),
        ("CONFIG/devin/mcp_config.json", "~/.codeium/windsurf/mcp_config.json"),
        (".devin", ".windsurf", ".windsurfrules", "CONFIG/devin", "~/.codeium/windsurf"),
        ("devin", "devin-desktop"),
        may_start_outside_project=True,
    ),
    Client(
        "cline",
        "Cline",
        (),
        ("~/.cline/data/settings/cline_mcp_settings.json",),
        (".clinerules", "~/.cline"),
    ),
    Client(
        "roo", "Roo Code", (".roo/mcp.json",), (), (".roo", ".roomodes", "~/.roo"), ("roo-code",)
    ),
    Client(
        "kilo",
        "Kilo Code",
        ("kilo.jsonc", "kilo.json", ".kilo/kilo.jsonc", ".kilo/kilo.json"),
        ("CONFIG/kilo/kilo.jsonc", "CONFIG/kilo/kilo.json"),
        ("kilo.jsonc", "kilo.json", ".kilo", ".kilocode", "CONFIG/kilo"),
        ("kilo-code",),
        servers_key="mcp",
        may_start_outside_project=True,
    ),
    Client(
        "codex",
        "Codex",
        (".codex/config.toml",),
        ("~/.codex/config.toml",),
        (".codex", "~/.codex"),
        ("codex-cli",),
        servers_key="mcp_servers",
        may_start_outside_project=True,
    ),
    Client(
        "gemini",
        "Gemini CLI",
        (".gemini/settings.json",),
        ("~/.gemini/settings.json",),
        (".gemini", "GEMINI.md", "~/.gemini"),
        ("gemini-cli",),
    ),
    Client(
        "zed",
        "Zed",
        (".zed/settings.json",),
        ("CONFIG/zed/settings.json",),
        (".zed", "CONFIG/zed"),
        servers_key="context_servers",
        is_path_certain=False,
        may_start_outside_project=True,
    ),
)
