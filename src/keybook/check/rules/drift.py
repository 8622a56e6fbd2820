"""The code changed, and a memory or an instruction file that refers to it did not.

A line that names a path, command, symbol, dependency or value that the code no longer has is
`likely`, and so is an `about` entry whose files are gone. An `about` file that only changed is
`possible`, and so is an entry that matches no file, unless its files were renamed.
A memory is `possible` if its instruction file changed a line after the memory was imported from it.
kb's block in `AGENTS.md` is `likely` if it does not match the pinned memories.
Against a base, the branch's changes count; with `--all`, the history does.

Example: `AGENTS.md` names `src/auth/`, and a branch renames that directory.
"""

# This module checks `about` and kb's block. `check/code/` checks the references in a text.

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial

from keybook.check.context import CheckContext, make_finding
from keybook.check.documents.agents_block import find_outdated_block
from keybook.check.documents.discovery import decode_document
from keybook.check.fixes import add_about_fix, format_accept, set_fix
from keybook.git.discovery import RepositoryLayout
from keybook.model.document import hash_text
from keybook.model.errors import GitError, KeybookError
from keybook.model.findings import LIKELY, POSSIBLE, Finding, Replacement
from keybook.model.globs import covers_path
from keybook.model.hints import suggest_bare_command
from keybook.store.filesystem import read_bytes
from keybook.store.index.files import Record
from keybook.store.index.full_text import HAS_ABOUT_LABEL, SearchFilter

NAME = "drift"

_MAX_HASHED_FILES = 200


def find_violations(context: CheckContext) -> Iterator[Finding]:
    if not context.store.repository:
        return
    findings = (
        list(_find_changed_files(context)) if context.is_full_check or context.merge_base else []
    )
    yield from findings
    if context.is_full_check or context.is_review:
        reported = {
            (finding.keys[0], word) for finding in findings for word in finding.places[0].words
        }
        with suppress(GitError):
            yield from _find_unmatched_patterns(context, reported)
        yield from _check_agents_block(context)


def _check_agents_block(context: CheckContext) -> Iterator[Finding]:
    """Report an outdated block; after a write, only if one of the written keys is outdated."""
    with suppress(OSError, KeybookError):  # A write must not fail on an unreadable AGENTS.md.
        block = find_outdated_block(context.store)
        written_keys = {change.key for change in context.changes}
        if block and (not context.is_write or written_keys.intersection(block.keys)):
            yield block.finding


def _find_unmatched_patterns(
    context: CheckContext, reported: set[tuple[str, str]]
) -> Iterator[Finding]:
    """Report the `about` entries without a file, except the `reported` (key, pattern) pairs."""
    store = context.store
    records = (
        context.index.list_live_memories(SearchFilter(None, labels=(HAS_ABOUT_LABEL,)))
        if context.is_full_check
        else context.target_records
    )
    entries = [
        (record, pattern)
        for record in records
        for pattern in record.fields.about
        if record.is_live
        and (record.key, pattern) not in reported
        and (".." in pattern or not os.path.lexists(f"{store.repository_root}/{pattern}"))
    ]
    if not entries:
        return
    from keybook.git.worktree import list_existing_files

    paths = list_existing_files(store.repository_root)
    if all(path.startswith((store.get_repository_path(""), ".")) for path in paths):
        return  # A store with a repository of its own describes the files of other repositories.
    has_match = cache(lambda pattern: any(covers_path(pattern, path) for path in paths))
    assert store.repository
    get_renames = cache(partial(_find_renames, store.repository.layout))
    find_successor = cache(partial(_find_renamed_pattern, context, get_renames))
    for record, pattern in entries:
        if not has_match(pattern):
            place = context.make_place(record, 1, f"about: {pattern} (no match)", [pattern])
            message = f"{record.key} is about {pattern}, which matches no file"
            renamed = find_successor(pattern)
            finding = make_finding(NAME, LIKELY if renamed else POSSIBLE, [place], message, "")
            finding = add_about_fix(finding, record, pattern, renamed)
            yield _add_replacement(context, record, finding, pattern, renamed)


def _find_renamed_pattern(
    context: CheckContext, get_renames: Callable[[str], dict[str, str]], pattern: str
) -> str | None:
    """Return the successor of `pattern`, which may have been written or kept after the rename.

    The rename is since the merge base or, in a full check, anywhere in the history.
    """
    from keybook.git.log import list_commits

    prefix = _get_literal_prefix(pattern)
    with suppress(GitError):
        commits = [context.merge_base] if context.merge_base else []
        if context.is_full_check and prefix:
            # The rename is uncommitted, or it is the last commit that changed `prefix`.
            last_commits = list_commits(context.store.repository_root, [prefix])[:1]
            commits = [revision for x in last_commits for revision in (x, f"{x}^")]
        for commit in commits:
            renames = get_renames(commit)
            if old_paths := [path for path in renames if covers_path(pattern, path)]:
                return _rename_pattern(pattern, old_paths, renames)
    return None


