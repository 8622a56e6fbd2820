"""Paths and globs that no longer resolve."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from keybook.check.code.breakage import Breakage, Cause
from keybook.check.code.change import CodeChange
from keybook.check.code.file_types import is_auxiliary
from keybook.check.code.lines import Line
from keybook.check.code.path_index import MODULE_EXTENSIONS, is_glob
from keybook.check.code.path_references import (
    PathReference,
    Resolution,
    extract_path_references,
    get_tree_parents,
    resolve_reference,
)
from keybook.git.snapshots import WorkingTree

_MIN_MOVED_SHARE = 0.75
"""The share of a directory's files, and of its subdirectories, that a rename must keep."""


def find_breakages(lines: Sequence[Line], change: CodeChange) -> Iterator[Breakage]:
    removed_names = _list_removed_names(change)
    if not removed_names:
        return
    for line in lines:
        for reference in extract_path_references(line):
            if is_glob(reference.pattern) or not removed_names.isdisjoint(
                reference.pattern.split("/")
            ):
                breakage = _check_reference(_get_existing_prefix(reference, change), change)
                breakage = breakage or _check_alternatives(reference, change)
                if breakage and not _is_fixed_with_parent(reference, change):
                    yield breakage


def _list_removed_names(change: CodeChange) -> set[str]:
    """The last segment of each removed file and directory, and each removed module's name."""
    if not change.removed_paths:
        return set()
    directories = change.old.paths.directories - change.new.paths.directories
    names = {path.rpartition("/")[2] for path in (*change.removed_paths, *directories)}
    return names | {name.rpartition(".")[0] for name in names if name.endswith(MODULE_EXTENSIONS)}


def _get_existing_prefix(reference: PathReference, change: CodeChange) -> PathReference:
    """The longest prefix of `reference` that resolves in the old tree, else `reference`."""
    prefix = reference
    while not resolve_reference(prefix, change.old.paths):
        if "/" not in prefix.pattern or is_glob(prefix.pattern.rpartition("/")[0]):
            return reference
        text = prefix.text.rstrip("/").rpartition("/")[0] + "/"
        prefix = prefix._replace(text=text, pattern=prefix.pattern.rpartition("/")[0])
        resolution = resolve_reference(prefix, change.old.paths)
        if resolution and resolution.base_directory is None and "/" not in prefix.pattern:
            return reference  # one common name, such as `dist/`, matches by chance
    return prefix


def _check_reference(reference: PathReference, change: CodeChange) -> Breakage | None:
    resolution = resolve_reference(reference, change.old.paths)
    if not resolution or any(_still_exists(path, change) for path in resolution.paths):
        return None
    target = resolution.paths[0]
    is_pattern = is_glob(reference.pattern)
    destination = _find_destination(target, change) if len(resolution.paths) == 1 else None
    is_likely = _is_certain(reference, resolution, destination, change)
    if current := resolve_reference(reference, change.new.paths):
        if _still_resolves(reference, resolution, current, destination):
            return None
        is_likely &= "/" in reference.pattern or resolution.base_directory not in (None, "")
    slash = "/" * (target in change.old.paths.directories)
    replacement = None
    if is_pattern:
        replacement = _rewrite_glob(reference, resolution, change)
        message = f"`{reference.text}` no longer matches any file"
    elif destination:
        replacement = _rewrite_path(reference, resolution, destination, change)
        is_moved = posixpath.basename(destination) == posixpath.basename(target)
        verb = "moved" if is_moved else "renamed"
        message = f"`{target}{slash}` was {verb} to `{destination}{slash}`"
    elif slash and (moved_files := _list_moves(target, change)):
        new_directory = Counter(map(posixpath.dirname, moved_files.values())).most_common(1)[0][0]
        message = f"`{target}/` was removed; some of its files are now in `{new_directory}/`"
    else:
        message = f"`{target}{slash}` was deleted"
    cause_path = destination or target
    if slash:
        cause_path = min((change.new if destination else change.old).paths.list_files(cause_path))
    cause = Cause(cause_path, 1, f"(renamed from {target})" if destination else "(removed)")
    return Breakage(
        *(reference.line, reference.start, reference.text, message, cause, is_likely, replacement),
        evidence_paths=tuple(resolution.paths),
        is_specific="/" in reference.pattern and resolution.base_directory is not None,
    )


def _check_alternatives(reference: PathReference, change: CodeChange) -> Breakage | None:
    """Return the breakage of the first broken alternative in a path such as `{a,b}.py`."""
    braces = re.search(r"\{([^{}]*,[^{}]*)\}", reference.pattern)
    if not braces or "*" in reference.pattern:
        return None
    for name in braces[1].split(","):
        pattern = reference.pattern.replace(braces[0], name, 1)
        if breakage := _check_reference(reference._replace(pattern=pattern), change):
            return breakage._replace(replacement=None)
    return None


def _still_exists(path: str, change: CodeChange) -> bool:
    """A path may leave git and still work: behind a link, in a submodule or as a build output."""
    if path in change.new.paths:
        return True
    tree = change.new.snapshot
    parents = [path[: match.start()] for match in re.finditer("/", path)]
    if not tree.submodules.isdisjoint(parents):
        return True
    if any(parent in tree.blob_ids for parent in parents):
        return os.path.lexists(os.path.join(tree.root, path))
    return False


