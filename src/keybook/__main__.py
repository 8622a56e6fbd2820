"""The entry point of the `kb` executable."""

import gc
import io
import os
import sys


def main() -> None:
    # Imports allocate many objects and no garbage. Collection would take 10% of a short command.
    gc.set_threshold(200_000, 10, 10)
    # Starting numpy's BLAS threads takes longer than a search's one matrix-vector product.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from keybook.cli.main import run_cli

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # On Windows, a pipe defaults to the ANSI code page.
            encoding = None if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        sys.exit(run_cli(sys.argv[1:]))
    finally:
        gc.freeze()  # skips garbage collection at interpreter shutdown


if __name__ == "__main__":
    main()
