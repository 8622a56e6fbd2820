import pytest

from keybook import NotFoundError
from keybook.check.code.checker import CodeChecker
from tests.drift_support import (
    LINE,
    add_code,
    commit_all,
    commit_rename_on_branch,
    get_likely_lines,
    rename_module,
)
from tests.support import run_git, write_file


def test_memories_and_documents_in_both_modes(kb, repo, side):
    add_code(repo)
    kb.set("auth.module", LINE, why="Layout")
    kb.set("auth.old", LINE, status="archived")
    commit_rename_on_branch(repo)
    expected = [("AGENTS.md", 3), ("kb/auth/module.md", 4)]
    assert get_likely_lines(kb.check(all=True)) == expected
    result = kb.check("main")
    assert get_likely_lines(result) == expected
    assert result.compared.startswith("1 instruction file and 1 memory against main")


def test_resolving_a_finding_that_only_one_base_shows(kb, repo):
    add_code(repo, "Text\n")
    write_file(repo / "docs/guide.md", LINE)
    commit_all(repo)
    rename_module(repo)
    commit_all(repo)
    base = run_git(repo, "rev-parse", "HEAD~1")
    (finding,) = kb.check(base, documents="docs/*.md").findings
    assert kb.resolve(finding.id, accept=True, why="Planned").action == "accepted"
    result = kb.check(base, documents="docs/*.md")
    assert result.findings == ()
    assert [(s.kind, s.path) for s in result.suppressions] == [
        ("resolution", f"kb/.resolved/{finding.id}.md")
    ]


def test_finding_id_becomes_invalid_when_its_line_changes(kb, repo):
    add_code(repo)
    commit_rename_on_branch(repo)
    (finding,) = kb.check().findings
    write_file(repo / "AGENTS.md", "Text\n")
    with pytest.raises(NotFoundError):
        kb.resolve(finding.id, accept=True)


def test_memory_that_the_base_added_after_the_fork(kb, repo):
    add_code(repo, "Text\n")
    commit_rename_on_branch(repo)
    run_git(repo, "switch", "-q", "main")
    kb.set("auth.module", LINE)
    run_git(repo, "switch", "-q", "feature")
    result = kb.check("main", fix=True)
    (finding,) = result.findings
    assert (finding.fix, result.diff) == ("Merge main, then check again", "")
    assert result.missing_paths[0] == "kb/auth/module.md"
    assert kb.resolve(finding.id, accept=True).action == "accepted"


def test_status_and_writes_do_not_search_the_history(kb, repo, monkeypatch):
    add_code(repo)
    monkeypatch.delattr(CodeChecker, "check_history")
    kb.set("auth.module", LINE)
    rename_module(repo)
    assert get_likely_lines(kb.status()) == [("AGENTS.md", 3), ("kb/auth/module.md", 1)]


@pytest.mark.parametrize("about", ["src/auth/", "src/auth/*.py", "./src/auth/session.py"])
def test_renamed_about_path_is_replaced(kb, repo, about):
    add_code(repo, "Text\n")
    kb.set("auth.rule", "Never log a token.", about=[about], why=f"See {about} first")
    run_git(repo, "mv", "src/auth", "src/identity")
    (finding,) = kb.check("HEAD").findings
    assert finding.replacement.new == about.replace("auth", "identity")
    assert kb.check("HEAD", fix=True).passed
    fields = kb.inspect("auth.rule").memory.fields
    assert (fields.about, fields.why) == ((finding.replacement.new,), f"See {about} first")


def test_changed_about_file_is_not_reported_beside_the_wrong_line(kb, repo):
    add_code(repo, "Text\n")
    kb.set("auth.module", LINE, about=["src/auth/"])
    commit_rename_on_branch(repo)
    assert [finding.confidence for finding in kb.check().findings] == ["likely"]


def test_memory_conflicts_with_an_instruction_file(kb, repo):
    add_code(repo, "- Database engine: PostgreSQL\n")
    run_git(repo, "switch", "-qc", "feature")
    kb.set("database.engine", "MySQL")
    (finding,) = kb.check().findings
    assert finding.rule == "conflict"
    assert {place.path for place in finding.places} == {"AGENTS.md", "kb/database/engine.md"}