def _is_certain(
    reference: PathReference, resolution: Resolution, destination: str | None, change: CodeChange
) -> bool:
    """Whether the reference must have meant the files that were removed."""
    target, tree = resolution.paths[0], change.new.snapshot
    if reference.is_bare_word and not reference.is_tree_entry:
        return False
    if is_glob(reference.pattern):
        # A directory of transient files, such as changelog fragments, may just be empty.
        static_directory = re.split(r"[*{]", reference.pattern)[0].rpartition("/")[0]
        is_directory_gone = static_directory and not change.new.paths.find_matches(
            static_directory, as_suffix=True
        )
        is_named = not is_glob(reference.pattern.rpartition("/")[2])
        return bool(
            is_directory_gone or is_named or any(map(change.get_destination, resolution.paths))
        )
    is_file_name = "/" not in reference.text and not (reference.is_tree_entry or reference.is_link)
    if is_file_name and not target.endswith(MODULE_EXTENSIONS):
        occurrences = change.new.find_occurrences([reference.text], change.new.product_paths)
        if any(found.is_string for found in occurrences):
            return False  # the product looks for a file of this name, wherever it runs
    is_suffix_match = resolution.base_directory is None and not reference.is_tree_entry
    if is_suffix_match and not destination and all(map(is_auxiliary, resolution.paths)):
        # A fixture may have the name of a file that the line refers to generically.
        return "/" in reference.pattern or target.endswith(MODULE_EXTENSIONS)
    if isinstance(tree, WorkingTree):  # an ignored path is one that a user or a build creates
        slash = "/" * (target in change.old.paths.directories)
        return not tree.is_ignored([target + slash])
    return True


def _still_resolves(
    reference: PathReference, old: Resolution, new: Resolution, destination: str | None
) -> bool:
    """Whether a reference that now resolves in another way still identifies its target."""
    if old.base_directory is None or new.base_directory is not None:
        return True
    is_name = "/" not in reference.pattern and not reference.is_tree_entry
    return is_name and (destination is None or destination in new.paths)


def _list_moves(directory: str, change: CodeChange) -> dict[str, str]:
    """The new path of each renamed file, by its path relative to the old `directory`."""
    destinations = ((x, change.get_destination(x)) for x in change.old.paths.list_files(directory))
    return {path[len(directory) + 1 :]: new_path for path, new_path in destinations if new_path}


def _find_destination(path: str, change: CodeChange) -> str | None:
    """The new path of a file, or of a directory if `_MIN_MOVED_SHARE` of it moved there."""
    if path in change.old.paths.files:
        return change.get_destination(path)
    moves = _list_moves(path, change)
    destinations = Counter(
        new_path[: -len(name) - 1]
        if new_path.endswith(f"/{name}")
        else _get_ancestor(new_path, name)
        for name, new_path in moves.items()
    )
    if not destinations:
        return None
    destination, count = destinations.most_common(1)[0]
    names = [file[len(path) + 1 :] for file in change.old.paths.list_files(path)]
    subdirectories = {name.partition("/")[0] for name in names if "/" in name}
    kept = [name for name in subdirectories if f"{destination}/{name}" in change.new.paths]
    shares = (count / len(names), (len(kept) + 1) / (len(subdirectories) + 1))
    return destination if destination and min(shares) >= _MIN_MOVED_SHARE else None


def _get_ancestor(path: str, relative_path: str) -> str:
    """The directory in which `path` is as deep as `relative_path`."""
    return "/".join(path.split("/")[: -len(relative_path.split("/"))])


def _rewrite_path(
    reference: PathReference, resolution: Resolution, destination: str, change: CodeChange
) -> str | None:
    """The destination, written in the style of the reference."""
    target, text = resolution.paths[0], reference.text
    if reference.pattern not in text or not re.fullmatch(r"[\w./@+\[\]()-]+", destination):
        return None
    if destination in change.old.paths or not destination.endswith(resolution.extension):
        return None  # it was merged into something that the line does not describe
    base = resolution.base_directory
    if base is None:
        base = target.removesuffix(reference.pattern + resolution.extension).rstrip("/")
    if reference.is_link or reference.pattern.startswith(".."):
        pattern = posixpath.relpath(f"/{destination}", f"/{base}")
    elif not base or destination.startswith(f"{base}/"):
        pattern = destination.removeprefix(f"{base}/" if base else "")
    elif reference.is_tree_entry or resolution.extension or resolution.base_directory:
        return None
    else:
        pattern = destination
    return text.replace(reference.pattern, pattern.removesuffix(resolution.extension), 1)


def _rewrite_glob(
    reference: PathReference, resolution: Resolution, change: CodeChange
) -> str | None:
    """The glob with its leading directory renamed, if that matches again."""
    directory = re.split(r"[*{<$]", reference.text)[0].rpartition("/")[0]
    pattern = directory.removeprefix("./").strip("/")
    prefix = reference._replace(text=directory, pattern=pattern)
    breakage = _check_reference(prefix, change) if pattern else None
    if not breakage or not breakage.replacement:
        return None
    text = breakage.replacement + reference.text[len(directory) :]
    new_directory = breakage.replacement.removeprefix("./").strip("/")
    rewritten = reference._replace(pattern=new_directory + reference.pattern[len(pattern) :])
    return text if resolve_reference(rewritten, change.new.paths) else None


def _is_fixed_with_parent(reference: PathReference, change: CodeChange) -> bool:
    """In a tree, correcting a renamed directory corrects the entries that moved with it."""
    for parent in get_tree_parents(reference.line) if reference.is_tree_entry else ():
        breakage = _check_reference(parent, change)
        resolution = resolve_reference(reference, change.old.paths)
        if breakage and breakage.replacement and resolution:
            old_directory = breakage.evidence_paths[0]
            new_directory = _find_destination(old_directory, change) or ""
            relative_path = resolution.paths[0].removeprefix(old_directory)
            return new_directory + relative_path in change.new.paths
    return False
