"""Extracting paths from a line, and resolving them in a tree."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from keybook.check.code.lines import Line
from keybook.check.code.path_index import MODULE_EXTENSIONS, PathIndex

_SEGMENT_PART = (
    r"[\w.*@+-]"
    r"|\$?\{[\w.,*/-]{1,80}\}"  # alternatives or a placeholder
    r"|<[\w -]{1,40}>(?=[/.\w])|(?<=/)<[\w-]{1,40}>"  # a placeholder
    r"|(?<=/)[\[(][\w.]{1,40}[\])]"  # a route segment, such as [id]
)
_TOKEN = re.compile(rf"(?:{_SEGMENT_PART}|[/~$]|(?<=\w)\\(?=\w))+")
_PLACEHOLDER = re.compile(r"<[^>]*>|\$?\{[^,}]*\}|\$\w+|(?<=/)\.\.\.(?=/)")
_FILE_NAME = re.compile(r".*[\w*}>]\.(?:[A-Za-z][\w]{0,11}|\{.*\})|\.[A-Za-z][\w.-]+|[A-Z]\w+file")
_TREE_ENTRY = re.compile(r"(?:[\s│|]*(?:[├└][─-]*|[|+`\\]--+)\s*|\s*(?:[-*] )?)(?=[\w./])")
_PATH_MARKER = re.compile(r"/|\.[A-Za-z{]|file")
"""Every token that is not a bare word has a match."""
_VENDORED_PATH = re.compile(r"(?:^|/)(?:vendor|node_modules)/")
_UNSPACED_SCRIPT = "[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"  # slow to compile
_NAME_WITH_SPACES = re.compile(r"[\w.-]+/[\w./-]*(?: [\w./-]+)+(?:\.\w+|/)")
_MAX_PATH_LENGTH = 300


class PathReference(NamedTuple):
    line: Line
    start: int
    text: str
    """As written, without a line number or an anchor."""
    pattern: str
    """Normalized: no leading `./` or `/`, no trailing slash, and `*` for a placeholder."""
    is_tree_entry: bool = False

    @property
    def is_link(self) -> bool:
        return self.line.text.endswith("](", 0, self.start)

    @property
    def is_bare_word(self) -> bool:
        """True if only its position in a code span or a tree suggests that it is a path."""
        return "/" not in self.text and not _FILE_NAME.fullmatch(self.text)


class Resolution(NamedTuple):
    """What a reference names in one tree."""

    paths: list[str]
    base_directory: str | None
    """The directory that the reference is relative to; None if it matched as a suffix."""
    extension: str = ""
    """What the reference leaves out, as a module name does."""


def extract_path_references(line: Line) -> list[PathReference]:
    """Return the path-like tokens of `line` outside URLs, cached on `line`."""
    return line.extract(_iterate_references)


def _iterate_references(line: Line) -> Iterator[PathReference]:
    """Yield path-like tokens, except URLs and those that start with `~`, `$`, `-` or `//`."""
    entry_start = _get_tree_entry_start(line)
    if entry_start is None and not line.code_spans and not _PATH_MARKER.search(line.text):
        return
    for start, end in line.code_spans:
        text = line.text[start:end]
        if " " in text and len(text) < _MAX_PATH_LENGTH and _NAME_WITH_SPACES.fullmatch(text):
            yield PathReference(line, start, text, text.removeprefix("./").strip("/"))
    searchable = line.text_without_urls
    if not searchable.isascii():  # Chinese, Japanese and Korean prose may adjoin a path
        searchable = re.sub(
            _UNSPACED_SCRIPT, lambda x: x[0] if line.get_code_span(x.start()) else " ", searchable
        )
    for match in _TOKEN.finditer(searchable):
        text, start = match[0], match.start()
        span = line.get_code_span(start)
        if text.isalnum() and text != span and start != entry_start and not text.endswith("file"):
            continue
        if span is None:
            stripped = text.lstrip("*_") if text.startswith("**") and text[2:3] != "/" else text
            start += len(text) - len(stripped)
            text = re.sub(
                r"(?<!/)\*+\.?$|(?<=/)\*\*$" if stripped != text else r"(?<![/.*])\*+\.?$",
                "",
                stripped,
            )
        text = text.removesuffix("/...").rstrip(".")
        if text.startswith("@") and span is None:  # an import in CLAUDE.md
            text, start = text[1:], start + 1
        if not text or len(text) > _MAX_PATH_LENGTH or text.startswith(("~", "$", "-", "//")):
            continue
        pattern = _PLACEHOLDER.sub("*", text.replace("\\", "/"))
        pattern = pattern.removeprefix("./").strip("/")
        reference = PathReference(line, start, text, pattern, start == entry_start)
        is_plausible = reference.is_tree_entry or span == text or not reference.is_bare_word
        if is_plausible and re.search(r"\w", pattern):
            yield reference


def _get_tree_entry_start(line: Line) -> int | None:
    """The offset of the name in a line of a directory tree; None for any other line."""
    if line.language not in ("", "text", "txt", "plaintext", "tree", "bash", "sh", "shell", None):
        return None
    entry = _TREE_ENTRY.match(line.text)
    if not entry:
        return None
    if re.search("[├└]|--", entry[0]):
        return entry.end()
    name, _, rest = line.text[entry.end() :].partition(" ")
    is_alone = not rest.strip() or rest.startswith((" ", "#", "-", "(", "//", "←", "—"))
    is_path = name.endswith("/") or _FILE_NAME.fullmatch(name)
    return entry.end() if line.is_fenced and is_alone and is_path else None


def get_tree_parents(line: Line) -> list[PathReference]:
    """The entries above `line` in a directory tree, outermost first."""
    parents: list[PathReference] = []
    depth = _get_tree_entry_start(line) or 0
    for index in range(line.block_index - 1, -1, -1):
        if not depth:
            break
        other = line.block[index]
        start = _get_tree_entry_start(other)
        if start is not None and start < depth:
            depth = start
            parents[:0] = (x for x in extract_path_references(other) if x.is_tree_entry)
    return parents


def get_working_directory(line: Line, offset: int) -> str | None:
    """The argument of the last `cd` before `offset`, on the line or earlier in its fenced block."""
    earlier = line.block[max(line.block_index - 30, 0) : line.block_index] if line.is_fenced else []
    text = "\n".join([*(other.text for other in earlier), line.text[:offset]])
    directories = re.findall(r"(?<![\w-])cd ([\w./@-]+)", text) if "cd " in text else []
    return directories[-1] if directories else None


def iterate_context_directories(line: Line, offset: int) -> Iterator[str]:
    """Yield the directories that the text around `offset` names, nearest first."""
    if directory := get_working_directory(line, offset):
        yield directory
    preceding = [x for x in extract_path_references(line) if x.start < offset]
    yield from (x.pattern for x in reversed(preceding))
    for ancestor in line.iterate_ancestors():
        yield from (x.pattern for x in extract_path_references(ancestor))


def resolve_reference(reference: PathReference, index: PathIndex) -> Resolution | None:
    """Resolve relative to the reference's context, its file or the root, else as a suffix."""
    for directory in _iterate_base_directories(reference, index):
        pattern = posixpath.normpath(posixpath.join(directory, reference.pattern))
        if paths := _find_paths(reference, pattern, index, as_suffix=False):
            return Resolution(paths, directory)
    if reference.is_link or reference.text.startswith(("..", "/")):
        return None
    suffix_matches = _find_paths(reference, reference.pattern, index, as_suffix=True)
    if paths := [path for path in suffix_matches if not _VENDORED_PATH.search(path)]:
        return Resolution(paths, None)
    if "/" in reference.pattern and reference.line.get_code_span(reference.start):
        for extension in MODULE_EXTENSIONS:
            if paths := index.find_matches(reference.pattern + extension, as_suffix=True):
                return Resolution(paths, None, extension)
    return None


