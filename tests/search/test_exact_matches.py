"""Exact keys, dates and identifiers, prefixes, front matter values and tags in search."""

import random

import pytest

from keybook.search.relevance import CANDIDATE_POOL_SIZE
from tests.support import write_file


def search_keys(kb, query, **options):
    return [hit.key for hit in kb.search(query, **options).results]


@pytest.mark.parametrize(
    ("query", "exact_text", "similar_text"),
    [
        ("2031-03-04", "The freeze ends on 2031-03-04", "2031-04-03"),
        ("2031-03-04", "Restarted at 2031-03-04T10:15Z", "2031-04-03 or 2031-03-05"),
        ("what happened on 2031-03-04?", "2031-03-04: an outage", "It happened on 2031-04-03"),
        ("4 March 2031", "The audit is on 4 March, 2031", "4 April 2031, not March"),
        ("PAY-4821", "Refunds fail, see pay-4821", "PAY-4822 and OPS-4821"),
        ("PAY-4821 status", "Closed as PAY-4821.", "Status of PAY-48210, PAY-1 and OPS-4821"),
        ("1.2.3", "Pinned to v1.2.3", "4.1.2.3 and 1.3.2"),
        ("`max_retry_count`", "Raise MAX_RETRY_COUNT first", "The max count of each retry"),
        ("maxRetryCount", "Raise maxRetryCount first", "The max count of each retry"),
        ("src/auth/token.py", "Edit src/auth/token.py", "src/token/auth.py, token.py"),
        ("kube-proxy", "We restart kube-proxy", "The proxy of kube"),
        ("Öl-42", "Siehe öl-42", "42 Öl"),
    ],
)
def test_the_exact_identifier_is_first(kb, query, exact_text, similar_text):
    filler = " Other words make this text long." * 10
    kb.set("z", exact_text + filler, importance=0)
    for number in range(CANDIDATE_POOL_SIZE + 5):
        write_file(kb.root / f"a/k{number}.md", f"{similar_text}; {similar_text}")
    results = kb.search(query, explain=True).results
    assert results[0].key == "z"
    assert results[0].score == pytest.approx(sum(results[0].explain.values()))
    assert len(results) == 10


def test_an_identifier_matches_a_key_with_other_separators(kb):
    kb.set_many({"daily.2031.03.04": "Rain", "daily.2031.04.03": "Sun until 03 or 04"})
    assert search_keys(kb, "2031-03-04")[0] == "daily.2031.03.04"


def test_a_minor_identifier_does_not_decide_a_long_query(kb):
    kb.set_many(
        {
            "refunds.approval": "Refunds above the threshold need approval from two finance leads",
            **{f"layout.k{n}": f"Module {n} is in src/app" for n in range(8)},
        }
    )
    query = "who gives approval for refunds above the finance threshold in src/app?"
    assert search_keys(kb, query)[0] == "refunds.approval"


def test_the_current_value_outranks_an_exact_mention_of_the_old_one(kb):
    kb.set("api.host", "old.example.com")
    kb.set("notes.dns", "The API host is old.example.com")
    kb.set("api.host", "new.example.org")
    assert search_keys(kb, "is the api host old.example.com?")[0] == "api.host"


def test_every_key_finds_its_own_memory_first(kb):
    generator = random.Random(1)
    words = ["topic", "topics", "the", "a", "v2", "pod", "pod-export", "pod_export", "2031", "_"]
    keys = sorted(
        {".".join(generator.choices(words, k=generator.randint(1, 3))) for _ in range(90)}
    )
    kb.set_many({key: " ".join(generator.choices(keys, k=6)) for key in keys})
    for key in keys:
        for query in (key, key.upper(), f"`{key}`", key.replace(".", "/") + ".md"):
            assert search_keys(kb, query)[0] == key, query


