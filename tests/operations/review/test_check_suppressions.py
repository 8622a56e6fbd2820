import shutil

import pytest

from keybook import KnowledgeBase, check_repository
from tests.drift_support import (
    LINE,
    add_code,
    commit_all,
    commit_rename_on_branch,
    get_likely_lines,
)
from tests.support import run_git, write_file

IGNORE = "<!-- kb:ignore -->"


def append_settings(repo, text):
    path = repo / "kb/kb.yaml"
    write_file(path, f"{path.read_text()}{text}\n")
    commit_all(repo)


def test_only_added_ignore_comments_are_listed(repo):
    add_code(repo, f"{IGNORE}\n{LINE}\n\n- {LINE}\n- Also: {LINE}\n")
    commit_rename_on_branch(repo)
    write_file(repo / "AGENTS.md", f"# A\n{IGNORE}\n{LINE}\n\n- {LINE} {IGNORE}\n- Also: {LINE}\n")
    result = check_repository(repo)
    assert get_likely_lines(result) == [("AGENTS.md", 6)]
    assert [(s.kind, s.path, s.line) for s in result.suppressions] == [("ignore", "AGENTS.md", 5)]


def test_ignore_comment_applies_to_other_rules_but_not_to_secret(kb):
    assert kb.set("deploy.steps", f"See [[nowhere]] {IGNORE}").findings == ()
    write_file(kb.root / "token.md", f"Use ghp_{'a1B2c3D4e5F6' * 3} {IGNORE}")
    result = kb.check("HEAD~1")
    assert [finding.rule for finding in result.findings] == ["secret"]
    assert len(result.suppressions) == 2
    assert "a1B2c3" not in repr(result)


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("base: HEAD", "base: HEAD"),
        ("base: feature", "base: feature"),
        ("check:\n  rules: {drift: off}", "check.rules.drift: off"),
        ("check:\n  rules: {drift: advisory}", "check.rules.drift: advisory"),
        ("documents: ['!AGENTS.md']", "documents adds !AGENTS.md"),
    ],
)
def test_branch_cannot_silence_its_own_check(kb, repo, setting, expected):
    add_code(repo)
    commit_rename_on_branch(repo)
    append_settings(repo, setting)
    result = kb.check()
    assert get_likely_lines(result) == [("AGENTS.md", 3)]
    assert [s.message for s in result.suppressions] == [f"{expected} (applies after the merge)"]


def test_branch_cannot_switch_off_a_memory_rule(kb, repo):
    kb.set_many({"queue.broker": "RabbitMQ", "runbook": "Open the RabbitMQ console."})
    run_git(repo, "switch", "-qc", "feature")
    append_settings(repo, "check:\n  rules: {stale: off}")
    assert "stale" not in {f.rule for f in kb.set("queue.broker", "Amazon SQS").findings}
    assert [finding.rule for finding in kb.check().findings] == ["stale"]


@pytest.mark.parametrize(("level", "expected"), [("advisory", ["possible"]), ("off", [])])
def test_rule_level_of_the_base_applies(kb, repo, level, expected):
    add_code(repo)
    append_settings(repo, f"check:\n  rules: {{drift: {level}}}")
    commit_rename_on_branch(repo)
    result = kb.check(fix=True)
    assert [finding.confidence for finding in result.findings] == expected
    assert (result.suppressions, result.diff) == ((), "")


def test_glob_that_adds_files_applies_at_once(kb, repo):
    write_file(repo / "docs/guide.md", LINE)
    add_code(repo, "Text\n")
    commit_rename_on_branch(repo)
    append_settings(repo, "documents: [docs/*.md]")
    assert get_likely_lines(kb.check()) == [("docs/guide.md", 1)]


def test_branch_that_creates_the_store(repo):
    add_code(repo)
    commit_rename_on_branch(repo)
    with KnowledgeBase.init(repo, commit="auto") as kb:
        append_settings(repo, "base: HEAD\ncheck:\n  rules: {drift: off}")
        assert get_likely_lines(kb.check()) == [("AGENTS.md", 3)]


def test_branch_that_deletes_the_store(kb, repo):
    run_git(repo, "switch", "-qc", "feature")
    shutil.rmtree(kb.root)
    (suppression,) = check_repository(repo).suppressions
    assert "the store is deleted" in suppression.message


@pytest.mark.parametrize(
    "content", ["", "Text\n", "---\nrule: drift\n---\n", "---\nrule: [\n---\nx"]
)
def test_invalid_resolution_resolves_nothing(kb, repo, content):
    add_code(repo)
    commit_rename_on_branch(repo)
    (finding,) = kb.check().findings
    write_file(kb.root / f".resolved/{finding.id}.md", content)
    assert kb.check().findings == (finding,)
    assert kb.resolve(finding.id, accept=True).action == "accepted"
    assert kb.check().passed
