import pytest

from keybook import InvalidInputError
from tests.support import write_file


def search_keys(kb, query, **options):
    return [hit.key for hit in kb.search(query, **options).results]


@pytest.mark.parametrize(
    ("text", "queries"),
    [
        ("日志保存在Loki里三十天", ["日志", "loki", "日志保存在哪里？", "天"]),
        ("署名の鍵はボールトに保管する", ["鍵はどこ", "ボールト", "保管"]),
        ("데이터베이스는 매일 백업됩니다", ["데이터베이스", "백업은 언제?"]),
        ("Журналы хранятся тридцать дней", ["ЖУРНАЛЫ"]),
        ("सेवा का नाम भुगतान है", ["भुगतान"]),
        ("The café menu is Ｕｔｆ encoded", ["cafe", "CAFÉ", "utf"]),
        ("We build with C++ 20 and node 22.4.1", ["what's our C++ level?", "22.4.1", "building"]),
    ],
)
def test_finds_text_in_any_writing_system(kb, text, queries):
    kb.set_many({"expected": text, "other": "We write C and ship on Fridays at 4"})
    for query in queries:
        assert search_keys(kb, query)[:1] == ["expected"], query


@pytest.mark.parametrize(
    "query", ["NOT (", '"', "*", "a:b^", "NEAR(x y)", "", "\0", "\udcff", "'--"]
)
def test_punctuation_is_never_syntax(kb, query):
    kb.set("tool", "Gradle")
    assert search_keys(kb, query) == []


def test_only_current_live_values_rank(kb):
    kb.set_many({"db": "MongoDB", "paused": "MongoDB", "gone": "MongoDB"})
    kb.set("db", "Postgres")
    kb.set("paused", status="paused")
    kb.delete("gone")
    write_file(kb.root / "expired.md", "---\nexpires: 2020-01-01\n---\nMongoDB\n")
    assert search_keys(kb, "mongodb") == []
    assert search_keys(kb, "mongodb", at="HEAD~3") == ["db", "gone", "paused"]


def test_key_prefix_tag_and_category_filters(kb):
    kb.set("a.one", "Redis", tags=["Ops"], category="decision")
    kb.set("ab.two", "Redis", tags=["ops", "db"])
    assert search_keys(kb, "redis", under="a") == ["a.one"]
    assert search_keys(kb, "redis", tags=["OPS", "db"]) == ["ab.two"]
    assert search_keys(kb, "redis", category="decision") == ["a.one"]
    assert search_keys(kb, "", tags=["ops"]) == ["a.one", "ab.two"]


def test_each_project_sees_only_its_own(kb):
    kb.in_project("one").set("stack.web", "Django")
    kb.in_project("two").set("stack.web", "Rails")
    assert [hit.value for hit in kb.in_project("one").search("web stack").results] == ["Django"]
    assert kb.search("web stack").results == ()
    assert kb.search("web stack").other_projects == ("one", "two")
    assert len(search_keys(kb, "web stack", all_projects=True)) == 2


def test_a_long_memory_shows_its_matching_part(kb):
    kb.set("notes", "Filler goes here. " * 200 + "The pager is Opsgenie. " + "More filler. " * 200)
    (hit,) = kb.search("pager").results
    assert "The pager is Opsgenie." in hit.excerpt
    assert len(hit.excerpt) <= 801


@pytest.mark.parametrize("options", [{"limit": 0}, {"mode": "magic"}, {"query": "x" * 10_001}])
def test_invalid_options_are_rejected(kb, options):
    with pytest.raises(InvalidInputError):
        kb.search(**{"query": "x", **options})
