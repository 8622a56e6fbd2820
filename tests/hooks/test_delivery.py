"""What each event delivers, and that no failure reaches the client."""

import json
import sqlite3
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from keybook import KnowledgeBase
from keybook.store.discovery import get_personal_directory
from keybook.store.local import deliveries
from tests.support import KB_COMMAND, CliRunner, run_git, write_file

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
START = {"hook_event_name": "SessionStart", "source": "startup"}
STOP = {"hook_event_name": "Stop"}


def make_prompt_event(prompt):
    return {"hook_event_name": "UserPromptSubmit", "prompt": prompt}


def make_file_event(path="src/billing/tax.py"):
    return {"hook_event_name": "PostToolUse", "tool_input": {"file_path": path}}


ALL_EVENTS = (make_file_event(), make_prompt_event("session timeout"), START, STOP)


@pytest.fixture
def send_event(run_hook, repo):
    """Sends a Claude Code event, and returns the delivered text."""

    def send_and_get_text(event, *options, client="claude", **fields):
        payload = {"session_id": "s1", "cwd": str(repo), **event, **fields}
        output = run_hook(client, payload, *options) or {"reason": ""}
        return output.get("reason", "") + output.get("hookSpecificOutput", {}).get(
            "additionalContext", ""
        )

    return send_and_get_text


def test_memory_is_delivered_once_per_context_window(project, send_event):
    assert "Round half" in send_event(make_file_event())
    assert not send_event(make_prompt_event("billing rounding"))
    assert "Round half" not in (briefing := send_event(START)) and "30 minutes" in briefing
    assert not send_event(make_prompt_event("session timeout"))
    assert not send_event(START, source="resume")
    assert "Round half" in send_event(make_file_event(), session_id="s2")
    assert "Round half" in send_event(make_file_event(), agent_id="subagent")
    assert "Round half" in send_event(START, source="compact")


def test_concurrent_hooks_deliver_once(project, repo):
    data = json.dumps({"session_id": "s1", **make_file_event()}).encode()

    def run_process(_):
        return subprocess.check_output([*KB_COMMAND, "hook", "claude"], input=data, cwd=repo)

    with ThreadPoolExecutor(4) as pool:
        assert sum(b"Round half" in output for output in pool.map(run_process, range(4))) == 1


def test_expired_sessions_are_deleted(project, send_event, monkeypatch):
    assert send_event(make_file_event())
    monkeypatch.setattr(deliveries, "RETENTION_SECONDS", -1)
    send_event(START, session_id="s2")
    assert send_event(make_file_event())


@pytest.mark.parametrize(
    ("client", "files", "is_loaded"),
    [
        ("claude", {"CLAUDE.md": "@AGENTS.md\n"}, True),
        ("claude", {"CLAUDE.md": "```\n@AGENTS.md\n```\n"}, False),
        ("claude", {}, False),
        ("codex", {}, True),
        ("codex", {"AGENTS.override.md": "Other rules"}, False),
        ("gemini", {".gemini/settings.json": '{"context": {"fileName": ["AGENTS.md"]}}'}, True),
        ("gemini", {}, False),
    ],
)
def test_briefing_omits_the_block_that_the_client_loads(
    project, repo, send_event, capsys, client, files, is_loaded
):
    CliRunner(capsys)("setup", "agents", "--root", repo)
    for name, text in files.items():
        write_file(repo / name, text)
    assert ("Never use pip" in send_event(START, client=client)) != is_loaded
    assert not send_event(make_prompt_event("never use pip"), client=client)
    write_file(repo / "kb/tooling/installer.md", "---\npinned: true\n---\nUse only uv.\n")
    assert "Use only uv" in send_event(START, client=client, session_id="s2")


def test_briefing_includes_the_personal_store(project, send_event, tmp_path, monkeypatch):
    for name in ("HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    with KnowledgeBase.init(get_personal_directory(), alone=True) as personal:
        personal.set("style.replies", "Keep replies short.")
    assert "Keep replies short" in send_event(START)
    assert send_event(START, "--global", session_id="s2").count("Keep replies short") == 1


def test_project_option(project, send_event):
    project.in_project("web").set("css.framework", "Tailwind")
    assert not send_event(make_prompt_event("Which CSS framework?"))
    assert "Tailwind" in send_event(make_prompt_event("Which CSS framework?"), "--project", "web")


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "do it",
        "run the script",
        "thanks, continue",
        "Rename the variable and round the corners of the button",
    ],
)
def test_weak_matches_are_not_delivered(project, send_event, prompt):
    assert not send_event(make_prompt_event(prompt))


