"""`kb init`: create a store, or update the settings of an existing one."""

import os
from dataclasses import dataclass, replace

from keybook.git.discovery import find_repository
from keybook.git.worktree import list_tracked_paths
from keybook.model import settings
from keybook.model.errors import GitError, InvalidInputError
from keybook.model.keys import parse_project_id, slugify_segment
from keybook.model.yaml_mapping import edit_mapping
from keybook.operations.transaction import WriteResult
from keybook.search.embeddings.embedders import DEFAULT_MODEL, has_semantic_extra
from keybook.store import discovery, filesystem
from keybook.store.index.database import LOCAL_DIRECTORY
from keybook.store.store import Store
from keybook.store.writer import FileEdit, open_writer

GITIGNORE = b"""\
!kb.yaml
!.gitignore
/.local/
"""
MANUAL_GITIGNORE = b"""\
# Let `git add` find every memory, whatever the project's own rules (build/, env/) would hide.
!*/
!*.md
"""
_LEGACY_COMMENT = (
    b"# Keep every memory, whatever the project's own rules (build/, env/) would hide."
)


@dataclass(frozen=True, kw_only=True)
class InitResult(WriteResult):
    root: str
    project: str
    mode: str
    action: str
    """`created`, `updated` or `unchanged`."""
    instruction_files: tuple[str, ...] = ()
    """The instruction and rule files that `import_` would read. Only a new store lists them."""
    adr_files: tuple[str, ...] = ()
    """The ADRs that `import_` would read."""
    claude_memory: str | None = None
    """Claude Code's memory directory for this repository, if it exists."""


def init_store(
    path: str,
    commit: str | None,
    directory: str | None,
    adopt: bool,
    project: str | None,
    alone: bool,
) -> InitResult:
    """Create or update the store of the repository that contains `path`.

    `commit` is the commit mode, `directory` the store's directory and `project` its project id;
    None selects each default. `adopt` allows a non-empty directory. With `alone`, or outside any
    repository, a repository is created at `path`.
    """
    mode = commit and settings.parse_commit_mode(commit, "The commit mode")
    real_path = os.path.realpath(path)
    layout = find_repository(real_path)
    # A `path` that does not exist yet denotes a new store, not the enclosing repository's.
    if (
        layout
        and not os.path.exists(real_path)
        and real_path != discovery.get_store_directory(layout.root, directory)
    ):
        alone = True
    has_repository = layout is not None and (layout.root == real_path or not alone)
    repository_root = layout.root if layout and has_repository else real_path
    name = parse_project_id(
        project or slugify_segment(os.path.basename(repository_root))[:40] or "main"
    )
    root, default_root = (
        discovery.get_store_directory(repository_root, directory),
        discovery.get_store_directory(repository_root),
    )
    if root != default_root and discovery.is_store(default_root):
        raise InvalidInputError(
            f"A store already exists in {default_root}.", "Omit --dir to use it."
        )
    exists = discovery.is_store(root)
    notices = [] if exists else _validate_store_directory(root, adopt)
    os.makedirs(root, exist_ok=True)
    if not has_repository:
        from keybook.git.backends.pygit2_backend import create_repository

        create_repository(repository_root)
        notices.append(f"Made a git repository in {repository_root}.")
    store = Store(root, None if exists else settings.Settings(name))
    try:
        if not exists and not mode:
            mode = "stage" if not alone and tracks_other_files(store) else "auto"
        with open_writer(store, creating=True) as writer:
            edits = [
                FileEdit(file, data)
                for file, data in _build_store_files(
                    store, name, mode, root != default_root
                ).items()
                if data != filesystem.read_bytes(root, file)
            ]
            store.settings = store.settings._replace(commit=mode or store.settings.commit)
            outcome = writer.apply_edits(edits, "update settings" if exists else "init")
        result = InitResult(
            root=root,
            project=store.settings.project,
            mode=store.get_commit_mode(),
            action="created" if not exists else "updated" if edits else "unchanged",
            commit=outcome.commit,
            staged=outcome.staged,
            uncommitted=outcome.uncommitted,
            notices=(*notices, *outcome.notices),
        )
        return result if exists or not has_repository else _add_importable_files(result, store)
    finally:
        store.close()


