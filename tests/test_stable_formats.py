"""Identifiers and formats that users have stored, which a rename in the source must not change."""

import json
import sqlite3
from contextlib import closing

import pytest

from keybook.check.matching.classifier import load_model
from tests.support import run_git, write_file
from tools.checker_examples import DATA_DIRECTORY, replay_timeline

FINDING_IDS = {
    ("malformed", "broken"): "7450b1ea",
    ("secret", "leak"): "2456b876",
    ("broken-link", "links"): "a917f719",
    ("conflict", "database.engine"): "27da912c",
    ("stale", "queue.broker"): "a8a065b3",
    ("drift", "api.errors"): "b146ab74",
    ("drift", "auth.code"): "4bb0eb76",
}
JOURNAL_FIELDS = [
    ["author", "base", "branch", "op", "path", "store", "text", "time", "why", "written"],
    ["commit", "earlier", "op", "store"],
]
LOCAL_TABLES = {
    "episode_terms": "terms",
    "episodes": "number id project client task started ended outcome kept",
    "events": "episode time kind text",
    "feedback": "key useful useless",
    "reads": "key client count last",
    "sessions": "session last_used",
    "short_term": "id session key data version expires is_turn extra",
}


def create_findings(kb):
    """Return one finding of each rule, by rule."""
    repository = kb.root.parent
    write_file(repository / "src/api.py", "PORT = 1\n")
    write_file(repository / "src/auth.py", "def log_in(): ...\n")
    run_git(repository, "add", "src")
    run_git(repository, "commit", "-m", "Add code")
    kb.set("api.errors", "Errors are JSON.", about=["src/api.py"])
    kb.set("auth.code", "Log-in is in `src/auth.py`.")
    kb.set("queue.broker", "RabbitMQ")
    kb.set("runbooks.orders", "Check the depth of the orders queue in RabbitMQ.")
    kb.set("queue.broker", "Amazon SQS")
    kb.set_many({"db.engine": "Postgres", "database.engine": "MySQL", "links": "See [[no.key]]."})
    write_file(kb.root / "broken.md", "---\ntags: [a\n---\nText\n")
    write_file(kb.root / "leak.md", "Token: ghp_" + "a1B2c3" * 6 + "\n")
    run_git(repository, "rm", "-q", "src/api.py", "src/auth.py")
    return {(f.rule, min(f.keys)): f.id for f in kb.check(all=True).findings}


def test_finding_ids_are_stable(kb):
    assert create_findings(kb).items() >= FINDING_IDS.items()


def test_extracted_feature_names_equal_the_model_feature_names():
    """A renamed feature would count as 0 until `python -m tools.train_checker` is run."""
    expected_names, extracted_names = set(load_model().feature_names), set()
    for path in sorted((DATA_DIRECTORY / "timelines/training").glob("*.json")):
        writes = json.loads(path.read_text("utf-8"))["writes"]
        for example in replay_timeline("timelines", path.stem, writes):
            extracted_names.update(*(features for _, features, _ in example.candidates))
        if extracted_names >= expected_names or extracted_names - expected_names:
            break
    assert extracted_names == expected_names


def test_journal_field_names_are_stable(kb):
    kb.set("db.engine", "Postgres", why="Team choice")
    journal = list(filter(None, (kb.root.parent / ".git/kb/journal.jsonl").read_text().split("\n")))
    assert [sorted(json.loads(line)) for line in journal[-2:]] == JOURNAL_FIELDS


@pytest.mark.parametrize(
    ("operation", "expected_message"),
    [
        (lambda kb: kb.set("a.b", "two", why="Reason"), "kb: update a.b\n\nReason"),
        (lambda kb: kb.set("c", "three"), "kb: create c"),
        (lambda kb: kb.delete("a.b"), "kb: delete a.b"),
        (lambda kb: kb.move("a.b", "d"), "kb: move a.b to d\n\nKb-Move: a.b d"),
    ],
)
def test_commit_messages_are_stable(kb, operation, expected_message):
    kb.set("a.b", "one")
    operation(kb)
    assert run_git(kb.root.parent, "log", "-1", "--format=%B") == expected_message


def test_local_database_schema_is_stable(kb):
    kb.set("a", "one", session="s")
    (path,) = (kb.root.parent / ".git/kb").glob("local-*.db")
    with closing(sqlite3.connect(path)) as connection:
        query = (
            "SELECT t.name, group_concat(c.name, ' ') FROM sqlite_master t,"
            " pragma_table_info(t.name) c WHERE t.type = 'table' GROUP BY t.name"
        )
        assert dict(connection.execute(query)).items() >= LOCAL_TABLES.items()
