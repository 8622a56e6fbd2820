"""Editor for .pre-commit-config.yaml. It edits text, because a YAML dump would reformat it."""

import json
import re
from dataclasses import dataclass, replace
from textwrap import indent
from typing import Any

from keybook.model.marked_blocks import detect_line_ending
from keybook.setup.editors.base import (
    CannotEditError,
    CustomizedError,
    append_paragraph,
    remove_paragraph,
)

_HOOK_ID = "kb-check"
_REPOS = re.compile(
    r"^repos:(?P<empty> *\[ *\])?(?P<rest>(?:[ \t]+#[^\r\n]*|[ \t]*))(?=\r?$)", re.M
)
_FIRST_ITEM = re.compile(r"^( *)-(?:\s|$)", re.M)


def _parse_config(text: str) -> dict[str, Any]:
    """Parse `text` into a mapping whose `repos` is always a list."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        data = YAML(typ="safe", pure=True).load(text)
    except (YAMLError, ValueError, TypeError, RecursionError):
        raise CannotEditError("it is not valid YAML") from None
    data = {} if data is None else data
    if not isinstance(data, dict) or not isinstance(data.get("repos") or [], list):
        raise CannotEditError("it has no list of repos")
    return data | {"repos": data.get("repos") or []}


def _has_hook(repo: object) -> bool:
    hooks = repo.get("hooks") if isinstance(repo, dict) else None
    return isinstance(hooks, list) and any(
        isinstance(h, dict) and h.get("id") == _HOOK_ID for h in hooks
    )


@dataclass(frozen=True)
class PreCommitEditor:
    """Adds a local hook that runs `check_command` with `options`."""

    check_command: str
    options: str = " --staged"

    def _render_item(self) -> str:
        command = self.check_command + self.options
        entry = command if re.fullmatch(r"[\w ./=-]+", command) else json.dumps(command)
        # always_run, because any code change, even a deletion, can make a memory stale.
        return (
            "- repo: local\n"
            "  hooks:\n"
            f"    - id: {_HOOK_ID}\n"
            "      name: kb check\n"
            f"      entry: {entry}\n"
            "      language: system\n"
            "      pass_filenames: false\n"
            "      always_run: true"
        )

    def render_snippet(self) -> str:
        return "repos:\n" + indent(self._render_item(), "  ")

    def _split_config(self, text: str) -> tuple[bool, dict[str, Any]]:
        """Return whether `text` has kb's hook, and the configuration without that hook."""
        data = _parse_config(text)
        kb_repos = [repo for repo in data["repos"] if _has_hook(repo)]
        if kb_repos and kb_repos != _parse_config(self.render_snippet())["repos"]:
            raise CustomizedError(f'its "{_HOOK_ID}" hook differs from the one kb writes')
        return bool(kb_repos), data | {
            "repos": [repo for repo in data["repos"] if repo not in kb_repos]
        }

    def _verify_edit(self, old: str, new: str, has_hook: bool) -> str:
        """Return `new` if its hook state is `has_hook` and the rest equals `old`; else raise."""
        try:
            if self._split_config(new) == (has_hook, self._split_config(old)[1]):
                return new
        except CannotEditError:
            pass
        raise CannotEditError("its repos are written in a way that kb cannot edit safely")

    def _upgrade_hook(self, text: str) -> str:
        """Add `options` to a hook in `text` that an earlier version wrote without them."""
        old, new = (e._render_item().split("\n") for e in (replace(self, options=""), self))
        pattern = "".join(rf"(\r?\n *){re.escape(line.strip())}" for line in old)
        return re.sub(
            pattern,
            lambda match: "".join(a + b.strip() for a, b in zip(match.groups(), new, strict=True)),
            text,
        )

    def add_entry(self, text: str, created_parts: set[str]) -> str:
        text = self._upgrade_hook(text)
        has_hook, rest = self._split_config(text)
        if has_hook:
            return text
        if not (repos := _REPOS.search(text)):
            created_parts.add("repos")
            return self._verify_edit(text, append_paragraph(text, self.render_snippet()), True)
        first = _FIRST_ITEM.search(text, repos.end()) if rest["repos"] else None
        # Insert first: any other position could separate a comment from its item.
        item = "\n" + indent(self._render_item(), first[1] if first else "  ")
        head = f"{text[: repos.start()]}repos:{repos['rest']}"
        new = head + item.replace("\n", detect_line_ending(text)) + text[repos.end() :]
        return self._verify_edit(text, new, True)

    def remove_entry(self, text: str, created_parts: set[str]) -> str:
        text = self._upgrade_hook(text)
        has_hook, rest = self._split_config(text)
        if not has_hook:
            return text
        lines = (rf"\r?\n *{re.escape(line.strip())}" for line in self._render_item().split("\n"))
        new = re.sub("".join(lines) + r"(?=\r?\n|\Z)", "", text, count=1)
        if not rest["repos"] and (repos := _REPOS.search(new)):
            if "repos" in created_parts and not repos["rest"]:
                new = remove_paragraph(new, *repos.span())
            else:
                new = f"{new[: repos.start()]}repos: []{repos['rest']}{new[repos.end() :]}"
        created_parts.discard("repos")
        return self._verify_edit(text, new, False)
