"""A record of the files and containers that kb created, since JSON cannot mark them in place."""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from keybook.setup.editors import files
from keybook.setup.editors.base import CannotEditError


class Manifest:
    """Maps each edited file to the parts that kb created, in `GIT_DIR/kb/setup.json`.

    Losing it is safe: removal then leaves an empty file or container behind.
    """

    def __init__(self, git_directory: Path | None) -> None:
        self._path = git_directory / "kb" / "setup.json" if git_directory else None
        self.created_parts: defaultdict[str, set[str]] = defaultdict(set)
        if self._path:
            with suppress(OSError, ValueError, TypeError, AttributeError):
                saved = json.loads(self._path.read_bytes())
                self.created_parts.update({name: set(parts) for name, parts in saved.items()})

    def save(self) -> None:
        """Write the manifest to disk, ignoring I/O errors."""
        if self._path:
            entries = {name: sorted(parts) for name, parts in self.created_parts.items() if parts}
            with suppress(OSError, CannotEditError):
                files.write_text(self._path, json.dumps(entries))
