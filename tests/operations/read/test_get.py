import pytest

from keybook import NotFoundError
from keybook.model.token_count import count_tokens


def test_memory_has_links_backlinks_and_written_with(kb):
    kb.set_many({"db.engine": "Postgres, see [[db.pool]]", "db.pool": "20"})
    kb.set("runbook", "Restart [[the database|db.engine]], not `[[db.pool]]`")
    (memory,) = kb.get("db.engine").memories
    assert (memory.links, memory.backlinks) == (("db.pool",), ("runbook",))
    assert memory.written_with == ("db.pool",)
    assert kb.get("db.pool").memories[0].backlinks == ("db.engine",)


def test_requested_memory_is_complete_and_descendants_are_summarized(kb):
    long = "An opening line.\n" + "Detail. " * 2000 + "End"
    kb.set_many({"auth": long, "auth.method": "JWT", "auth.notes": long})
    first, method, notes = kb.get("auth").memories
    assert (first.value, method.value) == (long, "JWT")
    assert notes.truncated
    assert notes.value.startswith("An opening line.")
    assert [memory.value for memory in kb.get("auth", full=True).memories] == [long, "JWT", long]


def test_output_never_exceeds_the_budget(kb, shell):
    values = {
        f"area{n % 9}.part{n % 31}.k{n}": f"数据 value {n} " * (n % 20 + 1) for n in range(900)
    }
    kb.set_many(values | {"area1": "word " * 9000})
    assert count_tokens(shell("get").out) <= 1500
    for arguments in ([], ["--full"], ["area1"], ["area1", "--full"], ["area2.part3"]):
        for budget in (100, 700):
            text = shell("get", *arguments, "--budget", budget).out
            assert count_tokens(text) <= budget, (arguments, budget)
    result = kb.get()
    assert len(result.memories) + result.omitted == 901
    assert "not shown" in shell("get").out


def test_mistyped_key_gets_a_suggestion(kb):
    kb.set("auth.method", "JWT")
    for key in ("auth.metod", "method"):
        with pytest.raises(NotFoundError, match=r"Did you mean auth\.method"):
            kb.get(key)


def test_small_budget_truncates_a_long_value(kb):
    kb.set("long", "word " * 3000)
    for budget in range(1, 60):
        assert len(kb.get("long", budget=budget).memories[0].value) <= 4 * budget
