"""Resolution of a markdown link to a file of the repository."""

import os
import posixpath

from keybook.model.links import Link
from keybook.store.store import Store


def find_linked_file(store: Store, link: Link, source_path: str) -> str | None:
    """Return the repository path that the markdown `link` in the file `source_path` leads to.

    The link is relative to that file, or else to the repository root. None if neither exists.
    """
    paths = (link.get_path(link.targets[0], base) or "" for base in (source_path, ""))
    for path in () if link.is_wiki else paths:
        is_inside = not posixpath.isabs(path) and path.partition("/")[0] != ".."
        if is_inside and os.path.exists(os.path.join(store.repository_root, path)):
            return path
    return None
