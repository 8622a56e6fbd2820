import asyncio
import json
import random
import time
from datetime import UTC, datetime, timedelta

import pytest
from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.store.base import GetOp, Item, ListNamespacesOp, MatchCondition, PutOp, SearchOp
from langgraph.store.memory import InMemoryStore

from keybook import InvalidInputError, KnowledgeBase, SecretError
from keybook.adapters.langgraph import KeybookStore
from tests.adapters.samples import NAMES, TOKEN, VALUE
from tests.support import clone_repository, run_git, write_file


@pytest.fixture
def store(kb):
    return KeybookStore(kb)


@pytest.fixture
def advance_clock(monkeypatch):
    """Return a function that sets the clock a number of minutes ahead."""
    now = time.time
    return lambda minutes: monkeypatch.setattr(time, "time", lambda: now() + minutes * 60)


def test_a_graph_remembers_between_runs(store):
    model = FakeListChatModel(responses=["Noted", "Pizza"])

    def chat(state, runtime):
        message = state["messages"][-1]
        known = [
            item.value["content"] for item in runtime.store.search(("ada",), query=message.text)
        ]
        runtime.store.put(("ada",), message.id, {"content": message.text})
        return {"messages": [("system", " ".join(known)), model.invoke([*known, message])]}

    graph = StateGraph(MessagesState).add_node(chat).add_edge(START, "chat").compile(store=store)
    graph.invoke({"messages": ["I like pizza"]})
    answer = asyncio.run(graph.ainvoke({"messages": ["What do I like?"]}))
    assert [m.text for m in answer["messages"]] == ["What do I like?", "I like pizza", "Pizza"]


def test_ordinary_items_are_ordinary_files(store, kb):
    store.put(("users", "ada"), "drink", {"content": "Likes tea"})
    store.put(("users", "ada"), "food", {"dish": "pizza", "notes": "thin\nextra basil", "n": 2})
    assert (kb.root / "langgraph/users/ada/drink.md").read_text() == "Likes tea\n"
    assert (kb.root / "langgraph/users/ada/food.md").read_text() == (
        "```yaml value\ndish: pizza\nnotes: |-\n  thin\n  extra basil\nn: 2\n```\n"
    )
    assert kb.search("extra").results[0].key == "langgraph.users.ada.food"


@pytest.mark.parametrize("project", [None, "another_project"])
def test_names_and_values_round_trip_through_a_clone(kb, repo, tmp_path, project):
    paths = {(("n", name), name) for name in NAMES} | {(("n",), key) for key in [*NAMES, "a.b", ""]}
    paths |= {(("deep",) * depth, "k") for depth in (14, 15, 30, 31)}
    KeybookStore(kb.in_project(project)).batch(PutOp(*path, VALUE) for path in paths)
    with KnowledgeBase.open(clone_repository(repo, tmp_path / "copy"), project) as copy:
        store = KeybookStore(copy)
        assert {(item.namespace, item.key) for item in store.search((), limit=99)} == paths
        assert {json.dumps(store.get(*path).value) for path in paths} == {json.dumps(VALUE)}
        assert len(store.search(("deep",) * 31)) == 1


def generate_op(rng):
    namespace = tuple(rng.choices(["a", "A", "b c"], k=rng.randint(1, 3)))
    key, number = rng.choice(["a", "A", "k.1"]), rng.randint(0, 3)
    value = {"n": number, "deep": {"x": rng.choice([None, "y", 1.5])}, "list": [number % 2, "z"]}
    comparison = {"n": {rng.choice(["$eq", "$ne", "$gt", "$gte", "$lt", "$lte"]): number}}
    item_filter = rng.choice(
        [None, comparison, {"gone": None}, *({k: v} for k, v in value.items())]
    )
    path = tuple(rng.choices(["a", "A", "*"], k=rng.randint(1, 2)))
    condition = MatchCondition(rng.choice(["prefix", "suffix"]), path)
    return rng.choice(
        [
            *[PutOp(namespace, key, value)] * 2,
            PutOp(namespace, key, None),
            GetOp(namespace, key),
            SearchOp(namespace[: rng.randint(0, 2)], item_filter, limit=999),
            ListNamespacesOp((condition,), rng.choice([None, 1, 2]), number + 1, rng.randint(0, 1)),
        ]
    )


def normalize_result(result):
    if isinstance(result, Item):
        return result.namespace, result.key, result.value
    return sorted(map(normalize_result, result)) if isinstance(result, list) else result


@pytest.mark.parametrize("seed", range(3))
def test_results_match_in_memory_store(store, seed):
    rng, stored_items = random.Random(seed), []
    for _ in range(60):
        ops = [generate_op(rng) for _ in range(rng.randint(1, 5))]
        expected = []
        for op in [*ops, None]:
            # A new one each time, because it lists every namespace that was ever asked for.
            reference = InMemoryStore()
            reference.batch(PutOp(item.namespace, item.key, item.value) for item in stored_items)
            expected += reference.batch([op] if op else [])
        reference.batch(ops)
        stored_items = reference.search((), limit=999)
        assert list(map(normalize_result, store.batch(ops))) == list(
            map(normalize_result, expected)
        )
    assert normalize_result(store.search((), limit=999)) == normalize_result(stored_items) != []


