"""The built-in embedders. Each loads its library and model on first use."""

import os
from collections.abc import Mapping
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Protocol

from keybook.model.errors import InvalidInputError
from keybook.search.embeddings.model_files import DEFAULT_MODEL as DEFAULT_MODEL
from keybook.search.embeddings.model_files import locate_hub_model, locate_in_directory

if TYPE_CHECKING:
    from keybook.search.embeddings.onnx_model import OnnxModel

_ENDPOINTS = {"openai": "https://api.openai.com/v1", "ollama": "http://localhost:11434/v1"}


class Embedder(Protocol):
    """Any object with this method. One that also has a `name` gets its vectors cached on disk."""

    def embed(self, texts: list[str], /) -> Any:
        """Return one vector of numbers for each of `texts`."""


def has_semantic_extra() -> bool:
    return all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub", "numpy")))


def _disable_telemetry() -> None:
    os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


class OnnxEmbedder:
    """A sentence embedding model run by onnxruntime.

    `model` is a Hugging Face model name, or the path of a directory with the model files.
    """

    def __init__(self, model: str | os.PathLike[str] = DEFAULT_MODEL) -> None:
        self._model = os.fspath(model)
        self._is_directory = self._model != DEFAULT_MODEL and os.path.isdir(self._model)
        self.name = os.path.abspath(self._model) if self._is_directory else self._model
        self._loaded_model: OnnxModel | None = None

    def _load_model(self, fail_fast: bool) -> "OnnxModel":
        """Load the model, downloading it if needed, and disable telemetry in `os.environ`."""
        if not self._loaded_model:
            if not has_semantic_extra():
                raise ImportError("keybook's `semantic` extra is not installed")
            _disable_telemetry()
            files = (
                locate_in_directory(self._model)
                if self._is_directory
                else locate_hub_model(self._model, fail_fast)
            )
            from keybook.search.embeddings.onnx_model import OnnxModel

            self._loaded_model = OnnxModel(files, self._model == DEFAULT_MODEL)
        return self._loaded_model

    def embed(self, texts: list[str], /) -> Any:
        """Embed the first 256 tokens of each text; may first download the model."""
        return self._load_model(fail_fast=False).embed_texts(texts)


def load_without_retries(embedder: Embedder) -> None:
    """Load the model of an `OnnxEmbedder`, or raise promptly if it needs an unreachable hub."""
    if isinstance(embedder, OnnxEmbedder):
        embedder._load_model(fail_fast=True)


class SentenceTransformersEmbedder:
    """The model named `model`, run by the sentence-transformers library."""

    def __init__(self, model: str) -> None:
        self._model, self.name = model, f"sentence-transformers:{model}"

    @cached_property
    def _loaded_model(self) -> Any:
        """Load the model, downloading it if needed, and disable telemetry in `os.environ`."""
        _disable_telemetry()
        return import_module("sentence_transformers").SentenceTransformer(self._model)

    def embed(self, texts: list[str], /) -> Any:
        return self._loaded_model.encode(texts, show_progress_bar=False)


class OpenAIEmbedder:
    """An OpenAI-compatible `/embeddings` endpoint. It is sent the text of every memory."""

    def __init__(
        self, model: str, url: str = _ENDPOINTS["openai"], api_key: str | None = None
    ) -> None:
        if not url.startswith(("http://", "https://")):
            # The value is not quoted, as it may contain a password.
            raise InvalidInputError(
                "Invalid embedder url: expected the scheme http or https.",
                f"For example, {_ENDPOINTS['ollama']}",
            )
        # An HTTP header cannot end in a newline, and the resulting error would quote the key.
        self._model, self._url, self._api_key = model, url.rstrip("/"), (api_key or "").strip()
        self.name = f"{model}@{self._url}"

    def embed(self, texts: list[str], /) -> Any:
        from keybook.search.embeddings.endpoint import post_json

        body = {"model": self._model, "input": texts}
        rows = post_json(f"{self._url}/embeddings", body, self._api_key)["data"]
        return [row["embedding"] for row in sorted(rows, key=lambda row: row.get("index", 0))]


class _ImportedEmbedder:
    """A user-defined embedder object or class, given as `module:attribute`."""

    def __init__(self, path: str) -> None:
        self._path, self.name = path, f"python:{path}"

    @cached_property
    def _loaded_embedder(self) -> Any:
        module, _, attribute = self._path.partition(":")
        embedder = getattr(import_module(module), attribute)
        return embedder() if isinstance(embedder, type) else embedder

    def embed(self, texts: list[str], /) -> Any:
        return self._loaded_embedder.embed(texts)


def create_embedder(name: str, environment: Mapping[str, str] | None = None) -> Embedder | None:
    """Return the embedder for the user setting `name`, or None for "none" and "off".

    API keys are read from `environment`.
    """
    provider, _, argument = name.partition(":")
    if name.lower() in ("none", "off"):
        return None
    if provider in _ENDPOINTS:
        model, _, url = argument.partition("@")
        environment = environment or {}
        # OPENAI_API_KEY is sent only to OpenAI's own endpoint.
        openai_key = environment.get("OPENAI_API_KEY") if provider == "openai" and not url else None
        return OpenAIEmbedder(
            model, url or _ENDPOINTS[provider], environment.get("KB_EMBEDDER_API_KEY") or openai_key
        )
    if provider == "sentence-transformers":
        return SentenceTransformersEmbedder(argument)
    return (
        _ImportedEmbedder(argument)
        if provider == "python"
        else OnnxEmbedder(os.path.expanduser(name))
    )
