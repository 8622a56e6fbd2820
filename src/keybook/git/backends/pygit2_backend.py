"""The in-process git back end, built on pygit2."""

import os
import re
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, wraps
from typing import ParamSpec, TypeVar

import pygit2
from pygit2.enums import ConfigLevel, FileMode, RepositoryOpenFlag, SortMode
from pygit2.errors import check_error
from pygit2.ffi import C, ffi

from keybook.git.backends.base import (
    Blob,
    BlobChanges,
    Commit,
    Head,
    Identity,
    TreeEdits,
    UnsupportedByBackend,
    list_attribute_files,
)
from keybook.git.discovery import RepositoryLayout, read_small_file
from keybook.git.escaping import escape_subject, unescape_subject
from keybook.model.errors import GitError

_LIBGIT2_ERRORS = (pygit2.GitError, KeyError, ValueError, OSError)
"""The exception types that pygit2 raises for libgit2's error codes."""

_TREE_ENTRY = re.compile(rb"([0-7]+) ([^\0]+)\0(.{20})", re.DOTALL)
_UNSUPPORTED_ATTRIBUTES = ("filter", "working-tree-encoding")
_MIN_BLOBS_PER_PACK = 500

_TreeEntries = frozenset[tuple[bytes, bytes, bytes]]


_P = ParamSpec("_P")
_T = TypeVar("_T")


def _translate_errors(method: Callable[_P, _T]) -> Callable[_P, _T]:
    """Decorate `method` to raise `UnsupportedByBackend` when libgit2 fails.

    libgit2 has no error code for an unsupported feature, such as reftable, SHA-256, a split or
    sparse index, or a blob that a partial clone lacks.
    """

    @wraps(method)
    def call_method(*args: _P.args, **kwargs: _P.kwargs) -> _T:
        try:
            return method(*args, **kwargs)
        except _LIBGIT2_ERRORS as error:
            raise UnsupportedByBackend(f"{method.__name__}: {error}") from error

    return call_method


def create_repository(directory: str) -> None:
    """Run `git init` in `directory`. The branch is `init.defaultBranch`, or else main."""
    repository = pygit2.init_repository(directory)
    if "init.defaultbranch" not in repository.config:
        repository.set_head("refs/heads/main")


