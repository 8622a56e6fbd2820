"""Finding the files that git ignores, across nested repositories."""

import os
from collections.abc import Iterable
from functools import cache

from keybook.git.discovery import find_repository
from keybook.git.process import join_records, run_git_text


def find_ignored_files(directory: str, paths: Iterable[str]) -> set[str]:
    """Return those of `paths` that git ignores. A tracked file is never ignored.

    `directory` is a real path, and `paths` are relative to it. A file also counts if it is a
    symbolic link to an ignored file, or lies in an ignored repository below `directory`.
    """
    find_layout = cache(find_repository)
    queries: dict[str, dict[str, list[str]]] = {}
    for path in paths:
        full_path = os.path.join(directory, path)
        for target in {os.path.normpath(full_path), os.path.realpath(full_path)}:
            while target.startswith(os.path.join(directory, "")) and (
                layout := find_layout(os.path.dirname(target))
            ):
                # The leading "./" keeps a name that starts with ":" from being pathspec magic.
                relative_path = "./" + os.path.relpath(target, layout.root).replace(os.sep, "/")
                queries.setdefault(layout.root, {}).setdefault(relative_path, []).append(path)
                target = layout.root
    ignored_paths: set[str] = set()
    for repository_root, query in queries.items():
        output = run_git_text(
            repository_root,
            "check-ignore",
            "-z",
            "--stdin",
            data=join_records(query),
            may_fail=True,
        )
        ignored_paths.update(path for name in output.split("\0") for path in query.get(name, ()))
    return ignored_paths
