"""Rebasing of a remembered file's relative links to the directories of its memories."""

from collections.abc import Callable, Collection

from keybook.model.links import Link, LinkTarget, find_links
from keybook.operations.transaction import Transaction
from keybook.operations.write.link_rewriter import format_relative_path
from keybook.store.linked_files import find_linked_file
from keybook.text.line_merge import hash_items


class LinkRebaser:
    """Converts text between the repository file `source_path` and the memories that it writes.

    A merge compares normalized text, whose links are the shortest paths from `source_path`. That
    form does not depend on a memory's key. No conversion changes the number of lines. With an empty
    `source_path`, every conversion returns its input.
    """

    def __init__(self, transaction: Transaction, source_path: str) -> None:
        self._transaction, self._source_path = transaction, source_path

    def rebase_text(self, text: str, key: str) -> str:
        """Return the file's `text` with links that lead to the same files from the memory `key`."""
        if not self._has_links(text):
            return text
        store = self._transaction.scope.store
        return _replace_paths(
            text,
            lambda link, _: find_linked_file(store, link, self._source_path),
            self._get_memory_path(key),
        )

    def normalize_file_text(self, text: str) -> str:
        if not self._has_links(text):
            return text
        return _convert_paths(text, self._source_path, self._source_path)

    def normalize_value(self, value: str, key: str, known_hashes: Collection[str]) -> str:
        """Return the stored `value` of `key` normalized, preferring text in `known_hashes`.

        A stored link may have been rebased from the file's directory or the root, or not at all.
        """
        if not self._has_links(value):
            return value
        path = self._get_memory_path(key)
        candidates = (
            _convert_paths(value, path, self._source_path),
            self.normalize_file_text(_convert_paths(value, path, "")),
            self.normalize_file_text(value),
        )

        def choose_known(texts: tuple[str, ...]) -> str | None:
            pairs = zip(texts, hash_items(texts), strict=True)
            return next((text for text, digest in pairs if digest in known_hashes), None)

        rows = zip(*(text.split("\n") for text in candidates), strict=True)
        return choose_known(candidates) or "\n".join(choose_known(row) or row[0] for row in rows)

    def _has_links(self, text: str) -> bool:
        return bool(self._source_path) and ("](" in text or "]:" in text)

    def _get_memory_path(self, key: str) -> str:
        scope, path = self._transaction.scope, self._transaction.writer.get_path(key)
        return scope.store.get_repository_path(path)


def _convert_paths(text: str, old_path: str, new_path: str) -> str:
    """Return `text`, which is in the file `old_path`, with the links that `new_path` needs."""
    return _replace_paths(text, lambda link, target: link.get_path(target, old_path), new_path)


def _replace_paths(
    text: str, resolve_path: Callable[[Link, LinkTarget], str | None], new_path: str
) -> str:
    """Point each markdown link of `text` from the file `new_path` to its resolved path, if any."""
    for link in reversed(find_links(text)):
        target = link.targets[0]
        if not link.is_wiki and (path := resolve_path(link, target)):
            relative_path = format_relative_path(target, path, new_path)
            text = text[: target.start] + relative_path + text[target.end :]
    return text
