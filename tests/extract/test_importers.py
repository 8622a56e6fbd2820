import json
import random
from pathlib import Path

import pytest

from keybook.model.errors import InvalidInputError
from keybook.model.fields import Fields
from tests.support import get_value, run_git, write_file

SAMPLES = Path(__file__).parent / "samples"
FILES = ["mcp_memory.jsonl", "mcp_read_graph.json", "remembrane.json", "mem0.json"]
SECRET = "x9Kq2mWp7z"
URL = f"postgres://app:{SECRET}@db/app"


@pytest.fixture
def import_records(kb, tmp_path):
    """A function that imports records from a file without an extension."""

    def import_records(*records, into=kb, **options):
        write_file(tmp_path / "input", json.dumps(records))
        return into.import_(tmp_path / "input", **options)

    return import_records


def export_by_key(kb):
    return {memory["key"]: memory for memory in kb.export(all_projects=True).memories}


def make_entity(name, *observations):
    return {"type": "entity", "name": name, "entityType": "thing", "observations": observations}


def make_relation(start, end):
    return {"type": "relation", "from": start, "to": end, "relationType": "uses"}


@pytest.mark.parametrize("name", FILES)
def test_sample_import_is_one_commit_and_idempotent(kb, repo, tmp_path, name):
    before = run_git(repo, "rev-parse", "HEAD")
    first = kb.import_(SAMPLES / name)
    assert run_git(repo, "rev-parse", "HEAD~1") == before
    assert not (first.skipped or first.disagreements or kb.check(all=True).findings)
    text = (SAMPLES / name).read_text("utf-8")
    write_file(tmp_path / "saved.txt", "\ufeff\r\n" + text.replace("\n", "\r\n\r\n"))
    again = kb.import_(tmp_path / "saved.txt")
    assert (again.commit, again.notices) == (None, ())
    assert again.folded == len(first.writes) + first.folded


@pytest.mark.parametrize("name", FILES[:2])
def test_entities_become_memories_and_relations_links(kb, name):
    kb.import_(SAMPLES / name, under="graph")
    memories = export_by_key(kb)
    names = "checkout_service cpp csharp event_bus node_js orders_db platform_team 支付网关"
    assert list(memories) == [f"graph.{name}" for name in names.split()]
    assert memories["graph.checkout_service"]["value"] == (
        "- Written in Go\n- Listens on port 8080\n- Retries a payment 3 times\n\n"
        "- reads_from [[graph.orders_db]]\n- calls [[graph.支付网关]]\n"
        "- publishes to [[graph.event_bus]]"
    )
    assert memories["graph.orders_db"]["category"] == "database"
    assert "Restore steps:\n1. Stop writers\n2. Replay" in memories["graph.orders_db"]["value"]
    assert "title: C#" in memories["graph.csharp"]["front_matter"]


def test_links_distinguish_entities_with_colliding_keys(kb, import_records):
    kb.set("queue", "RabbitMQ")
    import_records(
        make_entity("Go", "A language"), make_entity("GO", "A game"), make_relation("🙂", "GO")
    )
    assert (get_value(kb, "entity"), get_value(kb, "go_2")) == ("- uses [[go_2]]", "A game")
    assert not import_records(make_relation("Mailer", "Queue")).disagreements
    assert export_by_key(kb)["queue"] == {"key": "queue", "value": "RabbitMQ"}


def test_names_and_numbers_are_normalized(kb, import_records):
    import_records(
        make_entity("Café\u00a0Menu", "Cached"),
        make_relation("\x1b[32mTill\x1b[0m", "Cafe\u0301 Menu "),
    )
    assert (list(export_by_key(kb)), get_value(kb, "till")) == (
        ["café_menu", "till"],
        "- uses [[café_menu]]",
    )
    spellings = ["Café", "Cafe\u0301"]
    import_records(
        *({"namespace": name, "content": "Open", "importance": "0.9"} for name in spellings)
    )
    assert kb.get("open").memories[0].importance == 0.9
    assert len(export_by_key(kb)) == 3


def test_remembrane_keeps_namespaces_and_metadata(kb):
    assert kb.import_(SAMPLES / "remembrane.json").folded == 1
    memories = export_by_key(kb)
    assert list(memories) == [
        "café_menu_cached",
        "project.mobile.deploys_go_out_fridays",
        "project.ops.deploys_go_out_tuesdays",
        "staging_database_postgresql",
    ]
    menu = memories["café_menu_cached"]
    fields = [menu.get(name) for name in ("category", "tags", "source", "importance", "status")]
    assert fields == ["decision", ("cache", "menu"), "runbook", 0.7, None]
    assert "metadata: {status: draft, ticket: {id: 412, open: false}}" in menu["front_matter"]


def test_mem0_users_get_separate_projects(kb):
    assert kb.import_(SAMPLES / "mem0.json").folded == 0
    for user, preference in (("user-1", "tabs"), ("user-2", "spaces")):
        hits = kb.in_project(user).search("indentation").results
        assert [get_value(kb, hit.key) for hit in hits] == [f"Prefers {preference} for indentation"]
    memories = export_by_key(kb)
    assert memories["project.user_1.prefers_tabs_indentation"]["tags"] == ("editor",)
    assert memories["project.user_2.trial_licence_covers"]["expires"] == "2099-06-30T23:59:59Z"


