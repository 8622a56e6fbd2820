import pytest

from keybook.check.code.source import Source
from keybook.check.context import CheckContext
from keybook.check.documents.conflicts import find_document_conflicts
from keybook.model.findings import Change
from keybook.store.store import Store

INTRODUCTION = "# Shop\n\n## Conventions\n\n- Write short commit subjects.\n"
MYSQL = f"{INTRODUCTION}- The database is MySQL.\n- Run the tests before you push.\n"
POSTGRES = MYSQL.replace("MySQL", "Postgres")


def make_document(text, path="AGENTS.md"):
    directory = "" if path.startswith(".") else path.rpartition("/")[0]
    return Source("", path, text, directory=directory)


def get_locations(finding):
    return {(place.key, place.path, place.line) for place in finding.places}


@pytest.fixture
def find_conflicts(kb, repo):
    store = Store(str(repo / "kb"))

    def find(documents, base_documents=None, changes=()):
        store.refresh_index()
        case = CheckContext(store, changes, is_full_check=base_documents is None)
        return find_document_conflicts(documents, base_documents, case)

    yield find
    store.close()


def test_memory_conflicts_with_document_line(kb, find_conflicts):
    kb.set("db.engine", "Postgres")
    (finding,) = find_conflicts([make_document(MYSQL)])
    assert (finding.rule, finding.confidence, finding.keys) == (
        "conflict",
        "likely",
        ("db.engine",),
    )
    assert get_locations(finding) == {("", "AGENTS.md", 6), ("db.engine", "kb/db/engine.md", 1)}
    assert finding.message == 'db.engine says "Postgres" where AGENTS.md:6 says "MySQL"'
    assert finding.fix == (
        f"kb resolve {finding.id} --accept, or kb delete db.engine, or edit AGENTS.md:6"
    )


def test_id_is_stable_when_the_line_moves_and_across_modes(kb, find_conflicts):
    kb.set("db.engine", "Postgres")
    (finding,) = find_conflicts([make_document(MYSQL)])
    (moved,) = find_conflicts([make_document(f"Read this first.\n\n{MYSQL}")])
    (added,) = find_conflicts([make_document(MYSQL)], [make_document(INTRODUCTION)])
    assert finding.id == moved.id == added.id


def test_document_is_stale_after_a_memory_change(kb, find_conflicts):
    kb.set("queue.broker", "RabbitMQ")
    kb.set("queue.broker", "SQS")
    document = make_document(f"{INTRODUCTION}- If orders are stuck, look in RabbitMQ.\n")
    change = Change("queue.broker", "updated", "RabbitMQ", "SQS")
    (finding,) = find_conflicts([document], [], [change])
    assert (finding.rule, finding.confidence) == ("stale", "likely")
    assert finding.message == 'AGENTS.md:6 still says "RabbitMQ", which queue.broker no longer does'
    assert finding.fix == f"kb resolve {finding.id} --accept, or edit AGENTS.md:6"


def test_memory_is_stale_after_a_document_change(kb, find_conflicts):
    kb.set("runbook.backup", "Dump MySQL every night.")
    (finding,) = find_conflicts([make_document(POSTGRES)], [make_document(MYSQL)])
    assert finding.rule == "stale"
    assert finding.message == 'runbook.backup still says "MySQL", which AGENTS.md:6 no longer does'


def test_base_mode_skips_unchanged_and_moved_lines(kb, find_conflicts):
    kb.set("db.engine", "Postgres")
    reordered = "\n".join(
        [*MYSQL.splitlines()[:4], *reversed(MYSQL.splitlines()[4:]), "- Be kind."]
    )
    assert find_conflicts([make_document(reordered)], [make_document(MYSQL)]) == []


def test_documents_conflict_without_a_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    documents = [make_document(MYSQL), make_document("The database is Postgres.", "CLAUDE.md")]
    (finding,) = find_document_conflicts(documents, None, None)
    assert (finding.confidence, finding.keys) == ("likely", ())
    assert finding.fix == "edit CLAUDE.md:1, or edit AGENTS.md:6"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "texts_by_path",
    [
        {"AGENTS.md": MYSQL + POSTGRES, "CLAUDE.md": MYSQL + POSTGRES},
        {"AGENTS.md": MYSQL + POSTGRES, "CLAUDE.md": f"{MYSQL}{POSTGRES}- Be brief.\n"},
        {"AGENTS.md": MYSQL, "api/AGENTS.md": POSTGRES},
        {"web/AGENTS.md": MYSQL, "api/AGENTS.md": POSTGRES},
        {"AGENTS.md": MYSQL, ".cursor/rules/api.mdc": f"---\nglobs: api/**\n---\n{POSTGRES}"},
        {"AGENTS.md": MYSQL, "CLAUDE.md": f"<!--\n{POSTGRES}-->\n"},
        {"AGENTS.md": MYSQL, "CLAUDE.md": f"<!-- kb:begin -->\n{POSTGRES}<!-- kb:end -->\n"},
        {"AGENTS.md": MYSQL, "CLAUDE.md": "---\ndescription: The database is Postgres.\n---\n"},
    ],
)
def test_copies_other_scopes_and_hidden_text_give_no_finding(texts_by_path):
    documents = [make_document(text, path) for path, text in texts_by_path.items()]
    assert find_document_conflicts(documents, None, None) == []


def test_nested_document_is_compared_only_with_memories_about_its_directory(kb, find_conflicts):
    documents = [make_document(MYSQL, "api/AGENTS.md")]
    kb.set("db.engine", "Postgres")
    assert find_conflicts(documents) == []
    kb.set("db.engine", "Postgres", about=["api/"])
    assert [finding.keys for finding in find_conflicts(documents)] == [("db.engine",)]


def test_nested_document_overrides_the_root_document(kb, find_conflicts):
    kb.set("db.engine", "Postgres", about=["api/"])
    assert find_conflicts([make_document(MYSQL), make_document(POSTGRES, "api/AGENTS.md")]) == []


def test_memories_imported_from_a_document_do_not_conflict_with_it(kb, find_conflicts):
    text = "# Slides\n\n## Bullets\n\n- Level 0: `•` (U+2022)\n- Level 1: `◦` (U+25E6)\n"
    kb.remember(text)
    assert len(kb.list().keys) >= 2
    assert find_conflicts([make_document(text)]) == []


def test_weak_match_between_two_documents_is_not_reported():
    documents = [
        make_document("## Commits\n\n- 50-char subject line limit\n"),
        make_document("## Title\n\n- Keep the PR title under 70 characters.\n", "CLAUDE.md"),
    ]
    assert find_document_conflicts(documents, None, None) == []
