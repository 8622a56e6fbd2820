import json

import pytest

from keybook.model.errors import InvalidInputError
from tests.support import get_value, run_git, write_file


def test_claude_topics_keep_their_fields_and_links(kb, repo, tmp_path):
    directory = tmp_path / "backup"
    write_file(
        directory / "MEMORY.md",
        "# Index\n- [Tests](feedback_tests.md) — no mocks\n- [Deploy](deploy.md) — on Fridays\n",
    )
    write_file(
        directory / "feedback_tests.md",
        "---\nname: no-mocks\ndescription: Rule: no mocks\nmetadata:\n  node_type: memory\n"
        "  type: feedback\n  originSessionId: abc123\n---\nTest on a real database.\n",
    )
    write_file(directory / "deploy.md", "Deploy after [[no-mocks]] passes.\n")
    result = kb.import_(directory, under="claude")
    assert (result.format, result.skipped, result.findings) == ("Claude Code", (), ())
    assert list(kb.list().keys) == ["claude.deploy", "claude.feedback_tests"]
    (topic,) = kb.get("claude.feedback_tests").memories
    assert (topic.summary, topic.category) == ("Rule: no mocks", "feedback")
    assert "abc123" not in (repo / "kb/claude/feedback_tests.md").read_text()
    assert get_value(kb, "claude.deploy") == "Deploy after [[claude.feedback_tests]] passes."
    assert kb.get("claude.deploy").memories[0].summary == "on Fridays"
    assert kb.import_(directory, under="claude").commit is None


def test_facts_in_the_claude_index_are_kept(kb, tmp_path):
    directory = tmp_path / "projects/-src-shop/memory"
    write_file(directory / "MEMORY.md", "- [Role](role.md)\n- Builds need 8 GB.\n")
    write_file(directory / "role.md", "---\ntype: user\n---\nMaintains the API.\n")
    write_file(directory / "latin.md", "café".encode("cp1252"))
    assert [skipped.path for skipped in kb.import_(directory).skipped] == ["latin.md"]
    assert get_value(kb, "memory") == "- Builds need 8 GB."
    assert kb.get("role").memories[0].category == "user"


@pytest.fixture
def serena_directory(repo):
    directory = repo / ".serena/memories"
    write_file(directory / "core.md", "See `mem:web/build` and `mem:example`.\n")
    write_file(directory / "web/build.md", "Build with vite.\n")
    return directory


def test_serena_names_become_keys_and_references_become_links(kb, repo, serena_directory):
    assert kb.import_(serena_directory.parent).format == "Serena"
    assert get_value(kb, "core") == "See [[web.build]] and `mem:example`."
    write_file(repo / "AGENTS.md", "Indent with tabs.\n")
    assert kb.import_().documents == ("AGENTS.md",)


def test_serena_files_that_are_already_split_are_rejected(kb, serena_directory):
    kb.import_()
    with pytest.raises(InvalidInputError, match="already split"):
        kb.import_(serena_directory)


def make_page(ids, count, next_page):
    results = [{"id": str(each), "memory": f"Owns server s{each}"} for each in ids]
    return json.dumps({"count": count, "next": next_page, "results": results})


@pytest.mark.parametrize(
    ("pages", "expected"),
    [
        ([([1, 2], 250, "?page=2")], "2 of 250 memories"),
        ([([3], 3, None)], "1 of 3 memories"),
        ([([1, 2], 4, "?page=2")] * 2, "2 of 4 memories"),
        ([([1, 2], None, "?page=2")], "2 memories and a `next` page"),
        ([([1, 2], 3, "?page=2"), ([3], 3, None)], None),
    ],
)
def test_missing_mem0_pages_are_reported(kb, tmp_path, pages, expected):
    write_file(tmp_path / "mem0.json", "\n".join(make_page(*page) for page in pages))
    notices = [n for n in kb.import_(tmp_path / "mem0.json").notices if "Pages are missing" in n]
    assert [expected in notice for notice in notices] == ([True] if expected else [])


def test_dry_run_with_sub_projects_writes_nothing(kb, repo, tmp_path):
    records = [{"memory": "Prefers tea", "user_id": user} for user in ("user-1", "user-2")]
    write_file(tmp_path / "mem0.json", json.dumps(records))
    planned = kb.import_(tmp_path / "mem0.json", dry_run=True)
    assert planned.commit is None and not run_git(repo, "status", "--porcelain")
    keys = [write.key for write in kb.import_(tmp_path / "mem0.json").writes]
    assert len(keys) == 2 and keys == [write.key for write in planned.writes]
