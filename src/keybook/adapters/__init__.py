"""Adapters for agent frameworks. Each framework's module needs the extra of the same name."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def require_extra(name: str) -> Iterator[None]:
    """Re-raise an ImportError in the block with instructions to install the extra `name`."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"keybook.adapters.{name} needs the {name} extra ({error}). "
            f"Run: pip install 'keybook[{name}]'",
            name=error.name,
        ) from error
