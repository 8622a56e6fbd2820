"""The executables that a repository builds or installs."""

import re

from keybook.check.code.codebase import Codebase
from keybook.check.code.file_types import is_auxiliary
from keybook.check.code.manifests import PACKAGE

_MANIFESTS = ("package.json", "pyproject.toml", "setup.cfg", "Cargo.toml", "go.mod", ".gemspec")
_PROGRAM_PATH = re.compile(r"(?:^|/)(?:cmd|exe|bin)/([\w-]+)")


def list_programs(codebase: Codebase) -> set[str]:
    """Return the base names of product packages, binaries, and `cmd`, `exe` or `bin` entries."""
    paths = (x for x in codebase.manifest_paths if x.endswith(_MANIFESTS) and not is_auxiliary(x))
    programs = {
        entry.name
        for entries in codebase.load_manifests(paths).values()
        for entry in entries or ()
        if entry.kind == PACKAGE or entry.runner in ("bin", "cargo-bin")
    }
    programs.update(
        match[1] for match in map(_PROGRAM_PATH.search, codebase.product_paths) if match
    )
    return {name.rpartition("/")[2] for name in programs}
