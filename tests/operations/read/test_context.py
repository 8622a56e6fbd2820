import pytest

from keybook.model.globs import covers_path
from keybook.model.token_count import count_tokens
from tests.support import run_kb_process


def test_context_includes_every_section(kb):
    kb.set_many({f"filler.k{n}": f"Padding number {n}" for n in range(300)})
    kb.set("login.limit", "Five login attempts a minute")
    kb.set("rules.money", "Amounts are integer cents", importance=0.9)
    kb.set("api.style", "Handlers return dataclasses", about=["src/api/**/*.py"])
    kb.set_many({"queue.broker": "RabbitMQ", "runbook": "Open the RabbitMQ console."})
    (finding,) = kb.set("queue.broker", "Kafka").findings
    result = kb.context("throttle the login", paths=["src/api/login.py"], budget=300)
    assert {"login.limit", "rules.money", "api.style", "queue.broker"} <= set(result.keys)
    assert "Kafka (past value: RabbitMQ)" in result.text
    assert finding.id in result.text
    assert f"Left out: {result.omitted} of 305" in result.text


def test_context_never_exceeds_the_budget(kb):
    kb.set_many(
        {f"a.k{n}": f"缓存 cache {n} " * (n * 7 % 90 + 1) for n in range(200)}, importance=1
    )
    for budget in (1, 7, 20, 60, 150, 1000):
        for query in (None, "cache"):
            result = kb.context(query, budget=budget)
            assert count_tokens(result.text) == result.tokens <= budget
            assert all(key in result.text for key in result.keys)
            assert result.keys or budget < 150


def test_near_duplicates_are_removed_unless_numbers_differ(kb):
    text = "Nightly backups of the orders database go to cold storage and stay for {} days"
    kb.set_many({"a": text.format(30), "b": f"The {text.format(30)}.", "c": text.format(90)})
    kb.set_many({"x.on": "true", "y.on": "true"})
    assert sorted(kb.context().keys) == ["a", "c", "x.on", "y.on"]


@pytest.mark.parametrize(
    ("pattern", "path", "covered"),
    [
        ("src/api", "src/api/login.py", True),
        ("./src/api/login.py", "src", True),
        ("src/**/*.py", "src/app.py", True),
        ("*.sql", "db/schema.sql", True),
        ("src/api", "src/apiary.py", False),
    ],
)
def test_about_pattern_matches_path(pattern, path, covered):
    assert covers_path(pattern, path) == covered


def test_with_no_store_it_prints_one_line_and_succeeds(repo):
    reply = run_kb_process(repo, "context")
    assert (reply.code, reply.out.count("\n"), reply.err) == (0, 1, "")
    assert not (repo / "kb").exists()


@pytest.mark.parametrize(
    "memories",
    [
        dict.fromkeys(("prod.db", "staging.db"), "PostgreSQL 16 on RDS with daily snapshots"),
        {"a": "The gateway calls billing at start", "b": "Billing calls the gateway at start"},
        {
            key: f"Nightly backups of the orders database go to cold storage in {city} by law"
            for key, city in (("a", "Dublin"), ("b", "Frankfurt"))
        },
    ],
)
def test_another_subject_order_or_name_is_not_a_duplicate(kb, memories):
    kb.set_many(memories)
    assert set(kb.context().keys) == set(memories)


def test_repository_root_matches_every_about_path(kb, repo):
    kb.set("api.errors", "Errors are typed", about=["src/api"])
    for path in (".", str(repo)):
        assert "## About these files\n- api.errors" in kb.context(paths=[path]).text


@pytest.mark.parametrize("pair", [("allows", "denies"), ("precedes", "follows"), ("<", ">")])
def test_one_differing_word_is_not_a_duplicate(kb, pair):
    text = "The nightly export job for archived customer orders {} manual review by billing staff"
    kb.set_many({"a": text.format(pair[0]), "b": text.format(pair[1])})
    assert set(kb.context().keys) == {"a", "b"}


def test_hand_written_credential_is_redacted(kb):
    token = "ghp_" + "x7Kq9" * 7 + "Z"
    (kb.root / "deploy.md").write_text(f"Deploy with {token}\n")
    for query in (None, "deploy"):
        text = kb.context(query).text
        assert "Deploy with" in text and "x7Kq9" not in text


def test_last_of_many_query_terms_counts(kb):
    kb.set("mail.provider", "Postmark")
    query = " ".join(f"w{number}" for number in range(1500)) + " postmark"
    assert [hit.key for hit in kb.search(query).results] == ["mail.provider"]
    assert "## For this task\n- mail.provider" in kb.context(query).text
