"""Credentials in stored text are redacted by reads, and refusals name their line."""

import pytest

from keybook import SecretError
from tests.support import get_value, run_git, write_file

TOKEN = "ghp" + "_" + "a1B2" * 9
# The token crosses the length at which an outline truncates the value.
TEXT = f"{'Deploy notes. ' * 6}Use {TOKEN} to deploy.\nRotate it monthly."


@pytest.fixture
def leaked_memory(kb, repo):
    kb.set("deploy.notes", "Deploy on Mondays.")
    header = f"---\nwhy: got {TOKEN}\nextra:\n  password: sunflower\n---\n"
    write_file(repo / "kb/deploy/notes.md", header + TEXT)


@pytest.mark.parametrize("options", [(), ("--json",)])
@pytest.mark.parametrize(
    "command",
    ["get", "get deploy --full", "get deploy.notes", "search deploy", "diff", "history", "status"],
)
def test_command_redacts_hand_added_token(shell, leaked_memory, command, options):
    output = shell(*command.split(), *options).out
    assert "redacted" in output
    assert TOKEN[:8] not in output
    assert "sunflower" not in output


def test_dashboard_results_are_redacted(kb, leaked_memory):
    for result in (kb.browse(), kb.browse(query="deploy"), kb.inspect("deploy.notes")):
        assert "redacted" in repr(result)
        assert TOKEN[:8] not in repr(result)


def test_exact_text_is_available_on_request(kb, shell, leaked_memory):
    assert shell("get", "deploy.notes", "--raw").out == f"{TEXT}\n"
    assert shell("get", "deploy.notes", "--raw", "--json").json["memories"][0]["value"] == TEXT
    assert kb.get("deploy.notes").memories[0].raw_value == TEXT
    assert kb.inspect("deploy.notes").memory.value == TEXT
    assert TOKEN in shell("export").out


def test_restore_keeps_exact_text_and_redaction(kb, repo, leaked_memory):
    run_git(repo, "add", ".")
    run_git(repo, "commit", "-m", "Add a token")
    version_id = kb.get("deploy.notes").memories[0].id
    kb.delete("deploy.notes")
    kb.restore(f"deploy.notes@{version_id}")
    assert TOKEN in (repo / "kb/deploy/notes.md").read_text()
    assert TOKEN not in get_value(kb, "deploy.notes")


def test_allowed_secret_is_readable_by_key(kb):
    kb.set("deploy.token", TOKEN, allow_secret=True)
    assert get_value(kb, "deploy.token") == TOKEN
    assert TOKEN not in repr(kb.search("deploy"))


def test_key_labels_plain_password(kb):
    with pytest.raises(SecretError, match="a password on line 1") as error:
        kb.set("db.password", "sunflower")
    assert "sunflower" not in str(error.value)


def test_remember_rejection_names_input_line(kb):
    with pytest.raises(SecretError, match="on line 5"):
        kb.remember("\n\n# Database\r\n\r\nDB_PASSWORD=swordfish\n")


def test_import_rejection_names_file_line(kb, tmp_path):
    write_file(
        tmp_path / "notes/db.md", "---\ntags: [db]\n---\n# Database\n\nDB_PASSWORD=swordfish\n"
    )
    write_file(tmp_path / "notes/cache.md", "Redis 7")
    (skipped,) = kb.import_(tmp_path / "notes").skipped
    assert "on line 6" in skipped.reason
