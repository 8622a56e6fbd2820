"""Resolved findings. Each is a committed file that is named after the finding's id."""

import re
from functools import cached_property

from keybook.model import document
from keybook.model.findings import Finding
from keybook.store.filesystem import RESOLVED_DIRECTORY
from keybook.store.index.full_text import Index

_CHECKER_FIELD, _CHECKER_VERSION = "checker", "2"
"""A resolution without this field may quote other claims of its pair than today's finding does."""

_MATCHED_RULES = ("conflict", "stale")
"""The rules of the matching pipeline. An acceptance of a pair under one also covers the other."""

_AcceptedPair = dict[str, str]
"""The two quoted claims, by key or by the path of an instruction file."""


def get_resolution_path(finding_id: str) -> str:
    return f"{RESOLVED_DIRECTORY}/{finding_id}.md"


def render_resolution_file(finding: Finding, kept: str | None, why: str | None) -> bytes:
    """Return the resolution file of `finding`. `kept` is the kept key, or None if accepted."""
    fields = {"rule": finding.rule, "keys": finding.keys, "kept": kept, "why": why}
    fields[_CHECKER_FIELD] = _CHECKER_VERSION
    claims = (f"- {place.key or place.path}: {place.text}" for place in finding.places)
    return document.render_document("\n".join([finding.message, "", *claims]), "", fields)


def get_accepted_ids(index: Index) -> set[str]:
    """Return the ids of the accepted findings.

    A `--keep` resolution is excluded: it applies only while the other memory is archived. So is a
    file without a `rule` field or without text.
    """
    return set(Acceptances(index).records)


class Acceptances:
    def __init__(self, index: Index) -> None:
        self._index = index
        start = len(RESOLVED_DIRECTORY) + 1
        self.records = {record.path[start:-3]: record for record in index.list_acceptances()}
        """By finding id."""

    @cached_property
    def _pairs(self) -> dict[frozenset[str], list[_AcceptedPair]]:
        """By the set of claims, and for an earlier checker also by the set of keys or paths."""
        pairs: dict[frozenset[str], list[_AcceptedPair]] = {}
        for record in self.records.values():
            claims = dict(re.findall(r"(?m)^- (\S+): (.*)$", record.value))
            if record.raw_fields["rule"] in _MATCHED_RULES and len(claims) == 2:
                pairs.setdefault(frozenset(claims.values()), []).append(claims)
                if _CHECKER_FIELD not in record.raw_fields:
                    pairs.setdefault(frozenset(claims), []).append(claims)
        return pairs

    def covers_finding(self, finding: Finding) -> bool:
        """Return whether `finding` was accepted, also before one of its memories was moved."""
        if finding.id in self.records:
            return True
        texts = {place.key or place.path: place.text for place in finding.places}
        if finding.rule not in _MATCHED_RULES or len(texts) != 2:
            return False
        return any(
            claims == texts or self._was_moved(claims, finding)
            for claims in self._pairs.get(frozenset(texts.values()), ())
        ) or any(
            self._are_claims_unchanged(claims, finding)
            for claims in self._pairs.get(frozenset(texts), ())
        )

    def _was_moved(self, claims: _AcceptedPair, finding: Finding) -> bool:
        """Return whether the keys of `claims` that `finding` lacks no longer exist."""
        return len(finding.keys) == 2 and not self._index.get_records(claims.keys() - finding.keys)

    def _are_claims_unchanged(self, claims: _AcceptedPair, finding: Finding) -> bool:
        """Return whether the memories and document lines of `finding` still contain `claims`."""
        texts = {place.key or place.path: place.text for place in finding.places}
        texts |= {x.key: " ".join(x.value.split()) for x in self._index.get_records(finding.keys)}
        return all(_contains_claim(texts.get(name, ""), claim) for name, claim in claims.items())


def _contains_claim(text: str, claim: str) -> bool:
    """Return whether `text` has `claim` as whole words; a truncated `claim` may end in a word."""
    suffix = "" if claim.endswith("…") else r"(?!\w|\.\d)"
    return bool(re.search(rf"(?<!\w){re.escape(claim.strip('…'))}{suffix}", text))
