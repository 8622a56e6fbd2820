"""`kb setup CLIENT --hook`."""

import json
import os
import subprocess
from importlib import import_module

import pytest

from keybook.hooks import CLIENT_NAMES
from keybook.setup.hooks import HOOK_SETTINGS
from tests.support import write_file

SETTINGS_FILES = {settings.hook_name: settings.file for settings in HOOK_SETTINGS.values()}


def write_released_entry(repo, command):
    group = {"matcher": "", "hooks": [{"type": "command", "command": command}]}
    path = repo / ".claude/settings.json"
    write_file(path, json.dumps({"hooks": {"SessionStart": [group]}}, indent=2))
    return path


@pytest.mark.parametrize("client", CLIENT_NAMES)
def test_installs_every_event_that_the_hook_handles(shell, repo, client):
    assert shell("setup", client, "--hook").code == 0
    settings = json.loads((repo / SETTINGS_FILES[client]).read_bytes())
    assert set(settings["hooks"]) == set(import_module(f"keybook.hooks.{client}").EVENT_KINDS)
    assert settings.get("version") == (1 if client == "cursor" else None)
    for (entry,) in settings["hooks"].values():
        (handler,) = [entry] if client == "cursor" else entry["hooks"]
        assert handler["command"] == f"kb hook {client}; exit 0"
        assert handler["timeout"] == (30_000 if client == "gemini" else 30)
    changes = shell("setup", client, "--hook", "--json").json["changes"]
    assert {change["action"] for change in changes} == {"unchanged"}
    shell("setup", client, "--remove")
    assert not (repo / SETTINGS_FILES[client]).parent.exists()


@pytest.mark.parametrize("client", CLIENT_NAMES)
def test_other_hooks_are_preserved(shell, repo, client):
    text = '{\r\n\t"version": 1, // ours\r\n\t"hooks": {"Stop": [{"a": 1}], "stop": [{}]}\r\n}'
    write_file(path := repo / SETTINGS_FILES[client], text)
    shell("setup", client, "--hook")
    assert b"kb hook" in path.read_bytes()
    shell("setup", client, "--remove")
    assert path.read_bytes().decode() == text


def test_detected_clients_get_hooks_and_only_hooks_are_removed(shell, repo):
    for name in (".cursor", ".codex"):
        (repo / name).mkdir()
    shell("setup", "--hook")
    assert (repo / ".cursor/hooks.json").exists() and (repo / ".codex/hooks.json").exists()
    shell("setup", "--hook", "--remove")
    assert os.listdir(repo / ".cursor") == ["mcp.json"]


@pytest.mark.parametrize("options", [(), ("--project", "web")])
def test_released_entry_is_upgraded_or_removed(shell, repo, options):
    path = write_released_entry(repo, " ".join(["kb context", *options]))
    shell("setup", "claude", "--hook", *options)
    assert "kb context" not in path.read_text() and path.read_text().count("kb hook") == 4
    write_released_entry(repo, " ".join(["kb context", *options]))
    shell("setup", "claude", "--hook", "--remove", *options)
    assert "kb" not in path.read_text()


def test_customized_hooks_are_kept(shell, repo):
    path = write_released_entry(repo, "kb context --budget 500")
    shell("setup", "claude", "--hook")
    assert "--budget 500" in path.read_text() and path.read_text().count("kb hook") == 3
    write_file(path, text := path.read_text().replace('"timeout": 30', '"timeout": 5', 1))
    shell("setup", "claude", "--hook")
    assert "differs" in shell("setup", "claude", "--hook", "--remove").out
    assert path.read_text() == text


def test_client_without_hooks_is_an_error(shell):
    result = shell("setup", "zed", "--hook")
    assert result.code == 2 and "Invalid --hook for zed" in result.err


@pytest.mark.skipif(os.name == "nt", reason="needs sh")
def test_installed_command_succeeds_without_kb(shell, repo, tmp_path):
    shell("setup", "cursor", "--hook")
    command = json.loads((repo / ".cursor/hooks.json").read_bytes())["hooks"]["stop"][0]["command"]
    process = subprocess.run(command, shell=True, env={"PATH": str(tmp_path)}, capture_output=True)
    assert (process.returncode, process.stdout) == (0, b"")
