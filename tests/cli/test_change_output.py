"""How the text output shows changes, moves, statuses and bookkeeping fields."""

from tests.support import run_git, write_file


def test_move_is_one_line_in_text_and_two_changes_in_json(shell, kb):
    kb.set_many({"db.a": "on", "db.b": "on", "db.doc": "See [it](../../app.py).", "old": "Gone"})
    base = kb.set("other", "Unrelated").commit
    kb.move("db", "storage.sql")
    kb.delete("old")
    lines = shell("check", "--base", base).out.splitlines()
    assert [line for line in lines if line.startswith(("moved", "created", "deleted"))] == [
        "deleted old",
        *(f"moved db.{name} to storage.sql.{name}" for name in ("a", "b", "doc")),
    ]
    changes = shell("check", "--base", base, "--json").json["changes"]
    assert sorted(change["action"] for change in changes) == ["created"] * 3 + ["deleted"] * 4


def test_findings_follow_a_short_list_of_changes(shell, kb):
    base = kb.set("first", "One").commit
    kb.set_many({f"bulk.k{number}": f"Value {number}" for number in range(10)})
    assert "Value 9" in shell("check", "--base", base).out
    kb.set("steps", "See [[deploy.rollback]].")
    lines = shell("check", "--base", base).out.splitlines()
    assert (lines[1], lines[4]) == ("created steps", "8 more changes: see `kb diff`.")
    assert lines[5].startswith("likely broken-link")


def test_history_shows_the_status_of_a_memory_created_as_archived(shell, kb):
    kb.set("db", "MySQL", status="archived")
    assert "v1 created (current, status: archived)" in shell("history", "db").out
    kb.set("db", "MySQL", status="active")
    assert [version.status for version in kb.history("db").versions] == ["active", "archived"]


def test_staged_move_and_delete_say_that_the_reason_is_local(shell, kb, repo):
    kb.set_many({"a": "One", "b": "Two", "c": "Three"})
    assert "this clone" not in shell("move", "a", "d", "--why", "Clearer").out
    run_git(repo, "config", "kb.commit", "stage")
    assert "this clone" in shell("move", "d", "e", "--why", "Clearer").out
    assert "this clone" in shell("delete", "b", "--why", "Obsolete").out
    assert "this clone" not in shell("delete", "c").out


def test_document_field_is_not_in_summaries_or_excerpts(shell, kb, repo):
    write_file(repo / "AGENTS.md", "## Web\n- Port: 80\n- Proxy: Caddy\n")
    kb.import_()
    for arguments in (["context"], ["get", "web"], ["search", "agents caddy"]):
        output = shell(*arguments).out
        assert "Caddy" in output and "document:" not in output
