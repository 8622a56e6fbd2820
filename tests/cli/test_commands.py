import io
import re
import shlex
import sys
from pathlib import Path

import pytest

from keybook.cli.main import COMMANDS_BY_HEADING
from tests.support import CliRunner, run_git, write_file

NAMES = [name for names in COMMANDS_BY_HEADING.values() for name in names]


@pytest.mark.parametrize("name", NAMES)
def test_help_has_an_example_and_the_common_options(capsys, name):
    shell = CliRunner(capsys)
    reply = shell(name, "--help")
    assert reply == shell("help", name) == shell(name, "-h")
    assert reply.code == 0 and f"Example: kb {name}" in reply.out
    assert all(option in reply.out for option in ("--json", "--root", "--project", "--global"))
    assert not re.search(r"<str>|\{[A-Z]+\}|\x1b", reply.out)
    example = re.search("Example: (.*)", reply.out)[1]
    assert all(reply.out.count(option) > 1 for option in re.findall(r"--[\w-]+", example))


@pytest.mark.parametrize(
    ("line", "exit_code", "code", "hint"),
    [
        ("delete cache.tls", 3, "not-found", "cache.ttl"),
        ("get cache.tls", 3, "not-found", "cache.ttl"),
        ("set 'a b' x", 2, "invalid", "a_b"),
        ("set cache.ttl 5 --expect 00000000", 4, "changed", "retry"),
        ("set a --wyh", 2, "invalid", "--"),
        ("set a b --importance high", 2, "invalid", "kb set --help"),
        ("set", 2, "invalid", "kb set --help"),
        ("serch x", 2, "invalid", "search"),
        ("--root . get", 2, "invalid", "after the command"),
        ("import missing", 3, "not-found", "directory"),
        ("get --root ..", 2, "no-store", "kb init"),
    ],
)
def test_errors(shell, repo, line, exit_code, code, hint):
    head = shell("set", "cache.ttl", "60", "--json").json["commit"]
    text, data = shell(*shlex.split(line)), shell(*shlex.split(line), "--json")
    assert (text.code, text.out, data.code, data.err) == (exit_code, "", exit_code, "")
    error = data.json["error"]
    assert text.err == f"error: {error['message']}\nhint: {error['hint']}\n"
    assert error["code"] == code and hint in error["hint"]
    assert (run_git(repo, "rev-parse", "HEAD"), run_git(repo, "status", "-s")) == (head, "")


def test_json_has_the_published_fields(shell, repo):
    def assert_fields(line, fields, list_field=None):
        data = shell(*line.split(), "--json").json
        assert set(fields.split()) <= (data[list_field][0] if list_field else data).keys(), line

    assert_fields("init", "root")
    assert_fields("set db Postgres", "key action version id previous commit findings")
    assert_fields("get db", "memories omitted")
    assert_fields("get db", "key value version id category tags source why status", "memories")
    assert_fields("list", "keys")
    assert_fields("search postgres", "key value score", "results")
    assert_fields(
        "history db", "key version action value why source commit author date", "versions"
    )
    assert_fields("diff HEAD~1", "key action old new", "changes")
    for line in ("delete db", "restore db", "move db database"):
        assert_fields(line, "keys commit findings")
    assert_fields("snapshot one", "changes")
    assert_fields("status", "changes findings")
    write_file(repo / "kb/bad.md", b"\0")
    assert_fields("check --all", "id rule confidence keys message", "findings")
    assert shell("check", "--all").code == 1


@pytest.mark.parametrize("text", ["-5", "---\na: b\n---\nc", "- one\n- two", "-h", "-=1"])
def test_option_like_text_round_trips(shell, text):
    assert shell("set", "a", text, "--why", "Rule: retry twice #ops").code == 0
    assert shell("get", "a", "--raw").out == f"{text}\n"
    assert shell("get", "a", "--json").json["memories"][0]["why"] == "Rule: retry twice #ops"


def test_stdin_must_be_utf8(shell, monkeypatch):
    def set_from_stdin(data):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        return shell("set", "a", "-")

    assert set_from_stdin("\ufeffcafé\r\nau lait\r\n".encode()).code == 0
    for encoding in ("cp1252", "utf-16", "utf-16-le"):
        assert "not UTF-8" in set_from_stdin("thé".encode(encoding)).err
    assert "1 MB" in set_from_stdin(b"x" + b"\n" * 3_000_000 + b"y").err
    assert shell("get", "a", "--raw").out == "café\nau lait\n"


@pytest.mark.parametrize(
    "secret",
    [
        "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8",
        "postgres://app:" + "x9Kq2mWp7z@db/app",
        "-----BEGIN PRIVATE" + " KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASC",
    ],
    ids=["token", "url", "key"],
)
def test_credential_is_rejected_in_any_field(shell, secret):
    options = ("--why", "--tag", "--source", "--summary", "--category", "--about")
    for arguments in [[secret], *(["x", option, secret] for option in options)]:
        reply = shell("set", "a", *arguments, "--json")
        assert (reply.code, reply.json["error"]["code"]) == (2, "secret")
        assert secret[-12:] not in reply.out
    assert shell("list").out == ""
    assert shell("set", "a", "The token is read from $DEPLOY_TOKEN").code == 0


def test_store_selection_precedence(shell, repo, tmp_path, monkeypatch):
    for name in ("HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    assert "kb init --global" in shell("get", "--global").err
    shell("set", "editor", "vim", "--global")
    shell("set", "db", "Postgres")
    monkeypatch.chdir(tmp_path)
    assert shell("list").code == 2
    monkeypatch.setenv("KB_ROOT", str(repo))
    assert (shell("list").out, shell("list", "--global").out) == ("db\n", "editor\n")
    monkeypatch.setenv("KB_ROOT", str(tmp_path / "missing"))
    assert shell("list").code == 2
    assert shell("list", "--root", repo / "kb").out == "db\n"


@pytest.mark.skipif(sys.platform == "win32", reason="the editors are shell commands")
def test_edit(shell, monkeypatch):
    def edit_with(script):
        monkeypatch.setenv("EDITOR", script)
        return shell("edit", "steps", "--json")

    assert edit_with("echo one >").json["action"] == "created"
    assert edit_with("echo two >>").json["keys"] == ["steps"]
    assert edit_with("true").json["action"] == "unchanged"
    assert edit_with("false").code == 2
    hint = edit_with(r"printf '%s\n' --- 'why: x' typed >").json["error"]["hint"]
    draft_path = Path(re.search(r"is in (.*)\.$", hint)[1])
    assert "typed" in draft_path.read_text()
    draft_path.unlink()
    assert shell("get", "steps", "--raw").out == "one\ntwo\n"


def test_common_usage_errors_have_specific_hints(shell):
    assert "Did you mean --why?" in shell("set", "a.b", "x", "--whyy", "z").err
    assert "extra argument" in shell("set", "a.b", "x", "--", "--whyy").err
    assert "--file NOTES.md" in shell("remember", "NOTES.md").err
    assert shell("list").out == ""
    shell("set", "a.b", "x")
    assert "There was no memory at a.b as of HEAD~1" in shell("get", "a.b", "--at", "HEAD~1").err


def test_field_only_update_omits_previous_value(shell):
    shell("set", "a.b", "x")
    assert "was:" not in shell("set", "a.b", "--status", "paused").out
    assert "v2 paused" in shell("history", "a.b").out


def test_restoring_expired_memory_suggests_unset(shell, kb):
    (kb.root / "freeze.md").write_text("---\nexpires: 2020-01-01\n---\nNo deploys\n")
    shell("prune")
    assert "kb set freeze --unset expires" in shell("restore", "freeze").out
