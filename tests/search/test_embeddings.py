import json
import os
import random
import sqlite3
import string
import threading
import zlib
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from keybook import KnowledgeBase, OnnxEmbedder, OpenAIEmbedder
from keybook.operations.admin import init
from keybook.search.embeddings import vector_cache, vector_index
from keybook.search.embeddings.embedders import DEFAULT_MODEL
from keybook.search.embeddings.model_files import locate_hub_model
from tests.support import clone_repository, run_git, run_kb_process, write_file

FACTS = {
    "auth.method": "Users sign in with a passkey",
    "billing.provider": "Stripe charges the cards",
    "office.pet": "A golden retriever visits on Fridays",
}


class TrigramEmbedder:
    """An embedder that counts trigrams, and records its inputs."""

    name = "trigrams"

    def __init__(self):
        self.embedded_texts = []
        self.is_unblocked = threading.Event()
        self.is_unblocked.set()

    def embed(self, texts):
        assert self.is_unblocked.wait(30)
        self.embedded_texts += texts
        return [self.count_trigrams(text.lower()) for text in texts]

    @staticmethod
    def count_trigrams(text):
        counts = [0] * 512
        for index in range(len(text) - 2):
            counts[zlib.crc32(text[index : index + 3].encode()) % 512] += 1
        return counts


@pytest.fixture(scope="module")
def model():
    embedder = OnnxEmbedder()
    try:
        embedder.embed(["ready?"])
    except Exception as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"the model is unavailable: {error}")
    return embedder


def test_default_model_finds_semantic_matches(model, repo, monkeypatch, tmp_path):
    monkeypatch.setattr(init, "has_semantic_extra", lambda: True)
    kb = KnowledgeBase.init(repo, commit="auto")
    assert DEFAULT_MODEL in (kb.root / "kb.yaml").read_text()
    kb.set_many(FACTS)
    result = kb.search("is there a dog?", explain=True)
    assert (result.mode, result.results[0].key) == ("hybrid", "office.pet")
    assert result.results[0].score == pytest.approx(sum(result.results[0].explain.values()))
    assert kb.search("is there a dog?", mode="lexical").results == ()
    assert kb.search("qzxv wkjh").results == ()
    assert "office.pet" in kb.context("is there a dog?").keys
    assert kb.search("is there a dog?", at="HEAD").results[0].key == "office.pet"
    monkeypatch.delenv("KB_EMBEDDER")
    fresh = run_kb_process(
        clone_repository(repo, tmp_path / "fresh"), "search", "is there a dog?", "--json"
    ).json
    assert [(hit["key"], hit["score"]) for hit in fresh["results"]] == [
        (hit.key, hit.score) for hit in result.results
    ]


def test_model_loads_from_a_directory(model, kb, repo):
    model_directory = Path(locate_hub_model(DEFAULT_MODEL, False).tokenizer_path).parent
    kb.set_many(FACTS)
    results = (
        KnowledgeBase.open(repo, embedder=str(model_directory))
        .search("who takes our payments?")
        .results
    )
    assert results[0].key == "billing.provider"


def test_only_new_texts_are_embedded_and_never_by_a_write(kb, repo):
    embedder = TrigramEmbedder()
    store = KnowledgeBase.open(repo, embedder=embedder)
    store.set_many(FACTS)
    assert embedder.embedded_texts == []
    store.search("passkeys")
    run_git(repo, "checkout", "-qb", "other")
    store.set("office.pet", "A cat")
    store.search("passkeys")
    run_git(repo, "checkout", "-q", "main")
    store.index()
    KnowledgeBase.open(repo, embedder=embedder).search("passkeys")
    assert sorted(text for text in embedder.embedded_texts if ": " in text) == [
        "auth method: Users sign in with a passkey",
        "billing provider: Stripe charges the cards",
        "office pet: A cat",
        "office pet: A golden retriever visits on Fridays",
    ]


