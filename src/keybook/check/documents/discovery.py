"""Discovery and decoding of the repository's instruction files."""

import os
import posixpath
import re
from collections.abc import Callable, Iterator, Sequence

from keybook.check.code.source import Source
from keybook.model.errors import InvalidInputError

MAX_DOCUMENT_BYTES = 2_000_000

_BINARY_PROBE_BYTES = 8000
_UTF16_BYTE_ORDER_MARKS = (b"\xff\xfe", b"\xfe\xff")
_RULE_DIRECTORY = (
    r"(?:\.(?:claude|cursor|windsurf|devin)/rules|\.clinerules|\.github/instructions"
    r"|\.serena/memories|memory-bank)"
)
_RULE_FILE = r".+\.(?:md|mdc|mdx|markdown|txt)"
# The text before a match is the directory that the file describes.
_INSTRUCTION_PATH = re.compile(
    rf"(?:^|/)(?:{_RULE_DIRECTORY}(?:/{_RULE_FILE})?"
    r"|(?:\.(?:claude|gemini|codex)/)?(?:AGENTS|CLAUDE|GEMINI)\.md"
    r"|\.cursorrules|\.windsurfrules|\.github/copilot-instructions\.md)\Z"
)


def is_instruction_file(path: str) -> bool:
    return _INSTRUCTION_PATH.search(path) is not None


def get_instruction_directory(path: str) -> str | None:
    """Return the directory that the instruction file `path` describes; None for another file."""
    match = _INSTRUCTION_PATH.search(path)
    return path[: match.start()] if match else None


def load_documents(
    root: str, files: Sequence[str], globs: Sequence[str], store_directory: str
) -> list[Source]:
    """Read the instruction files among `files`, sorted by path.

    `files` are the working tree's paths that git does not ignore, relative to `root`. `globs` are
    gitignore patterns that add files, or with a leading `!` remove them; the last match wins.
    A symbolic link is reported under its target's path, which must be in `files` too.
    """
    return [
        Source("", path, text, directory=directory)
        for path, directory in find_documents(root, files, globs, store_directory).items()
        if (text := _read_document(root, path)) is not None
    ]


def find_documents(
    root: str, files: Sequence[str], globs: Sequence[str], store_directory: str
) -> dict[str, str]:
    """Map each path that `load_documents` reads to the directory that the file describes."""
    root = os.path.realpath(root)
    match_globs = compile_globs(globs)
    directories: dict[str, str] = {}
    for path in files:
        directory = _get_described_directory(path, match_globs)
        if directory is None:
            continue
        for target in _resolve_links(root, path, files, match_globs):
            if target == path or target not in directories:
                directories[target] = directory
    return {
        path: directory
        for path, directory in sorted(directories.items())
        if not (store_directory and path.startswith(f"{store_directory}/"))
    }


def decode_document(data: bytes) -> str:
    """Decode UTF-8 to the form of `Source.text`.

    Each invalid byte becomes one U+FFFD, so columns equal those of a `surrogateescape` decoding.
    """
    text = re.sub("[\udc80-\udcff]", "\ufffd", data.decode("utf-8-sig", "surrogateescape"))
    return text.replace("\r\n", "\n").replace("\r", "\n")


def compile_globs(globs: Sequence[str]) -> Callable[[str], bool | None]:
    """Return a matcher: True if `globs` add a path, False if they remove it, else None."""
    if not globs:
        return lambda _: None
    from pathspec import PathSpec

    try:
        spec = PathSpec.from_lines("gitignore", [re.sub(r"^(!?)\./", r"\1/", g) for g in globs])
    except (ValueError, re.error) as error:
        raise InvalidInputError(
            f"Invalid document glob: {error}.", "Use a gitignore pattern such as docs/**/*.md."
        ) from None
    return lambda path: spec.check_file(path).include


def _get_described_directory(path: str, match_globs: Callable[[str], bool | None]) -> str | None:
    """Return None if `path` is not an instruction file."""
    is_included = match_globs(path)
    if is_included is False:
        return None
    if (directory := get_instruction_directory(path)) is not None:
        return directory
    return posixpath.dirname(path) if is_included else None


def _resolve_links(
    root: str, path: str, files: Sequence[str], match_globs: Callable[[str], bool | None]
) -> Iterator[str]:
    """Yield the regular files in `files` that `path` names. A linked directory has several."""
    real_path = os.path.realpath(os.path.join(root, path))
    if not real_path.startswith(os.path.join(root, "")):
        return
    target = os.path.relpath(real_path, root).replace(os.sep, "/")
    if os.path.isfile(real_path):
        if target == path or target in files:
            yield target
    elif target != path:
        for child in files:
            if (
                child.startswith(f"{target}/")
                and _get_described_directory(path + child[len(target) :], match_globs) is not None
                and not os.path.islink(child_path := os.path.join(root, child))
                and os.path.isfile(child_path)
            ):
                yield child


def _read_document(root: str, path: str) -> str | None:
    """Return None for a binary file that only a glob selected, such as an image in `docs/`."""
    with open(os.path.join(root, path), "rb") as file:
        data = file.read(MAX_DOCUMENT_BYTES + 1)
    hint = f"or exclude it with --document '!{path}'."
    if data.startswith(_UTF16_BYTE_ORDER_MARKS) and b"\0" in data:
        raise InvalidInputError(f"{path} is UTF-16: expected UTF-8.", f"Convert the file, {hint}")
    if b"\0" in data[:_BINARY_PROBE_BYTES] and not is_instruction_file(path):
        return None
    if len(data) > MAX_DOCUMENT_BYTES:
        raise InvalidInputError(
            f"{path} exceeds the limit of {MAX_DOCUMENT_BYTES:,} bytes for an instruction file.",
            f"Split the file, {hint}",
        )
    return decode_document(data)
