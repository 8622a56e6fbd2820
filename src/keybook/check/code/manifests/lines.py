"""Helpers for line-based formats."""

from collections.abc import Iterator

MAX_BODY_LINES = 50


def split_logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line of `text` with its line number, with backslash continuations joined."""
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            yield number - len(parts) + 1, " ".join(parts)
            parts = []


def get_indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def read_indented_body(lines: list[tuple[int, str]], index: int) -> str:
    """Return the lines after `lines[index]` that are indented further, without comments."""
    indentation = get_indentation(lines[index][1])
    body = []
    for _, line in lines[index + 1 : index + 1 + MAX_BODY_LINES]:
        if line.strip() and not line.lstrip().startswith(("#", "//")):
            if get_indentation(line) <= indentation:
                break
            body.append(line)
    return "\n".join(body)
