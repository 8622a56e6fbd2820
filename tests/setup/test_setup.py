import json
import os
from pathlib import Path

import pytest

from keybook.check.documents.agents_block import INSTRUCTIONS
from keybook.setup.clients import CLIENTS
from keybook.setup.editors.markdown_blocks import BlockEditor
from tests.support import write_file


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    for name in ("HOME", "USERPROFILE", "APPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    return tmp_path / "home"


def read_files(directory):
    paths = (p for p in directory.rglob("*") if p.is_file() and not {".git", "kb"} & set(p.parts))
    return {path: path.read_bytes() for path in paths}


def test_the_block_is_under_300_tokens():
    assert len(BlockEditor(INSTRUCTIONS).render_snippet()) < 1200


@pytest.mark.parametrize("scope", [(), ("--user",)])
def test_every_client_is_idempotent_and_reversible(shell, repo, tmp_path, scope):
    before = read_files(tmp_path)
    for client in CLIENTS:
        assert shell("setup", client.name, "--print", *scope).code == 0
        assert read_files(tmp_path) == before
        assert shell("setup", client.name, *scope).code == 0
        after_first_run = read_files(tmp_path)
        assert not any(str(tmp_path).encode() in data for data in read_files(repo).values())
        shell("setup", client.name, *scope)
        assert read_files(tmp_path) == after_first_run
        assert shell("setup", client.name, "--remove").code == 0
        assert read_files(tmp_path) == before, client.name


@pytest.mark.parametrize(
    ("client", "name", "text"),
    [
        ("claude", ".mcp.json", '{"mcpServers": {"a": {"url": "http://x"}}}'),
        ("claude", ".mcp.json", '{\n  "mcpServers": {}\n}\n'),
        ("claude", ".mcp.json", '\ufeff{\r\n\t"z": 1.50, // é\r\n\t"a": [],  \r\n}\r\n'),
        ("claude", "CLAUDE.md", "# Rules\r\nNo final break"),
        ("claude", "CLAUDE.md", "@AGENTS.md\n"),
        ("kilo", "kilo.jsonc", '/* a */\n{\n    "mcp": {\n        // none\n    } // b\n}'),
        ("agents", "AGENTS.md", "```\n<!-- kb:begin -->\n```\n"),
        (
            "codex",
            ".codex/config.toml",
            '# a\r\n[mcp_servers.a]\r\ncommand = "a"\r\n# b\r\n[z]\r\n',
        ),
        ("codex", ".codex/config.toml", "mcp_servers = {}\n"),
        ("gemini", ".gemini/settings.json", '{"context": {"fileName": "X.md"}}'),
        ("gemini", ".gemini/settings.json", '{"context": {"fileName": ["X.md"]}}'),
        (
            "gemini",
            ".gemini/settings.json",
            '{"context": {"fileName": ["GEMINI.md", "AGENTS.md"]}}',
        ),
    ],
)
def test_other_content_is_preserved(shell, repo, client, name, text):
    write_file(path := repo / name, text)
    path.chmod(0o640)
    mode = path.stat().st_mode
    assert shell("setup", client).code == 0
    new = path.read_bytes().decode()
    remaining = iter(new)
    assert all(character in remaining for character in text)
    assert "\r" not in text or new.count("\n") == new.count("\r\n")
    assert {c["action"] for c in shell("setup", client, "--json").json["changes"]} == {"unchanged"}
    shell("setup", client, "--remove")
    assert (path.read_bytes().decode(), path.stat().st_mode) == (text, mode)


def test_repeated_setup_preserves_symlinks_and_other_servers(shell, repo):
    write_file(repo / "AGENTS.md", "# Ours\n")
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    write_file(repo / ".mcp.json", '{"mcpServers": {"other": {"command": "x"}}}')
    shell("setup", "--hook")
    shell("setup", "--hook")
    assert (repo / "CLAUDE.md").is_symlink()
    assert (
        repo / "AGENTS.md"
    ).read_text() == f"# Ours\n\n{BlockEditor(INSTRUCTIONS).render_snippet()}\n"
    servers = json.loads((repo / ".mcp.json").read_text())["mcpServers"]
    assert servers == {"other": {"command": "x"}, "kb": {"command": "kb", "args": ["mcp"]}}
    assert (repo / ".claude/settings.json").read_text().count("kb hook claude") == 4
    shell("setup", "--remove")
    assert not (repo / ".claude").exists()


@pytest.mark.parametrize("data", [b'{"a": ', b"[]", b'{"mcpServers": 1}', "{}".encode("utf-16")])
def test_malformed_file_is_unchanged_and_a_snippet_is_printed(shell, repo, data):
    write_file(repo / ".mcp.json", data)
    result = shell("setup", "claude")
    assert result.code == 2
    assert "Did not change .mcp.json" in result.out and '"mcpServers"' in result.out
    assert (repo / ".mcp.json").read_bytes() == data


def test_symlinks_cannot_escape_the_working_tree(shell, repo, home):
    (repo / ".cursor").symlink_to(home)
    (repo / "AGENTS.md").symlink_to(Path(".git/config"))
    assert {c["action"] for c in shell("setup", "cursor", "--json").json["changes"]} == {"failed"}
    assert os.listdir(home) == []


def test_user_files_change_only_by_name(shell, home):
    (home / ".cline").mkdir()
    assert shell("setup", "--json").json["commands"] == ["kb setup cline"]
    assert shell("setup", "--global", "--json").json["commands"] == ["kb setup cline --global"]
    assert not read_files(home)
    shell("setup", "cline")
    assert "kb setup cline --remove" in shell("setup", "--remove").out
    assert b'"kb-shop"' in b"".join(read_files(home).values())


def test_customized_entry_is_kept(shell, repo):
    text = '{"mcpServers": {"kb": {"command": "kb", "args": ["mcp", "--read-only"]}}}'
    write_file(repo / ".mcp.json", text)
    for options in ((), ("--remove",)):
        assert "differs" in shell("setup", "claude", *options).out
        assert (repo / ".mcp.json").read_text() == text


@pytest.mark.parametrize("text", ["a\r\nb\n", "a\nb\r\n", "a\rb"])
def test_mixed_line_endings(text):
    block = BlockEditor("x")
    assert block.remove_entry(block.add_entry(text, set()), set()) == text


def test_client_aliases_and_suggestions(shell):
    assert ".vscode/mcp.json" in shell("setup", "VS Code", "--print").out
    assert "Did you mean cursor?" in shell("setup", "curser").err


def test_hook_uses_the_selected_project(shell, repo):
    for _ in range(2):
        shell("setup", "claude", "--hook", "--project", "Café App")
    text = (repo / ".claude/settings.json").read_text(encoding="utf-8")
    assert text.count('"kb hook claude --project café_app;') == 4
    shell("setup", "claude", "--remove", "--project", "Café App")
    assert not (repo / ".claude").exists()
