"""The optimizations for large stores give the same findings as a full serial check."""

import gc
import subprocess

import pytest

from benchmarks.synthetic import Corpus
from keybook.check import engine, parallel
from keybook.operations.review import store_findings
from tests.support import write_file

CONFLICTING = {"db.engine": "Postgres", "database.engine": "MySQL"}


def get_likely_keys(findings):
    return {
        (finding.rule, frozenset(finding.keys))
        for finding in findings
        if finding.confidence == "likely"
    }


@pytest.mark.parametrize("can_start", [True, False])
def test_workers_give_the_same_findings_as_one_process(kb, monkeypatch, can_start):
    last_pair = {"zone.queue.broker": "Kafka", "zones.queue.broker": "RabbitMQ"}
    kb.set_many(Corpus().generate_memories(150) | CONFLICTING | last_pair)
    serial_findings = kb.check(all=True).findings
    assert {("conflict", frozenset(pair)) for pair in (CONFLICTING, last_pair)} <= get_likely_keys(
        serial_findings
    )
    monkeypatch.setattr(engine, "_MIN_COST_PER_PROCESS", 100)
    monkeypatch.setattr(engine.os, "cpu_count", lambda: 3)
    if not can_start:
        monkeypatch.setattr(parallel.sys, "executable", str(kb.root / "missing"))
    local_chunks, compare = [], parallel._run_comparison_rules
    monkeypatch.setattr(
        parallel, "_run_comparison_rules", lambda *a: local_chunks.append(1) or compare(*a)
    )
    kb.index()  # drops the cached result
    assert kb.check(all=True).findings == serial_findings
    assert len(local_chunks) == (1 if can_start else 3)


def test_worker_does_not_import_from_the_working_directory(kb, repo, monkeypatch):
    write_file(repo / "pickle.py", "open('ran', 'w')")
    monkeypatch.chdir(repo)
    monkeypatch.setattr(engine, "_MIN_COST_PER_PROCESS", 100)
    monkeypatch.setattr(engine.os, "cpu_count", lambda: 2)
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(1) or start(*a, **k))
    kb.set_many(Corpus().generate_memories(10))
    assert started and not (repo / "ran").exists()


@pytest.mark.parametrize("limit", ["MAX_FULL_CHECK_SIZE", "MAX_FULL_CHECK_REVISED_KEYS"])
def test_status_tracks_changes_without_a_full_check(kb, monkeypatch, limit):
    monkeypatch.setattr(store_findings, limit, 0)
    kb.set("cache.engine", "Memcached")
    kb.set("cache.engine", "Valkey")
    kb.set_many(Corpus().generate_memories(30) | {"queue.broker": "RabbitMQ"})
    kb.set("runbooks.late", "Check the depth of the queue in RabbitMQ. See [[queue.alerts]].")
    steps = [
        lambda: kb.set_many(CONFLICTING),
        lambda: write_file(kb.root / "queue/broker.md", "Amazon SQS\n"),
        lambda: kb.set("queue.alerts", "Paged"),
        lambda: kb.set("db.engine", status="paused"),
    ]
    counts = []
    for step in steps:
        step()
        with monkeypatch.context() as patch:
            patch.setattr(store_findings, "_run_full_check", None)
            found = get_likely_keys(kb.status().findings)
        assert found == get_likely_keys(kb.check(all=True).findings)
        counts.append(len(found))
    assert counts == [2, 3, 2, 1]


@pytest.mark.parametrize("is_enabled", [True, False])
def test_check_restores_the_state_of_garbage_collection(kb, is_enabled):
    (gc.enable if is_enabled else gc.disable)()
    try:
        assert kb.set_many(CONFLICTING).findings
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()
