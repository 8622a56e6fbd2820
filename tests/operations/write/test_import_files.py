import json
import re
import sys

import pytest

from keybook import KnowledgeBase
from keybook.model.errors import InvalidInputError
from tests.support import get_value, make_repository, run_git, run_kb_process, write_file


@pytest.fixture
def vault(tmp_path):
    return tmp_path / "vault"


def test_vault_notes_are_imported_verbatim_in_one_commit(kb, repo, vault):
    note = "---\nid: 007\ntitle: Setup  # draft\ndesc: ''\n---\nRun make\n"
    write_file(vault / "dev.setup.md", note)
    write_file(vault / "Daily Notes/2031-02-03.md", "\ufeffMet Ana\r\n")
    write_file(vault / ".obsidian/workspace.md", "settings")
    write_file(vault / "picture.png", b"\x89PNG")
    before = run_git(repo, "rev-parse", "HEAD")
    assert not kb.import_(vault, under="notes").skipped
    assert list(kb.list().keys) == ["notes.daily_notes.2031-02-03", "notes.dev.setup"]
    assert (repo / "kb/notes/dev/setup.md").read_text() == note
    assert get_value(kb, "notes.daily_notes.2031-02-03") == "Met Ana"
    assert run_git(repo, "rev-parse", "HEAD~1") == before


def test_invalid_files_are_skipped_and_reported(kb, vault, tmp_path):
    write_file(vault / "good.md", "fine")
    write_file(vault / "latin.md", "café".encode("cp1252"))
    write_file(vault / "quote.md", '---\na: "open\n---\nx')
    write_file(vault / "secret.md", "postgres://app:" + "x9Kq2mWp7z@db/app")
    write_file(vault / "!!!.md", "no name")
    write_file(tmp_path / "private.md", "private")
    (vault / "link.md").symlink_to(tmp_path / "private.md")
    reasons = {skipped.path: skipped.reason for skipped in kb.import_(vault).skipped}
    assert reasons.keys() == {"latin.md", "quote.md", "secret.md", "!!!.md", "link.md"}
    assert "UTF-8" in reasons["latin.md"]
    assert list(kb.list().keys) == ["good"]


@pytest.mark.parametrize("suffix", ["", "x" * 197], ids=["short", "longest"])
def test_two_names_with_one_key_are_both_kept(kb, vault, suffix):
    write_file(vault / f"a b{suffix}.md", "spaced")
    write_file(vault / f"a_b{suffix}.md", "exact")
    assert any(f"a b{suffix}.md" in notice for notice in kb.import_(vault).notices)
    assert get_value(kb, f"a_b{suffix}") == "exact"
    assert sorted(memory.value for memory in kb.get(full=True).memories) == ["exact", "spaced"]
    assert {each.action for each in kb.import_(vault).writes} == {"unchanged"}


def test_directory_over_the_depth_limit_is_skipped(kb, vault):
    write_file(vault / "good.md", "fine")
    write_file(vault / ("d/" * 40 + "deep.md"), "deep")
    (vault / "loop.md").symlink_to("loop.md")
    reasons = [skipped.reason for skipped in kb.import_(vault).skipped]
    assert reasons == ["not a regular file", "the directory is nested more than 32 levels deep"]


def test_different_value_is_imported_under_a_numbered_key(kb, shell, vault):
    kb.set("db.engine", "The database is MySQL")
    write_file(vault / "db/engine.md", "The database is PostgreSQL")
    out = shell("import", vault).out
    assert "disagreement: db.engine keeps its text, and the imported one is at db.engine_2" in out
    assert "conflict" in out
    assert get_value(kb, "db.engine") == "The database is MySQL"
    assert get_value(kb, "db.engine_2") == "The database is PostgreSQL"
    assert shell(*re.search("fix: kb (set [^,]*)", out)[1].split()).code == 0
    again = kb.import_(vault)
    assert (again.commit, again.folded, again.disagreements) == (None, 1, ())
    assert [hit.key for hit in kb.search("database").results] == ["db.engine"]


def test_duplicate_merges_fields_without_overwriting(kb, vault):
    kb.set("db", "PostgreSQL", tags=["a"], category="decision")
    header = "tags: [b]\ncategory: guess\nimportance: 0.9\nstatus: archived"
    write_file(vault / "db.md", f"---\n{header}\n---\nPostgreSQL")
    write_file(vault / "reports.md", "PostgreSQL")
    result = kb.import_(vault)
    assert result.folded == 1
    assert "db keeps its own category, status" in result.notices[0]
    memory = kb.get("db").memories[0]
    assert (memory.tags, memory.category, memory.importance) == (("a", "b"), "decision", 0.9)
    assert (memory.status, get_value(kb, "reports")) == ("active", "PostgreSQL")
    assert kb.import_(vault).commit is None


@pytest.mark.parametrize("subdirectory", ["", "notes"], ids=["repository", "directory"])
def test_store_import_copies_memories_but_not_settings(kb, repo, tmp_path, subdirectory):
    with KnowledgeBase.init(
        other := make_repository(tmp_path / "other"), dir="notes", commit="auto"
    ) as source_kb:
        source_kb.set("auth", "Sessions", why="Revocable", tags=["security"], importance=0.9)
        source_kb.set("audio.aux", "Unused", status="archived")
        source_kb.set("project.goals.mvp", "Ship it")
        source_kb.in_project("web").set("stack", "Svelte")
        expected = source_kb.export(all_projects=True)
    write_file(other / "README.md", "Not a memory")
    write_file(other / "notes/.local/draft.md", "Private")
    write_file(other / "notes/project/web/kb.yaml", "format: 1\nproject: web\ncommit: manual\n")
    settings = (repo / "kb/kb.yaml").read_text()
    assert kb.import_(other / subdirectory).format == "kb store"
    assert kb.export(all_projects=True) == expected
    assert (repo / "kb/kb.yaml").read_text() == settings
    assert "manual" not in (repo / "kb/project/web/kb.yaml").read_text()
    assert kb.import_(other / subdirectory).commit is None


