"""Assignment of keys to a document's fragments, without overwriting another document's."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from keybook.extract import key_naming as naming
from keybook.extract.metadata import DocumentPath
from keybook.extract.splitter import Extraction, Fragment
from keybook.model import limits
from keybook.model.fields import DOCUMENT_FIELD, MERGE_BASE_FIELD
from keybook.model.keys import parse_key
from keybook.store.index.full_text import Index
from keybook.text.key_normalization import compute_key_signature
from keybook.text.tokenizer import split_words

UNTITLED = "untitled"
_RESERVED_KEY_BYTES = 50
"""For a qualifier and a conflict copy's suffix."""

RebaseText = Callable[[str, str], str]
"""Takes a fragment's value and a key, and returns the value as that key would store it."""


class Occupant(NamedTuple):
    """The stored or planned memory at a key. `owner` is its document field, if it has one."""

    key: str
    value: str
    owner: str = ""
    about: tuple[str, ...] = ()
    is_from_file: bool = False
    is_live: bool = True

    def has_value(self, fragment: Fragment, rebase_text: RebaseText) -> bool:
        return self.value == rebase_text(fragment.value, self.key)


class KeyAssigner:
    """Assigns the keys of one write. `prefix` starts every key, and is empty or ends in a dot.

    Without `replaces_facts`, no stored value is replaced.
    """

    def __init__(self, index: Index, prefix: str, project: str, replaces_facts: bool) -> None:
        self._index, self._prefix, self._project = index, prefix, project
        self._replaces_facts = replaces_facts
        self._planned: dict[str, Occupant] = {}
        self._first_segments = {
            compute_key_signature(name): name for name in reversed(index.list_subtree_names(prefix))
        }

    def reserve_key(self, occupant: Occupant) -> None:
        """Record a planned memory, which no later fragment may replace."""
        self._planned[compute_key_signature(occupant.key)] = occupant

    def is_reserved(self, key: str) -> bool:
        return compute_key_signature(key) in self._planned

    def propose_key(self, path: list[str]) -> str:
        """Return the key for `path`, without its middle segments if it is too long."""
        max_length = limits.MAX_KEY_BYTES - _RESERVED_KEY_BYTES
        while len((self._prefix + ".".join(path)).encode()) > max_length and len(path) > 1:
            path = [*path[:-2], path[-1]]
        return parse_key(self._prefix + ".".join(path))

    def choose_root(
        self, extraction: Extraction, file: DocumentPath, rebase_text: RebaseText
    ) -> list[str]:
        """Return the document's root, with a suffix if another document has the same keys."""
        root = extraction.root
        if not root or file.is_main_file:
            return root
        words = naming.list_significant_words(f"{file.stem} {extraction.title}")
        suffixes = [word for word in words if word not in "_".join(root).split("_")]
        names = chain([root[-1]], (f"{root[-1]}_{word}" for word in suffixes[-1:]))
        for name in chain(names, naming.iter_numbered_keys(root[-1])):
            candidate = [*root[:-1], name]
            occupants = (
                (
                    fragment,
                    self._find_occupant(self._spell_key(candidate + fragment.path[len(root) :])),
                )
                for fragment in extraction.fragments
                if not fragment.has_explicit_key and not fragment.why
            )
            if not any(
                occupant
                and not (
                    occupant.has_value(fragment, rebase_text) and occupant.about == extraction.about
                )
                and _has_other_owner(occupant, fragment, extraction, file)
                for fragment, occupant in occupants
            ):
                break
        return candidate

    def assign_key(
        self,
        fragment: Fragment,
        extraction: Extraction,
        file: DocumentPath,
        root: list[str],
        rebase_text: RebaseText,
    ) -> str:
        """Return the first candidate key that is free, has the same value or may be replaced."""
        for key in self._iter_candidates(fragment, extraction, file, root):
            occupant = self._find_occupant(key)
            if not occupant:
                return key
            is_equal = (
                occupant.has_value(fragment, rebase_text)
                and (
                    not occupant.is_from_file or not file.name or occupant.about == extraction.about
                )
                and not (extraction.is_obsolete and occupant.is_live and file.name)
            )
            if is_equal or self._can_replace(occupant, fragment, extraction, file):
                return occupant.key
        raise AssertionError("the candidates are infinite")

    def _iter_candidates(
        self, fragment: Fragment, extraction: Extraction, file: DocumentPath, root: list[str]
    ) -> Iterator[str]:
        if fragment.has_explicit_key:
            path, key = fragment.path, self.propose_key(fragment.path)
        else:
            relative_path = fragment.path[len(root) :]
            # A stated change updates an existing key, whatever the title of its document.
            if (
                fragment.why
                and relative_path
                and self._find_occupant(self._spell_key(relative_path))
            ):
                yield self._spell_key(relative_path)
            path = root + relative_path
            key = self._spell_key(path)
        yield key
        if stem := naming.derive_segments(file.stem, []):
            key = self.propose_key(stem + path)
        elif not fragment.is_fact and not key.endswith(
            topic := naming.derive_topic(fragment.value)
        ):
            key = f"{key}.{topic}"
        yield from naming.iter_numbered_keys(key)

    def _spell_key(self, path: list[str]) -> str:
        """Return the key for `path`, with the store's spelling of its first segment."""
        first_segment = self._first_segments.get(compute_key_signature(path[0]), path[0])
        return self.propose_key([first_segment, *path[1:]])

    def _find_occupant(self, key: str) -> Occupant | None:
        """Return the memory whose key differs from `key` at most in spelling."""
        if planned := self._planned.get(compute_key_signature(key)):
            return planned
        keys = self._index.list_equivalent_keys(key, self._project)
        if not (record := self._index.get_record(key if key in keys or not keys else keys[0])):
            return None
        owner = str(record.raw_fields.get(DOCUMENT_FIELD) or "")
        is_from_file = MERGE_BASE_FIELD in record.raw_fields or owner.endswith(">")
        about, is_live = record.fields.about, record.is_live
        return Occupant(record.key, record.value, owner, about, is_from_file, is_live)

    def _can_replace(
        self, occupant: Occupant, fragment: Fragment, extraction: Extraction, file: DocumentPath
    ) -> bool:
        if not self._replaces_facts or self.is_reserved(occupant.key):
            return False
        if file.name and occupant.owner:
            return False
        if not fragment.is_fact:
            is_own = occupant.owner == (extraction.title or UNTITLED)
            return is_own and _is_revision(occupant.value, fragment.value)
        if extraction.status:
            return False
        if fragment.has_explicit_key or fragment.why or not occupant.owner:
            return True
        is_comparable = "\n" not in occupant.value or "\n" in fragment.value
        return is_comparable and occupant.owner != UNTITLED and not lacks_subject(fragment)


def lacks_subject(fragment: Fragment) -> bool:
    """Return whether the key of a fact could describe anything, like `port` or `root_cause`."""
    name, *others = fragment.path
    return not others and ("_" not in name or naming.is_narrative_name(name.replace("_", " ")))


def _has_other_owner(
    occupant: Occupant, fragment: Fragment, extraction: Extraction, file: DocumentPath
) -> bool:
    if file.name:
        return bool(occupant.owner) and not (
            occupant.owner.startswith(f"{file.name}#") or occupant.owner.endswith(f"<{file.name}>")
        )
    if fragment.is_narrative and not _is_revision(occupant.value, fragment.value):
        return True
    ours, theirs = (
        set(naming.split_name_words(title)) - naming.load_word_class("generic")
        for title in (extraction.title, occupant.owner)
    )
    is_titled_text = not occupant.is_from_file and occupant.owner != UNTITLED
    return is_titled_text and bool(ours - theirs and theirs - ours)


def _is_revision(old: str, new: str) -> bool:
    """Return whether `new` retains more than half of the lines of `old`."""
    old_lines, new_lines = (
        {tuple(split_words(line)) for line in text.split("\n")} - {()} for text in (old, new)
    )
    return 2 * len(old_lines & new_lines) > len(old_lines)
