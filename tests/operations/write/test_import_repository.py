import re

import pytest

from keybook import KnowledgeBase
from keybook.model.errors import InvalidInputError
from tests.support import CliRunner, run_git, write_file

AGENTS = "# Shop\n## Database\n- Engine: PostgreSQL 16\n- Port: 5432\n"
ADR = "# Use Redis for sessions\n## Decision\nSessions are stored in Redis.\n"


def write_files(directory, files):
    for path, text in files.items():
        write_file(directory / path, text)


def get_reasons(result):
    return {skipped.path: skipped.reason for skipped in result.skipped}


def read_store_text(repo):
    return "".join(path.read_text() for path in (repo / "kb").rglob("*.md"))


def test_documents_are_imported_in_one_commit_and_are_not_edited(kb, repo):
    files = {
        "AGENTS.md": AGENTS,
        "web/CLAUDE.md": "## Testing\n- Runner: vitest\n",
        ".cursor/rules/py.mdc": "---\nglobs: **/*.py\n---\nFormat Python with ruff.\n",
        "docs/adr/0001-sessions.md": ADR,
    }
    unrelated = ("README.md", "docs/adr/README.md", "docs/adr/0000-template.md", "docs/guide.md")
    write_files(repo, files | dict.fromkeys(unrelated, "Unrelated text."))
    before = run_git(repo, "rev-parse", "HEAD")
    result = kb.import_()
    assert set(result.documents) == set(files)
    assert run_git(repo, "rev-parse", "HEAD~1") == before
    assert all((repo / path).read_text() == text for path, text in files.items())
    stored = read_store_text(repo)
    assert all(word in stored for word in ("PostgreSQL", "vitest", "ruff", "Redis"))
    assert "Unrelated" not in stored
    assert kb.get("web.testing.runner").memories[0].about == ("web/",)
    assert kb.import_().commit is None


def test_dry_run_gives_the_keys_of_the_real_import(kb, repo):
    write_files(repo, {"AGENTS.md": AGENTS})
    planned = kb.import_(dry_run=True, under="team")
    assert planned.dry_run and not kb.list().keys
    keys = [write.key for write in kb.import_(under="team").writes]
    assert keys == [write.key for write in planned.writes]
    assert keys and all(key.startswith("team.") for key in keys)


def test_ignored_and_personal_files_are_named_and_not_imported(kb, repo):
    private = ("CLAUDE.local.md", ".claude/rules/a.local.md", "GEMINI.md", ".cursor/rules/a.mdc")
    write_files(repo, dict.fromkeys([*private, "vendor/x/AGENTS.md"], "Token owner: confidential"))
    write_files(repo, {"AGENTS.md": AGENTS, ".gitignore": "GEMINI.md\n.cursor/\nvendor/\n"})
    (repo / "CLAUDE.md").symlink_to("CLAUDE.local.md")
    assert get_reasons(kb.import_()) == {
        "CLAUDE.local.md": "it is a personal file",
        ".claude/rules/a.local.md": "it is a personal file",
        "GEMINI.md": "git ignores it",
        ".cursor/rules": "git ignores it",
        "CLAUDE.md": "symbolic link to CLAUDE.local.md",
    }
    assert "confidential" not in read_store_text(repo)


def test_links_copies_and_includes_are_imported_once(kb, repo, tmp_path):
    block = "<!-- kb:begin -->\nUse kb.\n<!-- kb:end -->\n"
    write_files(
        repo,
        {
            "AGENTS.md": AGENTS + block,
            ".github/copilot-instructions.md": AGENTS.replace("\n", "\r\n"),
            "web/AGENTS.md": AGENTS,
            "web/CLAUDE.md": "@AGENTS.md\n",
            "api/AGENTS.md": block,
            "rules/style.md": "Indent with tabs.\n",
        },
    )
    write_file(tmp_path / "outside.md", "Confidential.")
    (repo / "CLAUDE.md").symlink_to("AGENTS.md")
    (repo / "GEMINI.md").symlink_to(tmp_path / "outside.md")
    (repo / ".clinerules").symlink_to("rules")
    result = kb.import_()
    assert result.documents == ("AGENTS.md", "rules/style.md")
    assert get_reasons(result) == {
        ".clinerules": "symbolic link to rules",
        ".github/copilot-instructions.md": "copy of AGENTS.md",
        "CLAUDE.md": "symbolic link to AGENTS.md",
        "GEMINI.md": "symbolic link to a path outside the repository",
        "api/AGENTS.md": "it has no text of its own",
        "web/AGENTS.md": "copy of AGENTS.md",
        "web/CLAUDE.md": "it only includes AGENTS.md",
    }


