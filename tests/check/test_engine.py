import pytest

from keybook import InvalidInputError
from keybook.check.rules import RULE_NAMES, load_rule
from tests.check.helpers import append_settings, list_likely
from tests.support import write_file


def test_rules_can_be_advisory_or_off(kb, conflict):
    append_settings(kb, "check:\n  rules:\n    conflict: advisory\n")
    assert [f.confidence for f in kb.check(all=True).findings] == ["possible"]
    append_settings(kb, "    stael: off\n")
    with pytest.raises(InvalidInputError, match="stael"):
        kb.check(all=True)
    write_file(kb.root / "kb.yaml", "format: 1\ncheck: {rules: {conflict: off}}\n")
    assert kb.check(all=True).findings == ()


def test_projects_are_checked_separately(kb):
    kb.set("db.engine", "Postgres")
    other = kb.in_project("other")
    assert other.set("database.engine", "MySQL").findings == ()
    other.set("db.engine", "SQLite")
    assert list_likely(kb.check(all=True).findings) == [
        ("conflict", {"project.other.db.engine", "project.other.database.engine"})
    ]


def test_paused_memory_is_not_checked(kb):
    kb.set("db.engine", "Postgres", status="paused")
    assert kb.set("database.engine", "MySQL").findings == ()


@pytest.mark.parametrize(
    "piece", ["a/", "日志保存30天", "1e999 ms, 9999-99-99, ", "- Port 1 is open\n"]
)
def test_very_large_value_is_checked(kb, piece):
    kb.set_many({"dump": piece * 20_000, "guide": "RabbitMQ"})
    kb.set("dump", "Gone")
    assert kb.check(all=True).passed


def test_each_rule_name_loads_the_module_with_that_name():
    assert tuple(load_rule(name).NAME for name in RULE_NAMES) == RULE_NAMES