def test_non_blocking_search_is_lexical_while_embedding(kb, repo):
    kb.set_many(FACTS)
    embedder = TrigramEmbedder()
    embedder.is_unblocked.clear()
    with KnowledgeBase.open(repo, embedder=embedder, wait=False) as server:
        result = server.search("stripe")
        assert (result.mode, result.results[0].key) == ("lexical", "billing.provider")
        assert "not ready" in result.notices[0]
        assert server.set("a", "b").commit
        embedder.is_unblocked.set()
        assert server.search("stripe", wait=True).mode == "hybrid"


def test_first_non_blocking_search_of_small_store_equals_blocking_search(kb, repo, monkeypatch):
    monkeypatch.setattr(
        vector_index, "_WORKER_TIMEOUT_SECONDS", 30
    )  # a busy machine must not fail the test
    kb.set_many(FACTS)
    with KnowledgeBase.open(repo, embedder=TrigramEmbedder(), wait=False) as server:
        first = server.search("stripe")
    assert first.mode == "hybrid"
    assert first == KnowledgeBase.open(repo, embedder=TrigramEmbedder()).search("stripe")


def test_missing_model_falls_back_to_lexical_with_a_notice(kb, repo, tmp_path):
    kb.set_many(FACTS)
    for store in (kb, KnowledgeBase.open(repo, embedder=str(tmp_path))):
        result = store.search("stripe", mode="hybrid")
        assert (result.mode, result.results[0].key) == ("lexical", "billing.provider")
        assert "lexical" in result.notices[0]


def test_doctor_reports_an_embedder_that_fails(kb, repo, tmp_path):
    for embedder, is_ok in ((TrigramEmbedder(), True), (OnnxEmbedder(str(tmp_path)), False)):
        with KnowledgeBase.open(repo, embedder=embedder) as store:
            (diagnosis,) = (check for check in store.doctor().checks if check.name == "search")
        assert (diagnosis.ok, diagnosis.detail == "hybrid") == (is_ok, is_ok)


def test_corrupt_vector_cache_is_rebuilt(kb, repo):
    kb.set_many(FACTS)
    write_file(kb.root / ".local/vectors.db", b"garbage!" * 900)
    assert KnowledgeBase.open(repo, embedder=TrigramEmbedder()).search("stripe").mode == "hybrid"


@pytest.fixture
def endpoint():
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append((self.path, self.headers["Authorization"], body["model"]))
            rows = [
                {"index": n, "embedding": TrigramEmbedder.count_trigrams(t)}
                for n, t in enumerate(body["input"])
            ]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"data": rows[::-1]}).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", requests
        server.shutdown()


def test_an_openai_compatible_endpoint(kb, repo, endpoint):
    url, requests = endpoint
    kb.set_many(FACTS)
    store = KnowledgeBase.open(repo, embedder=OpenAIEmbedder("small", url, "made-up"))
    assert store.search("goldenretriever visitsonfridays").results[0].key == "office.pet"
    assert set(requests) == {("/v1/embeddings", "Bearer made-up", "small")}


def test_only_user_settings_can_configure_an_endpoint(kb, shell, endpoint, monkeypatch, tmp_path):
    url, requests = endpoint
    kb.set_many(FACTS)
    monkeypatch.delenv("KB_EMBEDDER")
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai-alone")
    write_file(kb.root / "kb.yaml", f"format: 1\nembedder: openai:small@{url}\n")
    assert (shell("search", "stripe", "--json").json["mode"], requests) == ("lexical", [])
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    write_file(tmp_path / "keybook/settings.yaml", f"embedder: openai:small@{url}\n")
    assert shell("search", "stripe", "--json").json["mode"] == "hybrid"
    assert {authorization for _, authorization, _ in requests} == {None}


def test_vector_cache_size_is_bounded(kb, repo, monkeypatch):
    monkeypatch.setattr(vector_cache, "_MIN_SPARE_VECTORS", 2)
    kb.set("lasting", "Never changes")
    embedder = TrigramEmbedder()
    for number in range(20):
        kb.set("changing", f"Text number {number}")
        with KnowledgeBase.open(repo, embedder=embedder) as store:
            store.search("text")
    with closing(sqlite3.connect(kb.root / ".local/vectors.db")) as db:
        assert db.execute("SELECT count(*) FROM vectors").fetchone()[0] <= 9
    assert embedder.embedded_texts.count("lasting: Never changes") == 1


