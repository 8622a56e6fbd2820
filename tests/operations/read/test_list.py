"""Key completion."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st


@pytest.fixture
def large_kb(kb):
    keys = [f"{a}.{b}{n}" for a in ("api", "app.web", "app-x") for b in "pq" for n in range(25)]
    kb.set_many(dict.fromkeys([*keys, "api", "apple", "zone.deep.only"], "x"))
    return kb


def test_completion_collapses_subtrees_only_above_the_limit(large_kb):
    assert large_kb.complete("a").keys == ("api", "api.", "app-x.", "app.", "apple")
    assert large_kb.complete("z").keys == ("zone.deep.only",)
    assert len(large_kb.complete("app.").keys) == 50
    assert large_kb.in_project("other").complete("a").keys == ()


@settings(derandomize=True, deadline=None, suppress_health_check=list(HealthCheck), database=None)
@given(st.data())
def test_completion_leads_to_every_key(large_kb, data):
    key = data.draw(st.sampled_from(large_kb.list().keys))
    start = key[: data.draw(st.integers(0, len(key)))]
    completions = large_kb.complete(start).keys
    assert all(each.startswith(start) for each in completions)
    assert any(key == each or (each.endswith(".") and key.startswith(each)) for each in completions)
