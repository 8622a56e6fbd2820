"""LangGraph's long-term store."""

import asyncio
import math
import operator
from collections.abc import Iterable
from typing import Any

from keybook.adapters import require_extra
from keybook.adapters.json_store import Entry, JsonStore
from keybook.adapters.key_encoding import ItemPath
from keybook.knowledge_base import KnowledgeBase
from keybook.model.errors import InvalidInputError
from keybook.model.limits import MAX_QUERY_LENGTH

with require_extra("langgraph"):
    from langgraph.store.base import (
        BaseStore,
        GetOp,
        Item,
        ListNamespacesOp,
        MatchCondition,
        Op,
        PutOp,
        Result,
        SearchItem,
        SearchOp,
        TTLConfig,
    )

_EQUALITY_OPERATORS = {"$eq": operator.eq, "$ne": operator.ne}
_ORDERING_OPERATORS = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


class KeybookStore(BaseStore):
    """Stores each item in `kb` as a memory at `under.<namespace>.<key>`."""

    supports_ttl = True

    def __init__(
        self, kb: KnowledgeBase, *, under: str = "langgraph", ttl: TTLConfig | None = None
    ) -> None:
        self._store = JsonStore(kb, under, "langgraph")
        # Renewing an expiry is a commit, so a read does it only on request.
        self.ttl_config = {"refresh_on_read": False, **(ttl or {})}

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        """Run `ops`. As in LangGraph's stores, reads precede writes and the last put wins."""
        ops = list(ops)
        puts = {(*op.namespace, op.key): op for op in ops if isinstance(op, PutOp)}
        entries = [
            self._prepare_entry(path, op) for path, op in puts.items() if op.value is not None
        ]
        results = [self._execute_read(op) for op in ops]
        self._store.put_entries(entries)
        for path, op in puts.items():
            if op.value is None:
                self._store.remove_entry(path)
        return results

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, list(ops))

    def _prepare_entry(self, path: ItemPath, op: PutOp) -> Entry:
        metadata: dict[str, Any] = {"index": False} if op.index is False else {}
        if op.ttl is not None:
            metadata["ttl"] = f"{math.ceil(op.ttl * 60)}s"
        return self._store.prepare_entry(path, dict(op.value or {}), metadata)

    def _execute_read(self, op: Op) -> Result:
        """Return the result of a read `op`, renewing TTLs if it asks to; None for a put."""
        if isinstance(op, GetOp):
            entry = self._store.get_entry((*op.namespace, op.key))
            return Item(**self._build_item_fields(entry, op.refresh_ttl)) if entry else None
        if isinstance(op, SearchOp):
            return self._search_items(op)
        if isinstance(op, ListNamespacesOp):
            return self._list_namespaces(op)
        return None

    def _build_item_fields(self, entry: Entry, refresh_ttl: bool) -> dict[str, Any]:
        """Return the `Item` arguments for `entry`, renewing its expiry if `refresh_ttl`."""
        created, updated = self._store.get_timestamps(entry)
        if refresh_ttl:
            self._store.renew_ttl(entry)
        return {
            "namespace": entry.path[:-1],
            "key": entry.path[-1],
            "value": entry.parse_data(),
            "created_at": created,
            "updated_at": updated,
        }

    def _search_items(self, op: SearchOp) -> list[SearchItem]:
        """Return a page of filter matches ranked by `op.query`; renew TTLs if `op.refresh_ttl`."""
        prefix, end = tuple(op.namespace_prefix), op.offset + op.limit
        entries = self._store.list_entries(prefix)
        matches = [
            entry
            for entry in entries
            if not op.filter or _matches_fields(entry.parse_data(), op.filter)
        ]
        indexed = {entry.key for entry in matches if entry.metadata.get("index", True)}
        scores: dict[str, float] = {}
        if op.query and op.query.strip() and indexed and end > 0:
            hits = self._store.kb.search(
                op.query[:MAX_QUERY_LENGTH],
                under=self._store.get_key_prefix(prefix),
                limit=min(end, len(indexed)) + len(entries) - len(indexed),
            )
            scores = {hit.key: hit.score for hit in hits.results if hit.key in indexed}
            # A query ranks and never filters, as with LangGraph's vector stores.
            ranks = {key: rank for rank, key in enumerate(scores)}
            matches.sort(key=lambda entry: ranks.get(entry.key, len(ranks)))
        return [
            SearchItem(
                **self._build_item_fields(entry, op.refresh_ttl), score=scores.get(entry.key)
            )
            for entry in matches[op.offset : end]
        ]

    def _list_namespaces(self, op: ListNamespacesOp) -> list[ItemPath]:
        namespaces = {
            namespace[: op.max_depth]
            for namespace in {entry.path[:-1] for entry in self._store.list_entries()}
            if all(
                _matches_condition(namespace, condition) for condition in op.match_conditions or ()
            )
        }
        return sorted(namespaces)[op.offset : op.offset + op.limit]


def _matches_condition(namespace: ItemPath, condition: MatchCondition) -> bool:
    """Return whether `namespace` has the prefix or suffix of `condition`; `*` matches any label."""
    length = len(condition.path)
    start = 0 if condition.match_type == "prefix" else len(namespace) - length
    return len(namespace) >= length and all(
        expected in ("*", namespace[index]) for index, expected in enumerate(condition.path, start)
    )


def _matches_fields(value: dict[str, Any], expected: dict[str, Any]) -> bool:
    return all(_matches_value(value.get(name), item) for name, item in expected.items())


def _matches_value(value: Any, expected: Any) -> bool:
    """Return whether `value` satisfies `expected`: a literal, a nested filter or `$` operators."""
    if isinstance(expected, dict):
        if any(name.startswith("$") for name in expected):
            return all(_apply_operator(value, name, operand) for name, operand in expected.items())
        return isinstance(value, dict) and _matches_fields(value, expected)
    if isinstance(expected, list | tuple):
        has_same_length = isinstance(value, list) and len(value) == len(expected)
        return has_same_length and all(map(_matches_value, value, expected))
    return bool(value == expected)


def _apply_operator(value: Any, name: str, operand: Any) -> bool:
    """Compare `value` with `operand` using the filter operator `name`, such as `$gt`."""
    if name in _EQUALITY_OPERATORS:
        return bool(_EQUALITY_OPERATORS[name](value, operand))
    if name not in _ORDERING_OPERATORS:
        known = ", ".join([*_EQUALITY_OPERATORS, *_ORDERING_OPERATORS])
        raise InvalidInputError(f"Unknown filter operator {name[:40]!r}.", f"Use one of {known}.")
    try:
        return bool(_ORDERING_OPERATORS[name](float(value), float(operand)))
    except (TypeError, ValueError, OverflowError):
        # Non-numeric strings, such as dates, compare as strings. A missing field never matches.
        is_text = isinstance(value, str) and isinstance(operand, str)
        return is_text and bool(_ORDERING_OPERATORS[name](value, operand))
