"""The dashboard's routes and ASGI application."""

from collections.abc import Awaitable, Callable
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from keybook.knowledge_base import KnowledgeBase
from keybook.model.errors import KeybookError, NotFoundError
from keybook.web import editor, forms, review_forms, views
from keybook.web.background_check import BackgroundChecker
from keybook.web.jinja import templates
from keybook.web.request_context import AppState, RequestContext

Handler = Callable[[RequestContext], Response]


def _raise_not_found(context: RequestContext) -> Response:
    raise NotFoundError(
        f"There is no such page: {context.path[:80]!r}.", "A memory is at /memory/KEY."
    )


_ROUTES: tuple[tuple[str, str, Handler], ...] = (
    ("GET", "/", views.show_browse_page),
    ("GET", "/memory/{name:path}", views.show_memory_page),
    ("GET", "/review", views.show_review_page),
    ("GET", "/checking", views.get_check_status),
    ("GET", "/activity", views.show_activity_page),
    ("GET", "/episode/{name}", views.show_episode_page),
    ("GET", "/new", editor.show_new_form),
    ("GET", "/edit/{name}", editor.show_edit_form),
    ("POST", "/new", editor.save_memory),
    ("POST", "/edit/{name}", editor.save_memory),
    ("POST", "/status/{name}", forms.set_status),
    ("POST", "/pin/{name}", forms.set_pinned),
    ("POST", "/delete/{name}", forms.delete_memory),
    ("POST", "/restore/{name}", forms.restore_memory),
    ("POST", "/resolve/{name}", review_forms.resolve_finding),
    ("GET", "/resolutions", review_forms.show_resolutions_page),
    ("POST", "/undo/{name}", review_forms.undo_resolution),
    ("POST", "/checking", forms.restart_check),
    ("GET", "/{name:path}", _raise_not_found),
)


def _call_handler(handler: Handler, context: RequestContext) -> Response:
    """Return the response of `handler`, or an error page if it raises KeybookError."""
    try:
        return handler(context)
    except KeybookError as error:
        return context.render_error_page(error)


def create_app(kb: KnowledgeBase, checker: BackgroundChecker) -> Starlette:
    state = AppState(kb, checker, {})
    for name in templates.list_templates():  # precompile, so first requests are fast
        templates.get_template(name)

    def create_endpoint(handler: Handler) -> Callable[[Request], Awaitable[Response]]:
        async def handle_request(request: Request) -> Response:
            form = dict(parse_qsl((await request.body()).decode(errors="replace")))
            return await run_in_threadpool(
                _call_handler, handler, RequestContext(state, request, form)
            )

        return handle_request

    routes = [
        Route(path, create_endpoint(handler), methods=[method]) for method, path, handler in _ROUTES
    ]
    static = Mount("/static", StaticFiles(packages=[("keybook.web", "static")]))
    return Starlette(routes=[static, *routes])
