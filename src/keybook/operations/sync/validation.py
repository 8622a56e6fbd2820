"""Validation of the commits that a sync would push or check out."""

import shlex
import stat
from collections.abc import Collection, Iterable, Sequence

from keybook.git import trees
from keybook.git.remote import RemoteBranch
from keybook.model import document
from keybook.model.credential_policy import get_header_fields_to_scan, scan_for_credentials
from keybook.model.credentials import find_credentials
from keybook.model.errors import GitError, InvalidInputError, SecretError
from keybook.model.keys import path_to_key
from keybook.model.name_lists import format_name_list
from keybook.model.settings import FILE_NAME, UnsupportedFormatError, parse_settings
from keybook.store.discovery import POINTER_FILE
from keybook.store.history.commit_messages import unescape_message
from keybook.store.index.database import LOCAL_DIRECTORY
from keybook.store.store import Store


def get_store_path(store: Store, path: str) -> str:
    """Return the repository `path` relative to `store`, or "" if it is outside the store."""
    return path[len(store.directory) + 1 :] if path.startswith(f"{store.directory}/") else ""


def summarize_names(names: Collection[str]) -> str:
    """Return the first three sorted `names` and a count of the rest."""
    return format_name_list(sorted(names), 3)


def reject_paths_outside_store(store: Store, target: RemoteBranch, paths: Iterable[str]) -> None:
    """Raise GitError if the outgoing `paths` include a file that is not the store's."""
    if outside := {
        path for path in paths if path != POINTER_FILE and not get_store_path(store, path)
    }:
        raise GitError(
            f"Nothing was synced: commits that {target.name} lacks touch"
            f" {summarize_names(outside)}, outside {store.directory}/.",
            f"kb pushes only memories. Push those yourself (`git push"
            f" {shlex.join([target.remote, target.branch])}`), then sync.",
        )


def reject_credentials(store: Store, commits: Sequence[trees.OutgoingCommit]) -> None:
    """Raise SecretError if a message or file in `commits` has a credential.

    Every commit is scanned: text that a later commit removes would still be published.
    """
    first_commit_by_blob: dict[tuple[str, str], str] = {}
    for commit in commits:
        for credential in find_credentials(unescape_message(commit.message)):
            raise _create_credential_error(commit.id, "its message", credential.kind)
        for path, blob in commit.files.items():
            if blob and blob.mode != trees.SUBMODULE_MODE:
                first_commit_by_blob.setdefault((path, blob.id), commit.id)
    contents = store.require_repository().read_blobs(list(first_commit_by_blob))
    for ((path, _), commit_id), data in zip(first_commit_by_blob.items(), contents, strict=True):
        for kind in _find_credential_kinds(path_to_key(get_store_path(store, path)), data):
            raise _create_credential_error(commit_id, path, kind)


def _find_credential_kinds(key: str, data: bytes) -> list[str]:
    """Return the kinds of credential in the file `data`; `key` is "" if it is no memory.

    A memory is scanned as on a write, and so are the comments in its front matter.
    """
    text = document.parse_document(data)
    if not key or text.problem:
        return [credential.kind for credential in find_credentials(data.decode(errors="replace"))]
    return [
        kind for kind, _ in scan_for_credentials(key, text.value, get_header_fields_to_scan(text))
    ]


def _create_credential_error(commit: str, location: str, kind: str) -> SecretError:
    return SecretError(
        f"Nothing was synced: commit {commit[:7]} has {kind} in {location}.",
        f"Undo the commits from there on (`git reset --soft {commit[:7]}~`), remove it and"
        " `kb commit`. If it is meant to be shared, use `git push`.",
    )


def validate_incoming_changes(
    store: Store, target: RemoteBranch, incoming: dict[str, trees.EntryChange]
) -> None:
    """Raise GitError if `incoming` breaks the settings file or writes to the local directory."""
    hint = "Fix it on the remote, or accept it with `git pull`."
    local_path, settings_path = (
        store.get_repository_path(LOCAL_DIRECTORY),
        store.get_repository_path(FILE_NAME),
    )
    for path, (_, new) in incoming.items():
        cause = None
        if new and f"{path}/".lower().startswith(f"{local_path}/".lower()):
            cause = f"has {path}, and {LOCAL_DIRECTORY}/ must not be committed"
        elif path == settings_path and not (new and stat.S_ISREG(new.mode)):
            cause = f"no longer has the file {path}"
        elif path == settings_path and new:
            try:
                parse_settings(store.require_repository().read_blobs([(path, new.id)])[0], "main")
            except InvalidInputError as error:
                raise GitError(
                    f"Nothing was synced from {target.name}: {error.message}",
                    error.hint if isinstance(error, UnsupportedFormatError) else hint,
                ) from None
        if cause:
            raise GitError(f"Nothing was synced: {target.name} {cause}.", hint)
