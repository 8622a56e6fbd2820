"""A file cannot be read as a memory: invalid front matter, merge markers, or a duplicate key.

Such a file is excluded from search until it is fixed, and kb never rewrites it automatically.

Example: `kb/auth/method.md` and `kb/Auth/Method.md` are both `auth.method`.
"""

from collections.abc import Iterator

from keybook.check.context import CheckContext, make_finding
from keybook.model.document import find_merge_conflict_line
from keybook.model.fields import describe_unreadable_fields
from keybook.model.findings import LIKELY, POSSIBLE, Finding
from keybook.model.keys import is_memory_path
from keybook.model.shell import quote_argument
from keybook.store.index.files import Record

NAME = "malformed"


def find_violations(context: CheckContext) -> Iterator[Finding]:
    target_keys = {record.key for record in context.target_records}
    for record in context.index.list_malformed_files():
        if not is_memory_path(record.path) or not (
            record.key in target_keys or context.is_full_check
        ):
            continue
        if record.problem:
            place = context.make_place(record, record.line, record.problem)
            message = f"{place.path}: {record.problem}"
            yield make_finding(NAME, LIKELY, [place], message, f"Edit {quote_argument(place.path)}")
        if record.key and len(files := context.index.list_files_for_key(record.key)) > 1:
            places = [context.make_place(file, file.line, file.value) for file in files]
            message = f"{' and '.join(p.path for p in places)} have the same key, {record.key}"
            yield make_finding(
                NAME, LIKELY, places, message, "Rename or remove all but one of them"
            )
    for record in context.target_records:
        for line, problem in () if record.problem else _find_possible_problems(record):
            place = context.make_place(record, line, problem)
            yield make_finding(
                NAME,
                POSSIBLE,
                [place],
                f"{place.path}: {problem}",
                f"Edit {quote_argument(place.path)}",
            )


def _find_possible_problems(record: Record) -> Iterator[tuple[int, str]]:
    """Yield (line number, message) for each defect that leaves `record` readable."""
    if line := find_merge_conflict_line(record.value, in_code=True):
        yield record.line + line - 1, "a code block holds merge conflict markers"
    for message in describe_unreadable_fields(record.raw_fields):
        yield 1, message
