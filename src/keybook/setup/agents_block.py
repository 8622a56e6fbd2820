"""The text that `kb setup` writes into its block in AGENTS.md."""

from contextlib import closing
from pathlib import Path

from keybook.check.documents.agents_block import render_block_body, render_store_block_body
from keybook.store.discovery import find_store_or_none
from keybook.store.store import Store


def load_block_body(project_root: Path | None) -> str:
    """Return the instructions, with the pinned memories if `project_root` has a store."""
    if not (store_root := project_root and find_store_or_none(str(project_root))):
        return render_block_body(None)
    with closing(Store(store_root)) as store:
        store.run_with_recovery(store.refresh_index)
        try:
            return render_store_block_body(store)
        except OSError:  # The step that edits the unreadable file reports it.
            return render_block_body(store.index)
