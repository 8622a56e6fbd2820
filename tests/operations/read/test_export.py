import json

from keybook import KnowledgeBase
from tests.support import make_repository, write_file


def read_markdown_files(repo):
    return {path.relative_to(repo): path.read_bytes() for path in repo.rglob("*.md")}


def test_export_then_import_is_lossless(kb, repo, tmp_path):
    kb.set("auth", "---\nnot: a header\n---", why="Rule: #1", tags=["007"], importance=0)
    kb.set("auth.old", "JWT\u2028数", status="archived", about=["src/**"])
    kb.set("audio.aux", "  indented\n\n\x1b[1m")
    kb.set("project.goals.mvp", "Ship it")
    kb.in_project("web").set("stack", "Svelte")
    write_file(
        repo / "kb/hand.md", "---\n# note\nv: 3.10\nstatus: draft\nTags: a, b\n---\nBy hand\n"
    )
    write_file(repo / "kb/stub.md", "---\ntitle: Stub\nexpires: 2001-01-01\n---\n\n")
    exported = kb.export(all_projects=True)
    write_file(tmp_path / "all.jsonl", exported.json_lines())
    with KnowledgeBase.init(other := make_repository(tmp_path / "other"), commit="auto") as copy:
        assert not copy.import_(tmp_path / "all.jsonl").skipped
        assert copy.export(all_projects=True) == exported
    assert read_markdown_files(other) == read_markdown_files(repo)


def test_export_is_limited_to_the_subtree_and_project(kb):
    kb.set_many({"db.engine": "Postgres", "dba": "Ana"})
    kb.in_project("web").set("db.engine", "SQLite")
    assert kb.export("db").memories == ({"key": "db.engine", "value": "Postgres"},)
    assert kb.export().other_projects == ("web",)


def test_malformed_file_is_reported_and_exported_as_text(shell, repo):
    broken = "---\ntitle: One: two\n---\nKeep me\n"
    write_file(repo / "kb/hand.md", broken)
    write_file(repo / "kb/latin.md", "café".encode("cp1252"))
    reply = shell("export")
    assert [json.loads(line)["value"] for line in reply.out.splitlines()] == [broken, r"caf\xe9"]
    assert "latin.md" in reply.err and "UTF-8" in reply.err


def test_two_files_with_one_key_are_both_exported_and_named(shell, repo):
    write_file(repo / "kb/db/engine.md", "PostgreSQL\n")
    write_file(repo / "kb/db.engine.md", "MySQL\n")
    reply = shell("export")
    assert [json.loads(line)["value"] for line in reply.out.splitlines()] == ["PostgreSQL", "MySQL"]
    assert "db.engine.md and db/engine.md both have the key db.engine" in reply.err
