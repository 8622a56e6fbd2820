import pytest

from keybook import GitError, KnowledgeBase
from tests.support import clone_repository, get_value, run_git, write_file


def list_finding_keys(findings, rule):
    return [set(finding.keys) for finding in findings if finding.rule == rule]


def test_replaced_value_is_a_change_and_not_a_finding(kb, side):
    kb.set("db.engine", "MySQL")
    kb.set("db.engine", "Postgres", why="JSONB")
    result = kb.check(base="HEAD~1")
    assert [(c.key, c.old, c.new, c.why) for c in result.changes] == [
        ("db.engine", "MySQL", "Postgres", "JSONB")
    ]
    assert result.findings == ()


def test_stale_memory_stays_flagged_until_it_is_fixed(kb):
    kb.set_many({"queue.broker": "RabbitMQ", "runbook": "Open the RabbitMQ console."})
    pair = [{"queue.broker", "runbook"}]
    assert list_finding_keys(kb.set("queue.broker", "Amazon SQS").findings, "stale") == pair
    assert list_finding_keys(kb.check(all=True).findings, "stale") == pair
    assert list_finding_keys(kb.status().findings, "stale") == pair
    kb.set("runbook", "Open the SQS console.")
    assert kb.check(all=True).findings == ()


def test_valid_branches_conflict_after_the_merge(kb, repo, side):
    run_git(repo, "checkout", "-qb", "feature")
    kb.set("database.engine", "MySQL")
    assert kb.check().passed
    run_git(repo, "checkout", "-q", "main")
    kb.set("db.engine", "Postgres")
    assert kb.check().passed
    run_git(repo, "checkout", "-q", "feature")
    result = kb.check()
    assert result.base == "main"
    assert list_finding_keys(result.findings, "conflict") == [{"db.engine", "database.engine"}]
    assert not result.passed
    assert kb.list().keys == ("database.engine",)


def test_key_that_both_branches_changed(kb, repo):
    kb.set("port", "1")
    run_git(repo, "branch", "feature")
    kb.set("port", "2")
    run_git(repo, "checkout", "-q", "feature")
    kb.set("port", "3")
    (finding,) = kb.check(base="main").findings
    assert [place.text for place in finding.places] == ["3", "2"]


def test_shallow_clone_never_passes(kb, repo, tmp_path):
    run_git(repo, "checkout", "-qb", "feature")
    kb.set("a", "1")
    run_git(repo, "checkout", "-q", "main")
    kb.set("b", "2")
    options = ("--depth=1", "--no-single-branch", "--branch=feature")
    shallow = KnowledgeBase.open(clone_repository(repo, tmp_path / "ci", *options))
    with pytest.raises(GitError, match="fetch-depth: 0"):
        shallow.check(base="origin/main")


def test_on_the_base_branch_the_upstream_is_the_base(kb, repo, tmp_path):
    assert kb.check().base is None
    copy = KnowledgeBase.open(clone_repository(repo, tmp_path / "copy"))
    copy.set("a", "1")
    assert [change.key for change in copy.check().changes] == ["a"]


@pytest.mark.parametrize(
    "content",
    [b"<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n", b"\xff\xfe\0\1", b'---\nwhy: "open\n---\nx\n'],
)
def test_malformed_file_is_reported_and_not_modified(kb, content):
    write_file(kb.root / "bad.md", content)
    kb.set("good", "fine")
    assert get_value(kb, "good") == "fine"
    assert list_finding_keys(kb.check(all=True).findings, "malformed") == [{"bad"}]
    assert (kb.root / "bad.md").read_bytes() == content


def test_two_files_with_one_key(kb):
    kb.set("auth.token_expiry", "1h")
    write_file(kb.root / "auth/Token Expiry.md", "2h")
    assert list_finding_keys(kb.check(all=True).findings, "malformed") == [{"auth.token_expiry"}]
    assert get_value(kb, "auth.token_expiry") == "1h"


def test_secret_is_found_and_never_shown(kb, shell):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    write_file(kb.root / "deploy.md", f"Use {token} and see [[nowhere]]")
    for command in (["check", "--base", "HEAD"], ["check", "--all", "--json"], ["status"]):
        reply = shell(*command)
        assert "secret" in reply.out
        assert token not in reply.out


def test_deleting_a_link_target(kb):
    kb.set_many({"deploy.steps": "See [[deploy.rollback]]", "deploy.rollback": "Redeploy the tag"})
    assert list_finding_keys(kb.delete("deploy.rollback").findings, "broken-link") == [
        {"deploy.steps", "deploy.rollback"}
    ]
