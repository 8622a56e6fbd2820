"""An open store that frameworks can copy and pickle along with their own objects."""

from typing import Any, Self

from keybook.knowledge_base import KnowledgeBase


class StoreProxy:
    """Deep copies share the open store. A pickle saves its root and project, and reopens it."""

    def __init__(self, kb: KnowledgeBase, client: str) -> None:
        self.kb, self._client = kb.as_client(client), client

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen_store, (str(self.kb.root), self.kb.project, self._client)


def _reopen_store(root: str, project: str, client: str) -> StoreProxy:
    return StoreProxy(KnowledgeBase.open(root, project), client)
