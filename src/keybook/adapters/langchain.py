"""LangChain's chat history and retriever."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

from keybook.adapters import key_encoding, require_extra
from keybook.adapters.serialization import convert_to_json, strip_metadata
from keybook.knowledge_base import KnowledgeBase
from keybook.model.credential_policy import reject_credentials
from keybook.model.errors import NotFoundError
from keybook.model.fields import shorten_text
from keybook.model.limits import MAX_VALUE_BYTES, is_session_id, validate_size
from keybook.model.settings import parse_settings
from keybook.operations.read.search import Hit
from keybook.operations.sessions.turns import TURNS_PREFIX, Turn
from keybook.store.discovery import read_settings_file

with require_extra("langchain"):
    from langchain_core.callbacks import (
        AsyncCallbackManagerForRetrieverRun,
        CallbackManagerForRetrieverRun,
    )
    from langchain_core.chat_history import BaseChatMessageHistory
    from langchain_core.documents import Document
    from langchain_core.messages import BaseMessage, message_to_dict, messages_from_dict
    from langchain_core.retrievers import BaseRetriever

_ROLES = {"human": "user", "ai": "assistant"}
_MAX_TURN_TEXT_LENGTH = 4000


class KeybookChatHistory(BaseChatMessageHistory):
    """The complete conversation `session_id`, stored locally and never committed.

    A session evicts its oldest turns, so messages are stored in pages: extra sessions that stay
    below capacity. The session itself receives their text, for `kb context` and `kb search`.
    """

    def __init__(self, kb: KnowledgeBase, session_id: str) -> None:
        super().__init__()
        self.session_id = session_id
        is_valid = is_session_id(session_id)
        self.session = (
            session_id if is_valid else key_encoding.build_hashed_segment(session_id, session_id)
        )
        """The session's id in kb."""
        self._kb = kb.as_client("langchain")

    def _get_page_session(self, page_index: int) -> str:
        """Return the id of the session that stores the page `page_index`."""
        owner = key_encoding.build_hashed_segment(
            self.session_id, [self._kb.full_key(TURNS_PREFIX), self.session_id]
        )
        return f"langchain/{owner}/{page_index}"

    def _read_pages(self) -> list[tuple[Turn, ...]]:
        pages = []
        for page_index in count():
            if not (turns := self._kb.turns(self._get_page_session(page_index)).turns):
                break
            pages.append(turns)
        return pages

    @property
    def messages(self) -> list[BaseMessage]:  # type: ignore[override]
        return messages_from_dict([turn.data for page in self._read_pages() for turn in page])

    def add_messages(self, messages: Sequence[BaseMessage]) -> None:
        """Append `messages` to the pages and their text to the session; none if any is invalid."""
        records = [convert_to_json(message_to_dict(message)) for message in messages]
        for record in records:
            # `add_turn` would redact a credential, silently altering the model's history.
            reject_credentials("", "", record)
            validate_size(MAX_VALUE_BYTES, json.dumps(["", record]), "The message")
        settings = parse_settings(read_settings_file(str(self._kb.root)) or b"", self._kb.project)
        page_size = max(settings.session.turns // 2, 1)  # leave headroom for concurrent writers
        page_index = max(len(self._read_pages()) - 1, 0)
        for message, record in zip(messages, records, strict=True):
            while len(self._kb.turns(self._get_page_session(page_index)).turns) >= page_size:
                page_index += 1
            role = _ROLES.get(message.type, message.type)
            self._kb.add_turn(self._get_page_session(page_index), role, "", record)
            self._kb.add_turn(self.session, role, _format_message(message))

    def clear(self) -> None:
        """Delete the conversation, keeping the session's short-term memories."""
        pages = map(self._get_page_session, reversed(range(len(self._read_pages()))))
        for session in (*pages, self.session):
            with suppress(NotFoundError):
                self._kb.delete(TURNS_PREFIX, recursive=True, session=session)


def _format_message(message: BaseMessage) -> str:
    """Return the text and tool call names of `message`, on one line and truncated."""
    calls = (f"[calls {call['name']}]" for call in getattr(message, "tool_calls", ()))
    return shorten_text(" ".join([message.text, *calls]), _MAX_TURN_TEXT_LENGTH)


class KeybookRetriever(BaseRetriever):
    """Retrieves the top `k` results of `kb search`. `invoke` also accepts `k`."""

    kb: KnowledgeBase
    k: int = 4
    under: str | None = None
    memory_tags: tuple[str, ...] = ()
    """Tags that a memory must have. `tags` are LangChain's own, for tracing."""
    category: str | None = None
    mode: str | None = None

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun, k: int | None = None
    ) -> list[Document]:
        result = self.kb.as_client("langchain").search(
            query,
            limit=self.k if k is None else k,
            under=self.under,
            tags=self.memory_tags,
            category=self.category,
            mode=self.mode,
        )
        return list(map(_build_document, result.results))

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, k: int | None = None
    ) -> list[Document]:
        return await asyncio.to_thread(
            self._get_relevant_documents, query, run_manager=run_manager.get_sync(), k=k
        )


def _build_document(hit: Hit) -> Document:
    """Convert `hit` to a document, without the adapter metadata comment in its value."""
    metadata = {
        "key": hit.key,
        "score": hit.score,
        "category": hit.category,
        "tags": list(hit.tags),
        "why": hit.why,
        "findings": list(hit.findings),
    }
    return Document(strip_metadata(hit.value), id=hit.key, metadata=metadata)
