"""The memories whose instruction file changed after they were imported from it."""

from collections.abc import Iterator, Sequence

from keybook.check.code.source import Source
from keybook.check.context import CheckContext, make_finding
from keybook.check.documents.discovery import get_instruction_directory
from keybook.check.documents.provenance import get_origin_path, list_imported_lines
from keybook.check.fixes import format_accept, set_fix
from keybook.model.document import clean_value
from keybook.model.fields import MERGE_BASE_FIELD
from keybook.model.findings import POSSIBLE, Finding
from keybook.model.hints import suggest_bare_command
from keybook.model.marked_blocks import blank_generated_block
from keybook.store.index.files import Record


def find_outdated_imports(context: CheckContext, documents: Sequence[Source]) -> Iterator[Finding]:
    """Yield a finding for each memory with an imported line that its document no longer has."""
    records_by_path: dict[str, list[Record]] = {}
    for record in context.index.list_with_field_text(MERGE_BASE_FIELD) if documents else ():
        if record.is_live:
            records_by_path.setdefault(get_origin_path(record), []).append(record)
    for document in documents:
        if not (records := records_by_path.get(document.path)):
            continue
        imported_lines = [list_imported_lines(record) for record in records]
        current_lines = set(blank_generated_block(document.text).split("\n"))
        if not all(map(current_lines.issuperset, imported_lines)):
            current_lines |= _extract_value_lines(context, document)
        for record, lines in zip(records, imported_lines, strict=True):
            if outdated_lines := [line for line in lines if line not in current_lines]:
                yield _create_finding(context, record, document.path, outdated_lines)


def _extract_value_lines(context: CheckContext, document: Source) -> set[str]:
    """Return the lines that an import of `document` stores, such as a value without its label."""
    from keybook.extract.metadata import DocumentPath
    from keybook.extract.splitter import split_document

    extraction = split_document(
        clean_value(document.text),
        DocumentPath(document.path, get_instruction_directory(document.path)),
        {context.store.settings.project},
        lambda key: bool(context.index.get_record(key)),
    )
    return {line for fragment in extraction.fragments for line in fragment.value.split("\n")}


def _create_finding(
    context: CheckContext, record: Record, path: str, outdated_lines: list[str]
) -> Finding:
    lines = record.value.split("\n")
    line = outdated_lines[0]
    place = context.make_place(record, record.line + lines.index(line), line)
    message = f"{record.key} is out of date: {path} changed this line after it was imported"
    finding = make_finding("drift", POSSIBLE, [place], message, "")
    update = suggest_bare_command("remember", file=path, project=record.project or None)
    # `remember` keeps a memory whose whole section was removed from the file.
    is_whole_value = len(outdated_lines) == sum(bool(each.strip()) for each in lines)
    deletion = suggest_bare_command("delete", record.key) if is_whole_value else ""
    return set_fix(finding, update, deletion, format_accept(finding))
