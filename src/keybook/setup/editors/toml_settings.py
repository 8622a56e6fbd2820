"""Editor for the MCP server table in Codex's TOML settings."""

import re
from dataclasses import dataclass
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from keybook.model.marked_blocks import detect_line_ending
from keybook.setup.editors.base import (
    CannotEditError,
    CustomizedError,
    append_paragraph,
    remove_paragraph,
)
from keybook.setup.server_entries import is_same_server


def _parse_toml(text: str) -> Any:
    try:
        return tomlkit.parse(text)
    except TOMLKitError as error:
        raise CannotEditError(f"it is not valid TOML ({error})") from None


@dataclass(frozen=True)
class TomlMinimumEditor:
    """Sets the top-level integer `key` to `value`, unless the user set it to `minimum` or more."""

    key: str
    minimum: int
    value: int

    def render_snippet(self) -> str:
        return f"{self.key} = {self.value}  # added by kb setup"

    def add_entry(self, text: str, created_parts: set[str]) -> str:
        other_text = self.remove_entry(text, created_parts)
        if (user_value := _parse_toml(other_text).get(self.key)) is not None:
            if isinstance(user_value, int) and user_value >= self.minimum:
                return text
            raise CustomizedError(f"its {self.key} is {user_value}; {self.minimum} is needed")
        if _parse_toml(text).get(self.key, 0) >= self.value:
            return text
        # A top-level key must precede every table.
        return self.render_snippet() + detect_line_ending(text) + other_text

    def remove_entry(self, text: str, created_parts: set[str]) -> str:
        return re.sub(rf"(?m)^{self.key} = \d+ +# added by kb setup(\r?\n|\Z)", "", text)


@dataclass(frozen=True)
class TomlServerEditor:
    """Sets the MCP server `entry` at `table.name`."""

    table: str
    name: str
    entry: dict[str, Any]

    def render_snippet(self) -> str:
        return tomlkit.dumps({self.table: {self.name: self.entry}}).strip()

    def _split_config(self, text: str) -> tuple[Any, Any]:
        """Return kb's entry or None, and a comparable form of all other settings."""
        data = _parse_toml(text).unwrap()
        if not isinstance(servers := data.setdefault(self.table, {}), dict):
            raise CannotEditError(f"{self.table} is not a table")
        existing = servers.pop(self.name, None)
        if existing is not None and not is_same_server(existing, self.entry):
            raise CustomizedError(f'its "{self.name}" entry differs from the one kb writes')
        return existing, repr(sorted(data.items()))

    def _verify_edit(self, old: str, new: str, entry: object) -> str:
        """Return `new` if it differs from `old` only by having `entry`; otherwise raise."""
        lost_comment = new.count("#") < old.count("#") - self.render_snippet().count("#")
        if lost_comment or self._split_config(new) != (entry, self._split_config(old)[1]):
            raise CannotEditError("the edit would change a comment or another setting")
        return new

    def add_entry(self, text: str, created_parts: set[str]) -> str:
        existing, document = self._split_config(text)[0], _parse_toml(text)
        if existing == self.entry:
            return text
        if existing:
            document[self.table][self.name]["command"] = self.entry["command"]
        elif isinstance(document.get(self.table), InlineTable):
            inline = tomlkit.inline_table()
            inline.update(self.entry)
            document[self.table][self.name] = inline
        else:
            # Append as text, because tomlkit would separate a comment from the table below it.
            return self._verify_edit(
                text, append_paragraph(text, self.render_snippet()), self.entry
            )
        return self._verify_edit(text, tomlkit.dumps(document), self.entry)

    def remove_entry(self, text: str, created_parts: set[str]) -> str:
        if not (existing := self._split_config(text)[0]):
            return text
        snippet_text = (
            TomlServerEditor(self.table, self.name, existing)
            .render_snippet()
            .replace("\n", detect_line_ending(text))
        )
        if (start := text.find(snippet_text)) >= 0:
            return self._verify_edit(
                text, remove_paragraph(text, start, start + len(snippet_text)), None
            )
        document = _parse_toml(text)
        del document[self.table][self.name]
        return self._verify_edit(text, tomlkit.dumps(document), None)
