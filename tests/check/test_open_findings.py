from keybook import KnowledgeBase
from keybook.check.open_findings import load_finding, serialize_finding
from keybook.model.hints import get_suggestions
from tests.support import clone_repository, write_file


def test_reads_annotate_a_conflicting_memory(kb, repo, conflict, shell, tmp_path):
    for knowledge_base in (kb, KnowledgeBase.open(clone_repository(repo, tmp_path / "fresh"))):
        assert conflict.id in knowledge_base.search("postgres").results[0].findings[0]
        assert conflict.id in knowledge_base.get("db.engine").memories[0].findings[0]
    assert shell("get").out.count("[open finding]") == 2
    write_file(kb.root / "database/engine.md", "PostgreSQL")
    assert kb.search("postgres").results[0].findings == ()


def test_deleted_key_annotates_reads_until_it_is_recreated(kb, repo, tmp_path):
    kb.set_many({"deploy.rollback": "Redeploy the tag", "oncall": "Follow deploy.rollback first."})
    kb.delete("deploy.rollback")
    fresh = KnowledgeBase.open(clone_repository(repo, tmp_path / "fresh"))
    assert "was deleted" in fresh.get("oncall").memories[0].findings[0]
    fresh.set("deploy.rollback", "Redeploy the tag")
    assert fresh.get("oncall").memories[0].findings == ()


def test_serialization_preserves_the_suggested_commands(conflict):
    loaded = load_finding(serialize_finding(conflict))
    assert loaded == conflict
    assert get_suggestions(loaded.fix) == get_suggestions(conflict.fix) != []


def test_write_and_full_check_agree_on_references_to_a_deleted_key(kb):
    kb.set_many(
        {
            "deploy.rollback": "Redeploy the tag",
            "oncall": "Follow deploy.rollback first.",
            "linked": "See [[deploy.rollback]].",
            "nested": "See deploy.rollback.window.",
        }
    )
    written = [f for f in kb.delete("deploy.rollback").findings if f.rule == "stale"]
    assert [f.keys for f in written] == [("oncall", "deploy.rollback")]
    kb.set("later", "The Helm value deploy.rollback takes a boolean.")
    assert [f.id for f in kb.check(all=True).findings if f.rule == "stale"] == [written[0].id]