class Pygit2Backend:
    """Implements `Backend`. Every public method may raise `UnsupportedByBackend`."""

    @_translate_errors
    def __init__(self, layout: RepositoryLayout) -> None:
        self._root, self._common_dir = layout.root, layout.common_dir
        self._git_dir = layout.git_dir
        self._repo = pygit2.Repository(layout.root, RepositoryOpenFlag.NO_SEARCH)
        self._index: pygit2.Index | None = None
        self._index_path, self._index_checksum = "", b""
        self._written_index_checksum = b""
        self._read_tree_cached = lru_cache(maxsize=64)(self._read_tree)

    @_translate_errors
    def has_unsupported_filter(self, paths: Collection[str]) -> bool:
        """Return whether any of `paths` needs a filter that libgit2 cannot run."""
        # libgit2 parses the whole index to look an attribute up, so search the rule files first.
        rules = "".join(self._read_attribute_rules(paths)) if paths else ""
        attribute_names = [name for name in _UNSUPPORTED_ATTRIBUTES if name in rules]
        return any(self._repo.get_attr(path, name) for name in attribute_names for path in paths)

    def _read_attribute_rules(self, paths: Collection[str]) -> Iterator[str]:
        """Yield the content of every attributes file that could apply to `paths`."""
        yield read_small_file(self._common_dir, "info", "attributes")
        yield read_small_file(
            self._root, os.path.expanduser(self.get_config("core.attributesfile") or "")
        )
        for level, name in ((ConfigLevel.XDG, "attributes"), (ConfigLevel.SYSTEM, "gitattributes")):
            for directory in pygit2.settings.search_path[level].split(os.pathsep):
                yield read_small_file(directory, name)
        commit, names = self.get_head().commit, list_attribute_files(paths)
        yield from (read_small_file(self._root, name) for name in names)
        # Git also applies a `.gitattributes` that is tracked but not checked out.
        for blob in self.get_committed_blobs(commit, names).values() if commit else ():
            yield os.fsdecode(self._repo[blob.id].read_raw())

    @_translate_errors
    def has_unsupported_include(self) -> bool:
        """Return whether the config has an `includeIf` condition that libgit2 ignores."""
        return any(entry.name.startswith("includeif.hasconfig:") for entry in self._repo.config)

    @_translate_errors
    def get_config(self, name: str) -> str | None:
        try:
            value = self._repo.config[name]
        except KeyError:
            return None
        return "true" if value is None else value

    @_translate_errors
    def get_head(self) -> Head:
        target = self._repo.references["HEAD"].target
        if not isinstance(target, str):
            return Head(None, str(target))
        branch = self._repo.references.get(target)
        return Head(target, str(branch.resolve().target) if branch else None)

    @_translate_errors
    def resolve_commit(self, revision: str) -> str | None:
        try:
            return str(self._repo.revparse_single(revision).peel(pygit2.Commit).id)
        except KeyError:
            if re.fullmatch(r"[\w./-]+|@\{upstream\}", revision):
                return None
            raise  # the git command supports more revision syntax

    @_translate_errors
    def find_merge_base(self, first: str, second: str) -> str | None:
        base = self._repo.merge_base(first, second)
        return str(base) if base else None

    @_translate_errors
    def list_first_parents(self, tip: str, last: str | None, limit: int) -> list[str]:
        chain = [tip]
        while len(chain) < limit and chain[-1] != last:
            if not (parents := self._repo[chain[-1]].peel(pygit2.Commit).parent_ids):
                break
            chain.append(str(parents[0]))
        return chain

    @_translate_errors
    def list_commits(self, tip: str, exclude: str | None) -> list[Commit]:
        tip_commit = self._repo[tip].peel(pygit2.Commit)
        walker: Iterable[pygit2.Commit] = [tip_commit]
        if [str(parent) for parent in tip_commit.parent_ids] != [
            exclude
        ]:  # one new commit needs no walk
            walker = walk = self._repo.walk(tip, SortMode.NONE)
            if exclude and exclude in self._repo:
                walk.hide(exclude)
        return [
            Commit(
                str(commit.id),
                tuple(map(str, commit.parent_ids)),
                commit.author.raw_name.decode(errors="replace"),
                commit.author.time,
                commit.commit_time,
                unescape_subject(commit.raw_message.decode(errors="replace")),
            )
            for commit in walker
        ]

    def _get_tree(self, commit: str) -> pygit2.Tree:
        return self._repo[commit].peel(pygit2.Tree)

    def _get_subtree_id(self, commit: str | None, directory: str) -> bytes | None:
        """Return the raw id of the tree at `directory` in `commit`, or None."""
        tree = self._get_tree(commit) if commit else None
        if tree is None or directory not in tree or tree[directory].filemode != FileMode.TREE:
            return None
        return tree[directory].id.raw

    def _read_tree(self, tree: bytes | None) -> _TreeEntries:
        """Return the (mode, name, raw id) entries of the tree with raw id `tree`."""
        raw = self._repo.odb.read(pygit2.Oid(raw=tree))[1] if tree else b""
        return frozenset(_TREE_ENTRY.findall(raw))

    @_translate_errors
    def diff_commits(
        self, pairs: Sequence[tuple[str | None, str]], directory: str
    ) -> list[BlobChanges]:
        """Return the regular file changes under `directory` for each (old, new) in `pairs`."""
        return [
            self._diff_trees(
                self._get_subtree_id(old, directory),
                self._get_subtree_id(new, directory),
                directory,
            )
            for old, new in pairs
        ]

    def _diff_trees(self, old: bytes | None, new: bytes | None, directory: str) -> BlobChanges:
        """Compare the trees with raw ids `old` and `new`, which are at `directory`.

        libgit2's own diff visits every file; this skips identical subtrees.
        """
        if old == new:
            return {}
        before, after = self._read_tree_cached(old), self._read_tree_cached(new)
        ids_by_entry: dict[tuple[bytes, bool], list[bytes | None]] = {}
        for side, entries in enumerate((before - after, after - before)):
            for mode, name, target in entries:
                if mode == b"40000" or mode.startswith(b"100"):
                    ids_by_entry.setdefault((name, mode == b"40000"), [None, None])[side] = target
        changes: BlobChanges = {}
        for (name, is_directory), (old_id, new_id) in ids_by_entry.items():
            path = f"{directory}/{os.fsdecode(name)}"
            if is_directory:
                changes |= self._diff_trees(old_id, new_id, path)
            elif old_id != new_id:
                changes[path] = (old_id.hex() if old_id else None, new_id.hex() if new_id else None)
        return changes

    @_translate_errors
    def read_blobs(self, blobs: Sequence[tuple[str, str]]) -> list[bytes]:
        """Return the raw content of each (path, blob id); no filter is applied."""
        return [self._repo[blob].read_raw() for _, blob in blobs]

    @_translate_errors
    def get_committed_blobs(self, commit: str, paths: Collection[str]) -> dict[str, Blob]:
        """Return the blobs of those `paths` that are regular files in `commit`."""
        tree = self._get_tree(commit)
        found = ((path, tree[path]) for path in paths if path in tree)
        return {
            path: Blob(str(entry.id), mode)
            for path, entry in found
            if stat.S_ISREG(mode := entry.filemode or 0)
        }

    @_translate_errors
    def list_tracked_paths(self) -> list[str]:
        index = pygit2.Index(os.path.join(self._git_dir, "index"))
        return [os.fspath(entry.path) for entry in index]

    @_translate_errors
    def is_submodule(self, commit: str, directory: str) -> bool:
        tree = self._get_tree(commit)
        return directory in tree and tree[directory].filemode == FileMode.COMMIT

    def _load_index(self, path: str) -> pygit2.Index:
        """Return the index at `path`. The last one is cached, as parsing it is slow."""
        checksum = _read_index_checksum(path)
        is_cached = any(checksum) and (path, checksum) == (self._index_path, self._index_checksum)
        if self._index is None or not is_cached:
            self._index, self._index_path, self._index_checksum = pygit2.Index(path), path, checksum
        return self._index

    @_translate_errors
    def get_staged_blobs(self, index_path: str, paths: Collection[str]) -> dict[str, Blob]:
        """Return the blobs of those `paths` that are regular, unconflicted files in the index."""
        index = self._load_index(index_path)
        found = {}
        for path in paths:
            if path in index and not _has_conflict(index, path):
                entry = index[path]
                found[path] = Blob(str(entry.id), entry.mode)
        return {path: blob for path, blob in found.items() if stat.S_ISREG(blob.mode)}

    @_translate_errors
    def is_ignored(self, directory: str) -> bool:
        return self._repo.path_is_ignored(f"{directory}/")

    @_translate_errors
    def store_files(self, paths: Sequence[str]) -> list[str]:
        """Write the working files at `paths` as blobs, and return their ids."""
        unfiltered = {}
        for path in paths:
            with open(f"{self._root}/{path}", "rb", buffering=0) as file:
                data = file.read()
            # libgit2's own filters change only line ends and `$Id$`.
            if b"\r" not in data and b"$Id" not in data:
                unfiltered[path] = data
        store_blob = self._repo.create_blob
        if len(unfiltered) >= _MIN_BLOBS_PER_PACK:
            from keybook.git.process import pack_blobs

            with suppress(GitError):  # without the git command they are stored one by one
                pack_blobs(self._root, unfiltered.values())
                store_blob = pygit2.hash
        store_file = self._repo.create_blob_fromworkdir
        return [
            str(store_blob(unfiltered[path]) if path in unfiltered else store_file(path))
            for path in paths
        ]

    @_translate_errors
    def stage_entries(self, index_path: str, entries: TreeEdits) -> None:
        """Apply `entries` to the index file, clearing their conflicts and keeping its mtime."""
        index = self._load_index(index_path)
        self._index_checksum = b""
        old_stat = os.stat(index_path) if os.path.exists(index_path) else None
        for path, blob in entries.items():
            if _has_conflict(index, path):  # as after `git stash pop`; resolve it like `git add`
                del index.conflicts[path]
            if blob:
                self._add_index_entry(index, path, blob)
            elif path in index:
                index.remove(path)
        index.write()
        if old_stat:
            # Git re-reads files that are as new as the index. A later mtime would hide an edit
            # that the user made just after staging.
            os.utime(index_path, ns=(old_stat.st_atime_ns, old_stat.st_mtime_ns))
        self._index_checksum = self._written_index_checksum = _read_index_checksum(index_path)

    def has_written_index(self, index_path: str) -> bool:
        """Return whether the file `index_path` is the last index that `stage_entries` wrote."""
        checksum = self._written_index_checksum
        return any(checksum) and checksum == _read_index_checksum(index_path)

    def _add_index_entry(self, index: pygit2.Index, path: str, blob: Blob) -> None:
        """Add `blob` at `path` with the file's stat data, which `Index.add` omits.

        Without stat data, `git diff-index` and `git diff-files` report the file as changed.
        """
        status = os.lstat(f"{self._root}/{path}")
        c_path = ffi.new("char[]", os.fsencode(path))  # must outlive `git_index_add`
        fields = {
            "ctime": divmod(status.st_ctime_ns, 10**9),
            "mtime": divmod(status.st_mtime_ns, 10**9),
            "dev": status.st_dev & 0xFFFFFFFF,
            "ino": status.st_ino & 0xFFFFFFFF,
            "mode": blob.mode,
            "uid": status.st_uid,
            "gid": status.st_gid,
            "file_size": status.st_size,
            "id": {"id": bytes.fromhex(blob.id)},
            "path": c_path,
        }
        check_error(C.git_index_add(index._index, ffi.new("git_index_entry *", fields)))

    def _write_tree(self, tree: pygit2.Tree | None, entries: TreeEdits) -> pygit2.Oid | None:
        """Write `tree` with `entries` applied. Return its id, or None if it is empty."""
        builder = self._repo.TreeBuilder() if tree is None else self._repo.TreeBuilder(tree)
        edits_by_directory: dict[str, dict[str, Blob | None]] = {}
        for path, blob in entries.items():
            name, _, rest = path.partition("/")
            if rest:
                edits_by_directory.setdefault(name, {})[rest] = blob
            elif blob:
                builder.insert(name, blob.id, blob.mode)
            elif builder.get(name) is not None:
                builder.remove(name)
        for name, subtree_edits in edits_by_directory.items():
            old = tree[name] if tree is not None and name in tree else None
            new = self._write_tree(old if isinstance(old, pygit2.Tree) else None, subtree_edits)
            if new:
                builder.insert(name, new, FileMode.TREE)
            elif isinstance(old, pygit2.Tree):
                builder.remove(name)
        return builder.write() if len(builder) else None

    @_translate_errors
    def write_commit(
        self,
        parent: str | None,
        entries: TreeEdits,
        message: str,
        identities: tuple[Identity, Identity],
        second_parent: str | None = None,
    ) -> str:
        """Write a commit with an escaped subject and return its id. No ref moves."""
        tree = self._write_tree(self._get_tree(parent) if parent else None, entries)
        author, committer = (pygit2.Signature(*identity) for identity in identities)
        tree = tree or self._repo.TreeBuilder().write()
        parents: list[pygit2.Oid | str] = [
            commit_id for commit_id in (parent, second_parent) if commit_id
        ]
        message = escape_subject(message)
        commit = self._repo.create_commit(None, author, committer, message, tree, parents)
        if not self._repo.odb.exists(commit):  # on a full disk, libgit2 reports no error
            raise OSError(f"commit {commit} was not written")
        return str(commit)

    @_translate_errors
    def move_ref(self, ref: str, old: str | None, new: str, message: str) -> bool:
        """Move `ref` to `new`, or return False if it does not point at `old`."""
        reference = self._repo.references.get(ref)
        if (str(reference.target) if reference else None) != old:
            return False
        message = escape_subject(message)
        if reference:
            # libgit2 compares with the target that it read, under the ref's lock.
            reference.set_target(new, message)
        else:
            self._repo.create_reference_direct(ref, new, False, message=message)
        return True


def _has_conflict(index: pygit2.Index, path: str) -> bool:
    # Asking for `conflicts` scans the whole index, so first look for a stage-0 entry.
    if path not in index or C.git_index_get_bypath(index._index, os.fsencode(path), 0) != ffi.NULL:
        return False
    return index.conflicts is not None


def _read_index_checksum(index_path: str) -> bytes:
    """Return the index file's trailing hash, which is all zeros with `index.skipHash`."""
    if not os.path.exists(index_path):
        return b""
    with open(index_path, "rb") as file:
        file.seek(-20, os.SEEK_END)
        return file.read()
