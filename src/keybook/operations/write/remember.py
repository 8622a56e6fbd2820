"""The `remember` operation."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from keybook.model.credential_policy import reject_credentials
from keybook.model.errors import InvalidInputError, SecretError
from keybook.model.fields import validate_field_values
from keybook.operations.scope import Scope
from keybook.operations.transaction import describe_keys, open_transaction
from keybook.operations.write.remember_planner import (
    RememberPlanner,
    SourceDocument,
    describe_error,
)
from keybook.operations.write.set import (
    BatchResult,
    build_set_results,
)


@dataclass(frozen=True, kw_only=True)
class RememberResult(BatchResult):
    """The result of `remember`."""

    dry_run: bool
    values: dict[str, str] = field(hash=False)
    """The value that each key would get; empty unless `dry_run` is set."""


def remember_documents(
    scope: Scope,
    documents: Sequence[SourceDocument],
    *,
    under: str | None = None,
    context: str | None = None,
    source: str | None = None,
    dry_run: bool = False,
    allow_secret: bool = False,
    skip_invalid: bool = False,
) -> RememberResult:
    """Split `documents` into memories and write them at once. See `KnowledgeBase.remember`.

    With `skip_invalid`, as for an import, a refused document or fact is named in the notices, and
    a memory that its file did not write is never replaced.
    """
    shared_fields = validate_field_values({"why": context, "source": source})
    if not allow_secret:
        reject_credentials(under or "", "", shared_fields)
    with open_transaction(scope, allow_secret) as transaction:
        planner = RememberPlanner(transaction, under, shared_fields, allow_secret, skip_invalid)
        for each in dict.fromkeys(documents):
            try:
                planner.plan_document(each)
            except (InvalidInputError, SecretError) as error:
                if not skip_invalid:
                    raise
                transaction.notices.append(f"Skipped {each.file}: {describe_error(error)}")
        if dry_run:
            write_result = transaction.preview_changes()
        else:
            subject = f"remember {describe_keys([change.key for change in transaction.changes])}"
            title = planner.title if len(documents) == 1 else None
            write_result = transaction.apply_changes(subject, shared_fields.get("why") or title)
    return RememberResult(
        writes=build_set_results(list(planner.plans.values()), write_result),
        dry_run=dry_run,
        values=planner.values if dry_run else {},
        **vars(write_result),
    )
