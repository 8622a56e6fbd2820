"""A storage back end for CrewAI's `Memory`."""

import asyncio
import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, Self

from keybook.adapters import require_extra
from keybook.adapters.json_store import Entry, JsonStore
from keybook.adapters.key_encoding import ItemPath
from keybook.knowledge_base import KnowledgeBase
from keybook.model.credentials import redact_credentials
from keybook.model.errors import InvalidInputError
from keybook.search.embeddings.vector_cache import VectorCache
from keybook.store.index.database import LOCAL_DIRECTORY

with require_extra("crewai"):
    import numpy
    from crewai.memory.storage.backend import EmbeddingDimensionMismatchError, StorageBackend
    from crewai.memory.types import MemoryRecord, ScopeInfo, embed_texts

_STORED_FIELDS = {"categories", "metadata", "importance", "source", "private"}
_TIMESTAMP_FIELDS = ("created_at", "last_accessed")
_EMBEDDING_BATCH_SIZE = 64


class KeybookStorage(StorageBackend):
    """Stores each record in `kb` as a memory at `under.<scope>.<id>`.

    Vectors are not committed, so `embedder` (the one that `Memory` uses) embeds records that were
    pulled or edited. If `model` names it, vectors are cached on disk between runs. Private records
    are rejected unless `commit_private` is true.
    """

    def __init__(
        self,
        kb: KnowledgeBase,
        embedder: Callable[[list[str]], Any],
        *,
        model: str | None = None,
        under: str = "crewai",
        commit_private: bool = False,
    ) -> None:
        self._store = JsonStore(kb, under, "crewai")
        self._embedder, self._commit_private = embedder, commit_private
        directory = kb.root / LOCAL_DIRECTORY
        self._vectors = VectorCache(
            None if directory.is_symlink() else str(directory), model and f"crewai:{model}"
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Return self, so copies of a crew (as in `kickoff_for_each`) share their storage."""
        return self

    def save(self, records: list[MemoryRecord]) -> None:
        """Save `records` and cache their vectors, replacing records of those ids in any scope."""
        entries = {record.id: self._prepare_entry(record) for record in records}
        existing = self._store.list_entries()
        self._store.put_entries(entries.values())
        for old in existing:
            if old.path[-1] in entries and old.path != entries[old.path[-1]].path:
                self._store.remove_entry(old.path)
        self._vectors.write_vectors(
            {_hash_content(r): _pack_vector(r.embedding) for r in records if r.embedding}
        )

    def update(self, record: MemoryRecord) -> None:
        """Save `record`, creating it if absent and replacing one with its id in any scope."""
        self.save([record])

    def _prepare_entry(self, record: MemoryRecord) -> Entry:
        """Validate `record` and convert it to an entry, without writing it."""
        if record.private and not self._commit_private:
            raise InvalidInputError(
                f"Nothing was saved: record {redact_credentials(record.id)[:80]!r} is private.",
                "Pass commit_private=True to KeybookStorage to share it through git.",
            )
        namespace = _split_scope(record.scope)
        metadata = {name: getattr(record, name).isoformat() for name in _TIMESTAMP_FIELDS}
        if record.scope != _join_scope(namespace):
            metadata["scope"] = record.scope
        fields = record.model_dump(include=_STORED_FIELDS, exclude_defaults=True)
        return self._store.prepare_entry(
            (*namespace, record.id), {"content": record.content, **fields}, metadata
        )

    def _parse_record(self, entry: Entry) -> MemoryRecord:
        times = [entry.metadata.get(name) for name in _TIMESTAMP_FIELDS]
        if not all(times):  # A hand-written file. CrewAI expects naive UTC datetimes.
            times = [time.replace(tzinfo=None) for time in self._store.get_timestamps(entry)]
        scope = entry.metadata.get("scope")
        if scope is None or _split_scope(scope) != entry.path[:-1]:
            scope = _join_scope(entry.path[:-1])
        fields = {
            "id": entry.path[-1],
            "scope": scope,
            **dict(zip(_TIMESTAMP_FIELDS, times, strict=True)),
        }
        return MemoryRecord.model_validate(entry.parse_data() | fields)

    def _find_records(
        self,
        scope: str | None,
        categories: list[str] | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> list[MemoryRecord]:
        """Return the records under `scope` with any of `categories` and all of `metadata`."""
        return [
            record
            for record in map(self._parse_record, self._store.list_entries(_split_scope(scope)))
            if (not categories or set(categories) & set(record.categories))
            and all(record.metadata.get(name) == x for name, x in (metadata or {}).items())
        ]

    def _build_matrix(self, records: list[MemoryRecord], dimension: int) -> Any:
        """Return a row of `dimension` floats per record, embedding and caching missing ones."""
        texts = {_hash_content(record): record.content for record in records}
        cached = {
            d: data
            for d, data in self._vectors.read_vectors(texts).items()
            if len(data) == 4 * dimension
        }
        missing = [digest for digest in texts if digest not in cached]
        for start in range(0, len(missing), _EMBEDDING_BATCH_SIZE):
            digests = missing[start : start + _EMBEDDING_BATCH_SIZE]
            vectors = embed_texts(self._embedder, [texts[digest] for digest in digests])
            if other_dimensions := {len(vector) for vector in vectors} - {0, dimension}:
                raise EmbeddingDimensionMismatchError(other_dimensions.pop(), dimension)
            new = {
                d: _pack_vector(v or [0.0] * dimension)
                for d, v in zip(digests, vectors, strict=True)
            }
            self._vectors.write_vectors(new)
            cached |= new
        data = b"".join(cached[_hash_content(record)] for record in records)
        return numpy.frombuffer(data, numpy.float32).reshape(len(records), dimension)

    def search(
        self,
        query_embedding: list[float],
        scope_prefix: str | None = None,
        categories: list[str] | None = None,
        metadata_filter: dict[str, Any] | None = None,
        limit: int = 10,
        min_score: float = 0.0,
    ) -> list[tuple[MemoryRecord, float]]:
        """Return the top matches by cosine similarity in [0, 1]; embed and cache new records."""
        records = self._find_records(scope_prefix, categories, metadata_filter)
        matrix = self._build_matrix(records, len(query_embedding))
        query = numpy.asarray(query_embedding, numpy.float32)
        norms = numpy.linalg.norm(matrix, axis=1) * numpy.linalg.norm(query)
        scores = (matrix @ query / numpy.maximum(norms, 1e-12)).clip(0, 1).tolist()
        ranked = sorted(zip(records, scores, strict=True), key=lambda pair: -pair[1])
        return [pair for pair in ranked if pair[1] >= min_score][:limit]

    def delete(
        self,
        scope_prefix: str | None = None,
        categories: list[str] | None = None,
        record_ids: list[str] | None = None,
        older_than: datetime | None = None,
        metadata_filter: dict[str, Any] | None = None,
    ) -> int:
        """Delete and count the records that meet every condition; `record_ids=[]` matches none."""
        if not (categories or older_than or metadata_filter) and record_ids is None:
            return self._store.clear_namespace(_split_scope(scope_prefix))
        matches = [
            record
            for record in self._find_records(scope_prefix, categories, metadata_filter)
            if (record_ids is None or record.id in record_ids)
            and (not older_than or _assume_utc(record.created_at) < _assume_utc(older_than))
        ]
        for record in matches:
            self._store.remove_entry((*_split_scope(record.scope), record.id))
        return len(matches)

    def reset(self, scope_prefix: str | None = None) -> None:
        """Delete every record under `scope_prefix`, or all records if it is None."""
        self.delete(scope_prefix)

    def get_record(self, record_id: str) -> MemoryRecord | None:
        return next(
            (self._parse_record(e) for e in self._store.list_entries() if e.path[-1] == record_id),
            None,
        )

    def list_records(
        self, scope_prefix: str | None = None, limit: int = 200, offset: int = 0
    ) -> list[MemoryRecord]:
        """Return one page of the records under `scope_prefix`, newest first."""
        records = self._find_records(scope_prefix)
        records.sort(key=lambda record: _assume_utc(record.created_at), reverse=True)
        return records[offset : offset + limit]

    def get_scope_info(self, scope: str) -> ScopeInfo:
        records = self._find_records(scope)
        times = [record.created_at for record in records]
        return ScopeInfo(
            path=_join_scope(_split_scope(scope)),
            record_count=len(records),
            categories=sorted({name for record in records for name in record.categories}),
            oldest_record=min(times, key=_assume_utc, default=None),
            newest_record=max(times, key=_assume_utc, default=None),
            child_scopes=self.list_scopes(scope),
        )

    def list_scopes(self, parent: str = "/") -> list[str]:
        """Return the sorted paths of the direct child scopes of `parent` that have records."""
        namespace = _split_scope(parent)
        children = {
            entry.path[:-1][: len(namespace) + 1] for entry in self._store.list_entries(namespace)
        }
        return sorted(map(_join_scope, children - {namespace}))

    def list_categories(self, scope_prefix: str | None = None) -> dict[str, int]:
        """Return the record count of each category under `scope_prefix`."""
        return dict(
            Counter(name for r in self._find_records(scope_prefix) for name in r.categories)
        )

    def count(self, scope_prefix: str | None = None) -> int:
        return len(self._store.list_entries(_split_scope(scope_prefix)))

    async def asave(self, records: list[MemoryRecord]) -> None:
        await asyncio.to_thread(self.save, records)

    async def asearch(self, *args: Any, **kwargs: Any) -> list[tuple[MemoryRecord, float]]:
        return await asyncio.to_thread(self.search, *args, **kwargs)

    async def adelete(self, *args: Any, **kwargs: Any) -> int:
        return await asyncio.to_thread(self.delete, *args, **kwargs)


def _split_scope(scope: str | None) -> ItemPath:
    return tuple(filter(None, (scope or "").split("/")))


def _join_scope(namespace: ItemPath) -> str:
    return "/" + "/".join(namespace)


def _assume_utc(timestamp: datetime) -> datetime:
    """Return `timestamp` as an aware datetime, treating a naive one as UTC."""
    return timestamp.replace(tzinfo=timestamp.tzinfo or UTC)


def _hash_content(record: MemoryRecord) -> str:
    return hashlib.sha256(record.content.encode(errors="surrogatepass")).hexdigest()


def _pack_vector(vector: Sequence[float]) -> bytes:
    return numpy.asarray(vector, numpy.float32).tobytes()
