"""The rules, one per module, each with `NAME` and `find_violations(context)`.

A rule's module docstring is its entry in the manual.
"""

from __future__ import annotations

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from keybook.check.context import CheckContext
    from keybook.model.findings import Finding

# Of two equally strong findings on one pair of memories, the earlier rule's is reported.
RULE_NAMES = (
    "stale",
    "conflict",
    "reversal",
    "duplicate",
    "drift",
    "broken-link",
    "malformed",
    "secret",
)


def load_rule(name: str) -> ModuleType:
    """Import the module of the rule `name`, which is one of `RULE_NAMES`."""
    return import_module(f"{__name__}.{name.replace('-', '_')}")


def find_violations(context: CheckContext, rule_names: Iterable[str]) -> list[Finding]:
    return [finding for name in rule_names for finding in load_rule(name).find_violations(context)]
