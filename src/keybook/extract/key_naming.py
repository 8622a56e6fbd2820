"""Conversion of headings and labels to key segments."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from itertools import chain, count

from keybook.model.keys import slugify_segment
from keybook.model.limits import MAX_KEY_BYTES
from keybook.text.key_normalization import compute_key_signature
from keybook.text.tokenizer import load_stop_words, read_data_lines

MAX_SEGMENT_WORDS = 4
_MAX_SEGMENT_BYTES = 42
_MAX_NAME_LENGTH = 300
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()]*\)")
_NUMBERING = re.compile(
    r"^\W*(?:(?:adr|rfc|step|phase|part|chapter|section)[\s#-]*\d+\b|\d+(?:\.\d+)+\s|\d+(?:\.\d+)*[.):、]"
    r"|\d{4}-\d\d-\d\d|0\d+\b|\d\ufe0f?\u20e3|(?:[ivx]+|[a-z])[.)]\s|[一二三四五六七八九十]+、)",
    re.IGNORECASE,
)
_PARENTHETICAL = re.compile(r"[(（]([^()（）]*)[)）]")
_DECORATION = re.compile(
    r"</?(?:h\d|a|b|i|p|em|strong|code|div|span|img|br|details|summary)\b[^<>]*>"
    r"|(?<!\S):\w+:|#\d+|\{#[^{}]*\}|[*`~]|(?<!\w)_+|_+(?!\w)"
)
_RELEASE = re.compile(
    r"\W*(?:(?:version |release |v)?\d++\.\d(?:(?!http)[\w.+-])*+|unreleased)(?:[\W\d]|http\S+)*+",
    re.IGNORECASE,
)
_DIVIDER = re.compile(r"\s[—–|-]\s|—|[:：]\s")
_IDENTIFIER = re.compile(r"[a-z]\w*_\w+")
_DOTTED_KEY = re.compile(r"[a-z_][\w-]*(?:\.[\w-]+){1,9}")


@cache
def load_word_class(name: str) -> frozenset[str]:
    """Return the words of the class `name` in vocabulary.txt."""
    rows = (line.partition(": ") for line in read_data_lines(__file__, "vocabulary.txt"))
    return frozenset(word for row, _, words in rows if row == name for word in words.split())


def clean_name(name: str) -> str:
    """Return a heading or label without markup, numbering and parentheticals."""
    name = _DECORATION.sub("", _LINK.sub(r"\1", name[:_MAX_NAME_LENGTH]))
    return _PARENTHETICAL.sub(" ", _NUMBERING.sub("", name)).strip(" \t:：")


def find_parentheticals(name: str) -> list[str]:
    return _PARENTHETICAL.findall(_LINK.sub(r"\1", name[:_MAX_NAME_LENGTH]))


def split_name_words(text: str) -> list[str]:
    """Return the words of `text` as keys spell them: lowercase, `cpp` for C++, `csharp` for C#."""
    text = re.sub(r"['’]s\b|['’\ufe0f\u20e3\u2139]", "", text)
    text = re.sub(r"(?<=\w)\+\+", "pp", re.sub(r"(?<=\b\w)#", "sharp", text))
    return [word for word in re.split("[_-]", slugify_segment(text)) if word]


def parse_dotted_key(name: str) -> list[str] | None:
    """Return the segments of a key such as `auth.method`; None for `next.js` or any other text."""
    name = clean_name(name)
    if not _DOTTED_KEY.fullmatch(name) or len(name.encode()) > 120:
        return None
    segments = name.lower().split(".")
    is_key = segments[-1] not in load_word_class("extension") and not segments[1].isdigit()
    return segments if is_key and all(slugify_segment(s) == s for s in segments) else None


def has_obsolete_marker(name: str) -> bool:
    """Return whether `name` has a parenthetical such as "(deprecated)" or "(proposed)"."""
    words = split_name_words(" ".join(find_parentheticals(name)))
    return not (load_word_class("obsolete") | load_word_class("proposed")).isdisjoint(words)


def is_generic_name(name: str) -> bool:
    """Return whether `name` has no subject, like "Overview", "What changed" or "AGENTS.md"."""
    name = clean_name(name)
    words = {word for word in split_name_words(name) if not word.isdigit()}
    if _IDENTIFIER.fullmatch(name) or (len(words) == 1 and words <= load_word_class("subject")):
        return False
    is_file_name = re.fullmatch(r"\S+\.(?:md|mdc|txt)", name, re.IGNORECASE)
    return bool(is_file_name) or not words - load_word_class("generic") - load_stop_words()


