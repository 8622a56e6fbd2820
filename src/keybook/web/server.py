"""Serve the dashboard with uvicorn on a loopback socket."""

import os
import secrets
import socket
import zlib
from contextlib import suppress
from typing import Self
from urllib.parse import urlencode

from keybook.knowledge_base import KnowledgeBase
from keybook.model.errors import InvalidInputError

HOST = "127.0.0.1"

_STORE_PORTS = range(20_000, 30_000)  # below the ephemeral ports


def _bind_socket(kb: KnowledgeBase, port: int) -> socket.socket:
    """Bind `port`. For 0, prefer a port derived from the store's path, then any free one.

    The browser keeps drafts by origin, so a restart must use the same port to find them.
    """
    if not port:
        store_port = _STORE_PORTS[zlib.crc32(bytes(kb.root)) % len(_STORE_PORTS)]
        with suppress(OSError):
            return socket.create_server((HOST, store_port))
    return socket.create_server((HOST, port))


class DashboardServer:
    """Binds its socket on construction, so the URL can be printed before the slow imports."""

    def __init__(self, kb: KnowledgeBase, port: int) -> None:
        """Bind `port` (0 selects a free one), and generate the access tokens and URLs."""
        try:
            self._socket = _bind_socket(kb, port)
        except OSError as error:
            raise InvalidInputError(
                f"Port {port} cannot be used: {os.strerror(error.errno or 0)}.",
                "Use another --port, or --port 0 for any free port.",
            ) from error
        # asyncio sets this only on sockets that it creates. Without it each reply waits 40 ms.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._kb, self._port = kb.in_project(None), self._socket.getsockname()[1]
        self._token, self._launch_token = secrets.token_urlsafe(32), secrets.token_urlsafe(32)
        project = {} if kb.project == self._kb.project else {"project": kb.project}
        self.url = f"http://{HOST}:{self._port}/?{urlencode(project | {'token': self._token})}"
        self.launch_url = self.url.replace(self._token, self._launch_token)
        """A single-use URL to pass on a browser's command line."""

    def serve_forever(self) -> None:
        """Serve until the process is interrupted."""
        import uvicorn

        from keybook.web.auth import AuthMiddleware
        from keybook.web.background_check import BackgroundChecker
        from keybook.web.routes import create_app

        checker = BackgroundChecker(self._kb)
        config = uvicorn.Config(
            AuthMiddleware(
                create_app(self._kb, checker), self._port, self._token, self._launch_token
            ),
            access_log=False,  # the first URL contains the token
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        with checker, suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([self._socket])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()
