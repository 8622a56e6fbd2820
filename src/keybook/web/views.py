"""Handlers for the read-only pages."""

from collections import Counter

from starlette.responses import JSONResponse, RedirectResponse, Response

from keybook.check.open_findings import DELETED_PLACE_TEXT
from keybook.model.errors import KeybookError
from keybook.model.findings import LIKELY
from keybook.model.pagination import paginate_items
from keybook.operations.reports.facets import FACETS
from keybook.web.request_context import RequestContext

_FINDINGS_PER_PAGE, _EPISODES_PER_PAGE, _EVENTS_PER_PAGE = 10, 8, 50
_CHECK_TIMEOUT_SECONDS = 0.04


def show_browse_page(context: RequestContext) -> Response:
    filters = {name: context.query[name] for name in FACETS if name in context.query}
    result = context.kb.browse(
        context.query.get("under"),
        query=context.query.get("q", ""),
        filters=filters,
        page=context.get_page_number("page"),
        tree_page=context.get_page_number("tree"),
        at=context.at,
    )
    likely = [] if context.at else [f for f in context.get_findings() if f.confidence == LIKELY]
    flagged_keys = {key: f.rule for f in likely for key in f.suspect_keys}
    return context.render_page(
        "browse.html", result=result, filters=filters, flagged_keys=flagged_keys
    )


def show_memory_page(context: RequestContext, error: KeybookError | None = None) -> Response:
    """Show one memory and its history; redirect to the browse page if the key is only a prefix."""
    result = context.kb.inspect(
        context.name,
        page=context.get_page_number("page"),
        part=context.get_page_number("part"),
        backlinks_page=context.get_page_number("backlinks"),
        at=context.at,
    )
    context.project, context.path = result.project, f"/memory/{result.key}"
    if not result.memory and (context.at or not result.versions.total):
        return RedirectResponse(context.build_url("/", under=result.key, at=context.at), 303)
    findings = [] if context.at else [f for f in context.get_findings() if result.key in f.keys]
    return context.render_page("memory.html", error, result=result, findings=findings)


def show_review_page(context: RequestContext, error: KeybookError | None = None) -> Response:
    """Show the open findings, filtered by the query parameters `key` and `rule`."""
    context.path, key, rule = "/review", context.query.get("key"), context.query.get("rule")
    check_state = context.app.checker.get_state(_CHECK_TIMEOUT_SECONDS)
    findings = [finding for finding in context.get_findings() if not key or key in finding.keys]
    page = paginate_items(
        [finding for finding in findings if rule in (None, finding.rule)],
        context.get_page_number("page"),
        _FINDINGS_PER_PAGE,
    )
    return context.render_page(
        "review.html",
        error,
        check_state=check_state,
        other_projects=[
            (name, len(group))
            for name, group in sorted(context.group_findings_by_project().items())
            if name != context.kb.project
        ][:_FINDINGS_PER_PAGE],
        rules=Counter(finding.rule for finding in findings),
        findings=page,
        version_ids=context.kb.get_version_ids({key for each in page.items for key in each.keys}),
        deleted_text=DELETED_PLACE_TEXT,
    )


def get_check_status(context: RequestContext) -> Response:
    """Return as JSON whether a background check is running; start one if the store changed."""
    return JSONResponse({"running": context.app.checker.get_state().is_running})


def show_activity_page(context: RequestContext) -> Response:
    page_number = max(context.get_page_number("episodes"), 1)
    episodes = context.kb.episode_list(limit=page_number * _EPISODES_PER_PAGE + 1).episodes
    return context.render_page(
        "activity.html",
        result=context.kb.activity(page=context.get_page_number("page")),
        episodes=paginate_items(episodes, page_number, _EPISODES_PER_PAGE),
    )


def show_episode_page(context: RequestContext) -> Response:
    result = context.kb.episode_show(context.name)
    return context.render_page(
        "episode.html",
        episode=result,
        events=paginate_items(result.events, context.get_page_number("page"), _EVENTS_PER_PAGE),
    )
