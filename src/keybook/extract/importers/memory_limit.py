"""Rejection of an import that would exceed the memory limit of the process."""

import sys
from contextlib import suppress
from pathlib import Path

from keybook.model.errors import InvalidInputError

SPLIT_HINT = "Split it into several smaller imports, or raise the memory limit."

# Upper estimates of peak memory, which includes the index and the checker.
_BASE_BYTES = 200_000_000
_BYTES_PER_INPUT_BYTE = 20
_BYTES_PER_ITEM = 8_000
_CGROUP_LIMIT_FILES = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def require_memory(path: Path, byte_count: int, item_count: int = 0) -> None:
    """Raise if importing `byte_count` bytes in `item_count` items may exceed the limit."""
    input_cost = _BYTES_PER_INPUT_BYTE * byte_count + _BYTES_PER_ITEM * item_count
    if input_cost < _BASE_BYTES // 10:  # no more than any other command needs
        return
    estimate, limit = _BASE_BYTES + input_cost, min(_read_memory_limits(), default=sys.maxsize)
    if estimate > limit:
        raise InvalidInputError(
            f"Nothing was imported: {path} ({byte_count / 1e6:,.0f} MB) needs up to"
            f" {estimate / 1e6:,.0f} MB of memory, and this process is limited to"
            f" {limit / 1e6:,.0f} MB.",
            SPLIT_HINT,
        )


def _read_memory_limits() -> list[int]:
    limits: list[int] = []
    if sys.platform != "win32":
        import resource

        limits += [resource.getrlimit(n)[0] for n in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    for name in _CGROUP_LIMIT_FILES:
        with suppress(OSError, ValueError):  # no container, or the value "max"
            limits.append(int(Path(name).read_text()))
    return [limit for limit in limits if limit > 0]
