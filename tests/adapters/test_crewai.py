import asyncio
import json
import re
import zlib
from datetime import UTC, datetime

import pytest
from crewai import Agent, BaseLLM, Crew, Memory, Task
from crewai.memory.storage.backend import EmbeddingDimensionMismatchError
from crewai.memory.storage.factory import set_memory_storage_factory
from crewai.memory.types import MemoryRecord

from keybook import InvalidInputError, KnowledgeBase, SecretError
from keybook.adapters.crewai import KeybookStorage
from tests.adapters.samples import NAMES, TOKEN, VALUE
from tests.support import clone_repository

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def embed_texts(texts):
    word_buckets = (
        {zlib.crc32(w.encode()) % 256 for w in re.findall(r"\w+", t.lower())} for t in texts
    )
    return [[float(n in buckets) for n in range(256)] for buckets in word_buckets]


class ScriptedLLM(BaseLLM):
    reply: str = ""
    prompts: list = []  # noqa: RUF012 (pydantic copies it)

    def call(self, messages, *_, **__):
        self.prompts.append(str(messages))
        return self.reply


@pytest.fixture
def storage(kb):
    return KeybookStorage(kb, embed_texts)


@pytest.fixture
def populated_storage(storage):
    rows = [("/a", "green tea", ["x"]), ("/a/b", "black tea", ["x", "y"]), ("/ab", "coffee", [])]
    storage.save(
        [
            MemoryRecord(
                id=f"r{n}",
                content=content,
                scope=scope,
                categories=categories,
                metadata={"n": n},
                created_at=datetime(2026, 1, n),
            )
            for n, (scope, content, categories) in enumerate(rows, 1)
        ]
    )
    return storage


def create_memory(storage, **answer):
    answer = {"suggested_scope": "/", **answer}
    return Memory(
        storage=storage, embedder=embed_texts, llm=ScriptedLLM(model="s", reply=json.dumps(answer))
    )


def get_ids(records):
    return [record.id for record in records]


@pytest.mark.filterwarnings("ignore:Pydantic serializer")  # about the scripted model
def test_a_crew_and_its_copy_recall_and_remember(storage, kb):
    memory = create_memory(storage, memories=["Deploys happen on Tuesday"], suggested_scope="/ops")
    memory.remember("The database is PostgreSQL", scope="/db", categories=[], importance=0.9)
    llm = ScriptedLLM(model="s", reply="Final Answer: Tuesday")
    agent = Agent(role="Planner", goal="Plan", backstory="Careful", llm=llm)
    task = Task(description="When to move the database?", expected_output="A day", agent=agent)
    crew = Crew(agents=[agent], tasks=[task], memory=memory, tracing=False)
    assert crew.kickoff().raw == "Tuesday"
    assert "The database is PostgreSQL" in llm.prompts[0]
    assert kb.search("deploys").results[0].value.startswith("Deploys happen on Tuesday\n")
    crew.copy().reset_memories("memory")
    assert storage.count() == 0


def test_registered_as_the_default_it_leaves_memory_serialisable(populated_storage):
    set_memory_storage_factory(lambda spec: populated_storage)
    try:
        saved = Memory().model_dump_json()
        assert get_ids(Memory.model_validate_json(saved).list_records()) == ["r3", "r2", "r1"]
    finally:
        set_memory_storage_factory(None)


def test_memory_updates_moves_and_forgets(storage, kb):
    memory = create_memory(storage)
    record = memory.remember("Likes green tea", scope="/Users/Ada")
    memory.update(record.id, content="Likes coffee", scope="/users/ada")
    assert kb.list().keys == (f"crewai.users.ada.{record.id}",)
    assert [match.record.content for match in memory.recall("coffee")] == ["Likes coffee"]
    assert "/users/ada (1 records)" in memory.tree()
    assert (memory.forget(record_ids=[record.id]), storage.get_record(record.id)) == (
        1,
        None,
    )


