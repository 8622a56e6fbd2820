"""Readers during a git or sync conflict, and the three-way merge of one memory."""

import pytest

from keybook import KnowledgeBase
from keybook.model import document
from keybook.operations.sync.memory_merge import merge_memory
from tests.support import CliRunner, clone_repository, run_git


@pytest.fixture
def clones(repo, tmp_path):
    with KnowledgeBase.init(repo, commit="auto") as kb:
        kb.set_many({"db.engine": "PostgreSQL", "db.command": "```\npsql\n```"})
    run_git(tmp_path, "clone", "-q", "--bare", str(repo), "remote.git")
    first, second = (
        clone_repository(tmp_path / "remote.git", tmp_path / name) for name in ("one", "two")
    )
    with KnowledgeBase.open(first) as first_kb, KnowledgeBase.open(second) as second_kb:
        yield first_kb, second_kb


@pytest.mark.parametrize(("key", "template"), [("db.engine", "{}"), ("db.command", "```\n{}\n```")])
def test_merge_markers_are_not_served_as_a_value(clones, capsys, key, template):
    first, second = clones
    first.set(key, template.format("SQLite"))
    first.sync()
    second.set(key, template.format("MySQL"))
    run_git(second.root, "pull", "--rebase", check=False)
    reply = CliRunner(capsys)("get", key, "--raw", "--root", second.root)
    assert (reply.code, reply.out) == (2, "")
    assert "unresolved merge conflict" in reply.err
    assert "<<<<<<<" not in second.context().text


def test_quoted_merge_markers_are_a_value(shell):
    quoted = "```\n<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n```"
    shell("set", "example", quoted)
    assert shell("get", "example", "--raw").out == f"{quoted}\n"


@pytest.mark.parametrize("query", [None, "which database engine?"])
def test_context_shows_both_texts_of_a_sync_conflict(clones, query):
    for kb, text in zip(clones, ("SQLite", "MySQL"), strict=True):
        kb.set("db.engine", text)
        kb.sync()
    text = clones[1].context(query).text
    assert '- db.engine: unresolved, "SQLite" or "MySQL"' in text
    assert (text.count("SQLite"), text.count("MySQL"), "dropped" in text) == (1, 1, False)


@pytest.mark.parametrize("order", [1, -1])
def test_a_tag_and_an_edit_are_both_kept(clones, order):
    clones[0].set("db.engine", tags=["ops"], why="Triage")
    clones[1].set("db.engine", "MySQL", why="Cheaper")
    for kb in (*clones[::order], *clones):
        assert kb.sync().conflicts == ()
    for kb in clones:
        memory = kb.get("db.engine").memories[0]
        assert (memory.value, memory.tags, memory.why) == ("MySQL", ("ops",), "Cheaper")


@pytest.mark.parametrize(
    ("ours", "theirs", "expected_fields"),
    [
        (("tags: [a, b, c]", "x"), ("tags: [b, d]", "x"), {"tags": ["b", "d", "c"]}),
        (("owner: me", "x"), ("tags: [a, b]", "y"), {"owner": "me"}),
        (("category: p", "x"), ("category: q", "y"), None),
        (("status: archived", "x"), ("tags: [a, b]", "y"), None),
        (("tags: [a, b] # comment", "x"), ("tags: [a, b]", "y"), None),
        (("tags: [a, b]", "y"), ("tags: [a, b]", "z"), None),
    ],
)
def test_merge_memory(ours, theirs, expected_fields):
    sides = (("tags: [a, b]", "x"), ours, theirs)
    merged = merge_memory(
        *(document.render_document(value, f"{header}\n") for header, value in sides)
    )
    assert (merged and document.parse_document(merged).fields) == expected_fields