def _find_changed_files(context: CheckContext) -> Iterator[Finding]:
    """Report `about` files changed since the merge base, or since the memory's last commit."""
    assert context.store.repository
    from keybook.git.worktree import list_changed_files, list_existing_files

    changed = set() if context.is_full_check else {change.key for change in context.changes}
    records_by_commit: dict[str, list[Record]] = {}
    for record in context.index.list_live_memories(SearchFilter(None, labels=(HAS_ABOUT_LABEL,))):
        commit = _get_last_commit(context, record) if context.is_full_check else context.merge_base
        if commit and record.key not in changed:
            records_by_commit.setdefault(commit, []).append(record)
    with suppress(GitError):  # If git fails, the other rules still run.
        list_files = cache(partial(list_existing_files, context.store.repository_root))
        for commit, records in records_by_commit.items():
            files = list_changed_files(context.store.repository_root, commit)
            get_renames = cache(partial(_find_renames, context.store.repository.layout, commit))
            for record in records:
                yield from _check_about_patterns(context, record, files, list_files, get_renames)


def _get_last_commit(context: CheckContext, record: Record) -> str | None:
    versions, current_number, _ = context.get_timeline(record.key)
    return versions[current_number - 1].commit if current_number else None


def _check_about_patterns(
    context: CheckContext,
    record: Record,
    changed: list[str],
    list_files: Callable[[], list[str]],
    get_renames: Callable[[], dict[str, str]],
) -> Iterator[Finding]:
    """Yield a finding for each `about` pattern of `record` that covers a `changed` path."""
    store_prefix = context.store.get_repository_path("")
    for pattern in record.fields.about:
        changed_matches = [
            path
            for path in changed
            if covers_path(pattern, path) and not path.startswith(store_prefix)
        ]
        if not changed_matches:
            continue
        is_gone = not any(covers_path(pattern, path) for path in list_files())
        more_suffix = f" and {len(changed_matches) - 1} more" if len(changed_matches) > 1 else ""
        description = (
            f"{pattern}, which is gone"
            if is_gone
            else f"{changed_matches[0]}{more_suffix}, which changed"
        )
        # The state is part of the id, so another change to the files invalidates a resolution.
        state = (
            "gone"
            if is_gone
            else _describe_file_state(context.store.repository_root, changed_matches)
        )
        place = context.make_place(record, 1, f"about: {pattern} ({state})", [pattern])
        message = f"{record.key} is about {description}"
        finding = make_finding(NAME, LIKELY if is_gone else POSSIBLE, [place], message, "")
        renamed = _rename_pattern(pattern, changed_matches, get_renames()) if is_gone else None
        if is_gone:
            finding = add_about_fix(finding, record, pattern, renamed)
        else:
            finding = set_fix(
                finding, format_accept(finding), suggest_bare_command("edit", record.key)
            )
        yield _add_replacement(context, record, finding, pattern, renamed)


def _find_renames(layout: RepositoryLayout, commit: str) -> dict[str, str]:
    from keybook.git.diff import Diff
    from keybook.git.snapshots import Snapshot, WorkingTree

    return Diff(Snapshot(layout.root, commit), WorkingTree(layout)).renames


def _get_literal_prefix(pattern: str) -> str:
    """Return the path segments of `pattern` before the first one with a wildcard."""
    return re.sub(r"[^/]*[*?\[{].*", "", pattern).removeprefix("./").strip("/")


def _rename_pattern(pattern: str, old_paths: list[str], renames: dict[str, str]) -> str | None:
    """Return `pattern` with its literal prefix renamed, if its renamed files agree on one."""
    prefix = _get_literal_prefix(pattern)
    new_prefixes = {
        renames[path].removesuffix(suffix) if renames[path].endswith(suffix) else ""
        for path in old_paths
        if path in renames and f"{path}/".startswith(f"{prefix}/")
        for suffix in [path[len(prefix) :]]
    }
    new_prefix = new_prefixes.pop() if len(new_prefixes) == 1 else ""
    # Other characters could need quoting in YAML.
    return pattern.replace(prefix, new_prefix, 1) if re.fullmatch(r"[\w./-]+", new_prefix) else None


def _add_replacement(
    context: CheckContext, record: Record, finding: Finding, old: str, new: str | None
) -> Finding:
    """Point `finding` at the `about` entry `old` in the front matter. Its id does not change."""
    if not new:
        return finding
    lines = decode_document(read_bytes(context.store.root, record.path) or b"").split("\n")
    entry = re.compile(rf"""(?<![^\s\[,'":]){re.escape(old)}(?![^\s\],'"])""")
    is_about_field = False
    for line_number, line in enumerate(lines[: record.line - 1], 1):
        if field := re.match(r"(\w[\w-]*)\s*:", line):
            is_about_field = field[1].lower() == "about"
        if is_about_field and (match := entry.search(line, field.end() if field else 0)):
            return replace(
                finding,
                message=f"{record.key} is about {old}, which was renamed to {new}",
                places=(replace(finding.places[0], line=line_number, columns=(match.start(),)),),
                replacement=Replacement(old, new),
            )
    return finding


def _describe_file_state(repository_root: str, paths: list[str]) -> str:
    """Return a short hash of the contents of `paths`. The text is part of finding ids."""
    texts = (read_bytes(repository_root, path) for path in paths[:_MAX_HASHED_FILES])
    return "now at " + hash_text(" ".join(hash_text(text or b"") for text in texts).encode())[:8]