def get_ranking(repo, embedder, query="passkey number 7"):
    with KnowledgeBase.open(repo, embedder=embedder) as store:
        result = store.search(query, explain=True)
    assert result.mode == "hybrid"
    return [(hit.key, hit.explain) for hit in result.results]


@pytest.fixture
def matrix_path(kb, repo, monkeypatch):
    """Fill the store, and return the path of its cached matrix."""
    monkeypatch.setattr(vector_index, "_MIN_CACHED_MATRIX_SIZE", 2)
    kb.set_many({**FACTS, "office.manual": "Water the plants. " * 90 + "\n\nKeep the passkey."})
    get_ranking(repo, TrigramEmbedder())
    (path,) = (kb.root / ".local").glob("*-matrix")
    return path


def test_cached_matrix_ranks_as_the_vector_rows_after_writes(kb, repo, matrix_path):
    content = matrix_path.read_bytes()
    kb.set("office.pet", "A cat with passkey number 7")
    kb.delete("auth.method")
    ranking = get_ranking(repo, TrigramEmbedder())
    assert matrix_path.read_bytes() == content
    matrix_path.unlink()
    assert ranking == get_ranking(repo, TrigramEmbedder())
    assert ranking[0][0] == "office.pet"


def test_cached_matrix_replaces_reading_the_vector_rows(kb, repo, matrix_path):
    (kb.root / ".local/vectors.db").unlink()
    embedder = TrigramEmbedder()
    assert get_ranking(repo, embedder)
    assert not [text for text in embedder.embedded_texts if ": " in text]


@pytest.mark.parametrize("length", [0, 20, 70, 5000, -4])
def test_truncated_matrix_is_rebuilt(repo, matrix_path, length):
    expected, content = get_ranking(repo, TrigramEmbedder()), matrix_path.read_bytes()
    matrix_path.write_bytes(content[:length])
    assert get_ranking(repo, TrigramEmbedder()) == expected
    assert matrix_path.stat().st_size == len(content)


def test_matrix_of_a_deleted_index_is_not_used(kb, repo, matrix_path):
    kb.delete("auth.method")  # so that the next index assigns other ids
    expected = get_ranking(repo, TrigramEmbedder())
    kb.close()
    for path in set(matrix_path.parent.glob("index-*")) - {matrix_path}:
        path.unlink()
    assert get_ranking(repo, TrigramEmbedder()) == expected


def test_purge_deletes_the_cached_matrix(kb, matrix_path):
    kb.delete("auth.method", purge=True)
    assert not matrix_path.exists()


def test_optimized_default_model_gives_the_same_vectors(model, monkeypatch, tmp_path):
    from keybook.search.embeddings import onnx_model

    monkeypatch.setattr(onnx_model, "get_user_cache_path", lambda name: str(tmp_path))
    monkeypatch.setattr(onnx_model, "_MAX_PARTIAL_TOKENIZERS", 1000)
    files = locate_hub_model(DEFAULT_MODEL, False)
    generator = random.Random(1)
    parts = [*string.printable[:95], *" " * 20, "[SEP]", "[mask]", "##", "Unaffable", "x" * 101]
    texts = ["".join(generator.choices(parts, k=12)) for _ in range(40)]
    texts += ["", "Café in Łódź\t東京\0", "K", "long text " * 400]
    expected = onnx_model.OnnxModel(files, is_default=False).embed_texts(texts)
    for damaged_name in ("model.onnx", "weights.bin", "unrelated"):
        write_file(tmp_path / damaged_name, b"corrupt")
        optimized = onnx_model.OnnxModel(files, is_default=True)
        for text, vector in zip(texts, expected, strict=True):
            assert (optimized.embed_texts([text])[0] == vector).all(), text
        del optimized  # unmaps the weights
        assert (tmp_path / "weights.bin").stat().st_size > 10**6
