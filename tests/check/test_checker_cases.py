"""The checker reads everything, ignores parallel facts, and agrees with itself."""

import pytest

from keybook import KnowledgeBase
from keybook.check.claims.lexicon import get_lexicon
from keybook.check.claims.parser import parse_memory
from keybook.check.matching import candidates
from keybook.check.matching.edits import list_edits
from keybook.model.settings import CheckSettings
from tests.check.helpers import list_likely, list_pairs
from tests.support import clone_repository

BROKER_KEY = "queue.broker"
DEPENDANT_KEY = "runbooks.late"
DEPENDANT = "Check the depth of the orders queue in RabbitMQ."
STALE_FINDING = ("stale", {BROKER_KEY, DEPENDANT_KEY})


def replace_broker(kb, memories):
    """Store `memories`, change the broker from RabbitMQ to SQS, and return that write's result."""
    kb.set_many({BROKER_KEY: "RabbitMQ", **memories})
    kb.snapshot("before")
    return kb.set(BROKER_KEY, "Amazon SQS")


def summarize_findings(findings):
    return sorted((finding.id, finding.rule, finding.confidence) for finding in findings)


def test_each_of_600_dependants_is_found(shell, kb):
    dependants = {
        f"services.worker{index}": f"Worker {index} consumes its jobs from RabbitMQ."
        for index in range(600)
    }
    replace_broker(kb, dependants)
    for result in (kb.check("before"), kb.check(all=True)):
        stale_keys = {
            key for rule, keys in list_likely(result.findings) if rule == "stale" for key in keys
        }
        assert len(stale_keys & dependants.keys()) == 600
    assert shell("check", "--base", "before").code == 1


def test_dependant_is_found_after_70_past_mentions(kb):
    past_mentions = {
        f"archive.service{index}": f"Service {index} used RabbitMQ until 2021."
        for index in range(70)
    }
    written = replace_broker(kb, {**past_mentions, DEPENDANT_KEY: DEPENDANT})
    for result in (written, kb.check("before"), kb.check(all=True)):
        assert list_likely(result.findings) == [STALE_FINDING]


def test_claim_on_line_401_is_found(kb):
    lines = [f"- Step {index}: inspect shelf {index} of the warehouse." for index in range(400)]
    written = replace_broker(kb, {DEPENDANT_KEY: "\n".join([*lines, f"- {DEPENDANT}"])})
    for result in (written, kb.check("before"), kb.check(all=True)):
        assert list_likely(result.findings) == [STALE_FINDING]
        assert result.findings[0].places[0].line == 401


def test_dependant_is_likely_stale_after_six_later_edits(kb):
    replace_broker(kb, {DEPENDANT_KEY: DEPENDANT})
    for consumer_count in range(2, 8):
        kb.set(BROKER_KEY, f"Amazon SQS, with {consumer_count} consumers")
    for result in (kb.check("before"), kb.check(all=True)):
        assert list_likely(result.findings) == [STALE_FINDING]


def test_shallow_clone_reports_the_history_that_it_could_not_read(kb, repo, tmp_path):
    replace_broker(kb, {DEPENDANT_KEY: DEPENDANT})
    with KnowledgeBase.open(clone_repository(repo, tmp_path / "ci", "--depth=1")) as shallow_kb:
        result = shallow_kb.check(all=True)
    assert not result.passed
    assert "shallow" in result.incomplete and "git fetch --unshallow" in result.incomplete


COMPATIBLE_MEMORIES = {
    "test commands": {
        "tests.mysql": "Tests (MySQL): `make test-mysql`",
        "tests.sqlite": "Tests (SQLite): `make test-sqlite`",
    },
    "socket paths": {
        "env.docker_socket": "Custom Docker socket path",
        "env.podman_socket": "Custom Podman socket path",
    },
    "equivalent rules": {
        "process.merge": "Only merge after CI passes.",
        "rules.ci": "Never merge before CI passes.",
    },
    "numbered requirements": {
        "requirements.1": "The console shall list all routes.",
        "requirements.2": "The console shall list all active vehicles.",
    },
    "frameworks": {
        "frontend.framework": "Next.js 14 with App Router",
        "testing.frameworks": "Jest and React Testing Library",
    },
    "columns": {
        "comments.id": "UUID PRIMARY KEY",
        "comments.post_id": "UUID REFERENCES posts(id)",
    },
    "HTML comment": {
        "ci.notes": "<!-- CI runs on Jenkins. -->",
        "ci.provider": "CI runs on GitHub Actions.",
    },
}


@pytest.mark.parametrize("step", [1, -1], ids=["forward", "reversed"])
@pytest.mark.parametrize("name", COMPATIBLE_MEMORIES)
def test_compatible_memories_have_no_finding(kb, name, step):
    for key, value in list(COMPATIBLE_MEMORIES[name].items())[::step]:
        assert kb.set(key, value).findings == ()
    assert kb.check(all=True).findings == ()


