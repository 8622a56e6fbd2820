import pytest

from tests.drift_support import FIXED_LINE, LINE, add_code, commit_rename_on_branch
from tests.support import CliRunner, run_git, write_file

MARKUP = "##[error] @someone <img src=x> \x1b[2J"


@pytest.fixture
def run_check(repo, capsys, monkeypatch):
    """Runs `kb check` without a store, after a rename, a deletion and a new ignore comment."""
    text = f"{LINE} {MARKUP}\n\nTokens are signed in `src/auth/tokens.py`.\n"
    add_code(repo, text)
    commit_rename_on_branch(repo)
    run_git(repo, "rm", "-q", "src/auth/tokens.py")
    write_file(repo / "AGENTS.md", f"{text}\n{MARKUP} <!-- kb:ignore -->\n")
    monkeypatch.chdir(repo)
    return lambda *options: CliRunner(capsys)("check", "--base", "main", *options)


@pytest.mark.parametrize("format", ["text", "github", "gitlab", "markdown"])
def test_each_format_shows_the_fix_and_the_suppression(run_check, format):
    reply = run_check("--format", format)
    assert reply.code == 1
    for expected in ("AGENTS.md", "login.py", "kb check --base main --fix", "kb:ignore"):
        assert expected in reply.out
    assert "replace: " in reply.out.lower()
    assert "kb resolve" not in reply.out
    assert "\x1b" not in reply.out
    assert format == "text" or "##[" not in reply.out


def test_github_annotates_only_existing_files(run_check):
    output = run_check("--format", "github").out
    assert output.count("::error file=AGENTS.md,") == 2
    assert "file=src/auth/tokens.py" not in output
    assert "file=src/auth/session.py" not in output


def test_gitlab_report(run_check, repo):
    entries = run_check("--format", "gitlab").json
    assert len({entry["fingerprint"] for entry in entries}) == len(entries)
    assert all((repo / entry["location"]["path"]).exists() for entry in entries)
    assert [(e["check_name"], e["location"]) for e in entries if e["severity"] == "major"] == [
        ("drift", {"path": "AGENTS.md", "lines": {"begin": line}}) for line in (1, 3)
    ]


def test_fix_prints_the_diff_and_exits_by_what_remains(run_check):
    reply = run_check("--fix")
    assert f"\n+{FIXED_LINE}" in reply.out
    assert (reply.code, "Findings: 1 likely" in reply.out) == (1, True)
