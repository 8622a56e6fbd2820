"""The `import` operation."""

from dataclasses import dataclass
from pathlib import Path

from keybook.extract.importers import markdown_directory, serena
from keybook.extract.importers.base import (
    ImportedMemory,
    ImportSource,
    MalformedImportError,
    make_item_error,
)
from keybook.extract.importers.json_reader import FORMATS_HINT
from keybook.extract.importers.registry import ImportInput, read_input
from keybook.model import document
from keybook.model.credential_policy import (
    CredentialError,
    get_header_fields_to_scan,
    reject_credentials,
)
from keybook.model.credentials import redact_credentials
from keybook.model.errors import InvalidInputError
from keybook.model.hints import suggest_command
from keybook.model.keys import get_project_prefix, parse_key
from keybook.operations.scope import Scope
from keybook.operations.transaction import describe_keys, open_transaction
from keybook.operations.write.import_discovery import (
    Skipped,
    discover_documents,
    find_claude_memory,
)
from keybook.operations.write.import_planner import Disagreement, ImportPlanner
from keybook.operations.write.remember import remember_documents
from keybook.operations.write.remember_planner import SourceDocument
from keybook.operations.write.set import BatchResult, build_set_results, plan_document
from keybook.store.index.files import ProgressCallback

REPOSITORY_FORMAT = "repository"


@dataclass(frozen=True, kw_only=True)
class ImportResult(BatchResult):
    """The result of `import_`."""

    format: str
    """The detected format of the input."""
    folded: int
    """The number of items that duplicate a stored memory or another item."""
    disagreements: tuple[Disagreement, ...]
    skipped: tuple[Skipped, ...]
    dry_run: bool = False
    documents: tuple[str, ...] = ()
    """The repository's files that were read; empty if a path was given."""


def import_path(
    scope: Scope,
    path: Path | None,
    under: str | None,
    allow_secret: bool,
    progress: ProgressCallback | None,
    *,
    dry_run: bool = False,
) -> ImportResult:
    """Import `path`, or the repository's documents if it is None. See `KnowledgeBase.import_`."""
    if path is None:
        return _import_repository(scope, under, allow_secret, dry_run)
    if path.exists() and path.resolve().is_relative_to(scope.store.root):
        raise InvalidInputError(f"The path {path} is inside the store.", "`kb commit` commits it.")
    prefix = f"{parse_key(under)}." if under else ""
    import_input = read_input(path, Path(scope.store.root), prefix)
    notes, skipped = _read_notes(import_input, scope, prefix, allow_secret, progress)
    if import_input.format == serena.NAME:
        _reject_repeated_serena_import(scope, path, [name for name, _ in notes])
    if not notes:
        first_failure = f" {skipped[0].path}: {skipped[0].reason}" if skipped else ""
        hint = "Fix it and import again." if skipped else FORMATS_HINT
        raise InvalidInputError(f"There is nothing to import in {path}.{first_failure}", hint)
    with open_transaction(scope, allow_secret) as transaction:
        transaction.notices += import_input.notices
        planner = ImportPlanner(transaction, prefix, _get_link_directory(scope, path, import_input))
        planner.plan_notes(notes)
        plans = [
            plan_document(transaction, key, transaction.read_file(key), data)
            for key, data in planner.files.items()
        ]
        subject = f"import {describe_keys([change.key for change in transaction.changes])}"
        write_progress = progress and (lambda done, total: progress(total + done, 2 * total))
        if dry_run:
            write_result = transaction.preview_changes()
        else:
            write_result = transaction.apply_changes(subject, progress=write_progress)
    return ImportResult(
        writes=build_set_results(plans, write_result),
        format=import_input.format,
        folded=planner.duplicate_count,
        disagreements=tuple(planner.disagreements),
        skipped=tuple(skipped),
        dry_run=dry_run,
        **vars(write_result),
    )


def _get_link_directory(scope: Scope, path: Path, import_input: ImportInput) -> str | None:
    """Return the repository directory of the markdown files at `path`; None for other input."""
    directory = (path.parent if import_input.is_single_file else path).resolve()
    root = scope.store.repository_root
    if import_input.format != markdown_directory.NAME or not directory.is_relative_to(root):
        return None
    return directory.relative_to(root).as_posix()


