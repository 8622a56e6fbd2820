"""A long-lived process ranks like a new one, whatever changed between its searches."""

import random
import time

from keybook import KnowledgeBase
from keybook.store.index import postings
from tests.support import run_git, write_file

WORDS = ["cache", "queue", "retry", "limit", "deploy", "token", "region", "backup"]


def get_ranking(kb, query):
    hits = kb.search(query, explain=True).results
    return [(hit.key, hit.value, hit.previous, hit.explain) for hit in hits]


def test_a_warm_cache_and_updated_postings_equal_a_rebuilt_index(kb, repo, monkeypatch):
    monkeypatch.setattr(postings, "_CHUNK_SIZE", 8)
    generator = random.Random(2)
    other_process = KnowledgeBase.open(repo, embedder=False)
    for _ in range(30):
        key = f"{generator.choice(WORDS[:3])}.{generator.choice(WORDS)}"
        value = " ".join(generator.choices(WORDS, k=generator.choice([2, 5, 200])))
        action = generator.choice(["set", "set", "other", "edit", "delete", "commit"])
        path = kb.root / f"{key.replace('.', '/')}.md"
        if action in ("set", "other"):
            (kb if action == "set" else other_process).set(key, value)
        elif action == "edit":
            write_file(path, value)
        elif action == "delete":
            path.unlink(missing_ok=True)
        else:
            run_git(repo, "add", "-A")
            run_git(repo, "commit", "-q", "--allow-empty", "-m", "Edit by hand")
        with KnowledgeBase.open(repo, embedder=False) as new_process:
            assert get_ranking(kb, "cache retry") == get_ranking(new_process, "cache retry")
    rankings = [get_ranking(kb, f"{word} token") for word in WORDS]
    assert all(rankings)
    kb.index()
    assert rankings == [get_ranking(kb, f"{word} token") for word in WORDS]


def test_a_cached_result_expires(kb, monkeypatch):
    kb.set("freeze", "Deploys are frozen", ttl="1h")
    assert kb.search("frozen").results
    later = time.time() + 7200
    monkeypatch.setattr(time, "time", lambda: later)
    assert not kb.search("frozen").results
