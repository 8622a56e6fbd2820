"""Hooks of pre-commit."""

from collections.abc import Iterator

from .declarations import DEPENDENCY, Declaration
from .nodes import load_yaml


def parse_config(path: str, text: str) -> Iterator[Declaration]:
    """Yield each hook id as a dependency, with its repository's `rev` as the version."""
    for repository in load_yaml(text).get_items("repos"):
        revision = repository.get("rev").text
        for hook in repository.get_items("hooks"):
            identifier = hook.create_child("", hook.get("id").text)
            yield Declaration(DEPENDENCY, identifier.text, revision, identifier.line)
