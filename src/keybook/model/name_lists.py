"""Lists of keys or paths in messages."""

from collections.abc import Sequence


def format_name_list(names: Sequence[str], limit: int = 20) -> str:
    """Join the first `limit` of `names` with commas, and count the rest."""
    suffix = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + suffix
