"""The `list` operation, and key completion."""

import time
from dataclasses import dataclass

from keybook.model.errors import InvalidInputError
from keybook.model.keys import get_project_of_key, get_project_prefix, key_to_path
from keybook.operations.read.filters import MemoryFilter, filter_records
from keybook.operations.read.get import get_index_at
from keybook.operations.scope import Scope
from keybook.store.history.versions import History, VersionRecord
from keybook.store.index.full_text import Index

MAX_FULL_COMPLETIONS = 40


@dataclass(frozen=True)
class ListResult:
    """The result of `list` or `complete`."""

    keys: tuple[str, ...]
    other_projects: tuple[str, ...]


def list_keys(
    scope: Scope, key: str | None, at: str | None, all_projects: bool, memory_filter: MemoryFilter
) -> ListResult:
    """List the keys at or below `key` that match `memory_filter`, as of revision `at`."""
    includes_deleted = "deleted" in memory_filter.statuses
    if (memory_filter.has_age or includes_deleted) and (scope.session or at is not None):
        raise InvalidInputError(
            "Cannot filter by age or by the status 'deleted' "
            + ("in a session, which has no history." if scope.session else "at a past revision."),
            f"Omit that filter or the {'session' if scope.session else 'revision'}.",
        )
    root_key, project = scope.resolve_subtree(key, all_projects)
    index = get_index_at(scope, at)[0]
    if memory_filter == MemoryFilter():
        keys = list(index.get_summaries(root_key, project))
    else:
        keys = _list_existing_keys(scope, index, memory_filter, root_key, project)
    deletions = find_deletions(scope, root_key, project) if includes_deleted else {}
    if deletions:
        keys = sorted([*keys, *_filter_deletions(scope, deletions, memory_filter)])
    is_known = keys or deletions or root_key == scope.get_root_key(all_projects)
    if not is_known and not index.get_summaries(root_key, project):
        raise scope.make_not_found_error(root_key, at)
    return ListResult(tuple(keys), scope.list_other_projects(project))


def _list_existing_keys(
    scope: Scope, index: Index, memory_filter: MemoryFilter, root_key: str, project: str | None
) -> list[str]:
    """Return the keys of the memories in `index` that match `memory_filter`, including its age."""
    records = filter_records(index, index.list_memories(root_key, project), memory_filter)
    if not memory_filter.has_age:
        return [record.key for record in records]
    history = scope.store.load_history()
    history.preload_current_versions(records)
    timelines = ((record.key, history.get_timeline(record.key, record)) for record in records)
    return [
        key
        for key, (versions, current_number, _) in timelines
        if memory_filter.matches_time(_get_change_time(versions[current_number - 1]))
    ]


def _get_change_time(version: VersionRecord) -> float:
    """Return when `version` was committed or written by kb; now for an uncommitted hand edit."""
    origin = None if version.needs_credential_scan else version.origin
    return origin.time if origin else time.time()


def find_deletions(
    scope: Scope, root_key: str, project: str | None
) -> dict[str, list[VersionRecord]]:
    """Return the versions of each key at or below `root_key` that was deleted, not moved."""
    history, projects = scope.store.load_history(), scope.get_projects()
    existing_keys = scope.index.get_summaries(root_key)
    timelines = (
        (key, history.get_timeline(key).versions)
        for key in history.list_known_keys(root_key)
        if key not in existing_keys and project in (None, get_project_of_key(key, projects))
    )
    return {
        key: versions
        for key, versions in timelines
        if versions and not history.get_move_target(versions[-1])
    }


def _filter_deletions(
    scope: Scope, deletions: dict[str, list[VersionRecord]], memory_filter: MemoryFilter
) -> list[str]:
    """Return the keys of `deletions` whose deletion time and last text match `memory_filter`."""
    keys = [
        key
        for key, versions in deletions.items()
        if memory_filter.matches_time(_get_change_time(versions[-1]))
    ]
    if not memory_filter.labels and memory_filter.source is None:
        return keys
    index = index_deletions(scope, {key: deletions[key] for key in keys})
    any_status_filter = memory_filter._replace(statuses=frozenset())
    return [each.key for each in filter_records(index, index.list_memories(), any_status_filter)]


def index_deletions(scope: Scope, deletions: dict[str, list[VersionRecord]]) -> Index:
    """Return an in-memory index of the last text of each key in `deletions`."""
    history = scope.store.load_history()
    history.preload_versions(each for versions in deletions.values() for each in versions[-2:])
    files = {key_to_path(key): _read_last_data(history, each) for key, each in deletions.items()}
    return Index.from_files(files, scope.index.language)


def _read_last_data(history: History, versions: list[VersionRecord]) -> bytes | None:
    """Return the file content of the newest of `versions` that is not a deletion."""
    return next(filter(None, map(history.read_data, reversed(versions))), None)


def complete_key(scope: Scope, start: str) -> ListResult:
    """Return the keys, or if there are many their next segments, that begin with `start`."""
    has_project_prefix = start.startswith("project.")
    prefix = "" if has_project_prefix else get_project_prefix(scope.project)
    project = (
        scope.resolve_subtree(start.rpartition(".")[0])[1] if has_project_prefix else scope.project
    )
    matches = [prefix + start]
    # The shell treats a single match as a complete word, so expand a single prefix further.
    while (
        len(matches := scope.index.complete_key_prefix(matches[0], project, MAX_FULL_COMPLETIONS))
        == 1
    ):
        if not matches[0].endswith("."):
            break
    return ListResult(tuple(key.removeprefix(prefix) for key in matches), ())