def test_long_prompt_matches_a_key_that_it_names(project, send_event):
    prompt = (
        "Customers complain that the dashboard logs them out during lunch. Investigate the"
        " middleware, check the session timeout, and write a regression test for your patch."
    )
    assert "30 minutes" in send_event(make_prompt_event(prompt))


def test_prompt_delivers_at_most_three(project, send_event):
    project.set_many({f"cache.{name}": f"The {name} cache is in Redis." for name in "bcdef"})
    assert send_event(make_prompt_event("Redis cache")).count("\n- ") == 3
    assert not send_event(make_prompt_event("Redis cache"))


def test_prompt_match_shows_its_finding(project, repo, send_event):
    (repo / "scripts/release.sh").unlink()
    run_git(repo, "commit", "-qam", "Delete the script")
    assert "likely drift" in send_event(make_prompt_event("Run the release script"))


def test_file_event_output_is_bounded(project, send_event):
    values = {f"notes.n{number}": f"Note {number}. " * 500 for number in range(12)}
    project.set_many(values, about=["app.py"])
    text = send_event(make_file_event("app.py"))
    assert len(text) < 10_000 and text.endswith("2 more: see `kb context --for PATH`.")


def test_file_event_follows_manual_edits(project, repo, send_event):
    assert not send_event(make_file_event("app.py"))
    assert not send_event(make_file_event(str(repo.parent / "src/billing/tax.py")))
    write_file(repo / "kb/entry.md", "`app.py` is the entry point.\n")
    assert "entry point" in send_event(make_file_event("../app.py"), cwd=str(repo / "src"))
    conflict = "<<<<<<< HEAD\nUp\n=======\nDown\n>>>>>>> other\n"
    write_file(repo / "kb/billing/rounding.md", f"---\nabout: [src/billing]\n---\n{conflict}")
    assert "Down" not in send_event(make_file_event())


def test_stop_reports_each_uncommitted_finding_once(project, repo, send_event):
    assert not send_event(STOP)
    (repo / "scripts/release.sh").unlink()
    assert "kb/release/script.md" in send_event(STOP)
    send_event(START, source="compact")
    assert not send_event(STOP)
    project.set("auth.session_expiry", "Sessions expire after 45 minutes.")
    assert "likely conflict" in (text := send_event(STOP)) and "release" not in text
    run_git(repo, "commit", "-qam", "Commit both findings")
    assert not send_event(STOP, session_id="s2")


def test_stop_reports_an_outdated_block_only_if_uncommitted(project, repo, send_event, capsys):
    CliRunner(capsys)("setup", "agents", "--root", repo)
    run_git(repo, "add", "-A")
    run_git(repo, "commit", "-qm", "Add AGENTS.md")
    project.set("style.indent", "Indent with tabs.", pinned=True)
    assert "style.indent is missing" in send_event(STOP)
    run_git(repo, "commit", "-qam", "Pin a rule")
    write_file(repo / "app.py", "print(2)\n")
    assert not send_event(STOP, session_id="s2")


def test_no_event_delivers_a_credential(project, repo, send_event):
    for key, padding in ("short", ""), ("long", "word " * 130):
        value = f"{padding}Session timeout: run `scripts/release.sh` with {TOKEN} {padding}"
        project.set(f"deploy.{key}", value, about=["src/billing"], allow_secret=True)
    (repo / "scripts/release.sh").unlink()
    events = (make_file_event(), make_prompt_event("deploy timeout"), START, STOP)
    for number, event in enumerate(events):
        text = send_event(event, session_id=str(number))
        assert "deploy" in text and TOKEN[:8] not in text


def test_repository_without_a_store_is_not_written(repo, send_event):
    write_file(repo / "AGENTS.md", "Run `missing.sh`.\n")
    before = {path: path.stat().st_mtime_ns for path in repo.rglob("*")}
    assert not any(send_event(event) for event in ALL_EVENTS)
    assert {path: path.stat().st_mtime_ns for path in repo.rglob("*")} == before


