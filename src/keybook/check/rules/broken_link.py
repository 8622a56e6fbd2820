"""A link resolves to no memory, because it is mistyped or its target was deleted, or to several.

Links in code and to attachments are ignored, as is a path that exists relative to the repository
root or to the memory's `source` file. A link that is not spelled like a key is only `possible`.

Example: `deploy.steps` says "see [[deploy.rollback]]", and `deploy.rollback` is deleted.
"""

from collections.abc import Iterator
from itertools import filterfalse, islice

from keybook.check.context import MAX_FINDINGS_PER_MEMORY, CheckContext, make_finding
from keybook.check.documents.provenance import get_origin_path
from keybook.model.findings import LIKELY, POSSIBLE, Finding, Place
from keybook.model.hints import suggest_bare_command
from keybook.model.keys import get_project_of_key
from keybook.model.links import Link
from keybook.store.index.files import Record
from keybook.store.index.links import PlannedMemory
from keybook.store.linked_files import find_linked_file

NAME = "broken-link"

_MAX_NAMED_CANDIDATES = 5


def find_violations(context: CheckContext) -> Iterator[Finding]:
    index = context.index
    target_keys = {record.key for record in context.target_records}
    deleted_keys = {change.key for change in context.changes if change.new is None}
    removals = [change for change in context.changes if change.new is None or change.removed_names]
    projects = index.get_project_ids() if removals else frozenset()
    resolver = index.links.create_resolver()
    previous_resolver = index.links.create_resolver(
        PlannedMemory(change.key, get_project_of_key(change.key, projects), change.removed_names)
        for change in removals
    )
    ancestors = {key[:end] for key in deleted_keys for end in range(len(key)) if key[end] == "."}
    removed_names = deleted_keys.union(
        filterfalse(index.has_subtree, ancestors), *(change.removed_names for change in removals)
    )

    def check_links(record: Record) -> Iterator[Finding]:
        for link in index.links.get_links(record.id):
            resolved = resolver.resolve_link(link, record.link_source)
            if resolved.key:
                continue
            previous = previous_resolver.resolve_link(link, record.link_source)
            lost_targets = set(previous.candidates) - set(resolved.candidates)
            if lost_targets or (
                record.key in target_keys
                and (
                    resolved.candidates
                    or not (
                        resolver.is_file_link(link, resolved.target, record.link_source)
                        or _is_repository_link(context, record, link)
                    )
                )
            ):
                yield _make_link_finding(
                    context, record, link, resolved.candidates, sorted(lost_targets & deleted_keys)
                )

    for record in {*context.target_records, *index.list_backlink_candidates(removed_names)}:
        if record.is_live:
            yield from islice(check_links(record), MAX_FINDINGS_PER_MEMORY)


def _is_repository_link(context: CheckContext, record: Record, link: Link) -> bool:
    """Return whether `link` resolves from the root, or from the file that `record` came from."""
    source_paths = {record.fields.source or "", get_origin_path(record)}
    return any(find_linked_file(context.store, link, path) for path in source_paths)


def _make_link_finding(
    context: CheckContext,
    record: Record,
    link: Link,
    candidates: tuple[str, ...],
    deleted_targets: list[str],
) -> Finding:
    problem = "does not exist"
    if candidates:
        problem = f"is ambiguous: {', '.join(candidates[:_MAX_NAMED_CANDIDATES])}"
        if (omitted_count := len(candidates) - _MAX_NAMED_CANDIDATES) > 0:
            problem += f" and {omitted_count} more"
        deleted_targets = []
    # A path in a memory with a `source` may be relative to that source.
    is_exact = (
        any(each.name.lower() == each.key for each in link.targets)
        if link.is_wiki
        else not record.fields.source
    )
    return make_finding(
        NAME,
        LIKELY if deleted_targets or candidates or is_exact else POSSIBLE,
        [_make_link_place(context, record, link)],
        f"{record.key} links to {link.text}, which {problem}",
        suggest_bare_command("restore", deleted_targets[0])
        if deleted_targets
        else suggest_bare_command("edit", record.key),
        other_keys=deleted_targets,
        id_discriminator=link.text,
    )


def _make_link_place(context: CheckContext, record: Record, link: Link) -> Place:
    if link.header_line:
        return context.make_place(record, link.header_line, link.text, [link.text])
    return context.make_place_at_offset(record, link.start, [link.text])