def test_an_exact_key_obeys_the_project_and_the_filters(kb):
    kb.set_many({"db.engine": "Postgres", "notes.db": "See db.engine"})
    web = kb.in_project("web")
    web.set_many({"db.engine": "MySQL", "db.engine.tuning": "db engine, db.engine"})
    assert search_keys(web, "db.engine")[0] == "project.web.db.engine"
    assert search_keys(kb, "db.engine", under="notes") == ["notes.db"]
    kb.set("db.engine", status="archived")
    assert search_keys(kb, "db.engine") == ["notes.db"]


@pytest.mark.parametrize("word", ["scheduling", "templates", "ansible", "PAY-4821", "ops.cron"])
def test_every_prefix_of_a_word_matches_while_typing(kb, word):
    kb.set_many(
        {
            "ops.cron": "Scheduling uses templates from Ansible, see PAY-4821",
            "other": "The temple has a temp worker and an answer",
        }
    )
    for length in range(1, len(word) + 1):
        assert "ops.cron" in search_keys(kb, word[:length], prefix=True), word[:length]


def test_a_single_unknown_word_is_completed_without_the_prefix_option(kb, shell):
    kb.set_many({"a": "The schema", "b": "A template", "c": "A temp file"})
    assert search_keys(kb, "sch") == ["a"]
    assert search_keys(kb, "templ") == ["b"]
    assert search_keys(kb, "temp") == ["c"]
    results = shell("search", "temp", "--prefix", "--json").json["results"]
    assert [hit["key"] for hit in results] == ["c", "b"]


@pytest.mark.parametrize(
    ("header", "query", "excerpt"),
    [
        ("contact: Marigold Finch", "marigold", "Marigold Finch"),
        ("aliases: [Invoicing, Dunning]", "dunning", "Dunning"),
        ("type: feedback", "feedback", "feedback"),
        ("owner: {team: {name: Kestrel}}", "kestrel", "Kestrel"),
        ("ticket: PAY-4821", "PAY-4821", "PAY-4821"),
    ],
)
@pytest.mark.parametrize("body", ["", "An unrelated text.\n"])
def test_front_matter_values_are_found_and_shown(kb, header, query, excerpt, body):
    write_file(kb.root / "note.md", f"---\n{header}\n---\n{body}")
    kb.set("other", "PAY-4822 and OPS-4821")
    hit = kb.search(query).results[0]
    assert hit.key == "note"
    assert excerpt in hit.excerpt


def test_a_ticket_in_the_source_is_an_exact_match(kb):
    kb.set("refunds.limit", "500 euros", source="PAY-4821")
    kb.set("tickets.pay", "PAY-4822 and OPS-4821")
    assert search_keys(kb, "PAY-4821")[0] == "refunds.limit"


def test_a_credential_in_front_matter_is_redacted_in_the_excerpt(kb):
    write_file(kb.root / "note.md", "---\ndb_password: h4Xq9zLm2Rt8Vw\n---\n")
    (hit,) = kb.search("password").results
    assert "[redacted]" in hit.excerpt
    assert "h4Xq9" not in repr(hit)


def test_tag_filters_match_inline_nested_and_hash_prefixed_tags(kb):
    kb.set("inline", "Rotate keys #security")
    kb.set("code", "Rotate `#security`")
    kb.set("nested", "Rotate shifts", tags=["ops/oncall"])
    write_file(kb.root / "hashed.md", '---\ntags: ["#infra"]\n---\nRotate disks\n')
    for tag, expected in {
        "security": ["inline"],
        "ops": ["nested"],
        "ops/oncall": ["nested"],
        "oncall": [],
        "infra": ["hashed"],
        "#Infra": ["hashed"],
    }.items():
        assert search_keys(kb, "rotate", tags=[tag]) == expected, tag


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Łodzi", "lodzi"),
        ("ışık", "isik"),
        ("IŞIK", "ışık"),
        ("Søren", "soren"),
        ("œuvre", "oeuvre"),
    ],
)
def test_letters_without_a_decomposition_match_their_base_letters(kb, text, query):
    kb.set("note", text)
    assert search_keys(kb, query) == search_keys(kb, text) == ["note"]
