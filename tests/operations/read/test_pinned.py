"""The `pinned` field, and pinned memories in the briefing."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from keybook import InvalidInputError, KnowledgeBase
from keybook.operations.read.context import build_context
from keybook.store.index.full_text import Index
from tests.support import make_repository, write_file

RULE = "Never use pip.\n\n- Use uv instead. " + "It resolves the lock file. " * 40 + "The end."
RULE_LINE = "- tools.python: " + RULE.replace("\n", "\n  ")


def get_memory(kb, key):
    return kb.get(key).memories[0]


def test_pin_survives_a_new_value_and_unpin_removes_the_field(shell, kb, repo):
    shell("set", "tools.python", "Use pip", "--pin")
    shell("set", "tools.python", "Use uv")
    assert (repo / "kb/tools/python.md").read_text() == "---\npinned: true\n---\nUse uv\n"
    assert "pinned: true" in shell("get", "tools.python").out
    assert kb.set("tools.python", pinned=True).action == "unchanged"
    shell("set", "tools.python", "--unpin")
    assert (repo / "kb/tools/python.md").read_text() == "Use uv\n"
    assert kb.set("tools.python", pinned=False).action == "unchanged"


def test_pinned_must_be_a_boolean(kb):
    with pytest.raises(InvalidInputError, match="Invalid pinned 'false'"):
        kb.set("a", "Text", pinned="false")


@pytest.mark.parametrize("budget", [None, 1, 30, 400])
@pytest.mark.parametrize("query", [None, "database"])
def test_pinned_is_first_and_complete_at_any_budget(kb, budget, query):
    kb.set_many({"db.engine": "The database is PostgreSQL", "db.port": "5432"}, importance=1)
    kb.set("tools.python", RULE, pinned=True)
    result = kb.context(query, budget=budget)
    assert result.text.startswith(f"# What kb knows about shop\n## Standing rules\n{RULE_LINE}")
    assert result.keys.count("tools.python") == 1
    if budget in (None, 400):
        assert "db.engine" in result.keys and result.tokens <= (budget or 1500)


def test_pinned_memories_do_not_consume_the_default_budget(kb):
    kb.set_many({f"rules.r{number}": RULE for number in range(8)}, pinned=True)
    kb.set("db.engine", "The database is PostgreSQL")
    result = kb.context("database")
    assert (result.text.count("The end."), result.keys[-1]) == (8, "db.engine")


def test_inactive_pinned_memories_are_omitted_and_credentials_redacted(kb):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    kb.set("old", "Use pip", pinned=True, status="archived")
    kb.set("ci.access", f"Use {token}", pinned=True, allow_secret=True)
    result = kb.context()
    assert result.keys == ("ci.access",) and token not in result.text


def test_session_and_personal_layers(kb, tmp_path):
    kb.set("tools.python", "Use uv", pinned=True)
    kb.set("tools.python", "Use pip today", session="s")
    with KnowledgeBase.init(make_repository(tmp_path / "own")) as personal:
        personal.set_many({"tone": "Be brief", "tools.python": "Use conda"}, pinned=True)
        text = kb.context(budget=1, session="s", personal=personal).text
    assert text.split("\n")[2:] == [
        "- [session] tools.python: Use pip today",
        "- [personal] tone: Be brief",
    ]


def test_excluded_memories_are_neither_shown_nor_counted_as_omitted(kb):
    kb.set("rule", "Use uv", pinned=True, importance=1)
    kb.set_many({"known": "Delivered earlier", "new": "Not delivered yet"})
    options = {"excluded_keys": ["known"], "include_pinned": False}
    result = kb._run_operation(lambda s: build_context(s, None, (), None, None, None, **options))
    assert (result.keys, result.omitted) == (("new",), 0)


def test_export_and_import_preserve_pinned_and_custom_values(kb, repo, tmp_path):
    kb.set("rule", "Use uv", pinned=True)
    write_file(repo / "kb/note.md", "---\npinned: 2024-05-01\n---\nA note\n")
    exported = kb.export()
    assert [memory.get("pinned") for memory in exported.memories] == [None, True]
    items = [
        {"key": "added", "value": "Without a header", "pinned": True},
        {"key": "custom", "value": "Another tool's field", "pinned": "sidebar"},
        {"key": "plain", "value": "Not a rule", "pinned": False},
        {"key": "removed", "value": "Edited", "pinned": False, "front_matter": "pinned: true\n"},
    ]
    lines = exported.json_lines() + "".join(f"{json.dumps(item)}\n" for item in items)
    write_file(tmp_path / "export.jsonl", lines)
    with KnowledgeBase.init(make_repository(tmp_path / "copy")) as copy:
        copy.import_(tmp_path / "export.jsonl")
        memories = copy.get(full=True).memories
    assert {memory.key: (memory.pinned, memory.fields) for memory in memories} == {
        "added": (True, {}),
        "custom": (False, {"pinned": "sidebar"}),
        "note": (False, {"pinned": "2024-05-01"}),
        "plain": (False, {}),
        "removed": (False, {}),
        "rule": (True, {}),
    }


@pytest.mark.parametrize("text", ["2024-05-01", "false", "[home, sidebar]", "{by: editor}"])
def test_another_tools_pinned_field_stays_a_custom_field(kb, repo, text):
    path = repo / "kb/note.md"
    write_file(path, f"---\npinned: {text}\n---\nA note\n")
    memory = get_memory(kb, "note")
    assert (memory.pinned, memory.problem, list(memory.fields)) == (False, None, ["pinned"])
    assert kb.check(all=True).findings == ()
    kb.set("note", "A new text")
    assert path.read_text() == f"---\npinned: {text}\n---\nA new text\n"


def test_an_index_with_another_schema_is_rebuilt(repo, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Index, "SCHEMA", f"{Index.SCHEMA} /* an older version */")
        with KnowledgeBase.init(repo) as kb:
            kb.set("rule", "Use uv", pinned=True)
    (path,) = Path(repo, "kb/.local").glob("index-*.db")
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("DELETE FROM labels")
    with KnowledgeBase.open(repo) as kb:
        assert kb.context(budget=1).keys == ("rule",)
