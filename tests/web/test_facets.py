"""The facet counts of `browse` and `activity`."""

import pytest

from keybook import KnowledgeBase
from tests.support import make_repository, write_file

ACCESS_KEY = "AKIA" + "Q7XK2M9ZR4TB6WVC"


@pytest.fixture
def kb(tmp_path):
    with KnowledgeBase.init(make_repository(tmp_path / "shop"), commit="auto") as opened:
        yield opened


def get_counts(result):
    return {facet.name: dict(facet.counts) for facet in result.facets}


def test_each_count_equals_the_number_of_keys_that_list_returns(kb):
    kb.set("ops.pager", "Page the lead #Ops/oncall", category="Runbook", source="Claude")
    kb.browse()
    kb.set("ops.rota", "Rotate weekly", tags=["ops"], source="claude", status="paused")
    counts = get_counts(kb.browse())
    assert counts == {
        "status": {"active": 1, "paused": 1},
        "category": {"runbook": 1},
        "tag": {"ops": 2, "ops/oncall": 1},
        "source": {"claude": 2},
    }
    for name, value_counts in counts.items():
        for value, count in value_counts.items():
            keys = kb.list(**{"tags" if name == "tag" else name: value}).keys
            assert len(keys) == count
            assert tuple(row.key for row in kb.browse(filters={name: value}).rows.items) == keys


@pytest.mark.parametrize("header", ["tags: [{}]", "category: {}", "source: {}", "title: Inline"])
def test_a_credential_is_not_a_facet_value(kb, header):
    write_file(kb.root / "leak.md", f"---\n{header.format(ACCESS_KEY)}\n---\nSee #{ACCESS_KEY}\n")
    for result in (kb.browse(), kb.activity(), kb.inspect("leak").memory.fields):
        assert ACCESS_KEY.lower() not in repr(result).lower()
