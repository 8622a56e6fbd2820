"""Splitting of a markdown document into fragments, whose key paths come from its headings."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace

from keybook.extract import key_naming as naming
from keybook.extract.facts import extract_facts, format_reason
from keybook.extract.labeled_values import is_step, parse_statements, split_change_label
from keybook.extract.metadata import (
    DocumentPath,
    find_status,
    parse_front_matter,
    pop_scope,
)
from keybook.extract.sections import Section, parse_markdown
from keybook.model.document import clean_value
from keybook.model.limits import MAX_VALUE_BYTES
from keybook.text.key_normalization import compute_key_signature

_MAX_DEPTH = 4
_MAX_PART_LENGTH = MAX_VALUE_BYTES // 4
_MAX_OLD_TEXT_LENGTH = 300
"""A longer "Before" section becomes its own memory instead of the reason for a change."""
_THEMATIC_BREAK = re.compile(r"[-*_]{3,}")
_CHANGE_HEADING = re.compile(r"chang|updat|migrat|upgrad|before", re.IGNORECASE)
_HEADING_DETAIL = re.compile(r"`\w*[ /.-][^`]*`|\]\(|\(\S+ \S+ ")
"""A path, command, link or long parenthetical, which a key omits."""
_PHRASE = re.compile(r"(?![-*+>#] )[^\n]{0,200}(?<![.!?。:])")


@dataclass
class Fragment:
    """A part of a document that becomes one memory. `path` is its proposed key segments."""

    path: list[str]
    value: str
    why: str = ""
    is_fact: bool = False
    has_explicit_key: bool = False
    is_narrative: bool = False


@dataclass
class Extraction:
    """The fragments of one document, and the properties that they share."""

    title: str = ""
    root: list[str] = field(default_factory=list)
    """The segments from the document's directory and title."""
    fragments: list[Fragment] = field(default_factory=list)
    about: tuple[str, ...] = ()
    pinned: bool = False
    status: str = ""
    """The declared status, if it is obsolete or proposed."""
    is_obsolete: bool = False
    front_matter: dict[str, str] = field(default_factory=dict)
    """The fields that are not represented above."""


def split_document(
    text: str, file: DocumentPath, project_names: Collection[str], has_memory: Callable[[str], bool]
) -> Extraction:
    """Split the markdown `text` of `file` into fragments with distinct paths.

    `project_names` are omitted from headings. `has_memory` returns whether a key has a memory; a
    section whose heading is that dotted key replaces the memory as a whole.
    """
    return _Splitter(text, file, project_names, has_memory).extract_fragments()