def _add_importable_files(result: InitResult, store: Store) -> InitResult:
    """Return `result` with the files that `import_` would read; unchanged if git fails."""
    from keybook.operations.write.import_discovery import discover_documents, find_claude_memory

    try:
        documents, _, adr_files = discover_documents(store)
        claude_memory = find_claude_memory(store)
    except GitError:
        return result
    return replace(
        result,
        instruction_files=tuple(each.path for each in documents if each.path not in adr_files),
        adr_files=tuple(adr_files),
        claude_memory=claude_memory,
    )


def tracks_other_files(store: Store) -> bool:
    """Return whether the repository tracks files outside `store`; True if git fails."""
    try:
        paths = list_tracked_paths(store.require_repository())
    except GitError:
        return True
    return any(
        p != discovery.POINTER_FILE and not p.startswith(f"{store.directory}/") for p in paths
    )


def _validate_store_directory(root: str, adopt: bool) -> list[str]:
    """Raise unless `root` can become a store, and return notices about adopted files."""
    ancestor = root
    while not os.path.exists(ancestor):
        ancestor = os.path.dirname(ancestor)
    if not os.path.isdir(ancestor):
        raise InvalidInputError(
            f"Invalid store directory: {ancestor} is a file.", "Choose another with --dir."
        )
    if not os.path.isdir(root) or not set(os.listdir(root)) - {LOCAL_DIRECTORY}:
        return []
    if not adopt:
        raise InvalidInputError(
            f"The directory {root} is not empty.",
            "Use --adopt to read its markdown files as memories, or --dir to choose another.",
        )
    return ["The existing markdown files are now memories; `kb commit` commits any untracked ones."]


def _build_store_files(
    store: Store, name: str, mode: str | None, needs_pointer: bool
) -> dict[str, bytes]:
    """Return the contents of `kb.yaml` and `.gitignore` by path, merged with any existing.

    `name` is the project id and `mode` the commit mode. With `needs_pointer`, the result includes
    the `.kb` file that locates a store in a non-default directory.
    """
    old = filesystem.read_bytes(store.root, settings.FILE_NAME)
    if old is None:
        model = DEFAULT_MODEL if has_semantic_extra() else None
        settings_data = settings.render_new_settings(name, mode or "auto", model)
    else:
        fields = settings.parse_settings_fields(old)
        changes = {} if "format" in fields else {"format": settings.FORMAT_VERSION, "project": name}
        changes |= {"commit": mode} if mode and mode != fields.get("commit", "auto") else {}
        text = old.decode("utf-8-sig").replace("\r\n", "\n").rstrip("\n") + "\n"
        settings_data = edit_mapping(text, changes).encode() if changes else old
    ignore = filesystem.read_bytes(store.root, ".gitignore") or b""
    if mode == "stage":  # kb stages files itself; `git add -A` must obey the user's rules
        obsolete = {_LEGACY_COMMENT, *MANUAL_GITIGNORE.splitlines()}
        lines = ignore.splitlines(keepends=True)
        ignore = b"".join(line for line in lines if line.strip() not in obsolete)
    if (mode or store.settings.commit) == "manual" and b"!*.md" not in ignore.split():
        ignore = MANUAL_GITIGNORE + ignore
    if not {b"!kb.yaml", b"/.local/"} <= set(ignore.split()):
        ignore += b"\n" * bool(ignore) + GITIGNORE
    files = {settings.FILE_NAME: settings_data, ".gitignore": ignore}
    if needs_pointer:
        files[store.pointer_path] = f"{store.directory}\n".encode()
    return files
