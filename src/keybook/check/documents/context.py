"""The adapter that presents instruction files to the rules as memories, in an in-memory index."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from keybook.check.code.source import Source
from keybook.check.context import CheckContext
from keybook.check.documents.blocks import Block
from keybook.model.document import render_document
from keybook.model.errors import InvalidInputError
from keybook.model.findings import Change, Place
from keybook.model.keys import key_to_path, slugify_segment
from keybook.model.settings import Settings
from keybook.store.history.versions import Timeline
from keybook.store.index.files import Record
from keybook.store.index.full_text import Index
from keybook.store.store import Store

_MAX_HEADING_LENGTH = 30


class DocumentBlock(NamedTuple):
    document: Source
    block: Block


class DocumentCheckContext(CheckContext):
    """A context whose index holds the store's memories and one record for each document block."""

    def __init__(self, blocks: Iterable[DocumentBlock], store_context: CheckContext | None) -> None:
        """`store_context` is None if there is no store. Nothing is written to disk."""
        self.blocks = {_make_key(number, each.block): each for number, each in enumerate(blocks)}
        """By synthetic key."""
        self._visible_ids: Collection[int] = ()
        self._store_context = store_context
        self.has_store = store_context is not None
        files = {key_to_path(key): _render_block(each.block) for key, each in self.blocks.items()}
        if store_context:
            store, index = store_context.store, store_context.index.create_overlay(files)
        else:
            # The rules read only the settings of this store, whose cache is never opened.
            store = Store(os.path.abspath(os.sep), Settings(project="main"))
            index = Index.from_files(files, store.settings.language)
        super().__init__(store, [], index=index, target_records=[])

    def select_comparison(
        self, target_records: list[Record], changes: Sequence[Change], others: Iterable[Record]
    ) -> None:
        """Make the rules compare `target_records` and `changes` with `others` only."""
        self.target_records, self.changes = target_records, changes
        self._visible_ids = {record.id for record in others}
        self.disagreements = None

    def get_records(self, ids: Collection[int]) -> list[Record]:
        """Return the records of `ids` that are on the other side of the selected comparison."""
        return super().get_records([each for each in ids if each in self._visible_ids])

    def get_timeline(self, key: str) -> Timeline:
        if self._store_context and key not in self.blocks:
            return self._store_context.get_timeline(key)
        return Timeline([], 0, [])

    def make_place(self, record: Record, line: int, text: str, words: Sequence[str] = ()) -> Place:
        """Return a place with the real path and line. A block's place keeps its synthetic key."""
        place = super().make_place(record, line, text, words)
        if record.key not in self.blocks:
            return place
        document, block = self.blocks[record.key]
        return replace(place, path=document.path, line=block.first_line + line - record.line)


def _make_key(number: int, block: Block) -> str:
    """Return a unique key that carries the block's headings, which are the subject of its claims.

    The digits of `number` are separated, because the rules ignore one-character words.
    """
    headings = (slugify_segment(heading)[:_MAX_HEADING_LENGTH] for heading in block.headings[-2:])
    return "_".join([*filter(None, headings), "-".join(f"{number:06}")])


def _render_block(block: Block) -> bytes | None:
    try:
        return render_document(block.text)
    except InvalidInputError:  # The block contains merge conflict markers.
        return None
