"""Toolchain names and version files."""

from collections.abc import Iterator

from .declarations import TOOLCHAIN, Declaration

_CANONICAL_NAMES = {
    "nodejs": "node",
    "golang": "go",
    "openjdk": "java",
    "eclipse-temurin": "java",
    "amazoncorretto": "java",
    ".nvmrc": "node",
}


def normalize_toolchain(name: str) -> str:
    """Return the canonical form of `name`, without a backend prefix or registry path."""
    name = name.rpartition(":")[2].rpartition("/")[2].lower()
    return _CANONICAL_NAMES.get(name, name)


def _split_fields(text: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each line's number and fields, skipping `#` comments and empty lines."""
    for number, line in enumerate(text.split("\n"), 1):
        if fields := line.partition("#")[0].split():
            yield number, fields


def parse_version_file(path: str, text: str) -> Iterator[Declaration]:
    name = normalize_toolchain(path).removeprefix(".").removesuffix("-version")
    for number, fields in _split_fields(text):
        yield Declaration(TOOLCHAIN, name, fields[0].removeprefix(f"{name}-"), number)


def parse_tool_versions(path: str, text: str) -> Iterator[Declaration]:
    for number, (name, *versions) in _split_fields(text):
        name = normalize_toolchain(name)
        yield from (Declaration(TOOLCHAIN, name, version, number) for version in versions)
