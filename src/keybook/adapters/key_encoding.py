"""Encode a framework's paths, whose labels may be any text, as memory keys."""

import hashlib
import json
import re

from keybook.model.keys import slugify_segment
from keybook.model.limits import MAX_KEY_BYTES, MAX_KEY_SEGMENTS

ItemPath = tuple[str, ...]

_MAX_SEGMENT_BYTES = 48
_HASH_LENGTH = 16
_HASH_SUFFIX = re.compile(rf"--[0-9a-f]{{{_HASH_LENGTH}}}$")


def build_hashed_segment(label: str, identity: object) -> str:
    """Return a key segment made of a readable prefix of `label` and a hash of `identity`."""
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:_HASH_LENGTH]
    max_prefix_bytes = _MAX_SEGMENT_BYTES - _HASH_LENGTH - 2
    prefix = (
        slugify_segment(label[:200].casefold()).encode()[:max_prefix_bytes].decode(errors="ignore")
    )
    return f"{prefix or 'x'}--{digest}"


def encode_segment(label: str) -> str:
    """Return `label` if it is a valid, portable key segment, and otherwise a hashed segment."""
    # Some file systems fold case further than keys do: to them, ß is ss.
    is_plain = (
        label == slugify_segment(label.casefold())
        and 0 < len(label.encode()) <= _MAX_SEGMENT_BYTES
        and not _HASH_SUFFIX.search(label)
    )
    return label if is_plain else build_hashed_segment(label, label)


def encode_namespace(root: str, namespace: ItemPath) -> str:
    """Return the key prefix of `namespace` below `root`, truncated so one more segment fits."""
    key = root
    for label in namespace:
        child = f"{key}.{encode_segment(label)}"
        is_too_long = len(child.encode()) + 1 + _MAX_SEGMENT_BYTES > MAX_KEY_BYTES
        if is_too_long or child.count(".") + 2 > MAX_KEY_SEGMENTS:
            break
        key = child
    return key


def encode_path(root: str, path: ItemPath) -> str:
    """Return the key of `path` below `root`. If its namespace is truncated, the path is hashed."""
    parent = encode_namespace(root, path[:-1])
    is_namespace_complete = parent.count(".") - root.count(".") == len(path) - 1
    name = (
        encode_segment(path[-1]) if is_namespace_complete else build_hashed_segment(path[-1], path)
    )
    return f"{parent}.{name}"


def decode_key(root: str, key: str) -> ItemPath:
    """Return the segments of `key` below `root`: the original path, unless one is hashed."""
    return tuple(key[len(root) + 1 :].split("."))
