"""Read-only views of a repository's files: a commit, or the working tree.

These use the git command: it lists and reads a large tree faster than pygit2 can be imported.
"""

import os
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import closing, suppress
from functools import cached_property

from keybook.git.discovery import RepositoryLayout
from keybook.git.process import FULL_INDEX_OPTIONS, join_records, run_git, split_records, stream_git
from keybook.model.errors import GitError

MAX_FILE_BYTES = 2**21
"""A larger file is data or generated code. Its path is listed, and its content is not read."""

NO_BLOB = ""
"""The blob id of a working file that is untracked or differs from the index."""

_MAX_CACHED_BYTES = 2**26
_SUBMODULE_MODE = "160000"
_OPEN_FLAGS = os.O_RDONLY | sum(
    getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY")
)


class FileCache:
    """File contents by name, up to a total of `_MAX_CACHED_BYTES`."""

    def __init__(self) -> None:
        self.contents: dict[str, bytes] = {}
        self._capacity = _MAX_CACHED_BYTES

    def add_file(self, name: str, data: bytes) -> None:
        if len(data) < self._capacity and name not in self.contents:
            self.contents[name] = data
            self._capacity -= len(data)


class Snapshot:
    """The files of one commit."""

    def __init__(self, root: str, commit: str, blobs: FileCache | None = None) -> None:
        """`blobs` caches contents by blob id, and may be shared with other snapshots."""
        self.root, self.commit, self._blobs = root, commit, blobs or FileCache()
        self.submodules: set[str] = set()
        """Filled when `blob_ids` is first read."""

    @cached_property
    def blob_ids(self) -> dict[str, str]:
        """Each path with the id of its content."""
        blob_ids = {}
        for record in split_records(run_git(self.root, "ls-tree", "-rz", self.commit)):
            entry, _, path = record.partition("\t")
            blob_ids[path] = entry.rpartition(" ")[2]
            if entry.startswith(_SUBMODULE_MODE):
                self.submodules.add(path)
        return blob_ids

    def read_files(self, paths: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Yield each path with its content, skipping unreadable and oversized files."""
        contents, blob_ids = self._blobs.contents, self.blob_ids
        # The generator starts git on the first miss, and yields in the order of `paths`.
        uncached_paths = dict.fromkeys(path for path in paths if blob_ids[path] not in contents)
        with closing(self._read_blobs(uncached_paths)) as blobs:
            for path in dict.fromkeys(paths):
                data = next(blobs) if path in uncached_paths else contents[blob_ids[path]]
                if data is not None:
                    self._blobs.add_file(blob_ids[path], data)
                    yield path, data
            if uncached_paths:
                next(blobs, None)  # waits for git, and raises if it failed

    def _read_blobs(self, paths: Collection[str]) -> Generator[bytes | None, None, None]:
        """Yield the content of each of `paths`, or None if it is unreadable or oversized."""
        request = join_records((self.blob_ids[path] for path in paths), "\n")
        with stream_git(self.root, "cat-file", "--batch", "--buffer", data=request) as output:
            for _ in paths:
                header = output.readline().split()
                if len(header) != 3:  # a submodule's commit, or a blob that the clone lacks
                    yield None
                elif (remaining := int(header[2]) + 1) <= MAX_FILE_BYTES:
                    yield output.read(remaining)[:-1]
                else:
                    while chunk := output.read(min(remaining, MAX_FILE_BYTES)):
                        remaining -= len(chunk)
                    yield None


class WorkingTree(Snapshot):
    """The files that git tracks or would track. Files outside a sparse checkout are included."""

    def __init__(self, layout: RepositoryLayout) -> None:
        super().__init__(layout.root, "")
        self._layout = layout
        self._sparse_paths: set[str] = set()
        self._untracked_paths: list[str] = []
        self._temporary_directory = ""
        self._files = FileCache()
        self.observed_paths: set[str] = set()
        """The paths that a result depends on, recorded by callers for cache invalidation."""

    @cached_property
    def blob_ids(self) -> dict[str, str]:
        """Each path with its blob id, `NO_BLOB` if modified or untracked; omits deleted files."""
        options = ("--stage", "--cached", "--modified", "--deleted", "--others")
        output = run_git(self.root, "ls-files", "-zt", *options, "--exclude-standard")
        blob_ids, deleted_paths = {}, []
        for record in split_records(output):
            status = record[0]
            if status == "?":
                path = record[2:].removesuffix("/")  # a nested repository ends with a slash
                blob_ids[path] = NO_BLOB
                self._untracked_paths.append(path)
                continue
            entry, _, path = record.partition("\t")
            blob_ids[path] = entry[9:-2] if status in "HS" else NO_BLOB
            if status == "R":
                deleted_paths.append(path)
            elif status == "S":
                self._sparse_paths.add(path)
            if entry.startswith(_SUBMODULE_MODE, 2):
                self.submodules.add(path)
        for path in deleted_paths:
            blob_ids.pop(path, None)
        return blob_ids

    @cached_property
    def files(self) -> list[str]:
        return sorted(self.blob_ids)

    def read_files(self, paths: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """Yield each path with its content, cached; skip unreadable and oversized files."""
        for path in paths:
            data = self._files.contents.get(path)
            if data is None and path not in self._sparse_paths:
                data = self._read_file(path)
                if data is not None:
                    self._files.add_file(path, data)
            if data is not None:
                yield path, data
        yield from super().read_files(sorted(self._sparse_paths.intersection(paths)))

    def _read_file(self, path: str) -> bytes | None:
        """Return the content at `path`, or None if it is oversized or not a regular file."""
        with suppress(OSError):  # a symbolic link or a submodule
            descriptor = os.open(f"{self.root}/{path}", _OPEN_FLAGS)
            try:
                size = os.fstat(descriptor).st_size
                return os.read(descriptor, size) if size < MAX_FILE_BYTES else None
            finally:
                os.close(descriptor)
        return None

    def is_ignored(self, paths: Iterable[str]) -> bool:
        """Whether git's ignore rules match any of `paths`."""
        request = join_records(f"./{path}" for path in paths)
        with suppress(GitError):  # a path below a symbolic link or a submodule
            arguments = ("check-ignore", "--no-index", "-z", "--stdin")
            return bool(run_git(self.root, *arguments, data=request, may_fail=True))
        return False

    def get_diff_variables(self, commit: str) -> dict[str, str]:
        """The environment in which a diff from `commit` includes untracked files.

        It names a temporary copy of the index, so the repository is not written to.
        """
        if not (self.blob_ids and self._untracked_paths):
            return {}
        if not self._temporary_directory:
            import shutil
            import tempfile
            import weakref

            self._temporary_directory = tempfile.mkdtemp()
            weakref.finalize(self, shutil.rmtree, self._temporary_directory, ignore_errors=True)
            index = os.path.join(self._temporary_directory, "index")
            with suppress(FileNotFoundError):
                shutil.copy2(os.path.join(self._layout.git_dir, "index"), index)
            # An entry without stat data makes git read the working file, so any id will do.
            run_git(
                self.root,
                *(*FULL_INDEX_OPTIONS, "update-index", "-z", "--index-info"),
                data=join_records(f"100644 {commit}\t{path}" for path in self._untracked_paths),
                variables={"GIT_INDEX_FILE": index},
            )
        return {"GIT_INDEX_FILE": os.path.join(self._temporary_directory, "index")}