def is_narrative_name(name: str) -> bool:
    """Return whether `name` heads reasons, history or plans, which contain no current facts."""
    if parse_dotted_key(name) or _IDENTIFIER.fullmatch(clean_name(name)):
        return False
    words = split_name_words(clean_name(name))
    specific_words = set(words) - load_word_class("generic") - load_stop_words()
    inactive_words = load_word_class("obsolete") | load_word_class("proposed")
    is_former = bool(words) and (words == ["before"] or words[0] in load_word_class("former"))
    return (
        name.startswith("~~")
        or has_obsolete_marker(name)
        or bool(_RELEASE.fullmatch(name[:_MAX_NAME_LENGTH]))
        or (is_former and load_word_class("new").isdisjoint(words))
        or not inactive_words.isdisjoint([*words[:1], *words[-1:]])
        or not load_word_class("narrative").isdisjoint(words)
        or (bool(specific_words) and specific_words <= load_word_class("narrative_only"))
    )


def list_significant_words(text: str) -> list[str]:
    """Return the words of `text` without stop words, except those that change its meaning."""
    words = split_name_words(text)
    compounds = (split_name_words(part) for part in text.split() if "-" in part.strip("-"))
    # "On-call", "Plan A" and "Warn before" need their stop words.
    required = {*load_word_class("modifier"), *chain(*compounds), *words[-1:] * (len(words) <= 3)}
    return [word for word in words if word not in load_stop_words() or word in required] or words


def remove_project_name(heading: str, project_names: Collection[str]) -> str:
    """Return `heading` without a leading project name; unchanged if it has none."""
    signatures = {compute_key_signature(name) for name in project_names}
    parts = clean_name(heading).split()
    start = next((index for index, part in enumerate(parts) if split_name_words(part)), 0)
    for end in range(start + 3, start, -1):
        if compute_key_signature("_".join(split_name_words(" ".join(parts[:end])))) in signatures:
            suffix = "".join(f" ({text})" for text in find_parentheticals(heading))
            return " ".join(parts[end:]).lstrip("—–|- ") + suffix
    return heading


def derive_segments(name: str, parent: list[str]) -> list[str]:
    """Return the segments that the heading or label `name` adds to the path `parent`.

    `Table: users` and `Pool size (staging)` each give two. A repeated segment is omitted.
    """
    path = list(parent)
    for index, part in enumerate(_DIVIDER.split(clean_name(name))[:2]):
        if _IDENTIFIER.fullmatch(part.strip()):
            words = [slugify_segment(part)]
        elif index and len(path) > len(parent) and (is_generic_name(part) or part.count(" ") > 1):
            continue
        else:
            words = list_significant_words(part)
        previous = compute_key_signature(path[-1]) if path else ""
        suffixes = {*load_word_class("suffix"), *"".join(path[-1:]).split("_")[1:][-1:]}
        while words[-1:] and words[-1] in suffixes and not is_generic_name(" ".join(words[:-1])):
            words.pop()
        if (load_word_class("narrative") | load_word_class("narrative_only")).issuperset(words):
            words = words[:2]
        if len(words) > 1 and (
            words[0] in load_word_class("prefix") or compute_key_signature(words[0]) == previous
        ):
            words.pop(0)
        if words and compute_key_signature("_".join(words)) != previous:
            path.append(join_segment(words))
    return path[len(parent) :] + [each for each in derive_qualifiers(name) if each not in path]


def derive_qualifiers(name: str) -> list[str]:
    """Return a segment for the first short parenthetical of `name` that is not a remark."""
    remarks = load_word_class("remark") | load_word_class("unit") | load_word_class("generic")
    acronym = "".join(word[0] for word in split_name_words(clean_name(name)))
    for text in find_parentheticals(name):
        all_words = split_name_words(text)
        words = [word for word in all_words if word not in load_stop_words() and word != "only"]
        is_short = 0 < len(words) <= 2 and words[0][0].isalpha() and not re.search("[/.`]", text)
        if is_short and words != [acronym] and remarks.isdisjoint([all_words[0], words[0]]):
            return [join_segment(words)]
    return []


def derive_topic(text: str) -> str:
    """Return a segment made of the first specific words of the prose in `text`, or "note"."""
    ignored = (load_word_class("generic") | load_stop_words()) - load_word_class("modifier")
    for line in text[:2000].split("\n"):
        words = [word for word in split_name_words(clean_name(line)) if word not in ignored]
        if words and not line.startswith(("```", "|")):
            return join_segment(list(dict.fromkeys(words)))
    return "note"


def join_segment(words: list[str]) -> str:
    """Join the first `words` that fit in a segment, without a preposition that lost its object."""
    word_count, words = len(words), words[:MAX_SEGMENT_WORDS]
    while len(words) > 1 and (
        len("_".join(words).encode()) > _MAX_SEGMENT_BYTES
        or (len(words) < word_count and words[-1] in load_word_class("preposition"))
    ):
        words.pop()
    return "_".join(words).encode()[:_MAX_SEGMENT_BYTES].decode(errors="ignore").strip("_")


def iter_numbered_keys(key: str) -> Iterator[str]:
    """Yield `key`, then `key` with `_2`, `_3` and so on, within `MAX_KEY_BYTES`."""
    yield key
    for number in count(2):
        stem = key.encode()[: MAX_KEY_BYTES - len(f"_{number}")].decode(errors="ignore")
        yield f"{stem}_{number}"