def _find_paths(
    reference: PathReference, pattern: str, index: PathIndex, *, as_suffix: bool
) -> list[str]:
    """Return the matches of `pattern`; only directories if `reference.text` ends with `/`."""
    paths = index.find_matches(pattern, as_suffix=as_suffix)
    return [x for x in paths if x in index.directories] if reference.text.endswith("/") else paths


def _iterate_base_directories(reference: PathReference, index: PathIndex) -> Iterator[str]:
    line = reference.line
    file_directory = posixpath.dirname(line.source.path)
    roots = list(dict.fromkeys([line.source.directory, ""]))
    if reference.is_link or reference.pattern.startswith(".."):
        roots.insert(0, file_directory)
    if reference.is_tree_entry and (parents := get_tree_parents(line)):
        # A tree's first line is often the repository's own name.
        for first in range(2):
            prefix = "/".join(parent.pattern for parent in parents[first:])
            yield from (posixpath.join(root, prefix).rstrip("/") for root in roots)
            matches = index.find_matches(prefix, as_suffix=True) if prefix else []
            yield from matches if len(matches) == 1 else ()
        return
    is_name = "/" not in reference.pattern
    if not is_name:
        yield from roots
    for name in iterate_context_directories(line, reference.start):
        for root in roots:
            if (directory := posixpath.normpath(posixpath.join(root, name))) in index.directories:
                yield directory
    if is_name:
        yield from roots
