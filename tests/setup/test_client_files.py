"""`kb setup` edits the files that each client reads."""

import json
import os
import re
import tomllib
from types import SimpleNamespace

import pytest

from keybook.setup import clients
from keybook.setup.options import SetupOptions
from tests.setup.test_setup import home, read_files  # noqa: F401
from tests.support import run_git, write_file

BLOCK = "<!-- kb:begin -->"


@pytest.fixture
def verify_setup(shell, tmp_path):
    """Return a function that runs setup twice, undoes it and returns the texts that it wrote."""

    def run_round_trip(client, *options):
        before = read_files(tmp_path)
        assert shell("setup", client, *options).code == 0
        after = read_files(tmp_path)
        shell("setup", client, *options)
        assert read_files(tmp_path) == after
        assert shell("setup", client, *options, "--remove").code == 0
        assert read_files(tmp_path) == before
        return {path: data.decode() for path, data in after.items() if before.get(path) != data}

    return run_round_trip


@pytest.mark.parametrize(
    ("client", "existing", "edited", "expected"),
    [
        ("claude", "CLAUDE.local.md", "CLAUDE.local.md", "\n@AGENTS.md\n"),
        ("claude", ".claude/CLAUDE.md", ".claude/CLAUDE.md", "\n@../AGENTS.md\n"),
        ("claude", "../CLAUDE.md", "CLAUDE.md", "\n@AGENTS.md\n"),
        ("codex", "AGENTS.override.md", "AGENTS.override.md", "kb_context"),
        ("zed", ".rules", ".rules", "kb_context"),
        ("zed", ".github/copilot-instructions.md", ".github/copilot-instructions.md", BLOCK),
        ("zed", "CLAUDE.md", "AGENTS.md", "read `CLAUDE.md`"),
        ("zed", "GEMINI.md", "AGENTS.md", "read `GEMINI.md`"),
    ],
)
def test_client_reads_both_files(verify_setup, repo, client, existing, edited, expected):
    write_file(repo / existing, "Use tabs.\n")
    written = verify_setup(client)
    assert expected in written[repo / edited] and BLOCK in written[repo / "AGENTS.md"]


def test_linked_local_file_is_not_edited(verify_setup, repo, tmp_path):
    write_file(tmp_path / "personal.md", "Use tabs.\n")
    (repo / "CLAUDE.local.md").symlink_to(tmp_path / "personal.md")
    assert "@AGENTS.md" in verify_setup("claude")[repo / "CLAUDE.md"]


def test_another_client_does_not_hide_a_file_from_zed(verify_setup, repo):
    write_file(repo / "CLAUDE.md", "Use tabs.\n")
    assert "`CLAUDE.md`" not in verify_setup("claude")[repo / "AGENTS.md"]
    (repo / ".zed").mkdir()
    assert "read `CLAUDE.md`" in verify_setup("claude")[repo / "AGENTS.md"]
    write_file(repo / "AGENTS.md", "Zed already reads this file.\n")
    assert "`CLAUDE.md`" not in verify_setup("zed")[repo / "AGENTS.md"]


@pytest.mark.parametrize("name", ["AGENTS.md", "AGENTS.override.md"])
@pytest.mark.parametrize("settings", [None, "# a\r\n[z]\r\nb = 1\r\n"])
def test_codex_limit_covers_the_instructions(verify_setup, repo, name, settings):
    write_file(repo / name, "é" * 40_000 + "\n")
    if settings:
        write_file(repo / ".codex/config.toml", settings)
    written = verify_setup("codex")
    limit = tomllib.loads(written[repo / ".codex/config.toml"])["project_doc_max_bytes"]
    assert limit > len(written[repo / name].encode())


