"""Per-request state, with helpers to build URLs, render pages and redirect."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from keybook.knowledge_base import KnowledgeBase
from keybook.model.errors import KeybookError, NotFoundError
from keybook.model.findings import LIKELY, Finding
from keybook.model.keys import get_project_of_key
from keybook.operations.transaction import WriteResult
from keybook.web.background_check import BackgroundChecker
from keybook.web.jinja import templates

_HTTP_STATUS_BY_ERROR_CODE = {
    "not-found": 404,
    "changed": 409,
    "busy": 503,
    "invalid": 400,
    "secret": 400,
}
_MAX_FLASH_MESSAGES = 50


class FlashMessage(NamedTuple):
    """The result of a write, shown once on the page after the redirect."""

    message: str
    result: WriteResult


class AppState(NamedTuple):
    """State shared by all requests."""

    kb: KnowledgeBase
    """Scoped to the store's main project."""
    checker: BackgroundChecker
    flash_messages: dict[str, FlashMessage]


class RequestContext:
    """The parsed parameters of one request; templates receive it as `request`."""

    def __init__(self, app: AppState, request: Request, form: Mapping[str, str]) -> None:
        """Drop empty query parameters, and remove this request's flash message from `app`."""
        self.app, self.form = app, form
        self.query: dict[str, str] = {n: v for n, v in request.query_params.items() if v}
        self.flash = app.flash_messages.pop(self.query.pop("done", ""), None)
        self.path: str = request.scope["path"]
        self.port = request.url.port or 80
        self.name: str = request.path_params.get("name", "")
        """The key or id in the path."""
        self.at = self.query.get("at")
        self.project = self.query.get("project", "")

    @property
    def kb(self) -> KnowledgeBase:
        """The knowledge base, scoped to the requested project."""
        return self.app.kb.in_project(self.project)

    def get_page_number(self, name: str) -> int:
        """Return the query parameter `name` as a page number; 1 if it is missing or invalid."""
        text = self.query.get(name, "")
        return int(text) if text.isdecimal() and len(text) < 9 else 1

    def build_url(self, path: str, /, **query: object) -> str:
        """Return the URL of `path` in the current project. Empty `query` values are omitted.

        The pages that can show a past revision keep the current `at`.
        """
        at = self.at if path == "/" or path.startswith("/memory/") else None
        parameters = {n: v for n, v in ({"project": self.project, "at": at} | query).items() if v}
        return quote(path) + (f"?{urlencode(parameters)}" if parameters else "")

    def build_current_url(self, /, **changes: object) -> str:
        """Return the current URL with `changes` to its query. `page` is reset unless given."""
        return self.build_url(self.path, **(self.query | {"page": None} | changes))

    def build_memory_url(self, key: str, **query: object) -> str:
        """Return the URL of the memory `key`, which itself determines the project."""
        return self.build_url(f"/memory/{key}", **({"project": None} | query))

    def get_findings(self) -> list[Finding]:
        """Return the project's last known open findings; start a check if the store changed."""
        return self.group_findings_by_project().get(self.kb.project, [])

    def group_findings_by_project(self) -> dict[str, list[Finding]]:
        """Map project ids to the last known findings; start a check if the store changed."""
        findings, (main, *others) = self.app.checker.get_state().findings, self.app.kb.project_ids()
        if not others:
            return {main: list(findings)}
        grouped: dict[str, list[Finding]] = {}
        projects, current_project = frozenset(others), self.kb.project
        for finding in findings:
            owner = (
                (get_project_of_key(finding.keys[0], projects) or main)
                if finding.keys
                else current_project
            )
            grouped.setdefault(owner, []).append(finding)
        return grouped

    def render_page(
        self, template: str, error: KeybookError | None = None, **values: Any
    ) -> Response:
        """Render `template` with `values`. `error` is displayed and sets the HTTP status."""
        layout: dict[str, Any] = {"projects": (), "project": "", "likely_count": 0}
        try:
            layout |= {"projects": self.app.kb.project_ids(), "project": self.kb.project}
            layout["likely_count"] = sum(item.confidence == LIKELY for item in self.get_findings())
        except KeybookError:  # an error page must render even if the store is unreadable
            if not error:
                raise
        html = templates.get_template(template).render(layout | values, request=self, error=error)
        return HTMLResponse(html, _HTTP_STATUS_BY_ERROR_CODE.get(error.code, 500) if error else 200)

    def render_error_page(self, error: KeybookError) -> Response:
        """Render `error`, with links that stay in the project of the requested key or page."""
        with suppress(KeybookError):
            projects = frozenset(self.app.kb.project_ids()[1:])
            project = get_project_of_key(self.name, projects) or self.project
            self.project = project if project in projects else ""
        if not isinstance(error, NotFoundError):  # `at` itself may be the invalid input
            self.at = None
        return self.render_page("error.html", error)

    def redirect_with_flash(
        self, path: str, message: str, result: WriteResult, /, **query: object
    ) -> Response:
        """Redirect to `path`, whose page shows `message` and the write `result` once."""
        id, messages = os.urandom(4).hex(), self.app.flash_messages
        messages[id] = FlashMessage(message, result)
        for expired_id in list(messages)[:-_MAX_FLASH_MESSAGES]:
            messages.pop(expired_id, None)
        return RedirectResponse(self.build_url(path, **query, done=id), 303)