class _Splitter:
    """The state of one `split_document` call. A `path` parameter is a list of key segments."""

    def __init__(
        self,
        text: str,
        file: DocumentPath,
        project_names: Collection[str],
        has_memory: Callable[[str], bool],
    ) -> None:
        self.markdown, self.file = parse_markdown(text), file
        self.project_names, self.has_memory = project_names, has_memory
        self.fragments: list[Fragment] = []

    def extract_fragments(self) -> Extraction:
        root, front_matter = self.markdown.root, parse_front_matter(self.markdown.front_matter)
        top = _find_title_section(root, self.file.is_main_file) or root
        title = top.heading or front_matter.pop("title", "") or front_matter.pop("name", "")
        about, pinned = pop_scope(front_matter, self.file.directory or "")
        names = [naming.split_name_words(naming.clean_name(s.heading)) for s in top.children]
        status_sections = [s for s, n in zip(top.children, names, strict=True) if n == ["status"]]
        if self.file.is_main_file:  # Its Status section describes the project, not the file.
            status_sections = []
        status, is_obsolete = find_status(
            [self.markdown.front_matter]
            + [self._join_lines(range(s.start, s.end)) for s in (top, *status_sections)]
            + [f"Status: {marker}" for marker in re.findall(r"[(\[](\w+)[)\]]", title)]
        )
        is_decision = self.file.is_decision or (
            self.file.directory is None
            and any(name in (["decision"], ["decision", "outcome"]) for name in names)
        )
        path = self._derive_root(title, is_decision)
        is_narrative = is_decision or (
            self.file.directory is None and naming.is_narrative_name(title)
        )
        has_changes = bool(_CHANGE_HEADING.search(title))
        for section in [root] if top is root else [root, top]:
            if is_narrative:
                heading = section.heading if is_decision else ""
                self._add_text(path, range(section.body_start, section.end), heading, True)
            else:
                self._add_body(section, path, path, has_changes, heading="")
        if is_narrative:
            for child in top.children:
                self._add_unsplit_section(child, path, is_narrative=True)
        else:
            self._add_subsections(top, path, has_changes)
        if not self.fragments and (text := title or self.markdown.front_matter):
            self.fragments.append(Fragment(path, clean_value(text)))
        fragments = _split_oversized(self._merge_equal_paths())
        title = "" if naming.is_generic_name(title) else " ".join(title.split())[:200]
        return Extraction(title, path, fragments, about, pinned, status, is_obsolete, front_matter)

    def _derive_root(self, title: str, is_decision: bool) -> list[str]:
        """Return the segments for the directory of a nested instruction file, and for `title`."""
        title = naming.remove_project_name(title, self.project_names)
        if naming.is_generic_name(title):
            title = self.file.stem if is_decision or self.file.directory is not None else ""
        if is_decision:
            title = re.sub(
                r"(?i)^(?:adr|decision(?: record)?) ?[:—–-]", "", naming.clean_name(title)
            )
            body = "\n".join(line for line in self.markdown.lines if not line.startswith("#"))
            name = naming.join_segment(naming.list_significant_words(title))
            return ["decisions", name or naming.derive_topic(body)]
        directories = [name for name in (self.file.directory or "").split("/") if name]
        names = [name for name in directories if name not in naming.load_word_class("container")]
        segments = (naming.join_segment(naming.split_name_words(n)) for n in names or directories)
        path = list(filter(None, segments))[-2:]
        is_long = len(naming.split_name_words(title)) >= naming.MAX_SEGMENT_WORDS
        # In "Acme — Move to GraphQL", the single first word names the product, not the subject.
        subject = re.sub(r"^\S+ [—–|-] ", "", title) if is_long else title
        subject = title if naming.is_generic_name(subject) else subject
        title_segments = [] if self.file.is_main_file else naming.derive_segments(subject, path)
        return path + title_segments[: 1 if is_long else None]

    def _add_subsections(self, parent: Section, path: list[str], has_changes: bool) -> None:
        consumed_starts = self._add_before_and_after(parent.children, path)
        for section in parent.children:
            if section.start not in consumed_starts:
                self._add_section(section, path, has_changes)

    def _add_section(self, section: Section, parent: list[str], has_changes: bool) -> None:
        name = naming.remove_project_name(section.heading, self.project_names)
        explicit_path = naming.parse_dotted_key(section.heading)
        is_narrative = naming.is_narrative_name(name)
        if is_narrative or (len(parent) >= _MAX_DEPTH and not explicit_path):
            self._add_unsplit_section(section, parent, is_narrative)
            return
        text_path = path = explicit_path or parent + naming.derive_segments(name, parent)
        if not explicit_path and naming.is_generic_name(name):
            # A generic heading names only its own text, and only within a known document.
            path, text_path = parent, text_path if parent or self.file.name else []
        has_changes |= bool(_CHANGE_HEADING.search(name))
        self._add_body(section, path, text_path, has_changes, section.heading)
        self._add_subsections(section, path, has_changes)

    def _add_unsplit_section(self, section: Section, parent: list[str], is_narrative: bool) -> None:
        """Add `section` with all its subsections as one fragment."""
        version = re.match(r"\W*v?(\d+(?:\.\d+)+)(?!\S* [^\W\d])", section.heading)
        name = f"v{version[1]}" if version else section.heading
        path = parent + naming.derive_segments(name, parent)
        lines = range(section.body_start, section.subtree_end)
        self._add_text(path, lines, section.heading, is_narrative)

    def _add_before_and_after(self, sections: list[Section], path: list[str]) -> set[int]:
        """Add sibling "Before" and "After" sections as one change; return their start lines."""
        marked = [
            (side, section)
            for section in sections
            for side, remainder in [split_change_label(section.heading)]
            if side and not remainder and not section.children
        ]
        sides = dict(marked)
        if not path or len(sides) < len(marked) or not {"old", "new"} <= set(sides):
            return set()
        texts = {side: self._join_lines(range(each.body_start, each.end)) for side, each in marked}
        old, reason = re.sub(r"(?m)^[-*+] ", "", texts["old"]), texts.get("reason", "")
        if not texts["new"] or len(old) + len(reason) > _MAX_OLD_TEXT_LENGTH:
            return set()
        if any(is_step(section.heading, texts[side]) for side, section in marked):
            return set()
        start = len(self.fragments)
        self._add_body(sides["new"], path, path, False, heading="")
        for fragment in self.fragments[start:]:
            fragment.why = f"{fragment.why} {format_reason(old, reason)}".strip()
            fragment.is_fact |= "\n" not in fragment.value
        return {section.start for section in sides.values()}

    def _add_body(
        self,
        section: Section,
        path: list[str],
        text_path: list[str],
        has_changes: bool,
        heading: str,
    ) -> None:
        """Add the facts of `section` under `path`, and its remaining text at `text_path`."""
        statements = parse_statements(section.blocks, self.markdown.lines)
        facts = list(extract_facts(statements, path, has_changes))
        # Extract either all rows of a table as facts, or none.
        expected = Counter(statement.lines for statement in statements)
        extracted = Counter(lines for fact in facts for lines in fact.line_ranges)
        facts = [f for f in facts if all(extracted[r] >= expected[r] for r in f.line_ranges)]
        fact_lines = {i for lines in {r for f in facts for r in f.line_ranges} for i in lines}
        body_lines = range(section.body_start, section.end)
        text_lines = [index for index in body_lines if index not in fact_lines]
        is_explicit = bool(naming.parse_dotted_key(heading))
        if (
            is_explicit
            and all(fact.path != path for fact in facts)
            and (self._join_lines(text_lines) or self.has_memory(".".join(path)))
        ):
            facts, text_lines = [], list(body_lines)
        if is_explicit and (text := self._join_lines(text_lines)):
            self.fragments.append(Fragment(path, text, is_fact=True, has_explicit_key=True))
        elif heading and not section.children and not self._join_lines(body_lines):
            self.fragments.append(Fragment(text_path, heading))
        elif not is_explicit:
            words = set(naming.split_name_words(heading))
            is_directive = words and words <= naming.load_word_class("directive")
            if is_directive and naming.is_generic_name(heading) and self._join_lines(text_lines):
                # The key may omit "Do not", without which the text means the opposite.
                text_lines = [section.start, *text_lines]
            is_summary = bool(heading) and not text_path
            self._add_text(text_path, text_lines, heading, is_summary)
        self.fragments += (
            Fragment(fact.path, fact.value, fact.why, True, fact.has_explicit_key or is_explicit)
            for fact in facts
        )

    def _add_text(
        self, path: list[str], line_indexes: Iterable[int], heading: str, is_narrative: bool
    ) -> None:
        """Add the lines as one fragment. It starts with `heading` if that is too long for a key."""
        text = self._join_lines(line_indexes)
        is_fact = bool(heading and path and not is_narrative and _PHRASE.fullmatch(text))
        name = naming.remove_project_name(heading, self.project_names)
        words = naming.list_significant_words(naming.clean_name(name))
        ignored = {*"_".join(path).split("_"), *naming.load_word_class("generic")}
        is_truncated = len(words) > naming.MAX_SEGMENT_WORDS and not ignored.issuperset(words)
        if is_truncated or (text and _HEADING_DETAIL.search(heading)):
            text = f"{heading}\n\n{text}".strip()
        if text:
            self.fragments.append(Fragment(path, text, "", is_fact, False, is_narrative))

    def _join_lines(self, indexes: Iterable[int]) -> str:
        """Join the lines at `indexes`, without leading and trailing blank lines and rules."""
        lines = [self.markdown.lines[index] for index in indexes]
        content = [
            n for n, s in enumerate(lines) if not _THEMATIC_BREAK.fullmatch(s.strip() or "---")
        ]
        text = "\n".join(lines[content[0] : content[-1] + 1]) if content else ""
        return clean_value(text.rstrip())

    def _merge_equal_paths(self) -> list[Fragment]:
        """Give a path to text that has no heading, and join the fragments that share a path."""
        groups: dict[str, list[Fragment]] = {}
        for fragment in self.fragments:
            if not fragment.path and self.file.is_main_file:
                fragment.path = ["overview"]
            fragment.path = (
                fragment.path
                or naming.derive_segments(self.file.stem, [])
                or ["notes", naming.derive_topic(fragment.value)]
            )
            signature = compute_key_signature(".".join(fragment.path))
            groups.setdefault(signature, []).append(fragment)
        for first, *others in groups.values():
            first.value = "\n\n".join(dict.fromkeys(each.value for each in (first, *others)))
            first.why = " ".join(dict.fromkeys(each.why for each in (first, *others))).strip()
        return [first for first, *_ in groups.values()]


def _find_title_section(root: Section, is_main_file: bool) -> Section | None:
    """Return the only top-level section, if its heading is a title."""
    if len(root.children) != 1 or naming.parse_dotted_key((first := root.children[0]).heading):
        return None
    if is_main_file and not first.children and not naming.is_generic_name(first.heading):
        return None
    is_long = len(naming.split_name_words(naming.clean_name(first.heading))) > 2
    return first if first.level == 1 or (is_long and first.children) else None


def _split_oversized(fragments: list[Fragment]) -> list[Fragment]:
    """Continue each value over `_MAX_PART_LENGTH` in `part_2` and so on, cut at a line end."""
    parts = []
    for fragment in fragments:
        value, number = fragment.value, 1
        while value:
            cut = len(value)
            if cut > _MAX_PART_LENGTH:
                cut = value.rfind("\n", _MAX_PART_LENGTH // 2, _MAX_PART_LENGTH) + 1
                cut = cut or _MAX_PART_LENGTH
            path = fragment.path + [f"part_{number}"] * (number > 1)
            parts.append(replace(fragment, path=path, value=clean_value(value[:cut])))
            value, number = value[cut:], number + 1
    return [part for part in parts if part.value]
