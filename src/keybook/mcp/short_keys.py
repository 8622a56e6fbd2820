"""Removal of a sub-project's prefix from the keys of a result. Stored text is never changed."""

import re
from dataclasses import fields, is_dataclass, replace
from typing import Any

from keybook.model.hints import Hint, get_hint_parts
from keybook.model.keys import get_project_prefix

_KEY_FIELDS = frozenset(
    ("key", "keys", "moved_from", "links", "backlinks", "written_with", "kept", "archived")
)
_FINDING_LINE = re.compile(r"- [a-z-]+ [0-9a-f]{8}\b")


class KeyShortener:
    """Makes keys relative to the sub-project `project`. With "", it changes nothing."""

    def __init__(self, project: str) -> None:
        self._prefix = get_project_prefix(project)
        # Without its prefix, a key that starts with `project.` could name another project.
        self._pattern = re.compile(rf"(?<![\w./-]){re.escape(self._prefix)}(?!project\.)(?=[\w-])")

    def shorten_key(self, text: str) -> str:
        """Shorten the first key of `text`. Any later one may be in a quoted value."""
        return self._pattern.sub("", text, count=1)

    def shorten_hint(self, hint: str) -> str:
        """Shorten the keys in the text of `hint`, and keep its suggestions."""
        parts = get_hint_parts(hint)
        return Hint(*(self._pattern.sub("", p) if isinstance(p, str) else p for p in parts))

    def shorten_result(self, result: Any) -> Any:
        """Return a copy of the dataclass `result` with short keys, at any depth."""
        if not self._prefix or not is_dataclass(result) or isinstance(result, type):
            return result
        changes = {
            field.name: self._shorten_field(result, field.name, getattr(result, field.name))
            for field in fields(result)
        }
        if hasattr(result, "outline") and f"{changes['key']}." == self._prefix:
            has_own_memory = any(memory.key == changes["key"] for memory in changes["memories"])
            changes["key"] = changes["key"] if has_own_memory else ""
        return replace(result, **changes)

    def shorten_briefing(self, text: str) -> str:
        """Shorten the key that starts each list item of the briefing `text`, and its findings."""
        item_start = re.compile(rf"^(- (?:\[\w+\] )?){self._pattern.pattern}")
        return "\n".join(
            self._pattern.sub("", line)
            if _FINDING_LINE.match(line)
            else item_start.sub(r"\1", line)
            for line in text.split("\n")
        )

    def _shorten_field(self, owner: Any, name: str, value: Any) -> Any:
        if name == "outline":
            return tuple(row._replace(key=self.shorten_key(row.key)) for row in value)
        if type(value) is tuple:
            return tuple(self._shorten_field(owner, name, item) for item in value)
        if not isinstance(value, str):
            return self.shorten_result(value)
        if name in _KEY_FIELDS or name == "findings":
            return self.shorten_key(value)
        if name == "message":
            for key in owner.keys:
                value = value.replace(key, self.shorten_key(key))
        return self.shorten_hint(value) if name in ("notices", "fix") else value
