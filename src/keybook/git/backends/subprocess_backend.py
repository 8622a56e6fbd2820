"""The git back end that runs the git command, for what libgit2 cannot do."""

import os
import tempfile
from collections.abc import Collection, Sequence
from functools import partial

from keybook.git.backends.base import (
    Blob,
    BlobChanges,
    Commit,
    Head,
    Identity,
    TreeEdits,
    is_config_true,
    list_attribute_files,
)
from keybook.git.discovery import RepositoryLayout, get_stat_signature
from keybook.git.escaping import escape_subject, unescape_subject
from keybook.git.process import (
    FULL_INDEX_OPTIONS,
    GitCommandError,
    join_records,
    run_git,
    run_git_text,
    update_index,
)
from keybook.model.errors import GitError

_MAX_PATHS_PER_CALL = 100
_CONFLICT_STAGES = ("1", "2", "3")


class SubprocessBackend:
    """Implements `Backend`."""

    def __init__(self, layout: RepositoryLayout) -> None:
        self._layout = layout
        self._config: dict[str, str] = {}
        self._config_files: dict[str, str] = {}
        self._run_git = partial(run_git_text, layout.root)

    def get_config(self, name: str) -> str | None:
        """Return the git setting `name` or None. Settings are cached until their files change."""
        files = self._config_files
        if not files or any(
            get_stat_signature(path) != signature for path, signature in files.items()
        ):
            parts = self._run_git("config", "--list", "--show-origin", "-z").split("\0")
            pairs = (part.partition("\n") for part in parts[1::2])
            self._config = {key: value if newline else "true" for key, newline, value in pairs}
            paths = {os.path.join(self._layout.root, p.removeprefix("file:")) for p in parts[:-1:2]}
            paths.add(os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig"))
            self._config_files = {path: get_stat_signature(path) for path in paths}
        return self._config.get(name)

    def get_head(self) -> Head:
        ref = self._run_git("symbolic-ref", "-q", "HEAD", may_fail=True)
        return Head(ref or None, self.resolve_commit("HEAD"))

    def resolve_commit(self, revision: str) -> str | None:
        if "\n" in revision or "\0" in revision:
            return None
        try:
            object_id = self._run_git("rev-parse", "-q", "--verify", "--end-of-options", revision)
            return self._run_git("rev-parse", "-q", "--verify", f"{object_id}^{{commit}}")
        except GitError:
            self._run_git("rev-parse", "--git-dir")  # raises if the repository itself is invalid
            return None

    def find_merge_base(self, first: str, second: str) -> str | None:
        return self._run_git("merge-base", first, second, may_fail=True) or None

    def list_first_parents(self, tip: str, last: str | None, limit: int) -> list[str]:
        chain = self._run_git("rev-list", "--first-parent", f"-{limit}", tip, "--").split()
        return chain[: chain.index(last) + 1] if last in chain else chain

    def list_commits(self, tip: str, exclude: str | None) -> list[Commit]:
        output = self._run_git(
            *("rev-list", "--ignore-missing", "--encoding=UTF-8"),
            "--format=%x00%H%x00%P%x00%an%x00%at%x00%ct%x00%B%x00",
            *([tip, f"^{exclude}"] if exclude else [tip]),
            "--",
        )
        parts = os.fsencode(output).decode(errors="replace").split("\0")[1:]
        return [
            Commit(
                commit,
                tuple(parents.split()),
                author,
                int(author_time or 0),
                int(commit_time or 0),
                unescape_subject(message),
            )
            for commit, parents, author, author_time, commit_time, message, _ in zip(
                *[iter(parts)] * 7, strict=True
            )
        ]

    def diff_commits(
        self, pairs: Sequence[tuple[str | None, str]], directory: str
    ) -> list[BlobChanges]:
        """Return the regular file changes under `directory` for each (old, new) in `pairs`."""
        commit_pairs = [f"{new} {old}" for old, new in pairs if old]
        output = commit_pairs and self._run_git(
            *("diff-tree", "--stdin", "--always", "-r", "-z", "--no-renames", "--no-abbrev"),
            *("--", f":(literal){directory}"),
            data=join_records(commit_pairs, "\n"),
        )
        diffs: list[BlobChanges] = []
        parts = iter(filter(None, (output or "").split("\0")))
        for part in parts:
            if not part.startswith(":"):
                diffs.append({})
                continue
            old_mode, new_mode, before, after, _ = part[1:].split()
            blobs = (_get_regular_file_id(old_mode, before), _get_regular_file_id(new_mode, after))
            path = next(parts)
            if blobs[0] != blobs[1]:
                diffs[-1][path] = blobs
        diffs.reverse()
        return [
            diffs.pop() if old else self._list_as_additions(new, directory) for old, new in pairs
        ]

    def _list_as_additions(self, commit: str, directory: str) -> BlobChanges:
        """Return the diff from the empty tree to `commit`, under `directory`."""
        blobs = self._list_blobs(("ls-tree", "-r", "-z", commit), [directory], id_column=2)
        return {path: (None, blob.id) for path, blob in blobs.items()}

    def _list_blobs(
        self, command: Sequence[str], paths: Collection[str], id_column: int, **variables: str
    ) -> dict[str, Blob]:
        """Run `command` (`ls-tree` or `ls-files`) on `paths`; return regular files by path.

        `id_column` is the output column with the blob id, and `variables` are environment
        variables.
        """
        # If `paths` would overflow the command line, list their top-level directories.
        names = (
            paths if len(paths) <= _MAX_PATHS_PER_CALL else {path.split("/")[0] for path in paths}
        )
        output = self._run_git("--literal-pathspecs", *command, "--", *names, **variables)  # type: ignore[arg-type]
        rows = (row.partition("\t") for row in output.split("\0") if row)
        split = ((path, columns.split()) for columns, _, path in rows)
        return {
            path: Blob(columns[id_column], int(columns[0], 8))
            for path, columns in split
            if columns[0].startswith("100") and columns[2] not in _CONFLICT_STAGES
        }

    def read_blobs(self, blobs: Sequence[tuple[str, str]]) -> list[bytes]:
        repository_root = self._layout.root
        paths = join_records(path for path, _ in blobs)
        arguments = ("check-attr", "-z", "--stdin", "filter", "working-tree-encoding")
        attributes = self._run_git(*arguments, data=paths).split("\0")
        filtered = {
            p for p, a in zip(attributes[::3], attributes[2::3], strict=False) if a != "unspecified"
        }
        unfiltered_ids = join_records((blob for path, blob in blobs if path not in filtered), "\n")
        batch = run_git(repository_root, "cat-file", "--batch", data=unfiltered_ids) or b""
        contents, position = [], 0
        for path, blob in blobs:
            if path in filtered:
                # In a batch git gives the size before filtering, so the output cannot be split.
                contents.append(
                    run_git(repository_root, "cat-file", "--filters", f"--path={path}", blob) or b""
                )
                continue
            start = batch.index(b"\n", position) + 1
            size = batch[position:start].split()[-1]
            if not size.isdigit():
                raise GitError(f"Blob {blob[:7]} of {path} is missing.", "Run `git fetch`.")
            contents.append(batch[start : start + int(size)])
            position = start + int(size) + 1
        return contents

    def get_committed_blobs(self, commit: str, paths: Collection[str]) -> dict[str, Blob]:
        """Return regular files in `commit` at or under `paths`; more if `paths` are many."""
        return self._list_blobs(("ls-tree", "-r", "-z", commit), paths, id_column=2)

    def get_staged_blobs(self, index_path: str, paths: Collection[str]) -> dict[str, Blob]:
        """Return unconflicted regular index files at or under `paths`; more if they are many."""
        return self._list_blobs(
            ("ls-files", "-s", "-z"), paths, id_column=1, GIT_INDEX_FILE=index_path
        )

    def list_tracked_paths(self) -> list[str]:
        return self._run_git("ls-files", "-z").split("\0")[:-1]

    def is_submodule(self, commit: str, directory: str) -> bool:
        return (
            self._run_git("--literal-pathspecs", "ls-tree", commit, "--", directory)[:6] == "160000"
        )

    def is_ignored(self, directory: str) -> bool:
        return bool(self._run_git("check-ignore", "--no-index", "--", directory, may_fail=True))

    def store_files(self, paths: Sequence[str]) -> list[str]:
        """Write the working files at `paths` as blobs, through git's filters; return the ids."""
        rules = self._list_absent_attribute_entries(paths)
        if rules:  # `hash-object` would ignore them, and so skip an encrypting filter
            with tempfile.TemporaryDirectory() as directory:
                index_path = os.path.join(directory, "index")
                update = partial(
                    self._run_git, *FULL_INDEX_OPTIONS, "update-index", GIT_INDEX_FILE=index_path
                )
                update("-z", "--index-info", data=join_records(rules))
                update("--add", "-z", "--stdin", data=join_records(paths))
                stored = self.get_staged_blobs(index_path, paths)
            return [stored[path].id for path in paths]
        escaped = (p.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") for p in paths)
        lines = join_records((f'"{path}"' for path in escaped), "\n")
        return self._run_git("hash-object", "-w", "--stdin-paths", data=lines).split()

    def _list_absent_attribute_entries(self, paths: Collection[str]) -> list[str]:
        """Return `--index-info` rows for `.gitattributes` files tracked but not on disk."""
        repository_root, index_path = self._layout.root, os.path.join(self._layout.git_dir, "index")
        absent = [
            name
            for name in list_attribute_files(paths)
            if not os.path.lexists(f"{repository_root}/{name}")
        ]
        staged = self.get_staged_blobs(index_path, absent) if paths and absent else {}
        return [f"{staged[n].mode:o} {staged[n].id}\t{n}" for n in absent if n in staged]

    def stage_entries(self, index_path: str, entries: TreeEdits) -> None:
        """Stage the working file of each entry, ignoring its blob id; None removes the path."""
        # Adding by path records stat data, without which git's plumbing reports a change.
        deleted_paths = [path for path, blob in entries.items() if not blob]
        present = [path for path, blob in entries.items() if blob]
        for option, paths in (("--force-remove", deleted_paths), ("--add", present)):
            if paths:
                options = (option, "--replace", "-z", "--stdin")
                update_index(self._layout.root, index_path, *options, data=join_records(paths))

    def write_commit(
        self,
        parent: str | None,
        entries: TreeEdits,
        message: str,
        identities: tuple[Identity, Identity],
        second_parent: str | None = None,
    ) -> str:
        """Write a commit with an escaped subject and return its id. No ref moves."""
        null_id = "0" * len(parent or "")
        rows = join_records(
            f"{blob.mode:o} {blob.id}\t{path}" if blob else f"0 {null_id}\t{path}"
            for path, blob in entries.items()
            if blob or parent
        )
        with tempfile.TemporaryDirectory() as directory:
            index_path = os.path.join(directory, "index")
            self._run_git(
                *FULL_INDEX_OPTIONS, "read-tree", parent or "--empty", GIT_INDEX_FILE=index_path
            )
            update = ("update-index", "-z", "--index-info")
            self._run_git(*FULL_INDEX_OPTIONS, *update, data=rows, GIT_INDEX_FILE=index_path)
            tree = self._run_git(
                *FULL_INDEX_OPTIONS, "write-tree", "--missing-ok", GIT_INDEX_FILE=index_path
            )
        author, committer = identities
        return self._run_git(
            *("-c", "i18n.commitEncoding=UTF-8"),
            *("commit-tree", tree, *(("-p", parent) if parent else ())),
            *(("-p", second_parent) if second_parent else ()),
            *(("-S",) if is_config_true(self.get_config("commit.gpgsign")) else ()),
            data=escape_subject(message).encode(),
            GIT_AUTHOR_NAME=author.name,
            GIT_AUTHOR_EMAIL=author.email,
            GIT_COMMITTER_NAME=committer.name,
            GIT_COMMITTER_EMAIL=committer.email,
        )

    def move_ref(self, ref: str, old: str | None, new: str, message: str) -> bool:
        """Move `ref` to `new`, or return False if it is locked or does not point at `old`."""
        try:
            self._run_git("update-ref", "-m", escape_subject(message), ref, new, old or "")
        except GitCommandError as error:
            if "cannot lock" not in error.stderr:
                raise
            return False
        return True


def _get_regular_file_id(mode: str, blob: str) -> str | None:
    """Return the id `blob` if the octal `mode` is a regular file's, or else None."""
    return blob if mode.startswith("100") else None
