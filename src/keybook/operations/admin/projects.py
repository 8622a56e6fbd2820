"""`kb projects` and `kb projects delete`."""

from dataclasses import dataclass

from keybook.model.errors import InvalidInputError, NotFoundError
from keybook.model.hints import suggest_command
from keybook.model.keys import get_project_prefix, parse_project_id
from keybook.operations.scope import Scope
from keybook.operations.transaction import KeysResult, open_transaction, validate_reason
from keybook.store import filesystem
from keybook.store.writer import FileEdit


@dataclass(frozen=True)
class Project:
    id: str
    prefix: str
    """The prefix of its keys; empty for the store's own project."""
    memories: int


@dataclass(frozen=True)
class ProjectsResult:
    projects: tuple[Project, ...]


def list_projects(scope: Scope) -> ProjectsResult:
    """Return the store's own project, then its sub-projects, with their memory counts."""
    main_project = scope.store.settings.project
    return ProjectsResult(
        tuple(
            Project(
                name or main_project,
                get_project_prefix(name),
                len(scope.index.get_summaries("", name)),
            )
            for name in ["", *sorted(scope.index.get_project_ids())]
        )
    )


def delete_project(scope: Scope, name: str, why: str | None) -> KeysResult:
    """Delete the sub-project `name` and its memories in one commit, for the reason `why`."""
    name, why = parse_project_id(name), validate_reason(why)
    with open_transaction(scope) as transaction:
        if name == scope.store.settings.project:
            raise InvalidInputError(
                f"Cannot delete {name}: it is the store's own project.",
                "Delete its keys with " + suggest_command("delete", recursive=True) + ".",
            )
        if name not in (project_ids := scope.index.get_project_ids()):
            names = ", ".join(sorted(project_ids)) or "none"
            raise NotFoundError(f"There is no project {name}.", f"The sub-projects are: {names}.")
        keys = tuple(scope.index.get_summaries("", name))
        for key in keys:
            transaction.plan_file(key, transaction.read_file(key), None, why)
        markers = (
            r.path
            for r in scope.index.list_files_for_key("")
            if filesystem.get_marker_project(r.path) == name
        )
        transaction.edits += [FileEdit(path, None) for path in markers]
        result = transaction.apply_changes(f"delete project {name}", why)
        return KeysResult(action="deleted", keys=keys, **vars(result))
