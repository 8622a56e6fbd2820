"""Each client's documented input and output."""

import json
import os
import re
from pathlib import Path

import jsonschema
import pytest

PROMPT = "Why is the session timeout so short?"
PATCH = "*** Begin Patch\n*** Update File: src/billing/tax.py\n@@\n-a\n+b\n*** End Patch\n"
SCHEMA_DIRECTORY = os.environ.get("KB_TEST_CODEX_SCHEMAS")
EXPECTED_TEXTS = {
    "start": "Never use pip.",
    "prompt": "auth.session_timeout: Sessions expire after 30 minutes.",
    "file": "billing.rounding: Round half to even.",
    "stop": "scripts/release.sh",
}


def build_payload(client, kind, repo):
    path = str(repo / "src/billing/tax.py")
    edit = {"file_path": path, "old_string": "a", "new_string": "b"}
    tool = {"tool_input": edit, "tool_response": {}, "tool_use_id": "call_1"}
    common = {"session_id": "s1", "transcript_path": None, "cwd": str(repo)}
    events = {
        "start": ("SessionStart", {"source": "startup"}),
        "prompt": ("UserPromptSubmit", {"prompt": PROMPT}),
        "file": ("PostToolUse", {**tool, "tool_name": "Edit"}),
        "stop": ("Stop", {"stop_hook_active": False, "last_assistant_message": "Done."}),
    }
    if client == "codex":
        common |= {"model": "model", "permission_mode": "default"}
        common |= {} if kind == "start" else {"turn_id": "t1"}
        events["file"][1].update(tool_name="apply_patch", tool_input={"command": PATCH})
    elif client == "gemini":
        common["timestamp"] = "2026-01-01T00:00:00Z"
        events |= {
            "prompt": ("BeforeAgent", {"prompt": PROMPT}),
            "file": ("AfterTool", {**tool, "tool_name": "replace"}),
            "stop": (
                "AfterAgent",
                {"prompt": "", "prompt_response": "", "stop_hook_active": False},
            ),
        }
    elif client == "cursor":
        common = {"conversation_id": "s1", "generation_id": "g1", "workspace_roots": [str(repo)]}
        events = {
            "start": ("sessionStart", {"session_id": "s1", "composer_mode": "agent"}),
            "prompt": ("beforeSubmitPrompt", {"prompt": PROMPT, "attachments": []}),
            "file": ("postToolUse", {"tool_name": "Write", "tool_input": edit, "cwd": str(repo)}),
            "stop": ("stop", {"status": "completed", "loop_count": 0}),
        }
    name, fields = events[kind]
    return {**common, "hook_event_name": name, **fields}


@pytest.fixture(autouse=True)
def _delete_referenced_file(project, repo):
    (repo / "scripts/release.sh").unlink()


@pytest.mark.parametrize("client", ["claude", "codex", "gemini"])
def test_context_and_stop_outputs(run_hook, repo, client):
    for kind, expected_text in EXPECTED_TEXTS.items():
        payload = build_payload(client, kind, repo) | {"session_id": kind}
        output = run_hook(client, payload)
        if kind == "stop":
            text = output.pop("reason")
            assert output == {"decision": "deny" if client == "gemini" else "block"}
        else:
            text = output["hookSpecificOutput"].pop("additionalContext")
            assert output == {"hookSpecificOutput": {"hookEventName": payload["hook_event_name"]}}
        assert expected_text in text
        assert run_hook(client, payload) is None


def test_cursor_outputs(run_hook, repo):
    for kind in ("start", "file", "stop"):
        output = run_hook("cursor", build_payload("cursor", kind, repo) | {"conversation_id": kind})
        field = "followup_message" if kind == "stop" else "additional_context"
        assert list(output) == [field] and EXPECTED_TEXTS[kind] in output[field]


def test_cursor_receives_prompt_matches_with_the_next_file_event(run_hook, repo):
    assert run_hook("cursor", build_payload("cursor", "prompt", repo)) is None
    text = run_hook("cursor", build_payload("cursor", "file", repo))["additional_context"]
    assert EXPECTED_TEXTS["prompt"] in text and EXPECTED_TEXTS["file"] in text
    assert run_hook("cursor", build_payload("cursor", "file", repo)) is None


@pytest.mark.parametrize(
    ("client", "fields"),
    [
        ("claude", {"stop_hook_active": True}),
        ("claude", {"permission_mode": "plan"}),
        ("codex", {"stop_hook_active": True}),
        ("gemini", {"stop_hook_active": True}),
        ("cursor", {"loop_count": 1}),
        ("cursor", {"status": "aborted"}),
    ],
)
def test_stop_is_ignored(run_hook, repo, client, fields):
    assert run_hook(client, build_payload(client, "stop", repo) | fields) is None
    assert run_hook(client, build_payload(client, "stop", repo))


@pytest.mark.parametrize(
    ("client", "name", "trigger", "is_delivered_again"),
    [
        ("cursor", "preCompact", "auto", True),
        ("gemini", "PreCompress", "manual", True),
        ("gemini", "PreCompress", "auto", False),
    ],
)
def test_compaction_event(run_hook, repo, client, name, trigger, is_delivered_again):
    start, edit = (build_payload(client, kind, repo) for kind in ("start", "file"))
    assert run_hook(client, start)
    assert run_hook(client, start | {"hook_event_name": name, "trigger": trigger}) is None
    text = json.dumps(run_hook(client, edit))
    assert text.count("Never use pip.") == text.count("Round half") == int(is_delivered_again)
    assert run_hook(client, edit) is None


@pytest.mark.parametrize(
    ("tool", "command", "is_delivered"),
    [
        ("apply_patch", "*** Add File: src/billing/new file.py\r\n+a", True),
        ("apply_patch", "*** Delete File: src/billing/old.py", True),
        ("apply_patch", "*** Update File: app.py\n*** Move to: src/billing/app.py", True),
        ("apply_patch", "*** Update File: app.py\n+*** Add File: src/billing/a.py", False),
        ("Bash", "sed -n '1,80p' \"src/billing/tax.py\"|head", True),
        ("Bash", "ls . src", False),
    ],
)
def test_codex_paths(run_hook, repo, tool, command, is_delivered):
    fields = {"tool_name": tool, "tool_input": {"command": command}}
    output = run_hook("codex", build_payload("codex", "file", repo) | fields)
    assert (EXPECTED_TEXTS["file"] in json.dumps(output)) == is_delivered


@pytest.mark.skipif(not SCHEMA_DIRECTORY, reason="KB_TEST_CODEX_SCHEMAS is not set")
@pytest.mark.parametrize("kind", EXPECTED_TEXTS)
def test_codex_published_schemas(run_hook, repo, kind):
    """`KB_TEST_CODEX_SCHEMAS` is codex-rs/hooks/schema/generated in a clone of openai/codex."""
    payload = build_payload("codex", kind, repo)
    name = re.sub(r"(?<=.)(?=[A-Z])", "-", payload["hook_event_name"]).lower()
    for direction, instance in ("input", payload), ("output", run_hook("codex", payload)):
        path = Path(SCHEMA_DIRECTORY, f"{name}.command.{direction}.schema.json")
        jsonschema.validate(instance, json.loads(path.read_bytes()))
