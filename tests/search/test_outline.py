from hypothesis import given, settings
from hypothesis import strategies as st

from keybook.search.outline import build_outline

KEYS = st.lists(st.sampled_from(["a", "a-b", "bb", "数据", "long_name"]), min_size=1, max_size=4)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.dictionaries(KEYS.map(".".join), st.text(max_size=60), max_size=60), st.integers(8, 400))
def test_stays_in_budget_and_accounts_for_every_memory(summaries, budget):
    rows = build_outline(summaries, "", budget)
    assert sum(row.estimate_tokens() for row in rows) <= budget
    rows_with_text = [row for row in rows if row.text is not None]
    assert all(summaries[row.key] == row.text for row in rows_with_text)
    name_only_count = sum(
        row.text is None and not row.folded and row.key in summaries for row in rows
    )
    assert not rows or len(rows_with_text) + name_only_count + sum(
        row.folded for row in rows
    ) == len(summaries)


def test_wide_subtree_does_not_prevent_expanding_others():
    summaries = {f"wide.k{n}": "value" for n in range(5000)} | {
        "db.engine": "MySQL",
        "db.port": "3306",
    }
    rows = build_outline(summaries, "", 100)
    assert [row.text for row in rows if row.key.startswith("db.")] == ["MySQL", "3306"]
    assert rows[-1].name == "…"
    assert rows[-1].folded > 4900