def test_store_of_a_newer_format_is_rejected(kb, vault):
    write_file(vault / "kb.yaml", "format: 2\n")
    write_file(vault / "a.md", "text")
    with pytest.raises(InvalidInputError, match="format 2"):
        kb.import_(vault)


def test_own_repository_is_imported_as_a_markdown_directory(kb, repo):
    kb.set("held", "already")
    write_file(repo / "docs/guide.md", "Read me")
    assert [each.key for each in kb.import_(repo).writes] == ["docs.guide"]


VALID_LINE = '{"key": "a", "value": "x"}\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *(
            (VALID_LINE + json.dumps({"key": "b", "value": x}), ":2: invalid `value`")
            for x in (0, None, [])
        ),
        (VALID_LINE + '{"key": "c"}', ":2: field `value` is missing"),
        (VALID_LINE + '{"key": "b", "value": "y"\n' + VALID_LINE, ":2: invalid JSON"),
        (VALID_LINE + '["a"]', ":2, item 1: the item is not a JSON object"),
        (VALID_LINE + '{"key": "../b", "value": "y"}', "not a valid key"),
        (VALID_LINE + '{"key": "b", "value": "y", "value": "z"}', "'value' twice"),
        (VALID_LINE + '{"key": "b", "value": "y", "tags": {"a": 1}}', "`tags`"),
        (VALID_LINE + '{"memory": "y"}', ":2: field `key` is missing"),
        ('{"type": "entity", "name": "a", "observations": "text"}', "`observations`"),
        ('{"results": [{"memory": "a"}, {"memory": 5}]}', "item 2: invalid `memory` 5"),
        ("{'results': [{'memory': 'printed'}]}", "json.dump"),
        ('[{"namespace": "a", "content": "b", "importance": 7}]', "`importance`"),
        ('{"name": "storefront"}', "unrecognized format"),
        ('{"results": []}', "nothing to import"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep file"),
        pytest.param('{"memory": "a", "x": ' + "[" * 700 + "]" * 700 + "}", "deeply", id="deep"),
        pytest.param(json.dumps({"memory": "a" * 1_000_001}), "limit of 1 MB", id="long"),
        pytest.param(VALID_LINE * 200_001, "limit of 200,000", id="many"),
    ],
)
def test_malformed_file_aborts_the_import(kb, repo, tmp_path, text, cause):
    write_file(tmp_path / "in.jsonl", text)
    before = run_git(repo, "rev-parse", "HEAD")
    with pytest.raises(InvalidInputError, match=re.escape(cause)):
        kb.import_(tmp_path / "in.jsonl")
    assert (run_git(repo, "rev-parse", "HEAD"), run_git(repo, "status", "--porcelain")) == (
        before,
        "",
    )


def test_file_over_the_limit_is_rejected(kb, tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(100_000_001)
    with pytest.raises(InvalidInputError, match="limit of 100 MB"):
        kb.import_(tmp_path / "huge.json")


def test_json_lines_in_another_encoding_are_rejected(kb, tmp_path):
    write_file(tmp_path / "in.jsonl", '{"key": "a", "value": "x"}'.encode("utf-16"))
    with pytest.raises(InvalidInputError, match="not UTF-8"):
        kb.import_(tmp_path / "in.jsonl")


def test_ignored_files_are_skipped_and_reported(kb, repo, shell):
    write_file(repo / ".gitignore", "private/\n*.local.md\nvendor/\n")
    make_repository(repo / "docs/vendor")
    ignored_paths = ["me.local.md", "private/pay.md", "vendor/lib.md"]
    for path in (*ignored_paths, "guide.md", "tracked.local.md"):
        write_file(repo / "docs" / path, f"Text of {path}\n")
    run_git(repo, "add", "-f", "docs/tracked.local.md")
    reply = shell("import", "docs")
    assert kb.list().keys == ("guide", "tracked.local")
    assert all(f"skipped {path}: git ignores it" in reply.out for path in ignored_paths)
    assert shell("import", "docs/private").code == 2
    assert shell("import", "docs/private/pay.md").code == 0


def test_links_stay_within_an_import_under_a_key(kb, tmp_path):
    kb.set("database", "PostgreSQL")
    write_file(tmp_path / "vault/database.md", "SQLite\n")
    write_file(tmp_path / "vault/app.md", "Uses [[database]]\n")
    for _ in range(2):
        assert kb.import_(tmp_path / "vault", under="notes").disagreements == ()
        assert kb.get("notes.app").memories[0].links == ("notes.database",)


@pytest.mark.skipif(sys.platform != "linux", reason="needs RLIMIT_AS")
def test_import_over_the_memory_limit_is_rejected(kb, repo, tmp_path):
    import resource

    with open(path := tmp_path / "large.jsonl", "wb") as file:
        file.truncate(99_000_000)
    limit = (2 * 2**30,) * 2
    reply = run_kb_process(
        repo, "import", path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit)
    )
    assert (reply.code, "this process is limited to" in reply.err) == (2, True)
