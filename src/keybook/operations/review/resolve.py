"""The `resolve` operation."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from keybook.check.fixes import format_claim_edit, has_other_claims
from keybook.check.reported import get_reported_finding
from keybook.check.resolutions import get_accepted_ids, get_resolution_path, render_resolution_file
from keybook.model.errors import InvalidInputError, NotFoundError
from keybook.model.findings import PAIRWISE_RULES, Finding
from keybook.model.hints import Hint, get_suggestions, suggest_bare_command, suggest_command
from keybook.model.keys import parse_conflict_copy_key
from keybook.operations.review.check_result import CheckRequest
from keybook.operations.scope import Scope
from keybook.operations.transaction import (
    Transaction,
    WriteResult,
    open_transaction,
    validate_reason,
)
from keybook.operations.write.set import plan_document, plan_value, require_unchanged
from keybook.store.writer import FileEdit

_LIST_FINDINGS_HINT = suggest_command("check", all=True) + " lists the open findings."


@dataclass(frozen=True, kw_only=True)
class ResolveResult(WriteResult):
    """The result of `resolve`."""

    id: str
    """The first of `ids`."""
    action: str
    """`accepted`, `kept`, or `unchanged` if every finding was resolved before."""
    kept: str | None
    archived: tuple[str, ...]
    ids: tuple[str, ...] = ()


def resolve_findings(
    scope: Scope,
    finding_ids: Iterable[str],
    keep: str | None,
    accept: bool,
    why: str | None,
    expect: Mapping[str, str],
) -> ResolveResult:
    """Resolve the findings in one transaction. If one is rejected, none is resolved."""
    if bool(keep) == accept:
        raise InvalidInputError(
            "Exactly one of accept and keep is required.",
            "Use --accept to change no memory, or --keep KEY to archive the other memory.",
        )
    ids = tuple(dict.fromkeys(each.strip().lower() for each in finding_ids))
    why = validate_reason(why)
    if not ids:
        raise InvalidInputError("No finding id was given.", _LIST_FINDINGS_HINT)
    with open_transaction(scope) as transaction:
        for key, version_id in expect.items():
            require_unchanged(transaction, scope.resolve_key(key), version_id)
        accepted_ids = get_accepted_ids(scope.index) if accept else set()
        findings = _find_findings(scope, [each for each in ids if each not in accepted_ids])
        if not findings:
            return ResolveResult(id=ids[0], ids=ids, action="unchanged", kept=None, archived=())
        kept = keep and (keep if keep in findings[0].keys else scope.resolve_key(keep))
        result_key, archived = kept, dict[str, None]()
        for finding in findings:
            if kept:
                _validate_kept_key(finding, kept)
                copy_key = max(finding.keys)
                original = parse_conflict_copy_key(copy_key)
                if original and original[0] in finding.keys:
                    _resolve_sync_conflict(transaction, original[0], copy_key, kept, why)
                    result_key = original[0]
                    continue
                archived |= dict.fromkeys(_get_keys_to_archive(scope, finding, kept))
            data = render_resolution_file(finding, kept, why)
            transaction.edits.append(FileEdit(get_resolution_path(finding.id), data, why))
        for key in archived:
            plan_value(
                transaction, key, None, {"status": "archived"}, why or f"{kept} was kept instead"
            )
        first = findings[0]
        subject = f"{first.rule} {first.id}" if len(findings) == 1 else f"{len(findings)} findings"
        write_result = transaction.apply_changes(f"resolve {subject}", why)
    action = "kept" if kept else "accepted"
    return ResolveResult(
        id=ids[0],
        ids=ids,
        action=action,
        kept=result_key,
        archived=tuple(archived),
        **vars(write_result),
    )


def _validate_kept_key(finding: Finding, kept: str) -> None:
    """Raise unless `finding` is between two memories and `kept` is one of them."""
    if finding.rule not in PAIRWISE_RULES or len(finding.keys) < 2:
        raise InvalidInputError(
            f"Finding {finding.id} has no other memory to archive.", "Fix: " + finding.fix
        )
    if kept not in finding.keys:
        raise InvalidInputError(
            f"{kept} is not in finding {finding.id}.", f"Keep {' or '.join(finding.keys)}."
        )


def _get_keys_to_archive(scope: Scope, finding: Finding, kept: str) -> list[str]:
    """Return the other keys of `finding`. Raise if one holds a claim that it does not dispute."""
    records = scope.index.get_records(key for key in finding.keys if key != kept)
    for record in records:
        if has_other_claims(finding, record, scope.index.get_record(kept)):
            place = next(place for place in finding.places if place.key == record.key)
            command = format_claim_edit(record.value, record.line, place)
            command = command or suggest_bare_command("replace", record.key, "OLD", "NEW")
            quoted = Hint(get_suggestions(command)[0]._replace(has_backticks=True))
            raise InvalidInputError(
                f"{record.key} holds other claims than the disputed one, so it was not archived.",
                "Remove only that claim, or pass its correction as NEW: " + quoted,
            )
    return [record.key for record in records]


def _find_findings(scope: Scope, ids: list[str]) -> list[Finding]:
    """Look up findings that a write or a check has reported, here or in another clone."""
    findings_by_id = {
        each: get_reported_finding(scope.index, scope.store.repository_root, each) for each in ids
    }
    for request in (CheckRequest(all=True), CheckRequest()):
        if not all(findings_by_id.values()):
            from keybook.operations.review.check import run_check

            findings_by_id |= {
                f.id: f for f in run_check(scope, request).findings if f.id in findings_by_id
            }
    if missing := [each for each in ids if not findings_by_id[each]]:
        raise NotFoundError(
            f"There is no open finding {missing[0][:40]!r}.",
            "An id changes when a claim does; " + _LIST_FINDINGS_HINT,
        )
    return list(filter(None, findings_by_id.values()))


def _resolve_sync_conflict(
    transaction: Transaction, key: str, copy_key: str, kept: str, why: str | None
) -> None:
    """Delete the conflict copy `copy_key`. If it is `kept`, its content first replaces `key`."""
    data = transaction.read_file(copy_key)
    if kept == copy_key and data is not None:
        transaction.reject_unscanned_credentials(copy_key, data)
        plan_document(transaction, key, transaction.read_file(key), data, why)
    transaction.plan_file(copy_key, data, None, why)
