from tests.check.helpers import list_rule_names


def test_equivalent_key_and_value_are_a_duplicate(kb):
    kb.set_many({"db.engine": "PostgreSQL 16", "a.on": "true"})
    assert list_rule_names(kb.set("database.engine", "Postgres 16").findings) == ["duplicate"]
    assert kb.set("b.on", "true").findings == ()
