"""The model hub and embedding endpoints, as mock servers on the loopback interface."""

import hashlib
import json
import os
import socket
import threading
import time
from contextlib import contextmanager
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from keybook import KnowledgeBase, OpenAIEmbedder
from keybook.search.embeddings import endpoint, model_files
from keybook.search.embeddings.model_files import DEFAULT_MODEL, DEFAULT_REVISION
from tests.support import run_kb_process


@contextmanager
def serve_requests(respond):
    """Yield the URL of a server that passes each request's handler to `respond`."""

    class Handler(BaseHTTPRequestHandler):
        do_GET = do_HEAD = do_POST = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def send_headers(handler, status, headers):
    handler.send_response(status)
    for name, value in headers.items():
        handler.send_header(name, str(value))
    handler.end_headers()


@pytest.fixture
def run_with_hub(kb, repo, tmp_path):
    """Return a function that runs `kb` with empty caches and the hub at a given URL."""
    kb.set("office.pet", "A golden retriever")

    def run_command(url, *arguments):
        environment = {
            **{name: value for name, value in os.environ.items() if not name.startswith("HF_")},
            **dict.fromkeys(("HOME", "HF_HOME", "XDG_CACHE_HOME"), str(tmp_path / "cache")),
            "HF_ENDPOINT": url,
            "KB_EMBEDDER": DEFAULT_MODEL,
            "no_proxy": "127.0.0.1",
        }
        return run_kb_process(repo, *arguments, "--json", env=environment, timeout=20).json

    return run_command


@pytest.mark.parametrize("is_listening", [False, True])
def test_unreachable_hub_gives_lexical_search_and_is_not_retried(run_with_hub, is_listening):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if is_listening:
            server.listen()
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        first, second = (run_with_hub(url, "search", "retriever") for _ in range(2))
    for result in (first, second):
        assert (result["mode"], result["results"][0]["key"]) == ("lexical", "office.pet")
    assert ("within 1 s" if is_listening else "refused") in first["notices"][0]
    assert "the last download" in second["notices"][0]


@pytest.mark.parametrize("fails_first", [False, True])
def test_slow_download_finishes_and_index_retries_at_once(run_with_hub, fails_first):
    if not all(map(os.path.isfile, files := model_files._locate_default_model())):
        pytest.skip("the model is not downloaded")
    contents = {Path(path).name: Path(path).read_bytes() for path in files}
    requests = []

    def respond(handler):
        requests.append(handler.path)
        data = contents.get(handler.path.rpartition("/")[2])
        if not data or (fails_first and len(requests) == 1):
            send_headers(handler, 503 if data else 404, {})
            return
        headers = {"ETag": hashlib.sha256(data).hexdigest(), "X-Repo-Commit": DEFAULT_REVISION}
        send_headers(handler, 200, {**headers, "Content-Length": len(data)})
        if handler.command == "GET":
            time.sleep(1.5 if handler.path.endswith(".onnx") else 0)
            handler.wfile.write(data)

    with serve_requests(respond) as url:
        if fails_first:
            for _ in range(2):
                assert run_with_hub(url, "search", "dog")["mode"] == "lexical"
            assert len(requests) == 1
            assert not run_with_hub(url, "index")["notices"]
        assert run_with_hub(url, "search", "dog")["results"][0]["key"] == "office.pet"


@pytest.fixture
def search_with_errors(kb, repo, monkeypatch):
    """Return a function that searches through an endpoint whose first responses are `errors`."""
    kb.set("office.pet", "A golden retriever")

    def run_search(*errors):
        remaining_errors, delays = list(errors), []

        def respond(handler):
            texts = json.loads(handler.rfile.read(int(handler.headers["Content-Length"])))["input"]
            success = json.dumps({"data": [{"embedding": [1, len(text)]} for text in texts]})
            status, headers, body = remaining_errors.pop(0) if remaining_errors else (200, {}, "")
            send_headers(handler, status, headers)
            handler.wfile.write((success if status == 200 else body).encode())

        monkeypatch.setattr(endpoint, "sleep", delays.append)
        with serve_requests(respond) as url:
            embedder = OpenAIEmbedder("small", url, "made-up-key")
            with KnowledgeBase.open(repo, embedder=embedder) as store:
                return store.search("retriever"), delays

    return run_search


def test_retry_after_is_respected(search_with_errors):
    date = formatdate(time.time() + 20, usegmt=True)
    result, delays = search_with_errors(
        (429, {"Retry-After": 2}, ""), (503, {"Retry-After": date}, "")
    )
    assert (result.mode, delays) == ("hybrid", [2, pytest.approx(15, abs=5)])


@pytest.mark.parametrize(
    ("retry_after", "expected_delays"),
    [(0, [0] * 4), (-1, [0] * 4), (12, [12, 12]), (3600, []), ("inf", []), ("soon", [])],
)
def test_retries_are_bounded(search_with_errors, retry_after, expected_delays):
    result, delays = search_with_errors(*[(429, {"Retry-After": retry_after}, "Slow down")] * 9)
    assert (result.mode, delays) == ("lexical", expected_delays)
    assert "HTTP 429" in result.notices[0]
    assert "Slow down" in result.notices[0]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ('{"error": {"message": "No model small", "type": "x"}}', "No model small"),
        ('{"error": "No model small"}', "No model small"),
        ('{"detail": "No model small"}', "No model small"),
        ("No\n\x1b[2Jmodel", r"No \x1b[2Jmodel"),
        ("Unknown made-up-key", "Unknown [redacted]"),
        ("", "Not Found"),
    ],
)
def test_error_reason_is_shown_as_inert_text(search_with_errors, body, expected):
    result, delays = search_with_errors((404, {"Retry-After": 1}, body))
    assert f"(HTTP 404: {expected})" in result.notices[0]
    assert not delays


def test_password_in_the_url_is_not_shown(kb, repo):
    kb.set("office.pet", "A golden retriever")
    embedder = OpenAIEmbedder("small", "http://ann:made-up@127.0.0.1/v1")
    (notice,) = KnowledgeBase.open(repo, embedder=embedder).search("retriever").notices
    assert "contains credentials" in notice
    assert "made-up" not in notice
