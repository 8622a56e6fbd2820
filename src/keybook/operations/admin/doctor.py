"""`kb doctor`: check the store's files, settings, index, embedder and git configuration."""

import os
from collections.abc import Iterator
from dataclasses import dataclass

from keybook.git.discovery import read_small_file
from keybook.git.repository import DEFAULT_IDENTITY
from keybook.model.errors import KeybookError
from keybook.model.keys import is_memory_path
from keybook.model.sanitize import format_count
from keybook.model.settings import Settings, parse_settings_fields
from keybook.operations.admin.init import tracks_other_files
from keybook.operations.scope import Scope
from keybook.store.discovery import read_settings_file
from keybook.store.writer import MANUAL_MODE_REASON, open_writer


@dataclass(frozen=True)
class Diagnosis:
    """The result of one check."""

    name: str
    ok: bool
    detail: str


@dataclass(frozen=True)
class DoctorResult:
    ok: bool
    checks: tuple[Diagnosis, ...]


def run_diagnostics(scope: Scope) -> DoctorResult:
    search = Diagnosis("search", *scope.embeddings.diagnose_embedder())
    checks = (*_diagnose_store(scope), search, *_diagnose_git(scope))
    return DoctorResult(all(check.ok for check in checks), checks)


def _diagnose_store(scope: Scope) -> Iterator[Diagnosis]:
    store, index = scope.store, scope.index
    memory_count = format_count(len(index.get_summaries()), "memory", "memories")
    yield Diagnosis(
        "store", True, f"{store.root}: project {store.settings.project}, {memory_count}"
    )
    malformed = [r.path for r in index.list_malformed_files() if is_memory_path(r.path)]
    detail = f"malformed or colliding: {', '.join(malformed[:5])}; see `kb check --all`"
    yield Diagnosis("files", not malformed, detail if malformed else "all can be read")
    unknown = parse_settings_fields(read_settings_file(store.root) or b"").keys() - {
        "format",
        *Settings._fields,
    }
    detail = f"{', '.join(sorted(unknown)[:5])} in kb.yaml is not a known setting and has no effect"
    yield Diagnosis("settings", not unknown, detail if unknown else "all are known")
    is_intact = index.passes_integrity_check()
    location = (
        "on disk"
        if store.database.path
        else "in memory, as the store is read-only or the disk full"
    )
    yield Diagnosis("index", is_intact, location if is_intact else "damaged; run `kb index`")
    required = {"/.local/", *(["!*.md"] if store.settings.commit == "manual" else [])}
    has_rules = required <= set(read_small_file(store.root, ".gitignore").split())
    detail = "keeps .local/ out of git" if has_rules else "missing or changed; `kb init` adds it"
    yield Diagnosis(".gitignore", has_rules, detail)


def _diagnose_git(scope: Scope) -> Iterator[Diagnosis]:
    """Yield whether writes can be committed, and which author they would have."""
    try:
        repository = scope.store.require_repository()
        author = repository.get_identities()[0]
        with open_writer(scope.store) as writer:
            reason = writer.get_commit_blocker(respect_mode=True)
        mode = scope.store.get_commit_mode()
    except (KeybookError, OSError) as error:
        yield Diagnosis("git", False, str(error))
        return
    if not reason and os.path.exists(os.path.join(repository.layout.git_dir, "index.lock")):
        reason = "index.lock is held; remove it if no git is running"
    if reason:
        detail = f"writes stay uncommitted: {reason}"
    elif mode == "stage":
        detail = "each write is staged for your next commit"
    elif tracks_other_files(scope.store):
        is_personal = repository.get_config("kb.commit")
        command = "git config kb.commit stage" if is_personal else "kb init --commit stage"
        detail = f"each write is a commit; recommended beside code: `{command}`"
    else:
        detail = "each write is a commit"
    yield Diagnosis("commits", reason in (None, MANUAL_MODE_REASON), detail)
    is_configured = author.email != DEFAULT_IDENTITY.email
    hint = (
        ""
        if is_configured
        else ", the default identity; set user.name and user.email with `git config`"
    )
    yield Diagnosis("author", is_configured, f"{author.name} <{author.email}>{hint}")
