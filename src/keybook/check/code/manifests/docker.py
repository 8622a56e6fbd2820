"""Images in Dockerfiles and Compose files."""

import re
from collections.abc import Iterator

from .declarations import DEPENDENCY, TOOLCHAIN, Declaration
from .lines import split_logical_lines
from .nodes import load_yaml
from .toolchains import normalize_toolchain

_VARIABLE = re.compile(r"\$\{(\w++)(?::?-([^{}]*+))?\}|\$(\w+)")
MAX_ARGUMENT_LENGTH = 256


def _split_image(image: str, arguments: dict[str, str]) -> tuple[str, str]:
    """Return the base name and tag of `image`. The name is empty if it has an unknown variable."""
    image = _VARIABLE.sub(
        lambda match: arguments.get(match[1] or match[3]) or match[2] or match[0], image
    )
    name, _, tag = image.partition("@")[0].rpartition("/")[2].partition(":")
    return "" if "$" in name else name, "" if "$" in tag else tag


def parse_dockerfile(path: str, text: str) -> Iterator[Declaration]:
    """Yield each `FROM` image as a toolchain, except `scratch` and earlier build stages."""
    arguments: dict[str, str] = {}
    stages = {"scratch"}
    for number, line in split_logical_lines(text):
        if match := re.match(r"(?i)\s*ARG\s+(\w+)=(\S+)", line):
            arguments.setdefault(match[1], match[2].strip("\"'")[:MAX_ARGUMENT_LENGTH])
        elif match := re.match(
            r"(?i)\s*FROM\s+(?:--\S+\s+)*+(\S+)(?:\s+AS\s+(\S+))?\s*(?:#|$)", line
        ):
            if match[1].lower() not in stages:
                name, tag = _split_image(match[1], arguments)
                yield Declaration(TOOLCHAIN, normalize_toolchain(name), tag, number)
            stages.add((match[2] or "").lower())


def parse_compose(path: str, text: str) -> Iterator[Declaration]:
    """Yield only each service's image, as a dependency with its tag as the version."""
    for service in load_yaml(text).get_entries("services"):
        image = service.get("image") if service.get("image").text else service.get("<<", "image")
        yield Declaration(DEPENDENCY, *_split_image(image.text, {}), image.line)
