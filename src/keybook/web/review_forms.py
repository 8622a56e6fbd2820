"""Handlers that resolve findings, list the resolutions and undo them."""

from starlette.responses import Response

from keybook.model.errors import ChangedError, KeybookError
from keybook.model.pagination import paginate_items
from keybook.web import views
from keybook.web.fix_buttons import parse_replace_arguments
from keybook.web.forms import SOURCE, describe_save, get_reason
from keybook.web.request_context import RequestContext

_RESOLUTIONS_PER_PAGE = 20
_EXPECT_FIELD_PREFIX = "expect:"


def resolve_finding(context: RequestContext) -> Response:
    """Resolve a finding by the button pressed: replace a claim, keep one key, or accept.

    Each form field `expect:KEY` holds the version id of KEY that the page showed.
    """
    keep, why = context.form.get("keep") or None, get_reason(context)
    expected_ids = {
        name.removeprefix(_EXPECT_FIELD_PREFIX): version_id
        for name, version_id in context.form.items()
        if name.startswith(_EXPECT_FIELD_PREFIX)
    }
    try:
        if arguments := context.form.get("replace"):
            return _replace_claim(context, arguments, expected_ids, why)
        result = context.kb.resolve(
            context.name, keep=keep, accept=not keep, why=why, expect=expected_ids
        )
    except KeybookError as error:
        if isinstance(error, ChangedError):
            error.hint = "Nothing was changed. Review the current findings and try again."
        return views.show_review_page(context, error)
    archived = ", ".join(result.archived)
    message = f"Kept {result.kept} and archived {archived}." if archived else "Resolved."
    return context.redirect_with_flash("/review", message, result, **context.query)


def _replace_claim(
    context: RequestContext, arguments: str, expected_ids: dict[str, str], why: str | None
) -> Response:
    key, old, new = parse_replace_arguments(arguments)
    # The choice also depends on the memories that it does not edit.
    for other_key, version_id in context.kb.get_version_ids(expected_ids).items():
        if version_id != expected_ids[other_key]:
            raise ChangedError(f"{other_key} has changed since the page was loaded.", "")
    saved = context.kb.replace(key, old, new, why=why, source=SOURCE, expect=expected_ids.get(key))
    return context.redirect_with_flash("/review", describe_save(saved), saved, **context.query)


def show_resolutions_page(context: RequestContext, error: KeybookError | None = None) -> Response:
    """Show the resolutions of the current project, and those of instruction files."""
    context.path = "/resolutions"
    resolutions = [
        each
        for each in context.kb.list_resolutions().resolutions
        if each.project is None or (each.project or context.app.kb.project) == context.kb.project
    ]
    page = paginate_items(resolutions, context.get_page_number("page"), _RESOLUTIONS_PER_PAGE)
    return context.render_page("resolutions.html", error, resolutions=page)


def undo_resolution(context: RequestContext) -> Response:
    try:
        result = context.kb.undo_resolution(context.name)
    except KeybookError as error:
        return show_resolutions_page(context, error)
    activated = f" Activated {', '.join(result.activated)}." if result.activated else ""
    return context.redirect_with_flash("/review", f"Undid the resolution.{activated}", result)