def _import_repository(
    scope: Scope, under: str | None, allow_secret: bool, dry_run: bool
) -> ImportResult:
    """Split the repository's instruction files, rule files and ADRs into memories."""
    discovered, skipped, _ = discover_documents(scope.store)
    stored_sources, documents = _get_stored_sources(scope), []
    for source in discovered:
        if serena.format_source(source.path.removeprefix(f"{serena.DIRECTORY}/")) in stored_sources:
            skipped.append(Skipped(source.path, "it is already imported as one memory"))
        else:
            documents.append(SourceDocument(source.text, source.path))
    notices = []
    if directory := find_claude_memory(scope.store):
        notices.append(
            "Claude Code's memory for this repository is personal, so it was not read."
            " To share it, run " + suggest_command("import", directory) + "."
        )
    if not documents:
        causes = "".join(f" Skipped {each.path}: {each.reason}." for each in skipped[:5])
        raise InvalidInputError(
            f"There is no instruction file, rule file or ADR to import in"
            f" {scope.store.repository_root}.{causes}",
            notices[0] if notices else f"Pass a PATH. {FORMATS_HINT}",
        )
    result = remember_documents(
        scope, documents, under=under, dry_run=dry_run, allow_secret=allow_secret, skip_invalid=True
    )
    return ImportResult(
        writes=result.writes,
        commit=result.commit,
        staged=result.staged,
        uncommitted=result.uncommitted,
        notices=(*result.notices, *notices),
        findings=result.findings,
        format=REPOSITORY_FORMAT,
        folded=0,
        disagreements=(),
        skipped=tuple(skipped),
        dry_run=dry_run,
        documents=tuple(redact_credentials(each.file or "") for each in documents),
    )


def _get_stored_sources(scope: Scope) -> set[str | None]:
    """Return the `source` fields of the memories in the project of `scope`."""
    scope.store.refresh_index()
    return {record.fields.source for record in scope.index.list_memories(project=scope.project)}


def _reject_repeated_serena_import(scope: Scope, path: Path, names: list[str]) -> None:
    """Raise if `path` is the repository's Serena directory and its files are already memories."""
    if serena.find_memory_root(path.resolve()) != Path(
        scope.store.repository_root, serena.DIRECTORY
    ):
        return
    if _get_stored_sources(scope).intersection(f"{serena.DIRECTORY}/{name}" for name in names):
        raise InvalidInputError(
            f"The files in {path} are already split into memories.",
            "To update those, run " + suggest_command("import") + " without a path.",
        )


def _read_notes(
    import_input: ImportInput,
    scope: Scope,
    prefix: str,
    allow_secret: bool,
    progress: ProgressCallback | None,
) -> tuple[list[tuple[str, ImportedMemory]], list[Skipped]]:
    """Return the valid items, each with its source name, and the skipped ones.

    An invalid item in a single-file input aborts the import. Reading is the first half of
    `progress`.
    """
    notes, skipped = [], []
    for done, source in enumerate(import_input.sources, 1):
        name = redact_credentials(source.name)
        try:
            note = _read_valid_note(source, allow_secret)
            parse_key(get_project_prefix(note.project or scope.project) + prefix + note.key)
            notes.append((name, note))
        except MalformedImportError:
            raise
        except CredentialError as error:
            cause = f"it holds {error.description}"
            skipped.append(Skipped(name, f"{cause} (--allow-secret overrides this)"))
        except (InvalidInputError, OSError) as error:
            cause = error.message if isinstance(error, InvalidInputError) else str(error.strerror)
            if import_input.is_single_file:
                raise MalformedImportError(name, cause) from None
            skipped.append(Skipped(name, redact_credentials(cause)))
        if progress:
            progress(done, 2 * len(import_input.sources))
    return notes, skipped


def _read_valid_note(source: ImportSource, allow_secret: bool) -> ImportedMemory:
    """Read `source`. Raise if it is malformed or, without `allow_secret`, has a credential."""
    note = source.read_memory()
    parsed = document.parse_document(note.data)
    if parsed.problem:
        raise make_item_error(parsed.problem)
    if not allow_secret:
        reject_credentials(
            note.key, parsed.value, get_header_fields_to_scan(parsed._replace(line=note.value_line))
        )
    return note
