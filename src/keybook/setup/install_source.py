"""The URL from which CI installs kb.

A bare package name is rejected, because anyone could publish under that name on PyPI.
"""

import ipaddress
import json
import re
from contextlib import suppress
from importlib import metadata
from urllib.parse import urlsplit

from keybook.model.errors import InvalidInputError

EXAMPLE_SOURCE = "git+https://HOST/OWNER/keybook@COMMIT"

# Excludes quotes and `${{` (workflow injection) and query strings, which can contain tokens.
_REQUIREMENT_PATTERN = re.compile(
    r"(?:keybook ?@ ?)?(?P<url>(?:https|(?:git|hg|svn|bzr)\+(?:https|ssh))://[\w.~:/@%+#=&-]+)",
    re.ASCII,
)


def validate_source(requirement: str) -> str:
    """Return the stripped `--from` value; raise InvalidInputError if CI cannot safely use it."""
    if problem := _get_source_problem(requirement := requirement.strip()):
        # The value may contain a token, so the message omits it.
        raise InvalidInputError(
            f"Invalid --from: {problem}.", f"Use a URL such as {EXAMPLE_SOURCE}."
        )
    return requirement


def get_installed_source() -> str | None:
    """Return the VCS URL and commit of this installation, or None if CI cannot fetch it."""
    with suppress(metadata.PackageNotFoundError, ValueError, KeyError, TypeError):
        origin = json.loads(metadata.distribution("keybook").read_text("direct_url.json") or "")
        url = f"{origin['vcs_info']['vcs']}+{origin['url']}@{origin['vcs_info']['commit_id']}"
        if subdirectory := origin.get("subdirectory"):
            url += f"#subdirectory={subdirectory}"
        return url if is_usable_source(url) else None
    return None


def is_usable_source(requirement: str) -> bool:
    return _get_source_problem(requirement) is None


def _get_source_problem(requirement: str) -> str | None:
    """Return why `requirement` is not a usable source, or None if it is."""
    if not (match := _REQUIREMENT_PATTERN.fullmatch(requirement)):
        return "expected an https URL with no query, since keybook is not on PyPI"
    url = urlsplit(match["url"])
    if url.scheme.endswith("ssh"):
        return "the workflow has no SSH key, so it cannot install from an ssh URL"
    if "@" in url.netloc:
        return "the URL contains a credential, and the workflow file is committed"
    return "the host is not reachable from CI" if _is_local_host(url.hostname or "") else None


def _is_local_host(host: str) -> bool:
    with suppress(ValueError):
        return not ipaddress.ip_address(host).is_global
    return "." not in host or host.endswith((".localhost", ".local"))