def test_version_change_does_not_affect_an_unrelated_number(kb):
    kb.set("db.neo4j", "Version 5.26+")
    kb.set("tests.empty", "pytest returns exit code 5 when it collects no tests.")
    assert kb.set("db.neo4j", "Version 6.0+").findings == ()
    assert kb.check(all=True).findings == ()


@pytest.mark.parametrize("step", [1, -1], ids=["forward", "reversed"])
def test_negated_category_conflicts_with_a_required_member(kb, step):
    memories = {
        "testing.command": "`make test` needs no database",
        "setup.services": "The test suite requires a reachable Neo4j",
    }
    first, second = list(memories.items())[::step]
    kb.set(*first)
    for result in (kb.set(*second), kb.check(all=True)):
        assert list_pairs(result.findings) == [("conflict", set(memories))]


@pytest.mark.parametrize(
    ("source", "destination"), [("db", "storage.db"), ("queue", "jobs"), ("runbooks", "guides")]
)
def test_move_with_no_other_change_passes(shell, kb, conflict, source, destination):
    replace_broker(kb, {DEPENDANT_KEY: DEPENDANT})
    kb.snapshot("unmoved")
    assert shell("move", source, destination).code == 0
    reply = shell("check", "--base", "unmoved")
    assert reply.code == 0, reply.out


def test_accepted_conflict_stays_resolved_after_a_move(kb, conflict):
    kb.resolve(conflict.id, accept=True)
    kb.snapshot("accepted")
    for result in (kb.move("db", "storage.db"), kb.check("accepted"), kb.check(all=True)):
        assert result.findings == ()


@pytest.mark.parametrize(("source", "destination"), [("queue", "jobs"), ("runbooks", "guides")])
def test_accepted_stale_finding_stays_resolved_after_a_move(kb, source, destination):
    (finding,) = replace_broker(kb, {DEPENDANT_KEY: DEPENDANT}).findings
    kb.resolve(finding.id, accept=True)
    for result in (kb.move(source, destination), kb.check("before"), kb.check(all=True)):
        assert result.findings == ()


@pytest.mark.parametrize(
    "changes",
    [
        {"database.engine": "MySQL"},
        {BROKER_KEY: "Amazon SQS"},
        {"faq.login": "Sessions time out after 1 hour."},
        {"auth.session.timeout": "30 min"},
        {"database.engine": "MySQL", BROKER_KEY: "Amazon SQS"},
        {"log.level": "debug", "logging.level": "info"},
    ],
    ids="+".join,
)
def test_write_agrees_with_the_following_check(kb, changes):
    kb.set_many(
        {
            "db.engine": "Postgres",
            BROKER_KEY: "RabbitMQ",
            DEPENDANT_KEY: DEPENDANT,
            "auth.session.timeout": "15 min",
            "support.logout": "An idle session ends after 15 minutes.",
        }
    )
    assert kb.check(all=True).findings == ()
    kb.snapshot("before")
    expected = summarize_findings(kb.set_many(changes).findings)
    assert expected
    for result in (kb.check(), kb.check("before"), kb.check(all=True)):
        assert summarize_findings(result.findings) == expected, result.compared


def test_rewriting_a_long_memory_still_finds_each_dependant(kb, monkeypatch):
    monkeypatch.setattr(candidates, "_MAX_EXHAUSTIVE_PAIRS", 10)
    topics = ("order", "invoice", "email", "audit", "refund", "export", "image", "report")
    queues = "\n".join(f"- The broker for {topic} jobs is RabbitMQ." for topic in topics)
    dependants = {
        f"workers.{x}": f"The {x} worker consumes its jobs from RabbitMQ." for x in topics
    }
    kb.set_many({"queue.routing": queues, **dependants})
    findings = kb.set("queue.routing", queues.replace("RabbitMQ", "Amazon SQS")).findings
    assert {key for finding in findings for key in finding.keys} >= dependants.keys()


def test_a_removed_name_is_quoted_before_a_common_word():
    before, after, other = (
        parse_memory("ci.db", value, get_lexicon(CheckSettings()))
        for value in ("Tests run against Postgres.", "", "Run tests with Postgres.")
    )
    (edit,) = list_edits(before, after)
    assert edit.find_removed_text(other.claims[0]) == "Postgres"


def test_repairing_front_matter_removes_no_claim(kb):
    kb.set("ops.rota", "The pager rota is in Opsgenie, and its tags go to Grafana.")
    (kb.root / "port.md").write_text("---\ntags: [Grafana, platform\n---\nThe port is 80.\n")
    kb.commit()
    assert kb.edit("port", lambda data: data.replace(b"platform", b"platform]")).findings == ()
