import asyncio
import pickle

import dspy
import pytest
from dspy.utils import DummyLM

from keybook import InvalidInputError
from keybook.adapters.dspy import WithMemory
from tests.adapters.samples import TOKEN


@pytest.fixture(autouse=True)
def lm(kb):
    kb.set("db.engine", "The database is PostgreSQL")
    scripted = DummyLM({"": {"plan": "It says so", "answer": "Postgres"}})
    with dspy.context(lm=scripted):
        yield scripted


@pytest.fixture
def program(kb):
    return WithMemory(dspy.ChainOfThought("memory, question -> answer"), kb)


def list_episodes(kb):
    return [kb.episode_show(episode.id) for episode in kb.episode_list().episodes]


@pytest.mark.parametrize("is_async", [False, True])
def test_it_recalls_then_records(program, kb, lm, is_async):
    inputs = {"question": "Which database?"}
    result = asyncio.run(program.acall(**inputs)) if is_async else program(**inputs)
    assert result.answer == "Postgres"
    assert "The database is PostgreSQL" in str(lm.history[-1]["messages"])
    [episode] = list_episodes(kb)
    assert (episode.task, episode.client) == ("question: Which database?", "dspy")
    assert episode.read == ("db.engine",) and episode.outcome.endswith("answer: Postgres")


class FailingModule(dspy.Module):
    def forward(self, notes, question):
        raise RuntimeError("No model")

    async def aforward(self, notes, question):
        raise asyncio.CancelledError


def test_a_failure_ends_the_episode_and_is_not_kept(kb):
    program = WithMemory(FailingModule(), kb, field="notes", keep=True)
    with pytest.raises(RuntimeError, match="No model"):
        program(question="Why?")
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(program.acall(question="Why?"))
    outcomes = [episode.outcome for episode in list_episodes(kb)]
    assert outcomes == ["failed: CancelledError:", "failed: RuntimeError: No model"]
    assert kb.list().keys == ("db.engine",)


def test_a_kept_episode_is_recalled_without_its_credential(kb, lm):
    program = WithMemory(dspy.ChainOfThought("memory, question -> answer"), kb, keep=True)
    program(question=f"Is the zebra\0 ready? Use {TOKEN}")
    program(question="And the zebra?")
    assert "[redacted]" in str(lm.history[-1]["messages"])
    assert TOKEN not in f"{list_episodes(kb)}{kb.export()}"


def test_parallel_calls_have_an_episode_each(program, kb):
    program.batch([{"question": f"Database {n}?"} for n in range(6)], num_threads=3)
    assert [(e.read, bool(e.ended)) for e in list_episodes(kb)] == [(("db.engine",), True)] * 6


def test_it_can_be_optimised_saved_and_loaded(program, kb, tmp_path):
    example = dspy.Example(question="Which database?", answer="Postgres").with_inputs("question")
    optimiser = dspy.BootstrapFewShot(
        lambda expected, actual, trace=None: expected.answer == actual.answer
    )
    compiled = optimiser.compile(program, trainset=[example])
    assert compiled.predictors()[0].demos[0].augmented and not program.predictors()[0].demos
    compiled.save(tmp_path / "state.json")
    compiled.save(tmp_path / "whole", save_program=True)
    program.load(tmp_path / "state.json")
    for loaded in (program, dspy.load(tmp_path / "whole", allow_pickle=True)):
        assert len(loaded.predictors()[0].demos) == 1
        assert loaded(question="The database?").answer == "Postgres"
    assert len(list_episodes(kb)) == 3


def test_missing_or_duplicate_context_field_is_rejected(program, kb):
    with pytest.raises(InvalidInputError, match="no input named 'memory'"):
        WithMemory(dspy.ChainOfThought("question -> answer"), kb)
    with pytest.raises(InvalidInputError, match="comes from kb"):
        program(question="Why?", memory="Mine")


def test_store_pickled_under_the_legacy_import_path_is_reopened(program, kb):
    data = f"ckeybook.adapters.handle\n_reopen\n(V{kb.root}\nV{kb.project}\nVdspy\ntR."
    vars(program)["_handle"] = pickle.loads(data.encode("raw_unicode_escape"))
    assert program(question="Which database?").answer == "Postgres"
    assert list_episodes(kb)[0].read == ("db.engine",)