def test_records_round_trip_through_one_commit_and_a_clone(kb, repo, tmp_path, count_commits):
    scopes = [*(f"/{name}/x.y" for name in NAMES), "", "/", "a//b/", "/deep" * 30]
    records = [
        MemoryRecord(id=f"{scope}!", scope=scope, content=scope, metadata=VALUE, source="Ada")
        for scope in scopes
        if "\ud800" not in scope  # pydantic refuses it
    ]
    records.append(MemoryRecord(content=" x\n", private=True, created_at=datetime.now(UTC)))
    before = count_commits()
    KeybookStorage(kb, embed_texts, commit_private=True).save(records)
    assert count_commits() == before + 1
    with KnowledgeBase.open(clone_repository(repo, tmp_path / "copy")) as copy:
        storage = KeybookStorage(copy, embed_texts)
        assert {r.id: r for r in storage.list_records()} == {r.id: r for r in records}
        assert storage.search(embed_texts(["deep"])[0])[0][0].scope == "/deep" * 30


def test_search_filters_and_scores(populated_storage):
    def search_ids(**conditions):
        return get_ids(
            r
            for r, _ in asyncio.run(
                populated_storage.asearch(embed_texts(["black tea"])[0], **conditions)
            )
        )

    scores = [score for _, score in populated_storage.search(embed_texts(["black tea"])[0])]
    assert scores == pytest.approx([1, 0.5, 0])
    assert search_ids() == ["r2", "r1", "r3"]
    assert (
        search_ids(scope_prefix="/a")
        == search_ids(min_score=0.4)
        == search_ids(limit=2)
        == ["r2", "r1"]
    )
    assert search_ids(categories=["y", "z"]) == search_ids(metadata_filter={"n": 2}) == ["r2"]
    assert search_ids(scope_prefix="/none") == []
    with pytest.raises(EmbeddingDimensionMismatchError):
        populated_storage.search([1.0, 0.0])


def test_listings(populated_storage):
    assert get_ids(populated_storage.list_records(limit=2, offset=1)) == ["r2", "r1"]
    assert (populated_storage.list_scopes(), populated_storage.count("/a")) == (["/a", "/ab"], 2)
    assert populated_storage.list_categories() == {"x": 2, "y": 1}
    info = populated_storage.get_scope_info("/a/")
    assert (info.path, info.child_scopes, info.categories) == ("/a", ["/a/b"], ["x", "y"])
    assert (info.record_count, info.oldest_record.day, info.newest_record.day) == (2, 1, 2)


@pytest.mark.parametrize(
    ("conditions", "remaining"),
    [
        ({"scope_prefix": "/a"}, ["r3"]),
        ({"scope_prefix": "/a", "record_ids": ["r1", "r3"]}, ["r3", "r2"]),
        ({"record_ids": []}, ["r3", "r2", "r1"]),
        ({"categories": ["x"], "older_than": datetime(2026, 1, 2, tzinfo=UTC)}, ["r3", "r2"]),
        ({"metadata_filter": {"n": 3}}, ["r2", "r1"]),
        ({}, []),
    ],
)
def test_delete_takes_only_what_meets_every_condition(
    populated_storage, kb, count_commits, conditions, remaining
):
    kb.set("db.engine", "PostgreSQL")
    before = count_commits()
    assert asyncio.run(populated_storage.adelete(**conditions)) == 3 - len(remaining)
    assert get_ids(populated_storage.list_records()) == remaining
    assert count_commits() <= before + 1 and "db.engine" in kb.list().keys


def test_hand_written_memories_are_embedded_once_for_each_text(kb):
    embedded = []

    def recall_content(query):
        storage = KeybookStorage(
            kb, lambda ts: embedded.extend(ts) or embed_texts(ts), model="words"
        )
        return create_memory(storage).recall(query, depth="shallow")[0].record.content

    kb.set("crewai.team.drink", "Tea")
    assert recall_content("tea") == recall_content("tea") == "Tea"
    kb.set("crewai.team.drink", "Coffee")
    assert recall_content("coffee") == "Coffee"
    assert embedded == ["Tea", "Coffee"]


def test_credentials_and_private_records_are_rejected(storage, kb):
    with pytest.raises(SecretError):
        create_memory(storage).remember(f"Deploy with {TOKEN}")
    with pytest.raises(InvalidInputError, match="commit_private"):
        asyncio.run(storage.asave([MemoryRecord(content=t, private=t == "b") for t in "ab"]))
    assert kb.list().keys == ()
