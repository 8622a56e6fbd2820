"""`Scope`: the store, project, session and client that an operation runs in."""

from keybook.model.errors import InvalidInputError, NotFoundError
from keybook.model.hints import suggest_command
from keybook.model.keys import (
    get_project_of_key,
    get_project_prefix,
    get_project_root_key,
    key_to_path,
    parse_key,
    parse_project_id,
)
from keybook.model.limits import is_session_id
from keybook.model.sanitize import escape_control_characters
from keybook.model.settings import FILE_NAME
from keybook.search.embeddings.provider import EmbeddingProvider
from keybook.store.discovery import reject_omitted_keys
from keybook.store.index.full_text import Index
from keybook.store.store import Store


class Scope:
    """The context of an operation. Its `in_*` and `as_*` methods return modified copies."""

    def __init__(self, store: Store, embeddings: EmbeddingProvider) -> None:
        self.store, self.embeddings = store, embeddings
        self.client = "python"
        self.episode = self.session = self._project = ""
        self._session_index: Index | None = None

    def _copy_scope(self) -> "Scope":
        copy = Scope(self.store, self.embeddings)
        vars(copy).update(vars(self), _session_index=None)
        return copy

    def in_project(self, project: str | None) -> "Scope":
        copy = self._copy_scope()
        copy._project = parse_project_id(project) if project else ""
        return copy

    def in_episode(self, episode: str) -> "Scope":
        copy = self._copy_scope()
        copy.episode = episode
        return copy

    def as_client(self, client: str) -> "Scope":
        """Return a copy for `client`, with control characters escaped and at most 80 characters."""
        copy = self._copy_scope()
        copy.client = escape_control_characters(client)[:80]
        return copy

    def in_session(self, session: str | None) -> "Scope":
        """Return a scope for one operation in `session`, whose entries are loaded once, on first
        use.
        """
        if session is None:
            return self
        if not is_session_id(session):
            from keybook.model.credentials import redact_credentials

            raise InvalidInputError(
                f"Invalid session id {redact_credentials(str(session)[:1000])[:40]!r}.",
                "Use 1 to 200 printable characters.",
            )
        copy = self._copy_scope()
        copy.session = session
        return copy

    @property
    def durable(self) -> "Scope":
        """A copy of this scope without its session."""
        copy = self._copy_scope()
        copy.session = ""
        return copy

    @property
    def index(self) -> Index:
        """The store's index, or in a session an in-memory index of the session's entries."""
        if not self.session:
            return self.store.index
        if self._session_index is None:
            from keybook.store.local.sessions import list_entries

            projects = (self.store.index.get_project_ids() | {self.project}) - {""}
            files = {f"project/{name}/{FILE_NAME}": b"" for name in projects}
            entries = list_entries(self.store.local, self.session)
            files |= {key_to_path(entry.key): entry.data for entry in entries}
            self._session_index = Index.from_files(files, self.store.settings.language)
        return self._session_index

    @property
    def project(self) -> str:
        """The id of the current sub-project; empty for the root project."""
        return "" if self._project == self.store.settings.project else self._project

    @property
    def project_name(self) -> str:
        return self.project or self.store.settings.project

    def get_projects(self) -> frozenset[str]:
        """Return the sub-project ids and the current `project`, even if it has no memory yet."""
        return self.index.get_project_ids() | {self.project}

    def get_root_key(self, all_projects: bool) -> str:
        """Return the key at which a read without a key starts. Its subtree may be empty."""
        return "" if all_projects else get_project_root_key(self.project)

    def resolve_key(self, text: str) -> str:
        """Normalize `text`; add a sub-project's prefix if missing, or strip the root project's."""
        key = parse_key(text)
        if key.startswith("project."):
            if get_project_of_key(f"{key}._", self.get_projects()):
                return key
            root_prefix = get_project_prefix(self.store.settings.project)
            if (
                key.startswith(root_prefix)
                and not self.project
                and not self.index.has_subtree(root_prefix[:-1])
            ):
                return key.removeprefix(root_prefix)
        return parse_key(get_project_prefix(self.project) + key) if self.project else key

    def resolve_subtree(
        self, text: str | None, all_projects: bool = False
    ) -> tuple[str, str | None]:
        """Return the root key for the user input `text`, and the project to read (None for all)."""
        if text in (None, "", ".", "/"):
            root_key = self.get_root_key(all_projects)
        else:
            root_key = self.resolve_key(str(text).removesuffix(".").removesuffix("/"))
            is_root_project = root_key == get_project_root_key(self.store.settings.project)
            root_key = "" if is_root_project and not self.index.has_subtree(root_key) else root_key
        project = None if all_projects else get_project_of_key(f"{root_key}._", self.get_projects())
        return root_key, project

    def list_other_projects(self, project: str | None) -> tuple[str, ...]:
        """Return the ids of the projects that a read of `project` excludes; none if it is None."""
        if project is None:
            return ()
        others = sorted((self.index.get_project_ids() | {""}) - {project})
        return tuple(name or self.store.settings.project for name in others)

    def make_not_found_error(self, key: str, at: str | None = None) -> NotFoundError:
        """Build the error for `key` missing at `at`; raise if a sparse checkout omits `key`."""
        from keybook.text.suggestions import find_similar_keys

        if self.session:
            hint = "It may have expired or been evicted. Omit the session to read the store."
            return NotFoundError(f"The session {self.session} has no memory at {key}.", hint)

        reject_omitted_keys(self.store.root, [key], recursive=True)
        history_command = suggest_command("history", key)
        if at is not None and (
            self.index.has_subtree(key) or self.store.load_history().get_timeline(key).versions
        ):
            hint = history_command + " lists its versions."
            return NotFoundError(f"There was no memory at {key} as of {at[:80]}.", hint)
        project = get_project_of_key(key, self.get_projects())
        history = self.store.load_history()
        if (versions := history.get_timeline(key).versions) and not self.index.get_record(key):
            restore_command = suggest_command("restore", key)
            hint = "It was deleted: see " + history_command + ", or " + restore_command + "."
            if new_key := history.get_move_target(versions[-1]):
                hint = f"It was moved to {new_key}."
        elif key.startswith("project.") and self.index.get_record(
            relative_key := key.split(".", 2)[-1]
        ):
            hint = f"Did you mean {relative_key}?"
        elif similar := find_similar_keys(key, self.index.get_summaries("", project)):
            hint = f"Did you mean {' or '.join(similar)}?"
        else:
            hint = "List the keys with " + suggest_command("get")
            hint += ", or use " + suggest_command("search") + "."
        if others := self.list_other_projects(project):
            hint += f" Other projects: {', '.join(others[:20])}."
        return NotFoundError(f"There is no memory at {key}.", hint)


def require_positive(name: str, number: int | None) -> None:
    """Raise unless the parameter `name` has a `number` that is None or from 1 to 2**31 - 1."""
    if number is not None and not 0 < number < 2**31:
        quoted = number if abs(number) < 10**20 else "(too many digits)"
        raise InvalidInputError(f"Invalid {name} {quoted}.", "Use an integer from 1 to 2147483647.")
