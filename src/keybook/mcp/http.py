"""The streamable HTTP transport, for a server that several clients share."""

import errno
import signal
import socket
from collections.abc import Callable

import anyio
import uvicorn
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from keybook.mcp.auth import AccessPolicy, format_url_host
from keybook.mcp.dispatcher import ToolDispatcher
from keybook.mcp.server import build_server
from keybook.model.errors import InvalidInputError
from keybook.model.limits import MAX_REMEMBER_BYTES, MAX_VALUE_BYTES

ENDPOINT_PATH = "/mcp"
MAX_BODY_BYTES = 3 * MAX_REMEMBER_BYTES + MAX_VALUE_BYTES  # JSON's \u escapes can triple a text

_SESSION_IDLE_TIMEOUT_SECONDS = 86400  # an editor that is left open overnight keeps its session
_KEEP_ALIVE_TIMEOUT_SECONDS = 75  # longer than clients' own, so no connection closes mid-call
_SHUTDOWN_TIMEOUT_SECONDS = 5


def create_listener(host: str, port: int) -> socket.socket:
    if not host:  # an empty host would bind all interfaces
        raise InvalidInputError("--host is empty.", "Pass an address, or omit --host.")
    if not 0 <= port <= 65535:
        raise InvalidInputError(f"Invalid --port {port}.", "Pass a port from 0 to 65535.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:  # TypeError is for a name that cannot be encoded
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InvalidInputError(
                f"Port {port} is in use on {host}.", "Pass another --port, or 0 for a free one."
            ) from error
        raise InvalidInputError(
            f"Cannot listen on {host[:80]}, port {port}: {getattr(error, 'strerror', error)}.",
            "Pass a local address as --host, and a --port above 1023.",
        ) from error
    # asyncio sets this only on sockets that it creates. Without it, each reply waits for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve_http(
    dispatcher: ToolDispatcher,
    listener: socket.socket,
    host: str,
    access: AccessPolicy,
    on_ready: Callable[[str], None],
) -> None:
    """Serve until SIGINT or SIGTERM. `on_ready` gets the URL once signal handlers are installed."""
    url_host, port = format_url_host(host), listener.getsockname()[1]
    # Sessions are required: in the older protocol revision, only `initialize` has the client name.
    manager = StreamableHTTPSessionManager(
        build_server(dispatcher),
        json_response=True,
        session_idle_timeout=_SESSION_IDLE_TIMEOUT_SECONDS,
        max_request_body_size=MAX_BODY_BYTES,
    )
    security_settings = TransportSecuritySettings(
        allowed_hosts=access.get_allowed_hosts(url_host),
        allowed_origins=access.get_allowed_origins(url_host, port),
    )
    server = uvicorn.Server(
        uvicorn.Config(
            _add_access_control(
                manager.handle_request, access, TransportSecurityMiddleware(security_settings)
            ),
            lifespan="off",
            ws="none",
            log_level="error",
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_TIMEOUT_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
        )
    )

    def request_shutdown(*_: object) -> None:
        server.should_exit = True

    async def run_server() -> None:
        async with manager.run():
            on_ready(f"http://{url_host}:{port}{ENDPOINT_PATH}")
            await server.serve([listener])

    # uvicorn re-raises the signal after shutdown, which would end the process with stores open.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, request_shutdown)
    anyio.run(run_server)


def _add_access_control(
    app: ASGIApp, access: AccessPolicy, host_validator: TransportSecurityMiddleware
) -> ASGIApp:
    """Wrap `app` to check the token, Host and Origin before routing or reading the body."""

    async def select_app(request: Request) -> ASGIApp:
        if not access.is_authorized(request.headers.getlist("authorization")):
            return PlainTextResponse("Unauthorized", 401, {"WWW-Authenticate": "Bearer"})
        if rejection := await host_validator.validate_request(request):
            text = f"{bytes(rejection.body).decode()}. The server's --allow-host adds a name."
            return PlainTextResponse(text, rejection.status_code)
        if request.scope["path"].removesuffix("/") != ENDPOINT_PATH:
            return PlainTextResponse(f"Not found. The server is at {ENDPOINT_PATH}.", 404)
        return app

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        selected_app = await select_app(Request(scope))
        await selected_app(scope, receive, send)

    return handle_request