def test_similar_user_names_stay_separate_across_imports(kb, import_records):
    users = ["a-b", "A_B", "a.b", "shop", "🙂", "🙃"]
    records = [{"memory": "Likes tea", "user_id": user} for user in users]
    import_records(records[0])
    assert import_records(*records[1:]).folded == 0
    assert len({memory.get("project") for memory in export_by_key(kb).values()}) == len(users)
    assert import_records(*reversed(records)).commit is None


def test_explicit_project_does_not_merge_several_users(kb, import_records):
    records = [{"memory": "Likes tea", "user_id": user} for user in "ab"]
    import_records(records[0], into=kb.in_project("one"))
    import_records(*records, into=kb.in_project("two"))
    assert [memory["project"] for memory in export_by_key(kb).values()] == ["one", "two_a", "two_b"]


def test_unkeyed_text_is_deduplicated_under_any_key_and_order(kb, import_records):
    kb.set("drinks", "Likes tea")
    texts = [
        "Likes tea",
        *(f"The nightly backup job runs on {day}" for day in ("Monday", "Friday")),
    ]
    records = [{"memory": text} for text in texts]
    assert import_records(*records).folded == 1
    kb.move("nightly_backup_job_runs", "backups")
    assert import_records(*reversed(records)).commit is None
    assert sorted(memory["value"] for memory in export_by_key(kb).values()) == sorted(texts)


@pytest.mark.parametrize(
    "records",
    [
        [make_entity("ok", "Fine"), make_entity("db", URL)],
        [make_entity("ok", "Fine"), make_entity(URL, "Named so"), make_relation("ok", URL)],
        [{"memory": "Fine"}, {"memory": URL}],
        [{"memory": "Fine"}, {"memory": "Theirs", "user_id": URL}],
        [{"memory": "Fine"}, {"memory": "Login", "metadata": {"db": {"password": SECRET}}}],
        [{"namespace": "a", "content": "Fine"}, {"namespace": "a", "content": URL}],
        [{"key": "ok", "value": "Fine"}, {"key": "db", "value": "Login", "why": URL}],
    ],
)
def test_credential_is_skipped_and_not_echoed(kb, import_records, records):
    result = import_records(*records)
    assert [each.path for each in result.skipped] == ["input, item 2"]
    assert SECRET.lower() not in f"{result} {export_by_key(kb)}".lower()
    assert not import_records(*records, allow_secret=True).skipped


EDGE_VALUES = [
    None,
    True,
    -1,
    10**400,
    1e308,
    float("nan"),
    "",
    " ",
    "\0",
    "\ud800",
    "a\r\nb",
    "---\na: b",
]
EDGE_VALUES += [
    "../..",
    "[[x]]",
    "é" * 300,
    "a: #b",
    "½",
    "project",
    [],
    [[]],
    [1],
    {},
    {"": {"a": None}},
]
NAMES = [*Fields._fields, "project", "front_matter", "metadata", "user_id", "categories", "type"]


def mutate_json(rng, node):
    """Return a copy of the JSON `node` with one value replaced, added or removed."""
    if not node or not isinstance(node, dict | list) or rng.random() < 0.03:
        return rng.choice(EDGE_VALUES)
    copy = node.copy()
    position = rng.choice(list(node)) if isinstance(node, dict) else rng.randrange(len(node))
    if rng.random() < 0.1:
        del copy[position]
    elif isinstance(node, dict) and rng.random() < 0.3:
        copy[rng.choice([*NAMES, *(edge for edge in EDGE_VALUES if isinstance(edge, str))])] = (
            rng.choice(EDGE_VALUES)
        )
    else:
        copy[position] = mutate_json(rng, node[position])
    return copy


@pytest.mark.parametrize("name", [*FILES[1:], "export"])
def test_corrupt_file_is_rejected_atomically_or_imported_idempotently(kb, tmp_path, name):
    rng, path, outcomes = random.Random(name), tmp_path / "input", set()
    sample = [{"key": "a.b", "value": "x", "tags": ["t"], "front_matter": "id: 007\n"}]
    if name != "export":
        sample = json.loads((SAMPLES / name).read_bytes())
    for _ in range(80):
        text = json.dumps(mutate_json(rng, sample))
        if rng.random() < 0.2:
            cut = rng.randrange(len(text))
            text = text[:cut] + rng.choice(["", '"', "\\", "]", "\n"]) + text[cut + 1 :]
        write_file(path, text)
        before = export_by_key(kb)
        try:
            kb.import_(path)
        except InvalidInputError:
            outcomes.add("rejected")
            assert export_by_key(kb) == before, text
        else:
            outcomes.add("imported")
            after = export_by_key(kb)
            assert all(after[key]["value"] == before[key]["value"] for key in before), text
            assert not kb.export(all_projects=True).notices, text
            assert kb.import_(path).commit is None, text
    assert outcomes == {"rejected", "imported"}


def test_only_the_first_single_user_is_imported_into_the_default_project(kb, import_records):
    first, second = ({"memory": f"Likes {x}", "user_id": x} for x in ("tea", "coffee"))
    for record in (first, second, first, second):
        import_records(record)
    assert set(export_by_key(kb)) == {"likes_tea", "project.coffee.likes_coffee"}


@pytest.mark.parametrize(
    ("importance", "quoted"),
    [(7, "7"), ("high", "'high'"), (URL, "[redacted]"), ({"password": SECRET}, "{…}")],
)
def test_invalid_field_error_quotes_the_value_without_credentials(
    import_records, importance, quoted
):
    with pytest.raises(InvalidInputError, match="invalid `importance`") as error:
        import_records({"namespace": "a", "content": "b", "importance": importance})
    assert quoted in str(error.value)
    assert SECRET not in str(error.value)
