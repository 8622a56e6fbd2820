"""Token authentication, same-origin checks and security headers for the dashboard."""

from secrets import compare_digest
from urllib.parse import quote, urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none';"
    " frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Under no-referrer, a form's Origin would be null.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}
_FORBIDDEN_MESSAGE = (
    "Paste the whole address that `kb ui` printed into the address bar. Each run has its own.\n"
    "An unsaved draft is restored when you then open its editor.\n"
)


class AuthMiddleware:
    """ASGI middleware that accepts only same-origin requests that carry the token."""

    def __init__(self, app: ASGIApp, port: int, token: str, launch_token: str) -> None:
        """`launch_token` is valid once, because other users can read a browser's command line."""
        self._app, self._token = app, token
        self._launch_token: str | None = launch_token
        self._allowed_hosts = {
            name + f":{port}" * (port != 80) for name in ("127.0.0.1", "localhost")
        }
        # Browsers share cookies between ports, so two dashboards need two names.
        self._cookie_name = f"kb_{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_SECURITY_HEADERS)
                if scope["path"].startswith("/static/"):
                    # These hold no user data, and `no-store` disables the back-forward cache.
                    headers["Cache-Control"] = "no-cache"
            await send(message)

        responder = self._intercept_request(Request(scope)) or self._app
        await responder(scope, receive, send_with_headers)

    def _intercept_request(self, request: Request) -> Response | None:
        """Return a redirect or a 403 response, or None to pass `request` to the application."""
        if self._is_same_origin(request):
            token = request.query_params.get("token") if request.method == "GET" else None
            if token and (self._is_valid_token(token) or self._consume_launch_token(token)):
                return self._redirect_with_cookie(request)
            if self._is_valid_token(request.cookies.get(self._cookie_name)):
                return None
        return PlainTextResponse(_FORBIDDEN_MESSAGE, 403)

    def _is_same_origin(self, request: Request) -> bool:
        """Check Host against DNS rebinding, and Origin and Sec-Fetch-Site against CSRF."""
        host = request.headers.get("host")
        return (
            host in self._allowed_hosts
            and request.headers.get("origin") in (None, f"http://{host}")
            and request.headers.get("sec-fetch-site") in (None, "none", "same-origin")
        )

    def _is_valid_token(self, token: str | None) -> bool:
        return compare_digest((token or "").encode(errors="replace"), self._token.encode())

    def _consume_launch_token(self, token: str) -> bool:
        """Return whether `token` is the launch token, and invalidate it if so."""
        expected = self._launch_token
        if not expected or not compare_digest(token.encode(errors="replace"), expected.encode()):
            return False
        self._launch_token = None
        return True

    def _redirect_with_cookie(self, request: Request) -> Response:
        """Set the session cookie and redirect to the same URL without the token."""
        query = urlencode([p for p in request.query_params.multi_items() if p[0] != "token"])
        path = "/" + quote(request.scope["path"].lstrip("/"))
        response = RedirectResponse(f"{path}?{query}" if query else path, 303)
        response.set_cookie(self._cookie_name, self._token, httponly=True, samesite="strict")
        return response