def test_codex_limit_of_the_user_is_not_lowered_or_replaced(shell, verify_setup, repo, tmp_path):
    write_file(repo / "AGENTS.md", "a" * 40_000 + "\n")
    write_file(tmp_path / "home/.codex/config.toml", "project_doc_max_bytes = 500000\n")
    assert "= 500000" in verify_setup("codex")[repo / ".codex/config.toml"]
    write_file(repo / ".codex/config.toml", "project_doc_max_bytes = 100\n")
    assert "its project_doc_max_bytes is 100" in shell("setup", "codex").out


@pytest.mark.parametrize(
    ("client", "variable", "name"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("zed", "APPDATA", "Zed/settings.json"),
        ("devin", "APPDATA", "devin/mcp_config.json"),
    ],
)
def test_relocated_user_file(shell, verify_setup, tmp_path, monkeypatch, client, variable, name):
    write_file(tmp_path / "home/.config/zed/settings.json", "{}")
    write_file(path := tmp_path / "relocated" / name, "" if client == "codex" else "{}")
    before = read_files(tmp_path)
    shell("setup", client, "--user")  # the default path, which the released version always used
    monkeypatch.setenv(variable, str(tmp_path / "relocated"))
    if variable == "APPDATA":
        monkeypatch.setattr(clients, "sys", SimpleNamespace(platform="win32"))
    shell("setup", client, "--remove")
    assert read_files(tmp_path) == before
    written = verify_setup(client, "--user")
    assert "kb-shop" in written[path]
    assert not any(other.is_relative_to(tmp_path / "home") for other in written)


def test_relocated_user_hook(shell, tmp_path, monkeypatch):
    group = {"matcher": "", "hooks": [{"type": "command", "command": "kb context --global"}]}
    default_path = tmp_path / "home/.claude/settings.json"
    write_file(default_path, json.dumps({"hooks": {"SessionStart": [group]}}))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "relocated"))
    shell("setup", "claude", "--global", "--hook")
    assert "SessionStart" in (tmp_path / "relocated/settings.json").read_text()
    shell("setup", "claude", "--global", "--remove")
    for path in default_path, tmp_path / "relocated/settings.json":
        assert "command" not in path.read_text()


@pytest.mark.parametrize(
    "name", ["kilo.json", ".kilo/kilo.jsonc", "../home/.config/kilo/kilo.json"]
)
def test_existing_kilo_file_is_used(verify_setup, repo, name):
    write_file(path := repo / os.path.normpath(repo / name), "{}")
    written = verify_setup("kilo", *(["--user"] if "home" in name else []))
    assert set(written) == {path, repo / "AGENTS.md"}


def test_released_kilo_entry_is_removed(shell, repo):
    shell("setup", "kilo")
    write_file(repo / "kilo.json", "{}")
    shell("setup", "kilo", "--remove")
    assert not (repo / "kilo.jsonc").exists()


def test_user_entry_names_are_ascii_and_distinct(tmp_path):
    names = {
        SetupOptions(tmp_path / directory, None, True, project, True, False, False).user_entry_name
        for directory in ("café", "cafè", "商店", "仓库", "my_магазин", "shop")
        for project in (None, "é")
    }
    assert len(names) == 12 and all(re.fullmatch("[a-zA-Z0-9-]+", name) for name in names)


@pytest.mark.parametrize("option", ["--user", "--remove"])
def test_released_non_ascii_entry_is_replaced_or_removed(shell, tmp_path, monkeypatch, option):
    run_git(tmp_path, "init", "-q", "café")
    arguments = ("setup", "codex", "--root", str(tmp_path / "café"))
    with monkeypatch.context() as patch:
        patch.setattr(SetupOptions, "user_entry_name", "kb-café")
        shell(*arguments, "--user")
    path = tmp_path / "home/.codex/config.toml"
    write_file(path, "# Mine\n" + path.read_text("utf-8"))
    shell(*arguments, option)
    names = list(tomllib.loads(path.read_text("utf-8")).get("mcp_servers", {}))
    assert [name.isascii() for name in names] == ([True] if option == "--user" else [])