def test_a_copy_with_another_scope_is_read(kb, repo):
    write_files(repo, {"api/AGENTS.md": AGENTS, "web/AGENTS.md": AGENTS})
    assert kb.import_(dry_run=True).documents == ("api/AGENTS.md", "web/AGENTS.md")


def test_an_invalid_file_does_not_fail_the_import(kb, repo):
    secret = "Connect to postgres://app:" + "x9Kq2mWp7z@db/app"
    write_files(repo, {"AGENTS.md": AGENTS, "CLAUDE.md": "é".encode("utf-16"), "GEMINI.md": secret})
    result = kb.import_()
    assert "UTF-8" in get_reasons(result)["CLAUDE.md"]
    assert any("GEMINI.md" in notice for notice in result.notices)
    assert "PostgreSQL" in read_store_text(repo) and "x9Kq2mWp7z" not in read_store_text(repo)


def test_settings_exclude_documents_and_adr_dir_adds_them(kb, repo):
    with (repo / "kb/kb.yaml").open("a") as file:
        file.write("documents: ['!examples/**', README.md]\n")
    write_files(repo, {"examples/AGENTS.md": AGENTS, "README.md": "Text.", "design/1.md": ADR})
    write_file(repo / ".adr-dir", "design\n")
    assert kb.import_().documents == ("design/1.md",)


def test_a_repository_without_documents_is_an_error(kb, repo):
    write_file(repo / "CLAUDE.local.md", "Mine.")
    with pytest.raises(InvalidInputError, match=r"no instruction file.*CLAUDE\.local\.md"):
        kb.import_()


@pytest.mark.parametrize(
    "text",
    [
        AGENTS + "## Cache\n- Engine: Redis 7\n- Port: 6379\n## Tools\n- Never use pip.\n",
        "## Database port\n5432\n## Database\n- Port: 6432\n",
        "## Database\n- Engine (SQL): MySQL\n## Database engine\nPostgreSQL\n",
    ],
    ids=["labels", "heading", "shortened-label"],
)
def test_check_reports_nothing_between_memories_and_their_originals(kb, repo, text):
    write_files(repo, {"AGENTS.md": text, "CLAUDE.md": text})
    kb.import_()
    findings = [*kb.check(all=True).findings, *kb.check(base="HEAD~1").findings]
    assert not [f for f in findings if any(not place.key for place in f.places)]


def test_check_reports_an_original_that_is_edited_after_the_import(kb, repo):
    write_file(repo / "AGENTS.md", AGENTS)
    kb.import_()
    write_file(repo / "AGENTS.md", AGENTS.replace("5432", "6432"))
    findings = kb.check(all=True).findings
    assert [f.rule for f in findings if any(p.path == "AGENTS.md" for p in f.places)] == [
        "conflict"
    ]


def test_claude_memory_is_only_named(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "config"))
    directory = tmp_path / "config/projects" / re.sub(r"[\W_]", "-", str(repo)) / "memory"
    write_file(directory / "role.md", "Confidential.")
    write_file(repo / "AGENTS.md", AGENTS)
    with KnowledgeBase.init(repo) as kb:
        assert kb.initialized.claude_memory == str(directory)
        assert any(str(directory) in notice for notice in kb.import_().notices)
    assert "Confidential" not in read_store_text(repo)


def test_init_offers_both_ways_and_dry_run_prints_every_key(repo, capsys, monkeypatch):
    write_files(repo, {"AGENTS.md": AGENTS, "docs/adr/0001-sessions.md": ADR})
    monkeypatch.chdir(repo)
    shell = CliRunner(capsys)
    assert shell("init").out.splitlines()[-4:] == [
        "Found 1 instruction file: AGENTS.md",
        "Found 1 ADR: docs/adr/0001-sessions.md",
        "  To check them in place: kb check --all --document 'docs/adr/*.md'",
        "  To move them in: kb import (--dry-run shows the keys; the files are not edited)",
    ]
    output = shell("import", "--dry-run").out
    assert output.startswith("would import ")
    writes = shell("import", "--json").json["writes"]
    assert writes and all(f"  created {write['key']}\n" in output for write in writes)
