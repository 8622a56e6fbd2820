"""Loading and running a sentence embedding model with onnxruntime and tokenizers."""

import json
import os
import platform
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy
import onnxruntime
from tokenizers import Tokenizer

from keybook.search.embeddings.model_files import DEFAULT_REVISION, ModelFiles, get_user_cache_path

_GRAPH_FILE, _WEIGHTS_FILE = "model.onnx", "weights.bin"
_MAX_TOKENS = 256
_MIN_PARALLEL_TEXTS = 4
_MAX_PARTIAL_TOKENIZERS = 3
"""Enough for one command: the calibration texts, a few new passages and the query."""


def _create_session(path: str, *, is_optimized: bool = False, output_path: str = "") -> Any:
    """Load the graph at `path`, and save it to any `output_path` after optimization."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    levels = onnxruntime.GraphOptimizationLevel
    if is_optimized:
        options.graph_optimization_level = levels.ORT_DISABLE_ALL
    elif output_path:  # The next level only adds memory layouts for a specific processor.
        options.graph_optimization_level = levels.ORT_ENABLE_EXTENDED
        options.optimized_model_filepath = output_path
        # Weights in a separate file are memory-mapped instead of parsed and copied.
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", _WEIGHTS_FILE
        )
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def _create_default_session(graph_path: str) -> Any:
    """Load the default model from its optimized copy in the user's cache, creating the copy."""
    cache_directory = get_user_cache_path(
        f"model-{DEFAULT_REVISION[:12]}-{onnxruntime.__version__}-{platform.machine()}"
    )
    cached_path = os.path.join(cache_directory, _GRAPH_FILE)
    # The errors of onnxruntime have no other common base class.
    with suppress(Exception):  # the copy is missing or corrupt
        return _create_session(cached_path, is_optimized=True)
    from tempfile import TemporaryDirectory

    with suppress(Exception):  # the cache is not writable
        os.makedirs(cache_directory, exist_ok=True)
        with TemporaryDirectory(dir=cache_directory) as directory:
            _create_session(graph_path, output_path=os.path.join(directory, _GRAPH_FILE))
            for name in (_WEIGHTS_FILE, _GRAPH_FILE):
                with open(os.path.join(directory, name), "rb+") as file:
                    os.fsync(file.fileno())
                os.replace(file.name, os.path.join(cache_directory, name))
        return _create_session(cached_path, is_optimized=True)
    return _create_session(graph_path)


def _build_tokenizer(definition: dict[str, Any]) -> Any:
    """Return a tokenizer for the `tokenizer.json` content, without padding or truncation."""
    tokenizer: Any = Tokenizer.from_str(
        json.dumps({**definition, "padding": None, "truncation": None})
    )
    # From tokenizers 1.0 on, only a compiled tokenizer can encode.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


class OnnxModel:
    """A loaded model. `is_default` enables optimizations that are exact for the default model."""

    def __init__(self, files: ModelFiles, is_default: bool) -> None:
        with open(files.tokenizer_path, "rb") as file:
            self._definition: dict[str, Any] = json.load(file)
        create_session = _create_default_session if is_default else _create_session
        self._session = create_session(files.graph_path)
        self._input_names = [model_input.name for model_input in self._session.get_inputs()]
        self._remaining_partial_count = _MAX_PARTIAL_TOKENIZERS if is_default else 0

    @cached_property
    def _full_tokenizer(self) -> Any:
        return _build_tokenizer(self._definition)

    def _select_tokenizer(self, texts: list[str]) -> Any:
        """Return a tokenizer for `texts`: at first, one with only the tokens that occur in them.

        Building the full vocabulary takes 20 times as long as embedding a query. WordPiece looks up
        only substrings of the normalized text, which for printable ASCII is its lowercase form.
        """
        text = " ".join(texts).lower()
        is_short_ascii = len(text) <= 500 and all(map(str.isascii, texts)) and text.isprintable()
        if not (self._remaining_partial_count > 0 and is_short_ascii):
            self._remaining_partial_count = 0
            return self._full_tokenizer
        self._remaining_partial_count -= 1
        model = self._definition["model"]
        tokens = {token["content"] for token in self._definition["added_tokens"]}
        for word in set(text.split()):
            for end in range(1, len(word) + 1):
                for start in range(max(end - model["max_input_chars_per_word"], 0), end):
                    tokens.update((word[start:end], f"##{word[start:end]}"))
        vocabulary = {token: model["vocab"][token] for token in tokens if token in model["vocab"]}
        return _build_tokenizer({**self._definition, "model": {**model, "vocab": vocabulary}})

    def embed_texts(self, texts: list[str]) -> list[Any]:
        """Return the mean vector of the first `_MAX_TOKENS` tokens of each of `texts`."""
        tokenizer = self._select_tokenizer(texts)

        def embed_text(text: str) -> Any:
            ids = tokenizer.encode(text).ids
            ids = numpy.array([ids[:-1][: _MAX_TOKENS - 1] + ids[-1:]], numpy.int64)
            feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
            outputs = self._session.run(None, {name: feed[name] for name in self._input_names})
            return outputs[0][0].mean(axis=0)

        # A quantized model scales each batch as a whole, so texts are embedded one at a time
        # to get the same vector in every clone.
        if len(texts) < _MIN_PARALLEL_TEXTS:
            return list(map(embed_text, texts))
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as executor:
            return list(executor.map(embed_text, texts))
