"""An in-memory matrix of the memories' vectors, synchronized with the full-text index."""

import hashlib
import math
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy

from keybook.model.keys import get_project_prefix
from keybook.model.sanitize import escape_control_characters
from keybook.search.embeddings.embedders import Embedder, load_without_retries
from keybook.search.embeddings.matrix_cache import CachedMatrix, MatrixCache
from keybook.search.embeddings.vector_cache import VectorCache
from keybook.search.relevance import CANDIDATE_POOL_SIZE, Similarity
from keybook.store.index.files import ProgressCallback
from keybook.store.index.full_text import Index, SearchFilter
from keybook.store.store import Store
from keybook.text.passages import split_passages

_PASSAGE_LENGTH = 700
_MAX_PASSAGES = 48
_BATCH_SIZE = 64
_MIN_COSINE = 0.17
"""The threshold for a purely semantic match. It rises with store size, as chance matches do."""
_CALIBRATION_TEXTS = [
    "qzxv wkjh zzqq asdfg",
    "The kettle boiled while it snowed.",
    "Interest rates rose again.",
]
"""A nonsense text and two unrelated sentences, which give a model's baseline cosines."""
_MAX_SYNCHRONOUS_PASSAGES = 24
"""A server embeds this many passages before it answers, and leaves more to the background."""
_WORKER_TIMEOUT_SECONDS = 1.5
"""How long a non-blocking search waits for a new worker, so that a short job finishes first."""
_MIN_CACHED_MATRIX_SIZE = 256
"""With fewer memories, reading each one's vectors is as fast as reading a cached matrix."""
_MAX_WRITES_AFTER_CACHED_MATRIX = 256


class NotReadyError(Exception):
    """The embedder is unavailable. The message gives the cause, for a notice."""


@contextmanager
def _convert_embedder_errors() -> Iterator[None]:
    """Raise any error as `NotReadyError`, as one line without credentials or control characters."""
    try:
        yield
    except Exception as error:  # after any embedder failure, search falls back to lexical
        from keybook.model.credentials import redact_credentials

        message = escape_control_characters(" ".join(redact_credentials(str(error)).split()))
        raise NotReadyError(message[:300] or type(error).__name__) from error


def _key_to_subject(key: str) -> str:
    """Return the alphabetic words of `key`, which prefix each embedded passage."""
    return " ".join(filter(str.isalpha, key.replace(".", " ").replace("_", " ").split()))


def _build_embedding_texts(subject: str, value: str) -> list[str]:
    """Return the first `_MAX_PASSAGES` passages of `value`, each prefixed with `subject`."""
    parts = split_passages(value, _PASSAGE_LENGTH)[:_MAX_PASSAGES] or [""]
    return [f"{subject}: {part}" for part in parts]