def test_a_query_ranks_and_pages(store):
    texts = {"a": "Walks", "b": "Tea or coffee or water", "c": "Green tea", "d": "Green tea too"}
    store.batch(PutOp(("n",), key, {"text": text, "id": key}) for key, text in texts.items())
    store.put(("n",), "e", {"text": "Green tea"}, index=False)
    store.put(("other",), "f", {"text": "Green tea"})
    options = {"query": "green tea", "filter": {"id": {"$ne": "d"}}}
    results = store.search(("n",), **options)
    assert [item.key for item in results] == ["c", "b", "a", "e"]
    assert results[0].score > results[1].score and results[-1].score is None
    assert [store.search(("n",), offset=n, limit=1, **options)[0] for n in range(4)] == results


def test_filters_compare_strings_and_skip_missing_fields(store):
    store.batch([PutOp(("n",), "a", {"on": "2026-03-01"}), PutOp(("n",), "b", {})])
    assert [item.key for item in store.search((), filter={"on": {"$gt": "2026-01-01"}})] == ["a"]
    with pytest.raises(InvalidInputError, match=r"\$gte"):
        store.search((), filter={"on": {"$in": []}})


def test_times_come_from_history(store, kb, repo):
    write_file(kb.root / "langgraph/n/k.md", "\ufeffBy hand\r\n")
    run_git(repo, "add", ".")
    run_git(repo, "commit", "-qm", "Add", "--date=2020-01-02T03:04:05Z")
    first = store.get(("n",), "k")
    assert first.value == {"content": "By hand"}
    assert first.created_at == first.updated_at
    store.put(("n",), "k", {"v": 2})
    second = store.get(("n",), "k")
    assert second.created_at == first.created_at
    assert abs(datetime.now(UTC) - second.updated_at) < timedelta(hours=1)
    store.delete(("n",), "k")
    store.put(("n",), "k", {"v": 3})
    assert store.get(("n",), "k").created_at >= second.updated_at


def test_items_expire_unless_renewed_or_put_again(kb, advance_clock, count_commits):
    store = KeybookStore(kb, ttl={"default_ttl": 10})
    for key in ("read", "renewed", "kept", "kept_in_batch"):
        store.put(("n",), key, {"v": 1})
    store.put(("n",), "kept", {"v": 1}, ttl=None)
    store.batch([PutOp(("n",), "kept_in_batch", {"v": 1}), PutOp(("m",), "k", {"v": 1}, ttl=0.5)])
    advance_clock(8)
    before = count_commits()
    assert store.get(("n",), "read") and count_commits() == before
    assert store.get(("n",), "renewed", refresh_ttl=True)
    advance_clock(12)
    assert store.get(("n",), "read") is None
    assert [item.key for item in store.search(())] == ["kept", "kept_in_batch", "renewed"]
    assert store.list_namespaces() == [("n",)]
    advance_clock(20)
    assert [item.key for item in store.search(())] == ["kept", "kept_in_batch"]


def test_archived_item_is_hidden_until_it_is_put_again(store, kb):
    store.put(("n",), "k", {"v": 1})
    kb.set("langgraph.n.k", status="archived")
    assert (store.get(("n",), "k"), store.search(())) == (None, [])
    store.batch([PutOp(("n",), "k", {"v": 1}), PutOp(("n",), "j", {"v": 1})])
    assert len(store.search(())) == 2


def test_a_batch_of_puts_is_one_commit(store, count_commits):
    before = count_commits()
    asyncio.run(store.abatch(PutOp(("n", name), "k", {"v": 1}) for name in NAMES))
    assert count_commits() == before + 1


def test_async_forms(store):
    async def run_operations():
        await asyncio.gather(*(store.aput(("n",), f"k{n}", {"n": n}) for n in range(5)))
        await store.adelete(("n",), "k0")
        assert (await store.aget(("n",), "k1")).value == {"n": 1}
        assert await store.alist_namespaces() == [("n",)]
        return await store.asearch(("n",))

    assert len(asyncio.run(run_operations())) == 4


@pytest.mark.parametrize(
    ("invalid", "error"),
    [
        (PutOp(("n",), "k", {"deep": [{"note": f"line\r\n{TOKEN}"}]}), SecretError),
        (PutOp(("n",), TOKEN, {}), SecretError),
        (PutOp(("n",), "k", {"when": datetime.now(UTC)}), InvalidInputError),
        (PutOp(("n",), "k", {"by_id": {1: "a"}}), InvalidInputError),
        (PutOp(("n",), "k", {"content": "word " * 300_000}), InvalidInputError),
        (PutOp(("n",), "k", {}, ttl=-1), InvalidInputError),
    ],
)
def test_one_invalid_put_rejects_the_batch(store, kb, invalid, error):
    with pytest.raises(error) as raised:
        store.batch([PutOp(("n",), "fine", {"v": 1}, ttl=5), invalid])
    assert TOKEN not in str(raised.value)
    assert kb.list().keys == ()


def test_different_values_of_two_users_do_not_conflict(store, kb):
    for user, dish in (("ada", "pizza"), ("bob", "sushi"), ("cy", "pizza")):
        store.put(("users", user), "food", {"favourite": dish})
    assert [f for f in kb.check(all=True).findings if f.confidence == "likely"] == []
