import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, ChatMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_core.runnables.history import RunnableWithMessageHistory

from keybook import InvalidInputError, KnowledgeBase, SecretError
from keybook.adapters.langchain import KeybookChatHistory, KeybookRetriever
from tests.adapters.samples import NAMES, TOKEN, VALUE

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")

USAGE = {"input_tokens": 123456, "output_tokens": 1, "total_tokens": 123457}
MESSAGES = [
    SystemMessage("  Be brief.\r\n\n"),
    HumanMessage([{"type": "text", "text": "Weather?"}, {"type": "image", "base64": "AAAA"}]),
    AIMessage("", tool_calls=[{"name": "sky", "args": VALUE, "id": "c1"}], usage_metadata=USAGE),
    ToolMessage("<<<<<<< a\n=======\n>>>>>>> b", tool_call_id="c1", artifact=VALUE, status="error"),
    ChatMessage("\0😀", role="critic", name="Ada", id="m5"),
]


def test_chain_receives_history_and_retrieved_documents(kb):
    kb.set("db.engine", "PostgreSQL 16")
    prompts = []
    prompt = ChatPromptTemplate([("system", "{known}"), ("placeholder", "{past}"), ("user", "{q}")])
    known = (lambda x: x["q"]) | KeybookRetriever(kb=kb) | (lambda results: results[0].page_content)
    chain = RunnableWithMessageHistory(
        RunnablePassthrough.assign(known=known)
        | prompt
        | (lambda prompt_value: prompts.append(prompt_value.messages) or prompt_value)
        | FakeListChatModel(responses=["Postgres", "16"]),
        lambda session_id: KeybookChatHistory(kb, session_id),
        input_messages_key="q",
        history_messages_key="past",
    )
    config = {"configurable": {"session_id": "Chat 1"}}
    chain.invoke({"q": "Which engine?"}, config)
    asyncio.run(chain.ainvoke({"q": "The engine's version?"}, config))
    assert [m.text for m in prompts[1][:3]] == ["PostgreSQL 16", "Which engine?", "Postgres"]
    assert "user: Which engine?" in kb.context("engine", session="Chat 1").text


def test_messages_round_trip_and_are_not_committed(kb, repo, count_commits):
    before = count_commits()
    KeybookChatHistory(kb, "s").add_messages(MESSAGES)
    with KnowledgeBase.open(repo) as reopened:
        assert KeybookChatHistory(reopened, "s").messages == MESSAGES
    assert (count_commits(), kb.list().keys) == (before, ())


def test_long_conversation_is_stored_and_cleared_completely(kb):
    history, texts = KeybookChatHistory(kb, "s"), [f"message {n}" for n in range(130)]
    kb.set("note", "Stays", session="s")
    history.add_messages(list(map(HumanMessage, texts[:100])))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(history.add_user_message, texts[100:]))
    stored_texts = [message.text for message in history.messages]
    assert stored_texts[:100] == texts[:100] and sorted(stored_texts) == sorted(texts)
    asyncio.run(history.aclear())
    assert kb.list(session="s").keys == ("note",)
    history.add_messages(list(map(HumanMessage, texts[:25])))
    assert len(history.messages) == 25


def test_histories_are_isolated_by_session_id_and_project(kb):
    sessions = [(store, name) for store in (kb, kb.in_project("other")) for name in [*NAMES, ""]]
    for index, session in enumerate(sessions):
        KeybookChatHistory(*session).add_user_message(str(index))
    results = [[m.text for m in KeybookChatHistory(*session).messages] for session in sessions]
    assert results == [[str(index)] for index in range(len(sessions))]


@pytest.mark.parametrize(
    ("invalid", "error"),
    [
        (HumanMessage(f"Use {TOKEN}"), SecretError),
        (AIMessage("", tool_calls=[{"name": "f", "args": {"t": TOKEN}, "id": "1"}]), SecretError),
        (ToolMessage("", tool_call_id="1", artifact=object()), InvalidInputError),
        (HumanMessage("word " * 300_000), InvalidInputError),
    ],
)
def test_one_invalid_message_rejects_the_batch(kb, invalid, error):
    history = KeybookChatHistory(kb, "s")
    with pytest.raises(error):
        history.add_messages([HumanMessage("Fine"), invalid])
    assert history.messages == [] and kb.turns("s").turns == ()


def test_the_retriever_gives_kbs_ranking(kb):
    kb.set("db.engine", "The database is PostgreSQL", tags=["infra"], why="JSONB")
    kb.set("ops.backup", "The database is copied nightly", category="runbook")
    retriever = KeybookRetriever(kb=kb)
    results = retriever.invoke("database")
    hits = [
        (hit.key, hit.value, pytest.approx(hit.score, 1e-3))
        for hit in kb.search("database").results
    ]
    assert [(d.metadata["key"], d.page_content, d.metadata["score"]) for d in results] == hits
    assert len(results) == 2 and len(asyncio.run(retriever.ainvoke("database", k=1))) == 1
    for option, key in [
        ({"under": "ops"}, "ops.backup"),
        ({"category": "runbook"}, "ops.backup"),
        ({"memory_tags": ["infra"]}, "db.engine"),
    ]:
        assert [d.id for d in KeybookRetriever(kb=kb, **option).invoke("database")] == [key]
