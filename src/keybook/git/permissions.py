"""Applying `core.sharedRepository` to the files that kb creates for itself."""

import os
import stat
from contextlib import suppress

from keybook.git.discovery import RepositoryLayout, find_repository, read_small_file
from keybook.git.repository import Repository, is_shared
from keybook.model.errors import GitError

_GROUP_BITS, _EVERYBODY_BITS = 0o660, 0o664


def apply_shared_permissions(directory: str) -> None:
    """Give `directory` and its contents the modes that git gives to its own files.

    `directory` is a store's `.local`, or `kb` in the git directory.
    """
    layout = find_repository(directory)
    if not layout or not (setting := _read_shared_setting(layout)):
        return
    for root in {directory, os.path.join(layout.git_dir, "kb")}:
        if os.path.islink(root):
            continue
        for parent, _, names in os.walk(root):
            for path in (parent, *(os.path.join(parent, name) for name in names)):
                with suppress(OSError):  # deleted concurrently, or owned by another user
                    mode = os.lstat(path).st_mode
                    shared_mode = compute_shared_mode(mode, setting)
                    if shared_mode != mode and not stat.S_ISLNK(mode):
                        os.chmod(path, stat.S_IMODE(shared_mode))


def compute_shared_mode(mode: int, setting: str) -> int:
    """Return `mode` adjusted for a `core.sharedRepository` value, as git's `calc_shared_perm`."""
    if not is_shared(setting):
        return mode
    is_exact = len(setting) > 1 and set(setting) <= set("01234567")
    if is_exact:
        bits = int(setting, 8) & 0o666
    else:
        bits = _EVERYBODY_BITS if setting in ("all", "world", "everybody", "2") else _GROUP_BITS
    if not mode & stat.S_IWUSR:
        bits &= ~0o222
    if mode & stat.S_IXUSR:
        bits |= (bits & 0o444) >> 2
    mode = (mode & ~0o777 if is_exact else mode) | bits
    return mode | stat.S_ISGID if stat.S_ISDIR(mode) and mode & 0o060 else mode


def _read_shared_setting(layout: RepositoryLayout) -> str | None:
    """Return `core.sharedRepository` if it overrides the umask, or else None."""
    # A read must not start git or import pygit2 in a repository that is not shared.
    config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    config_files = (
        os.path.join(layout.common_dir, "config"),
        os.environ.get("GIT_CONFIG_GLOBAL") or os.path.expanduser("~/.gitconfig"),
        os.path.join(config_home, "git", "config"),
        "/etc/gitconfig",
    )
    if any("sharedrepository" in read_small_file(path).lower() for path in config_files):
        with suppress(GitError):
            setting = Repository(layout).get_config("core.sharedrepository")
            return setting if is_shared(setting) else None
    return None
