"""The options of `kb setup`, and discovery of the project that they apply to."""

import os
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from keybook.git.discovery import find_repository
from keybook.model.errors import InvalidInputError, NoStoreError
from keybook.store.discovery import (
    find_project_root,
    find_store_or_none,
    get_store_directory,
    is_store,
)


@dataclass(frozen=True)
class SetupOptions:
    project_root: Path | None
    """None for the personal store."""
    git_directory: Path | None
    has_store: bool
    project: str | None
    user: bool
    hook: bool
    remove: bool
    source: str | None = None
    """The URL from which CI installs kb."""

    @property
    def user_entry_name(self) -> str:
        """The server's name in user-level settings, which identifies the store and project.

        Clients accept only ASCII. A checksum keeps names that differ in other characters distinct.
        """
        if (name := self.unicode_entry_name).isascii():
            return name
        return f"{re.sub('[^a-z0-9]+', '-', name).strip('-')}-{zlib.crc32(name.encode()):08x}"

    @property
    def unicode_entry_name(self) -> str:
        """`user_entry_name` before its conversion to ASCII, as earlier versions wrote it."""
        parts = [
            "kb",
            self.project_root.name if self.project_root else "personal",
            self.project or "",
        ]
        return re.sub(r"[^\w-]+", "-", "-".join(parts).lower()).strip("-")


def locate_project(directory: str, personal: bool) -> tuple[Path | None, Path | None, bool]:
    """Return the project root, the git directory and whether a store exists, for `directory`.

    With `personal`, both paths are None.
    """
    directory = os.path.realpath(directory)
    if personal:
        return None, None, is_store(get_store_directory(directory))
    layout = find_repository(directory) if os.path.isdir(directory) else None
    if not layout:
        raise NoStoreError(
            f"{directory} is not a directory in a git repository.",
            "Run this in your project after `kb init`, or add --global for your personal store.",
        )
    store_root = find_store_or_none(directory)
    project_root = Path((store_root and find_project_root(layout.root, store_root)) or layout.root)
    if project_root == Path.home().resolve():
        raise InvalidInputError(
            f"Invalid project {project_root}: home directory settings apply to all projects.",
            "Run this in a project, or name a client and add --global.",
        )
    return project_root, Path(layout.git_dir), bool(store_root)
