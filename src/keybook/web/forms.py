"""Handlers for the buttons that modify the store. Each change is one call and one commit."""

from collections.abc import Callable

from starlette.responses import RedirectResponse, Response

from keybook.model.errors import ChangedError, KeybookError
from keybook.model.fields import FieldValues
from keybook.model.sanitize import format_count
from keybook.operations.transaction import WriteResult
from keybook.operations.write.set import SetResult
from keybook.web import views
from keybook.web.request_context import RequestContext

SOURCE = "dashboard"


def describe_save(saved: SetResult) -> str:
    if saved.action == "unchanged":
        return "Nothing changed."
    is_shorter = saved.removed_lines > saved.added_lines or saved.removed_lines > 1
    removed = f" {format_count(saved.removed_lines, 'line')} removed." if is_shorter else ""
    return f"Saved version {saved.version}.{removed}"


def get_reason(context: RequestContext) -> str | None:
    return context.form.get("why", "").strip() or None


def _get_expected_id(context: RequestContext) -> str:
    """Return the version id that the page showed; empty if it showed no memory."""
    return context.form.get("expect", "")


def _apply_change(
    context: RequestContext, message: str, change: Callable[[], WriteResult]
) -> Response:
    """Call `change`, then show the memory's page with `message` or with the error."""
    try:
        return context.redirect_with_flash(
            f"/memory/{context.name}", message, change(), project=None
        )
    except KeybookError as error:
        if isinstance(error, ChangedError):
            error.message = f"Nothing was changed: the page of {context.name} was out of date."
            error.hint = "This page now shows the current version. Review it and try again."
        return views.show_memory_page(context, error)


def set_status(context: RequestContext) -> Response:
    """Write the form's status to the memory; redirect to its page, or render the error."""
    status, expect = context.form.get("status", ""), _get_expected_id(context)
    fields = FieldValues(status=status, why=get_reason(context))
    return _apply_change(
        context,
        f"It is {status} now.",
        lambda: context.kb.set(context.name, expect=expect, **fields),
    )


def set_pinned(context: RequestContext) -> Response:
    pinned, expect = context.form.get("pinned") == "true", _get_expected_id(context)
    fields = FieldValues(pinned=pinned, why=get_reason(context))
    return _apply_change(
        context,
        "Pinned." if pinned else "Unpinned.",
        lambda: context.kb.set(context.name, expect=expect, **fields),
    )


def delete_memory(context: RequestContext) -> Response:
    why, expect = get_reason(context), _get_expected_id(context)
    return _apply_change(
        context, "Deleted.", lambda: context.kb.delete(context.name, why=why, expect=expect)
    )


def restore_memory(context: RequestContext) -> Response:
    """Restore the version in the form's `id`; redirect to the memory, or render the error."""
    target = f"{context.name}@{context.form.get('id', '')}"
    why, expect = get_reason(context), _get_expected_id(context)
    return _apply_change(
        context, "Restored.", lambda: context.kb.restore(target, why=why, expect=expect)
    )


def restart_check(context: RequestContext) -> Response:
    """Invalidate the check state and redirect to the review page, which starts the check."""
    context.app.checker.invalidate_state()
    return RedirectResponse(context.build_url("/review", **context.query), 303)
