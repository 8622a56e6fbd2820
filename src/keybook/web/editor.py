"""Handlers for the editor, which creates and edits a memory."""

from dataclasses import asdict, fields
from hashlib import sha256

from markupsafe import escape
from starlette.responses import Response

from keybook.model.errors import KeybookError, NotFoundError
from keybook.model.keys import get_project_of_key
from keybook.operations.write.draft import Draft, DraftConflictError
from keybook.web.forms import SOURCE, describe_save
from keybook.web.request_context import RequestContext

_TEXT_INPUTS = tuple(field.name for field in fields(Draft) if field.type is str)


def _render_editor(
    context: RequestContext, draft: Draft, error: KeybookError | None = None
) -> Response:
    """Render the form with `draft` and `error`."""
    if context.name:
        projects = frozenset(context.app.kb.project_ids()[1:])
        context.project = get_project_of_key(draft.key, projects)
    # Escape here to bypass the templates' `finalize`, which would alter control characters.
    values = {name: escape(value or "") for name, value in asdict(draft).items()}
    return context.render_page(
        "edit.html",
        error,
        draft=draft,
        values=values,
        conflict=error if isinstance(error, DraftConflictError) else None,
        # Two stores may use one port, and so one localStorage, at different times.
        store_id=sha256(bytes(context.app.kb.root)).hexdigest()[:16],
    )


def show_new_form(context: RequestContext) -> Response:
    under = context.query.get("under")
    return _render_editor(context, Draft(key=f"{under}." if under else ""))


def show_edit_form(context: RequestContext) -> Response:
    """Show the editor. For a missing key its form is hidden, unless the browser has a draft."""
    try:
        return _render_editor(context, context.kb.open_draft(context.name))
    except NotFoundError as error:
        return _render_editor(context, Draft(key=context.kb.full_key(context.name)), error)


def save_memory(context: RequestContext) -> Response:
    """Save the submitted draft; on error, show the form again with the draft."""
    texts = {name: context.form.get(name, "") for name in _TEXT_INPUTS}
    if context.name:
        texts["key"] = context.name
        texts["expect_key"] = texts["expect_key"] or context.kb.full_key(context.name)
    draft = Draft(**texts, is_whole_file=bool(context.form.get("is_whole_file")))
    try:
        saved = context.kb.save_draft(draft, source=SOURCE)
    except DraftConflictError as conflict:
        return _render_editor(context, conflict.rebased, conflict)
    except KeybookError as error:
        return _render_editor(context, draft, error)
    # The lines of repaired front matter would count as removed from the value.
    message = "Saved the repaired file." if draft.is_whole_file else describe_save(saved)
    response = context.redirect_with_flash(f"/memory/{saved.key}", message, saved, project=None)
    if context.form.get("is_fetch"):  # `fetch` would follow a redirect and consume the flash.
        response.status_code = 200
    return response
