"""Render stored markdown as safe HTML: no raw HTML or images, and only web, mail or key links."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

from keybook.model.links import ResolvedLink, find_links
from keybook.model.sanitize import escape_control_characters

_EXTERNAL_URL = re.compile(r"https?://|mailto:", re.IGNORECASE)
_KEY_LINK = re.compile(r"!?(\[\[[^\n\[\]]{1,401}\]\])")


def render_markdown(
    text: str, links: Mapping[str, ResolvedLink], build_url: Callable[[str], str]
) -> Markup:
    """Render `text`. `links` has each link's resolution by text; `build_url` gives a key's URL."""
    paths = {link.target.name: link for source, link in links.items() if not source.endswith("]]")}
    environment = {"links": links, "paths": paths, "build_url": build_url}
    return Markup(_markdown.render(escape_control_characters(text), environment))


def _parse_key_link(state: StateInline, silent: bool) -> bool:
    """Inline rule for markdown-it: consume a `[[link]]` at the current position, if any."""
    match = _KEY_LINK.match(state.src, state.pos, state.posMax)
    if not match or not any(link.is_wiki for link in find_links(match[1])):
        return False
    if not silent:
        state.push("key_link", "", 0).content = match[1]
    state.pos = match.end()
    return True


def _render_key_link(_: Any, tokens: Sequence[Token], index: int, __: Any, env: Any) -> str:
    """Render a `[[link]]` as an anchor, or as a marked span if it is broken or ambiguous."""
    source = tokens[index].content
    if source not in env["links"]:
        # In a table the `|` before a label is escaped, and the parser has unescaped it.
        source = source.replace("|", "\\|")
    if not (resolved := env["links"].get(source)):
        return Markup("{}").format(tokens[index].content)
    if not resolved.key:
        title = _describe_unresolved_link(resolved)
        return Markup('<span class="dead" title="{}">{}</span>').format(
            title, tokens[index].content
        )
    label = find_links(source)[0].get_label(resolved.target)
    return Markup('<a href="{}">{}</a>').format(env["build_url"](resolved.key), label)


def _describe_unresolved_link(link: ResolvedLink) -> str:
    return f"Ambiguous: {', '.join(link.candidates)}" if link.candidates else "No such memory"


def _render_anchor(target: str) -> Markup:
    """Return an opening `<a>` tag, which has an href only if `target` is a web or mail URL."""
    if _EXTERNAL_URL.match(target):
        return Markup('<a href="{}" rel="noreferrer" class="outward">').format(target)
    return Markup('<a title="{}">').format(target)


def _render_link_open(_: Any, tokens: Sequence[Token], index: int, __: Any, env: Any) -> str:
    href = str(tokens[index].attrs["href"])
    if not (resolved := env["paths"].get(unquote(re.split("[#?]", href)[0]))):
        return _render_anchor(href)
    if resolved.key:
        return Markup('<a href="{}">').format(env["build_url"](resolved.key))
    return Markup('<a class="dead" title="{}">').format(_describe_unresolved_link(resolved))


def _render_image(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Render an image as its alt text, linked to its source unless already inside a link."""
    image = tokens[index]
    label = Markup('<span class="image">{}</span>').format(image.content or "image")
    if index and tokens[index - 1].type == "link_open":
        return label
    return _render_anchor(str(image.attrs["src"])) + label + Markup("</a>")


def _render_table_cell(_: Any, tokens: Sequence[Token], index: int, *__: Any) -> str:
    """Open a table cell, aligned by class because the CSP forbids inline styles."""
    alignment = str(tokens[index].attrs.get("style", "left")).removeprefix("text-align:")
    return f'<{tokens[index].tag} class="{alignment}">'


_markdown = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_markdown.inline.ruler.before("link", "key_link", _parse_key_link)
for _name, _rule in (
    ("key_link", _render_key_link),
    ("link_open", _render_link_open),
    ("image", _render_image),
    ("th_open", _render_table_cell),
    ("td_open", _render_table_cell),
):
    _markdown.add_render_rule(_name, _rule)
