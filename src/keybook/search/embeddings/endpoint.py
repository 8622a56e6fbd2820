"""Requests to an embedding endpoint, with bounded retries and readable errors."""

import json
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPException
from time import sleep, time
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

_REQUEST_TIMEOUT_SECONDS = 60
_MAX_ATTEMPTS = 5
_MAX_TOTAL_DELAY_SECONDS = 30
_MAX_ERROR_BYTES = 16_384


def post_json(url: str, body: object, api_key: str | None) -> Any:
    """Return the JSON response to `body`, retrying a 429 or 503 status that has `Retry-After`.

    Raises `ConnectionError` with the server's reason for any other HTTP error, or once the retries
    would exceed `_MAX_ATTEMPTS` or `_MAX_TOTAL_DELAY_SECONDS`.
    """
    if "@" in url.split("/")[2]:  # urllib would quote the password as an invalid port
        raise ValueError("the url contains credentials; pass the API key separately")
    request = Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    if api_key:
        request.add_unredirected_header("Authorization", f"Bearer {api_key}")
    attempt_count, total_delay = 0, 0.0
    while True:
        attempt_count += 1
        try:
            with urlopen(request, timeout=_REQUEST_TIMEOUT_SECONDS) as response:
                return json.load(response)
        except HTTPError as error:
            with error:
                message, delay = f"HTTP {error.code}", _parse_retry_delay(error)
                if delay is not None:
                    message += f", retry after {delay:.0f} s"
                    total_delay += delay
                if (
                    delay is None
                    or attempt_count == _MAX_ATTEMPTS
                    or total_delay > _MAX_TOTAL_DELAY_SECONDS
                ):
                    reason = _read_reason(error)
                    reason = reason.replace(api_key, "[redacted]") if api_key else reason
                    raise ConnectionError(f"{message}: {reason}") from None
            sleep(delay)


def _parse_retry_delay(error: HTTPError) -> float | None:
    """Return `Retry-After` in seconds, or None if `error` must not be retried."""
    if error.code not in (429, 503):
        return None
    value = error.headers.get("Retry-After", "")
    with suppress(ValueError, OverflowError):
        date = parsedate_tz(value)
        return max(0.0, mktime_tz(date) - time() if date else float(value))
    return None


def _read_reason(error: HTTPError) -> str:
    """Return the message in the JSON body of `error`, or else its text or its status phrase."""
    reason: Any = None
    with suppress(OSError, HTTPException, ValueError):
        reason = error.read(_MAX_ERROR_BYTES).decode(errors="replace").strip()
        reason = json.loads(reason)
    for name in ("error", "detail", "message"):
        if isinstance(reason, dict):
            reason = reason.get(name) or reason
    return str(reason or error.reason)