class VectorIndex:
    """One normalized vector per passage of each memory, for cosine similarity search."""

    def __init__(self, embedder: Embedder, store: Store) -> None:
        self._embedder, self._store = embedder, store
        self._model: str | None = getattr(embedder, "name", None)
        self._cache = VectorCache(
            store.database.directory if store.database.path else None, self._model
        )
        self._worker: threading.Thread | None = None
        self._failure: Exception | None = None
        self._stopping = threading.Event()
        self._dimensions = 0
        self._reset_matrix(None)

    def _reset_matrix(self, index: Index | None) -> None:
        self._index, self._last_id = index, 0
        self._pending: dict[int, tuple[str, str, str]] = {}
        """By memory id: its digest in the cache, its subject and its value."""
        self._matrix = numpy.zeros((0, 0), numpy.float32)
        self._row_count = 0
        self._start_rows: Any = numpy.zeros(0, numpy.int64)
        self._ids: list[int] = []
        self._index_by_id: dict[int, int] = {}

    @property
    def pending_count(self) -> int:
        return len(self._pending)

    def _embed_texts(self, texts: list[str]) -> Any:
        """Return a matrix with one unit vector per text, or raise `NotReadyError`."""
        with _convert_embedder_errors():
            vectors = numpy.asarray(self._embedder.embed(texts), numpy.float32)
            if vectors.ndim != 2 or len(vectors) != len(texts) or not numpy.isfinite(vectors).all():
                raise ValueError("it did not return one vector per text")
        return vectors / numpy.maximum(numpy.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)

    def calibrate_model(self, fail_fast: bool) -> None:
        """Load the model, and measure its dimensions and its cosine for unrelated texts."""
        if fail_fast:
            with _convert_embedder_errors():
                load_without_retries(self._embedder)
        probes = self._embed_texts(_CALIBRATION_TEXTS)
        self._nonsense_vector, self._baseline_cosine = (
            probes[0],
            max(float(probes[1] @ probes[2]), 0),
        )
        self._dimensions = probes.shape[1]

    def _embed_in_batches(self, jobs: dict[str, list[str]]) -> Iterator[int]:
        """Embed and cache `jobs`, texts by digest. Yield the completed count after each batch."""
        batch: dict[str, list[str]] = {}
        for completed_count, (digest, texts) in enumerate(jobs.items(), 1):
            batch[digest] = texts
            if completed_count == len(jobs) or sum(map(len, batch.values())) >= _BATCH_SIZE:
                rows = iter(self._embed_texts([text for group in batch.values() for text in group]))
                self._cache.write_vectors(
                    {
                        key: b"".join(next(rows).tobytes() for _ in group)
                        for key, group in batch.items()
                    }
                )
                batch = {}
                yield completed_count

    def _run_worker(self, jobs: dict[str, list[str]]) -> None:
        try:
            self.calibrate_model(fail_fast=True)
            for _ in self._embed_in_batches(jobs):
                if self._stopping.is_set():
                    return
        except NotReadyError as failure:
            self._failure = failure

    def _open_matrix_cache(self, index: Index) -> MatrixCache | None:
        """Return the matrix cache if `index` is the store's index file, and is large enough."""
        if (
            self._model
            and index is self._store.index
            and self._store.database.path
            and index.get_memory_count() >= _MIN_CACHED_MATRIX_SIZE
        ):
            return MatrixCache(self._store.database, self._model)
        return None

    def _load_cached_matrix(self, index: Index, matrix_cache: MatrixCache) -> None:
        """Start from the cached matrix, unless it is invalid or far behind `index`."""
        cached = matrix_cache.read_matrix()
        if not cached or cached.matrix.shape[1] != self._dimensions:
            return
        last_id = int(cached.ids.max())
        newer = index.list_values_after(last_id + _MAX_WRITES_AFTER_CACHED_MATRIX)
        if newer or len(cached.ids) > index.get_memory_count() + _MAX_WRITES_AFTER_CACHED_MATRIX:
            return
        self._last_id, self._ids, self._start_rows = last_id, cached.ids.tolist(), cached.start_rows
        self._matrix, self._row_count = cached.matrix, cached.row_count
        self._index_by_id = dict(zip(self._ids, range(len(self._ids)), strict=True))

    def _update_vectors(
        self, index: Index, blocking: bool, progress: ProgressCallback | None, fail_fast: bool
    ) -> None:
        """Add the new memories of `index`. Rows of removed ones remain, but match no filter.

        Unless `blocking`, loading the model and embedding a large backlog run in a thread.
        """
        if blocking and self._worker:
            self._worker.join()
            self._worker = self._failure = None  # this call repeats any failed work
        if blocking and not self._dimensions:
            self.calibrate_model(fail_fast)
        if index is not self._index or len(self._ids) > 2 * index.get_memory_count() + 1000:
            self._reset_matrix(index)
        matrix_cache = self._open_matrix_cache(index) if blocking and not self._last_id else None
        if matrix_cache:
            self._load_cached_matrix(index, matrix_cache)
        is_first = not self._last_id
        for memory_id, key, project, value in index.list_values_after(self._last_id):
            subject = _key_to_subject(key.removeprefix(get_project_prefix(project)))
            digest = hashlib.sha1(f"{subject}\0{value}".encode(), usedforsecurity=False).hexdigest()
            self._pending[memory_id], self._last_id = (digest, subject, value), memory_id
        if is_first and not index.is_overlay:
            self._cache.evict_unused({digest for digest, _, _ in self._pending.values()})
        is_busy = bool(self._worker and self._worker.is_alive())
        self._collect_worker_results()
        if is_busy:
            return
        cached = (
            ()
            if self._dimensions
            else self._cache.read_vectors({digest for digest, _, _ in self._pending.values()})
        )
        jobs = {
            name: _build_embedding_texts(*job)
            for name, *job in self._pending.values()
            if name not in cached
        }
        if blocking or (
            self._dimensions and sum(map(len, jobs.values())) <= _MAX_SYNCHRONOUS_PASSAGES
        ):
            for completed_count in self._embed_in_batches(jobs):
                if progress:
                    progress(completed_count, len(jobs))
            self._load_cached_vectors()
            if matrix_cache and is_first and not self._pending:
                matrix_cache.write_matrix(
                    CachedMatrix(self._ids, self._start_rows, self._matrix, self._row_count)
                )
        else:
            self._worker = threading.Thread(target=self._run_worker, args=(jobs,), daemon=True)
            self._worker.start()
            self._worker.join(_WORKER_TIMEOUT_SECONDS)
            self._collect_worker_results()

    def _collect_worker_results(self) -> None:
        """Load the vectors that the worker thread has finished, or raise the worker's error."""
        if failure := self._failure:
            self._failure = None  # the next call tries again
            raise failure
        if self._dimensions:
            self._load_cached_vectors()

    def _load_cached_vectors(self) -> None:
        """Append the cached vectors of pending memories to the matrix."""
        cached = (
            self._cache.read_vectors({digest for digest, _, _ in self._pending.values()})
            if self._pending
            else {}
        )
        ready = [
            (memory_id, data)
            for memory_id, (digest, _, _) in self._pending.items()
            if (data := cached.get(digest)) and not len(data) % (4 * self._dimensions)
        ]
        if not ready:
            return
        rows = numpy.frombuffer(b"".join(data for _, data in ready), numpy.float32).reshape(
            -1, self._dimensions
        )
        if self._row_count + len(rows) > len(self._matrix):
            resized = numpy.zeros(
                (self._row_count + len(rows) + 512, self._dimensions), numpy.float32
            )
            if self._row_count:
                resized[: self._row_count] = self._matrix[: self._row_count]
            self._matrix = resized
        self._matrix[self._row_count : self._row_count + len(rows)] = rows
        start_rows = []
        for memory_id, data in ready:
            self._index_by_id[memory_id] = len(self._ids)
            self._ids.append(memory_id)
            start_rows.append(self._row_count)
            self._row_count += len(data) // (4 * self._dimensions)
            del self._pending[memory_id]
        self._start_rows = numpy.append(self._start_rows, start_rows)

    def compute_similarity(
        self,
        index: Index,
        text: str,
        search_filter: SearchFilter,
        blocking: bool,
        progress: ProgressCallback | None,
        fail_fast: bool,
    ) -> Similarity:
        """Embed and cache new memories; return similarity to `text` or raise `NotReadyError`.

        With `fail_fast`, an unreachable model hub is not retried.
        """
        self._update_vectors(index, blocking, progress, fail_fast)
        if not self._ids and (self._pending or not self._dimensions):
            raise NotReadyError("it is still starting")
        if not self._ids:
            return Similarity([], lambda ids: {})
        # A memory's cosine is that of its best passage. Rounding removes summation-order noise.
        query_vector = self._embed_texts([text])[0]
        raw_cosines = self._matrix[: self._row_count] @ query_vector
        if self._row_count > len(self._ids):
            raw_cosines = numpy.maximum.reduceat(raw_cosines, self._start_rows)
        cosines = (
            (raw_cosines - self._baseline_cosine) / max(1 - self._baseline_cosine, 0.01)
        ).round(4)

        def get_cosines(ids: Collection[int]) -> dict[int, float]:
            return {
                memory_id: cosines.item(self._index_by_id[memory_id])
                for memory_id in ids
                if memory_id in self._index_by_id
            }

        min_cosine = _MIN_COSINE + 0.025 * math.log10(max(index.get_memory_count() / 40, 1))
        min_cosine = max(
            min_cosine,
            (float(query_vector @ self._nonsense_vector) - self._baseline_cosine)
            / max(1 - self._baseline_cosine, 0.01),
        )
        candidate_count = min(3 * CANDIDATE_POOL_SIZE, len(cosines))
        positions = numpy.argpartition(-cosines, candidate_count - 1)[:candidate_count]
        nearest = [self._ids[i] for i in positions.tolist() if cosines.item(i) >= min_cosine]
        keys = index.get_keys_by_id(nearest, search_filter)
        if len(keys) < CANDIDATE_POOL_SIZE // 2 and len(nearest) == candidate_count < len(cosines):
            keys = index.get_keys_by_id(None, search_filter)  # the filter is narrow
        matches = {
            memory_id: cosine
            for memory_id, cosine in get_cosines(keys).items()
            if cosine >= min_cosine
        }
        return Similarity(
            sorted(matches, key=lambda memory_id: (-matches[memory_id], keys[memory_id]))[
                : CANDIDATE_POOL_SIZE // 2
            ],
            get_cosines,
        )

    def close(self) -> None:
        """Stop the worker thread, and wait for it unless the model is still loading."""
        self._stopping.set()
        if self._worker and self._dimensions:  # exiting during inference aborts the process
            self._worker.join()
