"""Access control for the HTTP server: the bearer token, and the allowed hosts and origins."""

import hmac
import ipaddress
import re
import secrets
from collections.abc import Iterable, Sequence

from keybook.model.errors import InvalidInputError

TOKEN_VARIABLE = "KB_MCP_TOKEN"

_MIN_TOKEN_LENGTH = 16
_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "[::1]")
_HOST_PATTERN = re.compile(
    r"(?P<name>[\w.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?", re.ASCII | re.IGNORECASE
)


class AccessPolicy:
    def __init__(self, token: str | None, hosts: Iterable[str]) -> None:
        """Generate a token if `token` is None. `hosts` are the values of `--allow-host`."""
        self.token = secrets.token_urlsafe(32) if token is None else _validate_token(token.strip())
        self._hostnames_by_host = dict(map(_parse_host, hosts))

    def is_authorized(self, authorizations: Sequence[str]) -> bool:
        """Return whether the Authorization headers are exactly one, with the right token."""
        if len(authorizations) != 1:
            return False
        scheme, _, token = authorizations[0].partition(" ")
        is_token_equal = hmac.compare_digest(token.strip().encode(), self.token.encode())
        return is_token_equal and scheme.lower() == "bearer"

    def get_allowed_hosts(self, bound_host: str) -> list[str]:
        """Return Host header patterns. Any port matches, as a tunnel or container may map it."""
        return [f"{name}{port}" for name in self._get_hostnames(bound_host) for port in ("", ":*")]

    def get_allowed_origins(self, bound_host: str, port: int) -> list[str]:
        """Return Origin header values. Only `port` matches, as another port is another site."""
        own_origins = [f"http://{name}:{port}" for name in self._get_hostnames(bound_host)]
        return own_origins + [
            f"{scheme}://{host}" for host in self._hostnames_by_host for scheme in ("http", "https")
        ]

    def _get_hostnames(self, bound_host: str) -> list[str]:
        """Return the loopback names, `bound_host` and the `--allow-host` names, without ports."""
        return [*_LOOPBACK_HOSTS, bound_host, *self._hostnames_by_host.values()]


def format_url_host(host: str) -> str:
    """Return the bind address `host` as it appears in the URL of a local client."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host
    if address.version == 6:
        return "[::1]" if address.is_unspecified else f"[{address}]"
    return "127.0.0.1" if address.is_unspecified else host


def _validate_token(token: str) -> str:
    hint = "Use the output of `openssl rand -hex 32`, or unset it to generate a token."
    if len(token) < _MIN_TOKEN_LENGTH:
        raise InvalidInputError(f"{TOKEN_VARIABLE} has under {_MIN_TOKEN_LENGTH} characters.", hint)
    if not re.fullmatch(r"[!-~]+", token):
        raise InvalidInputError(f"{TOKEN_VARIABLE} has a space, or is not printable ASCII.", hint)
    return token


def _parse_host(host: str) -> tuple[str, str]:
    """Return `host` unchanged, and its host name without the port."""
    if not (match := _HOST_PATTERN.fullmatch(host)):
        raise InvalidInputError(
            f"Invalid --allow-host {host[:80]!r}.",
            "Pass a name or address such as kb.example.com or [2001:db8::7], without scheme or *.",
        )
    return host, match["name"]
