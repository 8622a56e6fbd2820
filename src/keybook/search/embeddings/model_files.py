"""Locating the files of an ONNX model: in a directory, in the hub's cache, or by download."""

import os
import threading
import time
import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
"""Pinned, so that every download produces the same ranking."""

_GRAPH_FILES = (
    "onnx/model_quantized.onnx",
    "onnx/model.onnx",
    "model_quantized.onnx",
    "model.onnx",
)
_TOKENIZER_FILE = "tokenizer.json"
_PROBE_TIMEOUT_SECONDS = 1.0
_MAX_HUB_TIMEOUT_SECONDS = 86_400
_RETRY_INTERVAL_SECONDS = 600
"""How long after a failed download a search does not contact the hub."""


class ModelFiles(NamedTuple):
    graph_path: str
    tokenizer_path: str


def get_user_cache_path(name: str) -> str:
    from platformdirs import user_cache_dir

    return os.path.join(user_cache_dir("keybook", appauthor=False), name)


def locate_in_directory(directory: str) -> ModelFiles:
    """Return the paths of the model files in `directory`, which may not exist."""
    paths = [os.path.join(directory, name) for name in _GRAPH_FILES]
    return ModelFiles(
        next(filter(os.path.exists, paths), paths[-1]), os.path.join(directory, _TOKENIZER_FILE)
    )


def locate_hub_model(model: str, fail_fast: bool) -> ModelFiles:
    """Return the files of the hub's `model`, downloading those that are not cached.

    With `fail_fast`, raise `ConnectionError` if the hub does not respond within
    `_PROBE_TIMEOUT_SECONDS`, or if a download failed recently in any process.
    """
    revision = DEFAULT_REVISION if model == DEFAULT_MODEL else None
    if revision and all(map(os.path.isfile, files := _locate_default_model())):
        return files
    from huggingface_hub import constants, try_to_load_from_cache

    def find_cached_file(names: Sequence[str]) -> str | None:
        paths = (try_to_load_from_cache(model, name, revision=revision) for name in names)
        return next((path for path in paths if isinstance(path, str)), None)

    graph_path, tokenizer_path = find_cached_file(_GRAPH_FILES), find_cached_file([_TOKENIZER_FILE])
    if graph_path and tokenizer_path:
        return ModelFiles(graph_path, tokenizer_path)
    if constants.HF_HUB_OFFLINE:
        raise ConnectionError(f"{model} is not downloaded, and HF_HUB_OFFLINE is set")
    url = f"{constants.ENDPOINT}/{model}/resolve/{revision or 'main'}/{_TOKENIZER_FILE}"
    marker_path = get_user_cache_path(f"download-failure-{zlib.crc32(url.encode()):x}")
    if fail_fast and _has_recent_failure(marker_path):
        raise ConnectionError(f"the last download of {model} failed; `kb index` retries it")
    try:
        if fail_fast:
            _probe_hub(url)
        return ModelFiles(
            graph_path or _download_first_file(model, _GRAPH_FILES, revision),
            tokenizer_path or _download_first_file(model, [_TOKENIZER_FILE], revision),
        )
    except Exception as error:  # the exception types depend on the hub's HTTP client
        with suppress(OSError):
            os.makedirs(os.path.dirname(marker_path), exist_ok=True)
            with open(marker_path, "w") as marker:
                marker.write(model)
        raise ConnectionError(f"cannot download {model}; `kb index` retries it: {error}") from error


def _locate_default_model() -> ModelFiles:
    """Return the default model's paths in the hub's cache, without importing the hub's client."""
    cache_home = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    hub_home = os.environ.get("HF_HOME", os.path.join(cache_home, "huggingface"))
    hub_cache = os.path.expanduser(os.environ.get("HF_HUB_CACHE", os.path.join(hub_home, "hub")))
    name = f"models--{DEFAULT_MODEL.replace('/', '--')}"
    return locate_in_directory(os.path.join(hub_cache, name, "snapshots", DEFAULT_REVISION))


def _has_recent_failure(marker_path: str) -> bool:
    with suppress(OSError):
        return abs(time.time() - os.path.getmtime(marker_path)) < _RETRY_INTERVAL_SECONDS
    return False


def _probe_hub(url: str) -> None:
    """Raise `ConnectionError` unless `url` responds within `_PROBE_TIMEOUT_SECONDS`."""
    from ssl import SSLCertVerificationError
    from urllib import request

    # Without redirect and error handlers, the opener returns the first response of any status.
    opener = request.OpenerDirector()
    for handler in (request.ProxyHandler, request.HTTPHandler, request.HTTPSHandler):
        opener.add_handler(handler())
    failure: str | None = f"the hub did not respond within {_PROBE_TIMEOUT_SECONDS:g} s"

    def send_request() -> None:
        nonlocal failure
        try:
            head = request.Request(url, method="HEAD")
            with opener.open(head, timeout=2 * _PROBE_TIMEOUT_SECONDS) as response:
                is_unavailable = response.status == 429 or response.status >= 500
                failure = f"the hub returned HTTP {response.status}" if is_unavailable else None
        except Exception as error:
            reason = getattr(error, "reason", error)
            # The hub's client has its own certificate store, so it may still succeed.
            failure = None if isinstance(reason, SSLCertVerificationError) else str(reason)

    # A socket timeout does not cover name resolution, and applies to each address separately.
    thread = threading.Thread(target=send_request, daemon=True)
    thread.start()
    thread.join(_PROBE_TIMEOUT_SECONDS)
    if failure is not None:
        raise ConnectionError(failure)


def _download_first_file(model: str, names: Sequence[str], revision: str | None) -> str:
    """Download the first of `names` that `model` has, and return its path."""
    from huggingface_hub import constants, hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError, LocalEntryNotFoundError

    # A very large HF_HUB_ETAG_TIMEOUT, meant as no timeout, overflows in the client's `poll` call.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_HUB_TIMEOUT_SECONDS)
    for name in names:
        try:
            return str(hf_hub_download(model, name, revision=revision))
        except LocalEntryNotFoundError:  # the hub is unreachable
            raise
        except EntryNotFoundError:
            continue
    raise FileNotFoundError(f"it has no {' or '.join(names)}")
