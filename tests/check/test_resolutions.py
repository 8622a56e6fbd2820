import pytest

from keybook import InvalidInputError, KnowledgeBase, NotFoundError
from tests.check.helpers import list_likely
from tests.support import clone_repository, get_value, run_git, write_file


def test_keep_archives_the_other_memory(kb, conflict):
    assert kb.resolve(conflict.id, keep="db.engine", why="never adopted").archived == (
        "database.engine",
    )
    assert kb.check(all=True).findings == ()
    assert [hit.key for hit in kb.search("engine").results] == ["db.engine"]
    assert get_value(kb, "database.engine") == "MySQL"


def test_acceptance_is_shared_and_invalidated_by_a_changed_claim(kb, repo, conflict, tmp_path):
    teammate = KnowledgeBase.open(clone_repository(repo, tmp_path / "teammate"))
    assert teammate.resolve(conflict.id, accept=True, why="two databases").commit
    run_git(repo, "pull", "-q", str(tmp_path / "teammate"))
    assert kb.check(all=True).passed
    assert kb.search("mysql").results[0].findings == ()
    assert list_likely(kb.set("database.engine", "MongoDB").findings)


def test_invalid_resolution_changes_nothing(kb, repo, conflict):
    head = run_git(repo, "rev-parse", "HEAD")
    with pytest.raises(NotFoundError):
        kb.resolve("../nope", accept=True)
    for options in ({}, {"keep": "other"}, {"keep": "db.engine", "accept": True}):
        with pytest.raises(InvalidInputError):
            kb.resolve(conflict.id, **options)
    assert run_git(repo, "rev-parse", "HEAD") == head


def test_keep_applies_only_while_the_other_memory_is_archived(kb):
    kb.set("database.engine", "MySQL")
    (found,) = kb.set("db.engine", "Postgres").findings
    assert "--keep db.engine" in kb.check(all=True).findings[0].fix
    kb.resolve(found.id, keep="db.engine")
    assert kb.check(all=True).passed
    kb.set("database.engine", status="active")
    assert [each.id for each in kb.check(all=True).findings] == [found.id]


def write_format_1_acceptance(kb, rule, claims):
    """Write an acceptance without the `checker` field, under an id that no finding has."""
    lines = "".join(f"- {name}: {text}\n" for name, text in claims.items())
    write_file(kb.root / ".resolved/00000000.md", f"---\nrule: {rule}\n---\nMessage\n\n{lines}")


@pytest.mark.parametrize(("rule", "is_covered"), [("stale", True), ("duplicate", False)])
def test_format_1_acceptance_covers_other_claims_of_its_pair(kb, rule, is_covered):
    kb.set("db.engine", "Ask the platform team.\nThe database is Postgres.")
    assert kb.set("database.engine", "See the wiki.\nThe database is MySQL.").findings
    claims = {"db.engine": "Ask the platform team.", "database.engine": "See the wiki."}
    write_format_1_acceptance(kb, rule, claims)
    assert (kb.check(all=True).findings == ()) == is_covered


def test_format_1_acceptance_is_invalidated_by_a_longer_value(kb):
    kb.set_many({"db.port": "5432", "database.port": "543"})
    write_format_1_acceptance(kb, "conflict", {"db.port": "5432", "database.port": "543"})
    assert kb.check(all=True).findings == ()
    assert kb.set("database.port", "5433").findings


def test_format_1_acceptance_covers_a_document_finding_of_the_other_rule(kb, repo):
    kb.set("db.engine", "Postgres")
    write_file(repo / "AGENTS.md", "The database is MySQL.\n")
    assert [finding.rule for finding in kb.check(all=True).findings] == ["conflict"]
    claims = {"AGENTS.md": "The database is MySQL.", "db.engine": "Postgres"}
    write_format_1_acceptance(kb, "stale", claims)
    assert kb.check(all=True).findings == ()