@pytest.mark.parametrize("client", ["claude", "codex", "gemini", "cursor"])
def test_invalid_input_is_ignored(run_hook, client):
    inputs = [b"", b"{", b"\xff\xfe", b"[]", b"null", b"{}", b"[" * 100_000]
    inputs += [{"hook_event_name": [], "session_id": 1}, {"hook_event_name": "Unknown"}]
    inputs += [{**START, "session_id": "s1", "cwd": "\0"}]
    assert all(run_hook(client, data) is None for data in inputs)


@pytest.mark.parametrize("arguments", [(), ("emacs",), ("claude", "--bad"), ("emacs", "--json")])
def test_usage_error_exits_with_zero(capsys, arguments):
    result = CliRunner(capsys)("hook", *arguments)
    assert (result.code, result.out) == (0, "") and result.err


def test_invalid_settings_are_ignored(project, repo, send_event):
    write_file(repo / "kb/kb.yaml", "format: 999\n")
    assert not any(send_event(event) for event in ALL_EVENTS)


def test_corrupt_index_is_rebuilt(project, repo, send_event):
    project.close()
    next(repo.glob("kb/.local/index-*.db")).write_bytes(b"corrupt" * 1000)
    assert "Round half" in send_event(make_file_event())


def test_locked_index_does_not_block(project, repo, send_event):
    write_file(repo / "kb/new.md", "This file is not indexed yet.\n")
    with closing(sqlite3.connect(next(repo.glob("kb/.local/index-*.db")))) as db:
        db.execute("BEGIN IMMEDIATE")
        start = time.monotonic()
        assert not send_event(make_file_event())
        assert time.monotonic() - start < 10
    assert "Round half" in send_event(make_file_event())


def test_corrupt_delivery_log_never_repeats_a_stop(project, repo, send_event):
    send_event(make_file_event())
    project.close()
    next(repo.glob(".git/kb/local-*.db")).write_bytes(b"corrupt" * 1000)
    (repo / "scripts/release.sh").unlink()
    assert not send_event(STOP)
    assert "Never use pip" in send_event(START)


GUIDE = (
    "## Testing\nRun the suite as the [script](app.py) describes.\n## Web\n- Port: 80\n- TLS: 443\n"
)


@pytest.mark.parametrize(
    ("client", "files", "is_loaded"),
    [
        ("claude", {"CLAUDE.md": GUIDE}, True),
        ("claude", {"AGENTS.md": GUIDE, "CLAUDE.md": GUIDE}, True),
        ("claude", {"AGENTS.md": GUIDE, "CLAUDE.md": "@AGENTS.md\n"}, True),
        ("claude", {"AGENTS.md": GUIDE, "CLAUDE.md": "`see @AGENTS.md there`\n"}, False),
        ("claude", {".claude/rules/guide.md": GUIDE}, True),
        ("claude", {"AGENTS.md": GUIDE}, False),
        ("codex", {"AGENTS.md": GUIDE}, True),
        ("codex", {"AGENTS.md": f"<!-- {'x ' * 20_000}-->\n\n{GUIDE}"}, False),
        ("codex", {"CLAUDE.md": GUIDE}, False),
        ("gemini", {"AGENTS.md": GUIDE, "GEMINI.md": "@./AGENTS.md\n"}, True),
    ],
)
def test_briefing_omits_imported_text_that_the_client_loads(
    project, repo, send_event, client, files, is_loaded
):
    for name, text in files.items():
        write_file(repo / name, text)
    project.import_()
    briefing = send_event(START, client=client)
    assert ("Run the suite" in briefing, "port: 80" in briefing) == (not is_loaded,) * 2
    assert "30 minutes" in briefing and "document:" not in briefing


def test_briefing_keeps_corrections_of_a_linked_file_and_defers_scoped_rules(
    project, repo, send_event
):
    write_file(repo / "rules/base.md", f"{GUIDE}- Removed in 1.0 (#18): the `sync` command\n")
    write_file(repo / "src/AGENTS.md", "## Imports\nSort the imports alphabetically.\n")
    (repo / "CLAUDE.md").symlink_to("rules/base.md")
    (key,) = [write.key for write in project.import_().writes if write.key.endswith(".port")]
    project.set(key, "443")
    briefing = send_event(START)
    assert f"{key}: 443" in briefing
    assert not any(
        text in briefing for text in ("Run the suite", "tls: 443", "`sync`", "Sort the imports")
    )
    assert "Sort the imports" in send_event(make_file_event())
