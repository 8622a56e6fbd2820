"""Timing of operations, logged to the `keybook` logger at DEBUG level."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def trace_operation(name: str) -> Iterator[None]:
    """Log the duration of the `with` block under `name`, and whether it raised."""
    start, outcome = time.perf_counter(), "failed after"
    try:
        yield
        outcome = "took"
    finally:
        # No handler can exist unless `logging` is imported, and importing it slows start-up.
        if logging := sys.modules.get("logging"):
            milliseconds = 1000 * (time.perf_counter() - start)
            logging.getLogger("keybook").debug("%s %s %.1f ms", name, outcome, milliseconds)
