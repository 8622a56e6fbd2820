"""What a document's path and front matter declare: its scope, kind and status."""

import posixpath
import re
from typing import NamedTuple

from keybook.extract.key_naming import clean_name, load_word_class, split_name_words

_FIELD = re.compile(r"^([\w-]+):(.*(?:\n(?![\w-]+:).*)*)", re.MULTILINE)
_GLOB = re.compile(r"(?:\{[^{}\n]*\}|[^,\n])+")
_SCOPE_FIELDS = ("globs", "paths", "applyto")
_MATCH_ALL_GLOBS = {"**", "**/*"}
_STATUS = re.compile(r"(?im)^[#*_ |-]{0,8}status\b[\W_]{1,20}(\w.{0,200})")
_SUCCESSOR = re.compile(r"(?im)(?:^|[,;.] |\()(super[sc]eded by (?:\[|adr|\d).{0,200})")
_STRIKETHROUGH = re.compile(r"~~[^~\n]*~~")
ADR_DIRECTORY = re.compile(
    r"(?:^|/)(?:adrs?|(?:architecture[-_]|architectural[-_])?decision(?:s|[-_]records|[-_]log))/",
    re.IGNORECASE,
)
ADR_NAME = re.compile(r"(?:^|/)adr[-_ ]?\d", re.IGNORECASE)
_MAIN_FILE = re.compile(r"(?:AGENTS|CLAUDE|GEMINI|copilot-instructions)\.md|\.\w+rules")


class DocumentPath(NamedTuple):
    """A document's file. `name` is empty for a text without a file."""

    name: str = ""
    directory: str | None = None
    """The directory that an instruction file describes; None for any other document."""

    @property
    def stem(self) -> str:
        """The file name without its number and extensions."""
        return clean_name(posixpath.basename(self.name).lstrip(".").partition(".")[0])

    @property
    def is_main_file(self) -> bool:
        """Whether it is an `AGENTS.md` or an equivalent, whose title only names the project."""
        is_main_name = _MAIN_FILE.fullmatch(posixpath.basename(self.name))
        return self.directory is not None and bool(is_main_name)

    @property
    def is_decision(self) -> bool:
        is_adr_path = ADR_DIRECTORY.search(self.name) or ADR_NAME.search(self.name)
        return self.directory is None and bool(is_adr_path)


def parse_front_matter(header: str) -> dict[str, str]:
    """Return the text of each top-level field, by lowercase name. Rule files are not valid YAML."""
    values = {name.lower(): text.strip() for name, text in _FIELD.findall(header)}
    return {
        name: re.sub(r"^[|>][-+]?\n\s*|^([\"'])([^\"']*)\1$", r"\2", text)
        for name, text in values.items()
    }


def split_list(text: str) -> list[str]:
    """Return the items of a YAML list or of a comma-separated string. Braces stay intact."""
    text = re.sub(r"(?m)(?:^|[ \t])#.*|^[ \t]*- ", "", text).strip()
    items = _GLOB.findall(text[1:-1] if text.startswith("[") and text.endswith("]") else text)
    return [item for each in items if (item := each.strip(" \t\"'")) not in ("", "null")]


def pop_scope(front_matter: dict[str, str], directory: str) -> tuple[tuple[str, ...], bool]:
    """Remove the scope fields from `front_matter`, and return `about` and `pinned`.

    The globs of a nested rule file are relative to its `directory`.
    """
    globs = [glob for name in _SCOPE_FIELDS for glob in split_list(front_matter.pop(name, ""))]
    modes = [split_list(front_matter.pop(name, "").lower()) for name in ("alwaysapply", "trigger")]
    is_always_on = modes[0] == ["true"] or modes[1] == ["always_on"]
    if is_always_on or not globs or _MATCH_ALL_GLOBS.intersection(globs):
        return (f"{directory}/",) if directory else (), is_always_on or bool(globs)
    if directory:
        globs = [f"{directory}/{'' if '/' in g else '**/'}{g.removeprefix('./')}" for g in globs]
    return tuple(dict.fromkeys(globs)), False


def find_status(texts: list[str]) -> tuple[str, bool]:
    """Return the first obsolete or proposed status in `texts`, and whether it is obsolete."""
    for text in (_STRIKETHROUGH.sub("", each[:2000]) for each in texts):
        if not (match := _STATUS.search(text)):
            continue
        # A successor is often added after "Accepted".
        match = _SUCCESSOR.search(text, match.start(), match.end() + 200) or match
        first_word = "".join(split_name_words(match[1])[:1])
        is_obsolete = first_word in load_word_class("obsolete")
        if is_obsolete or first_word in load_word_class("proposed"):
            return match[1].strip("\"'*_| "), is_obsolete
    return "", False
