"""Parsing of links: Obsidian's and Dendron's wiki links, and relative markdown links."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from keybook.model.keys import normalize_key, path_to_key
from keybook.model.markdown_spans import mask_code
from keybook.model.sanitize import normalize_unicode

NAME_FIELDS = ("title", "name", "aliases", "alias")

_WIKI_LINK = r"\[\[(?<!\\\[\[)[^\n\[\]]{1,401}\]\]"
_WIKI_SIDE = (
    r"\s*(?P<vault>dendron://[^/]*/)?(?P<name>[^#^]*?(?:#(?![^\s#\\])[^#^]*?)??)"
    r"(?:\.\*)?(?:(?P<anchor>[#^][^\s#\\].*)|\s+#\S.*)?[\s\\]*+"
)
_RELATIVE_DESTINATION = r"[ \t]*+\n?+[ \t]*+(?!<?(?:[a-zA-Z][\w+.-]*:|[#/?)]))"
_BRACKET = rf"\\.|\n[ \t]*\n|\[|\](?P<destination>\({_RELATIVE_DESTINATION})?"
_DEFINITION = rf"(?m)^[ >]*(?P<label>\[[^\n\[\]^][^\n\[\]]*\]):{_RELATIVE_DESTINATION}"
_TITLE = r"""(?:\s+(?:"[^"\n]*"|'[^'\n]*'|\([^()\n]*\)))?"""
_MAX_DESTINATION_LENGTH = 1000
_EXTENSION = r"[^\s.]\.(?:[a-z0-9]{0,9}[a-z][a-z0-9]{0,9}|[A-Z][A-Z0-9]{1,3})$"
_COMMON_EXTENSION = (
    r"(?i)\.(?:png|jpe?g|gif|svg|webp|avif|bmp|heic|tiff?|pdf|epub|mp[34]|m4[av]|mov|mkv|webm|wav"
    r"|og[gv]|flac|3gp|canvas|base|excalidraw|drawio|(?:doc|xls|ppt)x?|od[tsp]|[ct]sv|txt|zip|gz)$"
)


class LinkTarget(NamedTuple):
    """A name or path that a link may refer to, with the span of its source text."""

    name: str
    """The name as written, or the decoded path, without an anchor."""
    start: int
    end: int
    has_anchor: bool = False

    @property
    def key(self) -> str:
        return normalize_key(self.name.removesuffix(".md"))

    @property
    def is_qualified(self) -> bool:
        """Whether it is unlike a label: a dotted key, a path from the root or anchored."""
        return self.is_dotted_key or self.has_anchor or self.name.startswith("/")

    @property
    def is_dotted_key(self) -> bool:
        """Whether it is spelled as a key of several segments, of which the first is lower-case."""
        root, separator, rest = self.name.removesuffix(".md").partition(".")
        return bool(separator) and f"{root}.{rest.lower()}" == self.key

    @property
    def is_url(self) -> bool:
        return "://" in self.name

    @property
    def has_file_extension(self) -> bool:
        """Whether it ends in a common extension, or in any extension while unlike a key."""
        return not self.name.endswith(".md") and bool(
            re.search(_COMMON_EXTENSION, self.name)
            or (self.name != self.key and self.may_have_file_extension)
        )

    @property
    def may_have_file_extension(self) -> bool:
        return not self.has_anchor and bool(re.search(_EXTENSION, self.name))


class Link(NamedTuple):
    """A link, with its source `text` and its `start` offset in the value or the front matter."""

    text: str
    start: int
    targets: tuple[LinkTarget, ...]
    """Both sides of a `|`: Obsidian puts the label last, and Dendron puts it first."""
    is_wiki: bool = True
    is_embed: bool = False
    header_line: int = 0
    """The file's line number if the link is in the front matter, else 0."""

    def get_path(self, target: LinkTarget, source_path: str) -> str | None:
        """Return the path of a relative `target` in the file `source_path`; None for a name."""
        if self.is_wiki and not target.name.startswith(("./", "../")):
            return None
        path = posixpath.normpath(posixpath.join(posixpath.dirname(source_path), target.name))
        return f"{path.removesuffix('.md')}.md" if self.is_wiki else path

    def get_key(self, target: LinkTarget, source_path: str) -> str:
        """Return `target` as a key or key suffix; empty for a path that is no memory file."""
        path = self.get_path(target, source_path)
        return target.key if path is None else path_to_key(path)

    def move_to_start(self) -> "Link":
        """Return a copy whose offsets are relative to its own `text`."""
        targets = (
            t._replace(start=t.start - self.start, end=t.end - self.start) for t in self.targets
        )
        return self._replace(start=0, targets=tuple(targets))

    def get_label(self, target: LinkTarget) -> str:
        """Return the text that this wiki link shows if `target` is its target."""
        first, separator, last = self.text[2:-2].partition("|")
        if not separator:
            return target.name
        is_first = target.start - self.start - 2 <= len(first)
        return (last if is_first else first.removesuffix("\\")).strip() or target.name


class ResolvedLink(NamedTuple):
    """The result of resolving a link. It has no `candidates` if the link is broken."""

    target: LinkTarget
    candidates: tuple[str, ...] = ()
    """The keys that the link may refer to; several if it is ambiguous."""

    @property
    def key(self) -> str | None:
        return self.candidates[0] if len(self.candidates) == 1 else None


def normalize_name(name: str) -> str:
    """Return `name` in the form in which titles and aliases are compared."""
    return normalize_unicode("NFC", " ".join(name.casefold().split()))


def get_names(fields: Mapping[str, Any]) -> set[str]:
    """Return the normalized title, name and aliases in the front matter `fields`."""
    values = [value for field, value in fields.items() if field.lower() in NAME_FIELDS]
    names = [name for value in values for name in (value if isinstance(value, list) else [value])]
    return {normalize_name(str(name)) for name in names if isinstance(name, str | int)} - {""}


def find_links(value: str, header: str = "") -> list[Link]:
    """Return the links in the front matter `header` and in `value`, in source order.

    Code, comments, URLs and links to the text's own headings are omitted.
    """
    header_links = [
        link._replace(header_line=header.count("\n", 0, link.start) + 2)
        for link in (_iter_wiki_links(header, header) if "[[" in header else ())
    ]
    path_offsets = (
        [match.start() for match in re.finditer(rf"\][(:]{_RELATIVE_DESTINATION}", value)]
        if "](" in value or "]:" in value
        else []
    )
    if not path_offsets and "[[" not in value:
        return header_links
    masked = mask_code(value, end=max([value.rfind("[["), *path_offsets]))
    links = list(_iter_wiki_links(value, masked))
    if path_offsets:
        links += _iter_path_links(value, re.sub(_WIKI_LINK, lambda m: "_" * len(m[0]), masked))
    return header_links + sorted(links, key=lambda link: link.targets[0].start)


def _iter_wiki_links(text: str, masked: str) -> Iterator[Link]:
    for match in re.finditer(_WIKI_LINK, masked):
        start, end = match.span()
        if not text[start + 2].isspace() and (targets := _parse_sides(text, start + 2, end - 2)):
            yield Link(text[start:end], start, targets, is_embed=text[start - 1 : start] == "!")


def _parse_sides(text: str, start: int, end: int) -> tuple[LinkTarget, ...]:
    """Return the possible targets in `text[start:end]`; none for a link to a local heading."""
    separator = text.find("|", start, end)
    spans = [(start, end)] if separator < 0 else [(start, separator), (separator + 1, end)]
    pattern = re.compile(_WIKI_SIDE)
    sides = [side for span in spans if (side := pattern.fullmatch(text, *span))]
    sides = [side for side in sides if side["vault"]] or sides
    if any(re.match(r"\s*[#^]\D", side[0]) for side in sides):
        return ()
    targets = (LinkTarget(side["name"], *side.span("name"), bool(side["anchor"])) for side in sides)
    return tuple(target for target in targets if target.key)


def _iter_path_links(text: str, masked: str) -> Iterator[Link]:
    """Yield the inline links, images and reference definitions with a relative destination."""
    openings: list[int] = []
    for match in re.finditer(_BRACKET, masked):
        if match[0] == "[":
            openings.append(match.start())
        elif match[0][0] == "\n":
            openings.clear()
        elif match[0][0] == "]" and openings:
            start = openings.pop()
            if match["destination"]:
                yield from _parse_path_link(text, start, match.end(), rf"{_TITLE}\s*\)")
    for match in re.finditer(_DEFINITION, masked):
        yield from _parse_path_link(text, match.start("label"), match.end(), rf"(?m){_TITLE} *$")


def _parse_path_link(text: str, start: int, offset: int, closing_pattern: str) -> Iterator[Link]:
    """Yield the link at `start` if it has a destination at `offset`, then `closing_pattern`."""
    from urllib.parse import unquote

    from markdown_it.helpers import parseLinkDestination

    parsed = parseLinkDestination(text, offset, min(len(text), offset + _MAX_DESTINATION_LENGTH))
    closing = parsed.ok and re.compile(closing_pattern).match(text, parsed.pos)
    if closing and (path := unquote(re.split("[#?]", parsed.str)[0])):
        bracket_length = int(text[offset] == "<")
        source = text[offset + bracket_length : parsed.pos - bracket_length]
        offset += bracket_length
        target = LinkTarget(path, offset, offset + len(re.split(r"(?<!&)#|\?", source)[0]))
        yield Link(text[start : closing.end()], start, (target,), is_wiki=False)
