"""What the index stores to find a memory: its terms, its labels and its position among siblings."""

import re

from keybook.model.fields import format_extra_fields
from keybook.model.globs import get_literal_prefix
from keybook.model.tags import expand_nested_tags, list_tags
from keybook.store.index import full_text
from keybook.store.index.files import Record, is_narrative
from keybook.store.index.postings import FieldTerms
from keybook.text.tokenizer import extract_key_terms, extract_text_terms, split_identifiers

_DIGITS = re.compile(r"\d+")


def extract_field_terms(record: Record, language: str) -> FieldTerms:
    """Return the terms of the key, the value and the front matter of `record`."""

    def join_terms(text: str) -> str:
        return " ".join(extract_text_terms(text, language))

    key_terms = " ".join(extract_key_terms(record.key, language))
    if identifiers := split_identifiers(record.key.replace("_", " ")):
        key_terms = " ".join([key_terms, *extract_key_terms(identifiers, language)])
    if not record.fields_json:
        return FieldTerms(key_terms, join_terms(record.value), "", "")
    fields = record.fields
    metadata = (
        fields.category,
        *fields.tags,
        fields.summary,
        *format_extra_fields(record.raw_fields),
    )
    return FieldTerms(
        key_terms,
        join_terms(record.value),
        join_terms(" ".join(filter(None, metadata))),
        join_terms(" ".join([fields.why or "", fields.source or "", *fields.about])),
    )


def extract_labels(record: Record) -> set[str]:
    """Return the labels by which `record` can be looked up."""
    fields = record.fields
    tags = expand_nested_tags(list_tags(record.raw_fields, record.value))
    names = {full_text.make_label("tag", tag) for tag in tags}
    for glob in fields.about:
        names.add(full_text.HAS_ABOUT_LABEL)
        names.add(full_text.make_label(full_text.ABOUT_PREFIX_KIND, get_literal_prefix(glob)))
    if (fields.importance or 0) > 0.5:
        names.add(full_text.IMPORTANT_LABEL)
    if fields.pinned:
        names.add(full_text.PINNED_LABEL)
    if fields.category:
        names.add(full_text.make_label("category", fields.category))
    return names


def get_sibling_position(record: Record) -> tuple[str, str]:
    """Return the parent key, and a sort key that orders `step2` before `step10`.

    The parent key is empty if the siblings of `record` are unrelated to it.
    """
    parent, _, leaf = record.key.rpartition(".")
    # Narratives of unrelated tasks are all siblings under one top-level key, such as `notes`.
    relative_key = record.relative_key
    is_standalone = is_narrative(record) or relative_key.startswith("notes.")
    has_related_siblings = relative_key.count(".") > is_standalone
    sort_key = _DIGITS.sub(lambda digits: digits[0].zfill(12), leaf)
    return parent if has_related_siblings else "", sort_key
