"""Test assertions about what an agent will recall.

They ignore this clone's feedback and wait for a complete index, so their result is the same on
every machine. Installing keybook also registers the pytest fixture `scratch_kb`.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from keybook.knowledge_base import AnyPath, KnowledgeBase
from keybook.model.findings import LIKELY
from keybook.operations.read.search import SearchResult
from keybook.render import findings, read
from keybook.render.buffer import TextBuffer

__all__ = ["assert_no_conflicts", "assert_not_recalls", "assert_recalls", "assert_recalls_first"]

Store = KnowledgeBase | AnyPath


@contextmanager
def _open_store(store: Store) -> Iterator[KnowledgeBase]:
    """Yield `store` itself, or the knowledge base at that path, which is closed afterwards."""
    if isinstance(store, KnowledgeBase):
        yield store
    else:
        with KnowledgeBase.open(store) as kb:
            yield kb


def _run_search(
    store: Store, query: str, keys: str | Iterable[str], options: dict[str, Any]
) -> tuple[SearchResult, list[str]]:
    """Search `store` for `query`. Return the result, and `keys` with their project prefix."""
    with _open_store(store) as kb:
        weights = {**options.pop("weights", {}), "usefulness": 0}
        result = kb.search(query, explain=True, weights=weights, wait=True, **options)
        full_keys = [kb.full_key(key) for key in ([keys] if isinstance(keys, str) else keys)]
    if result.notices:  # the search fell back from the configured mode
        raise AssertionError(f"{' '.join(result.notices)} Pass mode='lexical' to test that.")
    return result, full_keys


def _build_failure(message: str, result: SearchResult) -> AssertionError:
    """Return an AssertionError with `message` and the explained ranking of `result`."""
    buffer = TextBuffer().add_line(f"{message} The {result.mode} ranking:")
    read.render_search_results(buffer, result)
    return AssertionError(buffer.to_plain_text())


def assert_recalls(
    store: Store, query: str, keys: str | Iterable[str], *, limit: int = 5, **options: Any
) -> None:
    """Assert that each of `keys` is among the first `limit` results for `query`.

    `store` is a `KnowledgeBase` or a path. `options` are passed to `KnowledgeBase.search`.
    """
    __tracebackhide__ = True
    result, expected = _run_search(store, query, keys, {"limit": limit, **options})
    if missing := [key for key in expected if key not in {hit.key for hit in result.results}]:
        raise _build_failure(
            f"{query!r} does not recall {', '.join(missing)} in the top {limit}.", result
        )


def assert_recalls_first(
    store: Store, query: str, key: str, *, limit: int = 5, **options: Any
) -> None:
    """Assert that `key` is the first result for `query`. Parameters are as in `assert_recalls`."""
    __tracebackhide__ = True
    result, expected = _run_search(store, query, key, {"limit": limit, **options})
    if [hit.key for hit in result.results[:1]] != expected:
        raise _build_failure(f"{query!r} does not recall {expected[0]} first.", result)


def assert_not_recalls(
    store: Store, query: str, keys: str | Iterable[str], *, limit: int = 5, **options: Any
) -> None:
    """Assert that none of `keys` is among the first `limit` results for `query`."""
    __tracebackhide__ = True
    result, excluded = _run_search(store, query, keys, {"limit": limit, **options})
    if present := [hit.key for hit in result.results if hit.key in excluded]:
        raise _build_failure(f"{query!r} recalls {', '.join(present)} in the top {limit}.", result)


def assert_no_conflicts(store: Store) -> None:
    """Assert that `store` has no `likely` finding of the `conflict` or `stale` rule."""
    __tracebackhide__ = True
    with _open_store(store) as kb:
        all_findings = kb.check(all=True).findings
    if conflicts := [
        f for f in all_findings if f.confidence == LIKELY and f.rule in ("conflict", "stale")
    ]:
        buffer = TextBuffer().add_line("The store contradicts itself:")
        findings.render_findings(buffer, conflicts)
        raise AssertionError(buffer.to_plain_text())


if find_spec("pytest"):
    import pytest

    @pytest.fixture
    def scratch_kb(tmp_path: Path) -> Iterator[KnowledgeBase]:
        """Yield an empty store in its own repository, with lexical search only."""
        with KnowledgeBase.init(tmp_path / "scratch", alone=True, embedder=False) as kb:
            yield kb
