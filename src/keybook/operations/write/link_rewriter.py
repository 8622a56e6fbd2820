"""Rewriting of links, so that each leads to its intended target after a move or an import."""

import posixpath
import re
from collections.abc import Callable
from typing import NamedTuple

from keybook.model import document
from keybook.model.keys import get_project_prefix
from keybook.model.links import Link, LinkTarget, find_links
from keybook.store.index.links import LinkResolver, LinkSource


class Destination(NamedTuple):
    """What `target`, one side of a link, must lead to."""

    target: LinkTarget
    key: str
    """Empty for a file that is not a memory."""
    path: str
    """The file's path relative to the store root."""
    is_name_label: bool = False
    """Whether the name of a link without a label becomes its label."""


def rewrite_links(
    data: bytes,
    source: LinkSource,
    resolver: LinkResolver,
    get_destination: Callable[[Link], Destination | None],
) -> bytes:
    """Return the file `data` with each link leading from `source` to its destination, if any."""
    file = document.parse_document(data)
    texts = [file.value, file.header]
    for link in reversed(find_links(file.value, file.header)):
        if not (destination := get_destination(link)):
            continue
        text, target = texts[bool(link.header_line)], destination.target
        if not link.is_wiki:
            if link.get_path(target, source.path) != destination.path:
                path = format_relative_path(target, destination.path, source.path)
                text = text[: target.start] + path + text[target.end :]
        elif resolver.resolve_link(link, source) != (target, (destination.key,)):
            replacement = _format_wiki_link(link, text, destination, source, resolver)
            text = text[: link.start] + replacement + text[link.start + len(link.text) :]
        texts[bool(link.header_line)] = text
    value, header = texts
    return data if texts == [file.value, file.header] else document.render_document(value, header)


def format_relative_path(target: LinkTarget, destination_path: str, source_path: str) -> str:
    """Return the percent-encoded path for `target`, from `source_path` to `destination_path`."""
    # The artificial root is deep enough to absorb each `..` of a path outside the store.
    root = "/*" * (destination_path.count("../") + 1)
    directory = posixpath.dirname(f"{root}/{source_path}")
    path = posixpath.relpath(f"{root}/{destination_path}", directory)
    path += "/" if target.name.endswith("/") else ""
    return re.sub(r"[\x00-\x20%#?()<>|:&\\]", lambda match: f"%{ord(match[0]):02X}", path)


def _format_wiki_link(
    link: Link, text: str, destination: Destination, source: LinkSource, resolver: LinkResolver
) -> str:
    """Return `link`, which is in `text`, with the shortest target that is unambiguous."""
    target = destination.target
    before, after = link.text[: target.start - link.start], link.text[target.end - link.start :]
    if destination.is_name_label and "|" not in link.text and not link.is_embed:
        line = text[text.rfind("\n", 0, link.start) + 1 :].partition("\n")[0]
        is_table_row = not link.header_line and "|" in re.sub(r"\[\[.*?\]\]", "", line)
        after = after[:-2] + ("\\|" if is_table_row else "|") + target.name + "]]"
    relative = before + destination.key.removeprefix(get_project_prefix(source.project)) + after
    resolved = [resolver.resolve_link(each, source) for each in find_links(relative)]
    if [(each.key, each.target.start) for each in resolved] == [(destination.key, len(before))]:
        return relative
    return f"{before}/{destination.key}{after}"
